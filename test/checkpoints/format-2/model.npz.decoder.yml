relative-paths: true
models:
  - model.npz
vocabs:
  - vocab.yml
  - vocab.yml
beam-size: 12
normalize: 0
word-penalty: 0
max-length-factor: 3
allow-unk: false
