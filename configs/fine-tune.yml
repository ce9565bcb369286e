# Adapts a trained or published model to a few thousand pairs of your own (docs/fine-tuning.md).
# The pretrained model gives the architecture, the vocabularies and the search options.
#
#   graphgroup train -c fine-tune.yml --pretrained-model model.npz --train-sets memory.tmx
#   graphgroup translate -m tuned.npz.best-chrf.npz -i test.en -o test.out
#
# To forget less of other domains, add --general-sets general.en general.de

pretrained-model: model.npz # a file or a published folder, which is only read
train-sets: [memory.tmx] # or a source and a target file
model: tuned.npz # the last model, from which training resumes
max-length: 200

# A model does not store how it was trained, so these are set again.
transformer-dropout: 0.1
label-smoothing: 0.1
mini-batch-words: 512
maxi-batch: 1000
clip-norm: 0

learn-rate: 0.0001
lr-warmup: 20
lr-decay-inv-sqrt: 0
optimizer-params: [0.9, 0.98, 1e-9]
after: 10e

cost-type: ce-mean-words
disp-freq: 20u
save-freq: 1e
overwrite: true

# The pretrained model is validated first, and stays the best until training beats it.
valid-hold-out: 500 # at most a tenth of the pairs, and none if valid-sets are given
valid-freq: 1e
valid-metrics: [chrf, bleu] # the first decides when to stop, and which model to use
keep-best: true
early-stopping: 3
