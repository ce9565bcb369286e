# crc32 63fde40b of the lines below. To edit them, delete this line.
overwrite: true
seed: 1
vocabs:
  - vocab.yml
  - vocab.yml
train-sets:
  - train.src
  - train.trg
mini-batch: 2
maxi-batch: 1
dim-emb: 4
enc-depth: 1
dec-depth: 1
transformer-heads: 1
transformer-dim-ffn: 4
tied-embeddings-all: true
exponential-smoothing: 0.1
after: 6u
learn-rate: 0.02
disp-freq: 1u
cpu-threads: 1
type: transformer
dim-vocabs:
  - 16
  - 16
transformer-no-projection: false
transformer-ffn-depth: 2
transformer-decoder-dim-ffn: 0
transformer-decoder-ffn-depth: 0
transformer-ffn-activation: swish
transformer-preprocess: ""
transformer-postprocess: dan
transformer-postprocess-emb: d
transformer-postprocess-top: ""
transformer-decoder-autoreg: self-attention
dec-cell: gru
transformer-rnn-projection: false
layer-normalization: false
transformer-tied-layers: []
transformer-guided-alignment-layer: last
transformer-disable-position-embeddings: false
tied-embeddings: false
tied-embeddings-src: false
output-omit-bias: false
right-left: false
