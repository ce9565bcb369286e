train-sets: [train.src, train.trg]
vocabs: [vocab.yml, vocab.yml]
dim-emb: 4
transformer-dim-ffn: 4
transformer-heads: 1
enc-depth: 1
dec-depth: 1
tied-embeddings-all: true
exponential-smoothing: 0.1
learn-rate: 0.02
mini-batch: 2
maxi-batch: 1
cpu-threads: 1
seed: 1
disp-freq: 1u
overwrite: true
