# Transformer-base: a translation model for millions of pairs of raw text, on GPUs. See docs/gpus.md.
#
#   graphgroup train -c transformer-base.yml --devices 0 1 2 3
#
# docs/status.md says how far this recipe has been run.

# Marian's preset: width 512, 6 + 6 layers, a warm-up of 16,000 updates, and batches fitted to the workspace.
# `--dump-config expand` shows it. What this file sets overrides it.
task: transformer-base

model: model.npz
train-sets: [train.en, train.de]
valid-sets: [valid.en, valid.de]
# If the vocabulary is missing, it is trained on the corpus.
vocabs: [vocab.spm, vocab.spm]
dim-vocabs: [32000, 32000]

devices: [0]
precision: [bfloat16]
workspace: 9500 # megabytes on each GPU, which decide the size of a batch
sync-sgd: true # as in the preset. With false, no GPU waits for another

disp-freq: 500u
save-freq: 5000u
overwrite: true
valid-freq: 5000u
valid-metrics: [ce-mean-words, bleu]
keep-best: true
early-stopping: 10 # by the first metric. Nothing else ends the run
