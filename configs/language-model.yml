# A small decoder-only language model, for tokenised text with one sentence a line.
#
#   graphgroup train -c language-model.yml
#   graphgroup score -m lm.npz -v lm-vocab.yml -t test.txt
#
# docs/status.md says how far this recipe has been run.

type: lm-transformer
model: lm.npz
train-sets: [train.txt]
valid-sets: [valid.txt]
vocabs: [lm-vocab.yml] # made from the corpus if it is missing
max-length: 128
max-length-crop: true # cut longer lines instead of dropping them

dim-emb: 256
transformer-dim-ffn: 1024
transformer-heads: 4
dec-depth: 4
transformer-ffn-activation: gelu
tied-embeddings: true
transformer-dropout: 0.1
# Normalise before each sublayer, and once more at the top.
transformer-preprocess: n
transformer-postprocess: da
transformer-postprocess-top: n

mini-batch-words: 2048
maxi-batch: 1000
learn-rate: 0.001
lr-warmup: 1000
lr-decay-inv-sqrt: 1000
optimizer-params: [0.9, 0.98, 1e-9]
clip-norm: 0
exponential-smoothing: 0.0001
after: 10e

cost-type: perplexity
disp-freq: 100u
save-freq: 1000u
overwrite: true
valid-freq: 1000u
valid-metrics: [perplexity]
keep-best: true
early-stopping: 5
