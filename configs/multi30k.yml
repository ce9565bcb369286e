# Transformer-Tiny on Multi30k English to German, trained asynchronously, after Wu et al. (ACL 2021).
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
transformer-dropout: 0.25
label-smoothing: 0.1

mini-batch-words: 4096
maxi-batch: 1000
learn-rate: 0.005
lr-warmup: 1000
lr-decay-inv-sqrt: 1000
optimizer-params: [0.9, 0.98, 1e-9, 0.05]
clip-norm: 0
exponential-smoothing: 0.0001 # in place of the paper's average of checkpoints
after: 60e
seed: 1

cost-type: ce-mean-words
disp-freq: 100u
save-freq: 500u
valid-freq: 500u
valid-metrics: [ce-mean-words]
beam-size: 5
normalize: 1.5 # chosen on the validation set
