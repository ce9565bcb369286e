# The demo's model: a small Transformer that learns to spell out numbers. `npm start` adds the data.
dim-emb: 64
transformer-dim-ffn: 128
transformer-heads: 4
enc-depth: 2
dec-depth: 2
transformer-ffn-activation: relu
tied-embeddings: true

cpu-threads: 2
mini-batch: 96
maxi-batch-sort: none
learn-rate: 0.003
lr-warmup: 100
lr-decay-inv-sqrt: 100
optimizer-params: [0.9, 0.98, 1e-9]
clip-norm: 0
exponential-smoothing: 0.0001
after: 1200u
seed: 1

cost-type: ce-mean-words
disp-freq: 100u
valid-freq: 300u
valid-metrics: [bleu, ce-mean-words]
beam-size: 4
