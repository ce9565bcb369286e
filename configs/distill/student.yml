# The student of the distillation recipe, whose steps are in docs/distillation.md. It starts from the teacher's
# encoder and embeddings, and has a decoder of two SSRU layers, which keep no keys and values of earlier words.

model: student.npz # if it exists, training resumes from it
pretrained-model: teacher.npz
ignore-model-config: true # the architecture is the one below
train-sets: [student.en, student.de]
guided-alignment: student.align
valid-sets: [valid.en, valid.de]
vocabs: [vocab.spm, vocab.spm]
max-length: 100

dim-emb: 128
transformer-dim-ffn: 256
transformer-heads: 4
enc-depth: 4
dec-depth: 2
transformer-decoder-autoreg: rnn
dec-cell: ssru
transformer-ffn-activation: relu
tied-embeddings-all: true
transformer-dropout: 0.1
label-smoothing: 0.1

mini-batch-words: 2048
maxi-batch: 1000
optimizer: muon
learn-rate: 0.003
lr-warmup: 100
optimizer-params: [0.9, 0.98, 1e-9, 0.1]
clip-norm: 0
exponential-smoothing: 0.0001
lr-cooldown: 0.7
after: 5e
seed: 1

cost-type: ce-mean-words
disp-freq: 100u
save-freq: 1e
overwrite: true
valid-freq: 1e
valid-metrics: [bleu]
beam-size: 1
