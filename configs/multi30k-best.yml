# The best Transformer-Tiny that these recipes make of Multi30k English to German. It adds R-Drop and more
# epochs to multi30k.yml, whose comment says where to get the corpus and how to score.
#
#   graphgroup train -c multi30k-best.yml
#   graphgroup translate -c model.npz.decoder.yml -i test2016.en -o test2016.out
#
# docs/performance.md has the result.

model: model.npz # if it exists, training resumes from it
train-sets: [train.en, train.de]
valid-sets: [valid.en, valid.de]
vocabs: [vocab.yml, vocab.yml] # made from the corpus if it is missing
max-length: 100

dim-emb: 128
transformer-dim-ffn: 256
transformer-heads: 4
enc-depth: 4
dec-depth: 4
transformer-ffn-activation: relu
tied-embeddings-all: true
transformer-dropout: 0.2
r-drop: 3
label-smoothing: 0.1

mini-batch-words: 2048
maxi-batch: 1000
optimizer: muon
learn-rate: 0.004
lr-warmup: 100
optimizer-params: [0.9, 0.98, 1e-9, 0.15]
clip-norm: 0
exponential-smoothing: 0.0001
both-directions: 16
lr-cooldown: 0.5
after: 26e
seed: 1

cost-type: ce-mean-words
disp-freq: 100u
save-freq: 1e
overwrite: true
valid-freq: 1e
valid-metrics: [ce-mean-words]
beam-size: 5
normalize: 1.5 # chosen on the validation set
