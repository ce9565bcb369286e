# Transformer-Tiny on Multi30k English to German, in a quarter of an hour on two cores. The model is that
# of Wu et al. (ACL 2021). multi30k-best.yml trains it for longer, to a better result.
#
#   graphgroup train -c multi30k.yml
#   graphgroup translate -c model.npz.decoder.yml -i test2016.en -o test2016.out
#
# The corpus is by Elliott, Frank, Sima'an and Specia (2016), for non-commercial research. Take train, valid
# and test2016 in the lower-cased subwords of Wu et al., from github.com/LividWo/Revisit-MMT. For BLEU, remove
# every "@@ " from the output and the reference, and score with sacrebleu -tok none.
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
lr-cooldown: 0.34 # about the last six epochs, which are English to German only
after: 18e
seed: 1

cost-type: ce-mean-words
disp-freq: 100u
save-freq: 1e
overwrite: true
valid-freq: 1e
valid-metrics: [ce-mean-words]
beam-size: 5
normalize: 1.5 # chosen on the validation set
