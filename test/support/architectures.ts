// Changes to a small model's options, which together use every part that a Transformer can have.
export const SSRU = { 'transformer-decoder-autoreg': 'rnn', 'dec-cell': 'ssru' };

// prettier-ignore
export const ARCHITECTURES = [
  {},
  { 'transformer-ffn-activation': 'relu', 'tied-embeddings': true, 'dim-vocabs': [19, 23] },
  { 'transformer-ffn-activation': 'gelu', 'tied-embeddings-src': true },
  { 'tied-embeddings-all': true, 'output-omit-bias': true },
  { 'transformer-preprocess': 'n', 'transformer-postprocess': 'da', 'transformer-postprocess-top': 'n' },
  { 'transformer-preprocess': 'dr', 'transformer-postprocess': 'nad', 'transformer-dropout': 0.1 },
  { 'transformer-postprocess-emb': 'nd', 'transformer-postprocess-top': 'ar', 'transformer-postprocess': '' },
  { 'transformer-postprocess': 'dhn', 'transformer-postprocess-top': 'h' },
  { 'transformer-ffn-depth': 1, 'transformer-decoder-ffn-depth': 3, 'transformer-decoder-dim-ffn': 6 },
  { 'transformer-no-projection': true, 'transformer-tied-layers': [1, 1], 'transformer-depth-scaling': true },
  { 'transformer-disable-position-embeddings': true, 'enc-depth': 0 },
  SSRU,
  { ...SSRU, 'transformer-preprocess': 'n', 'transformer-rnn-projection': true, 'layer-normalization': true },
];
