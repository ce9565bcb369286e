# Transformer-Tiny: a translation model for some tens of thousands of pairs, on a CPU.
# It trains with Adam, and has only options that Marian has too. multi30k.yml has a faster schedule.
#
#   graphgroup train -c transformer-tiny.yml
#
# docs/status.md says how far this recipe has been run.

model: model.npz # if it exists, training resumes from it
train-sets: [train.en, train.de]
valid-sets: [valid.en, valid.de]
# One vocabulary for both sides, made from the corpus if it is missing. It takes tokenised text.
# For raw text, use raw-text.yml.
vocabs: [vocab.yml, vocab.yml]
max-length: 100

dim-emb: 128
transformer-dim-ffn: 256
transformer-heads: 4
enc-depth: 4
dec-depth: 4
transformer-ffn-activation: relu
tied-embeddings-all: true
transformer-dropout: 0.1 # raise it if the validation cost turns upwards
label-smoothing: 0.1

mini-batch-words: 1024
maxi-batch: 1000
learn-rate: 0.002
lr-warmup: 400
lr-decay-inv-sqrt: 400
optimizer-params: [0.9, 0.98, 1e-9]
clip-norm: 0
exponential-smoothing: 0.0001
after: 10e

cost-type: ce-mean-words
disp-freq: 50u
save-freq: 400u
overwrite: true
valid-freq: 400u
valid-metrics: [ce-mean-words, bleu]
beam-size: 5
