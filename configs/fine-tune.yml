# Adapts a trained model to a small corpus of another domain, with parameter groups (docs/api.md).
# The pretrained model gives the architecture, and its model.npz.decoder.yml names the vocabularies.
# For a model that came without that file, add `vocabs`.
#
#   graphgroup train -c fine-tune.yml
#
# docs/status.md says how far this recipe has been run.

pretrained-model: model.npz # only read: the optimizer and the schedule start afresh
model: tuned.npz
train-sets: [domain.en, domain.de]
valid-sets: [domain-valid.en, domain-valid.de]
max-length: 100

# A model does not store how it was trained, so these are set again.
transformer-dropout: 0.1
label-smoothing: 0.1
mini-batch-words: 1024
maxi-batch: 1000
clip-norm: 0

learn-rate: 0.0002
lr-warmup: 50
lr-decay-inv-sqrt: 0
optimizer-params: [0.9, 0.98, 1e-9, 0.01] # the last is the weight decay
# The first group that matches a tensor decides. The other tensors have the settings above.
parameter-groups:
  # The encoder's two lowest layers stay as they are.
  - { match: ['encoder_l1_*', 'encoder_l2_*'], frozen: true }
  # Most words are not in the new corpus, so their embeddings move slowly and do not decay.
  - { match: '*Wemb', learn-rate: 0.00005, weight-decay: 0 }
  # Nor do normalisations and biases decay.
  - { match: ['*_ln_*', '*_b*'], weight-decay: 0 }
after: 5e

cost-type: ce-mean-words
disp-freq: 10u
save-freq: 100u
overwrite: true
valid-freq: 100u
valid-metrics: [ce-mean-words, bleu]
beam-size: 5
keep-best: true
early-stopping: 3
