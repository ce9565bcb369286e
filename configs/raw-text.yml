# Transformer-Tiny on raw text: a translation model for some tens of thousands of pairs, on a CPU.
# The text needs no tokenisation, because SentencePiece cuts it into subwords and joins them again.
#
#   graphgroup train -c raw-text.yml
#   graphgroup translate -c model.npz.decoder.yml -i test.en -o test.out
#
# docs/status.md says how far this recipe has been run.

model: model.npz # if it exists, training resumes from it
train-sets: [train.en, train.de]
valid-sets: [valid.en, valid.de]
# One SentencePiece vocabulary for both languages. If it is missing, it is trained on the corpus.
vocabs: [vocab.spm, vocab.spm]
dim-vocabs: [4000, 4000] # the number of subwords
sentencepiece-options: --hard_vocab_limit=false # a small corpus may give fewer
max-length: 100

dim-emb: 128
transformer-dim-ffn: 256
transformer-heads: 4
enc-depth: 4
dec-depth: 4
transformer-ffn-activation: relu
tied-embeddings-all: true
transformer-dropout: 0.2 # raise it if the validation cost turns upwards
label-smoothing: 0.1

mini-batch-words: 1024
maxi-batch: 1000
optimizer: muon
learn-rate: 0.004
lr-warmup: 100
lr-cooldown: 0.5 # the rate falls to zero over the second half of the run
optimizer-params: [0.9, 0.98, 1e-9, 0.15]
clip-norm: 0
exponential-smoothing: 0.0001
both-directions: 4 # epochs. Give 0 if source and target are one language
after: 10e

cost-type: ce-mean-words
disp-freq: 50u
save-freq: 400u
overwrite: true
valid-freq: 400u
valid-metrics: [ce-mean-words, bleu]
beam-size: 5
