# The teacher of the distillation recipe, whose steps are in docs/distillation.md. It is multi30k.yml on raw
# text. For millions of pairs, give the teacher the size and the settings of transformer-base.yml.

model: teacher.npz # if it exists, training resumes from it
train-sets: [train.en, train.de]
valid-sets: [valid.en, valid.de]
vocabs: [vocab.spm, vocab.spm] # made from the corpus if it is missing. The student has the same
dim-vocabs: [8000, 8000]
sentencepiece-options: --hard_vocab_limit=false # a small corpus may give fewer subwords
max-length: 100

dim-emb: 128
transformer-dim-ffn: 256
transformer-heads: 4
enc-depth: 4
dec-depth: 4
transformer-ffn-activation: relu
tied-embeddings-all: true
transformer-dropout: 0.22
label-smoothing: 0.1

mini-batch-words: 2048
maxi-batch: 1000
optimizer: muon
learn-rate: 0.004
lr-warmup: 100
optimizer-params: [0.9, 0.98, 1e-9, 0.15]
clip-norm: 0
exponential-smoothing: 0.0001
both-directions: 12
lr-cooldown: 0.34
after: 18e
seed: 1

cost-type: ce-mean-words
disp-freq: 100u
save-freq: 1e
overwrite: true
valid-freq: 1e
valid-metrics: [ce-mean-words]
beam-size: 4
normalize: 1.5
