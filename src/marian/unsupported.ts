// Every option of Marian v1.12.43 that graphgroup does not act on, with Marian's default.
import { ignored, refused, type UnsupportedOptions } from '../config/unsupported.js';

/** Also checked against the options that a model file stores. */
// prettier-ignore
export const unsupportedInModels: UnsupportedOptions = {
  ...ignored('only RNN models read it', {
    'dim-rnn': 1024, 'enc-type': 'bidirectional', 'enc-cell': 'gru', 'enc-cell-depth': 1,
    'dec-cell-base-depth': 2, 'dec-cell-high-depth': 1, skip: false, 'char-stride': 5, 'char-highway': 4,
    'char-conv-filters-num': [], 'char-conv-filters-widths': [],
  }),
  ...ignored('only average attention reads it', {
    'transformer-dim-aan': 2048, 'transformer-aan-depth': 2, 'transformer-aan-activation': 'swish',
    'transformer-aan-nogate': false,
  }),
  ...ignored('only BERT and COMET models read it', {
    'bert-mask-symbol': '[MASK]', 'bert-sep-symbol': '[SEP]', 'bert-class-symbol': '[CLS]',
    'bert-masking-fraction': 0.15, 'bert-train-type-embeddings': true, 'bert-type-vocab-size': 2,
    'comet-final-sigmoid': false, 'comet-stop-grad': false, 'comet-mix': false, 'comet-mix-norm': false,
    'comet-pool': 'avg', 'comet-mix-transformation': 'softmax', 'comet-dropout': 0.1, 'comet-mixup': 0,
    'comet-mixup-reg': false, 'comet-augment-bad': 0, 'comet-pooler-ffn': [],
  }),
  ...ignored('only factored vocabularies read it', {
    'factors-combine': 'sum', 'factor-weight': 1,
  }),
  ...ignored('only ALiBi attention reads it', { 'separator-symbol': '[eos]' }),
  ...ignored('only ULR embeddings read it', {
    'ulr-query-vectors': '', 'ulr-keys-vectors': '', 'ulr-trainable-transformation': false,
    'ulr-dim-emb': 0, 'ulr-dropout': 0, 'ulr-softmax-temperature': 1,
  }),
  ...refused('factored vocabularies are not. Use SentencePiece', {
    'factors-dim-emb': 0, 'lemma-dependency': '', 'lemma-dim-emb': 0,
  }),
  ...refused('it makes an RNN model. Use --task transformer-base', { 'best-deep': false }),
  ...refused('positions are sinusoids. Leave it out', {
    'transformer-train-position-embeddings': false, 'transformer-attention-mask': 'default', alibi: false,
    'transformer-alibi-shift': false, 'transformer-alibi-trainable': false,
  }),
  ...refused('graphgroup has no such variant of the Transformer. Leave it out', {
    'transformer-pool': false, 'transformer-no-bias': false, 'transformer-no-affine': false, ulr: false,
  }),
  ...refused('fields are used as they are. Rearrange them with awk or paste', {
    'input-reorder': [], 'input-join-fields': false, 'comet-prepend-zero': false, 'comet-use-separator': false,
  }),
};

// prettier-ignore
const everywhere: UnsupportedOptions = {
  ...unsupportedInModels,
  ...ignored('Marian does not read it either', { version: '', 'special-vocab': [], 'num-devices': 0 }),
  ...ignored('translations are never logged', { 'quiet-translation': false }),
  ...ignored('results are always checked for NaN', { 'check-nan': false }),
  ...ignored('fields are counted from the vocabularies and the other options', { 'tsv-fields': 0 }),
  ...refused('use --version', { authors: false, cite: false, 'build-info': '' }),
};

// prettier-ignore
export const unsupportedInTraining: UnsupportedOptions = {
  ...everywhere,
  ...ignored('devices copy to and from the shards', { 'no-nccl': false, sharding: 'global', 'sync-freq': 200 }),
  ...ignored('a large corpus is shuffled through a temporary file', { sqlite: '', 'sqlite-drop': false }),
  ...ignored('batches have no padding, so they are fitted word by word', {
    'mini-batch-fit-step': 10, 'mini-batch-round-up': true,
  }),
  ...ignored('activations are kept. To save memory, halve the batch and double optimizer-delay', {
    'gradient-checkpointing': false,
  }),
  ...ignored('bfloat16 has the range of float32', { 'cost-scaling': [], 'fp16-fallback-to-fp32': false }),
  ...ignored('an update that is not finite is always skipped', { 'check-gradient-nan': false }),
  ...ignored('validation logs no samples', { 'quiet-validation': false }),
  ...refused('the loss is the sum of the cross-entropies. Leave it out', {
    'multi-loss-type': 'sum', 'unlikelihood-loss': false, 'guided-alignment-cost': 'ce', 'train-embedder-rank': [],
  }),
  ...refused('use pretrained-model to start from embeddings', {
    'embedding-vectors': [], 'embedding-normalization': false,
  }),
  ...refused('batches keep their size. Use lr-warmup, or resume with a larger optimizer-delay', {
    'mini-batch-warmup': 0, 'mini-batch-track-lr': false, 'mini-batch-words-ref': 0,
  }),
  ...refused('use clip-norm or normalize-gradient', {
    'dynamic-gradient-scaling': [], 'normalize-gradient-by-ratio': false,
  }),
  ...refused('a run that diverges stops. Resume it with other options', {
    'throw-on-divergence': [], 'custom-fallbacks': [],
  }),
  ...refused('resume with no-optimizer-reload to go on from the smoothed weights', {
    'exponential-smoothing-replace-freq': 0,
  }),
  ...refused('an epoch is one pass over the corpus. Give lengths in u or t', { 'logical-epoch': ['1e', 0] }),
  ...refused('change the case in the corpus, or pipe it in from OpusTrainer', {
    'all-caps-every': 0, 'english-title-case-every': 0,
  }),
  ...refused('validation writes plain translations. Use graphgroup translate', { 'n-best': false, 'word-scores': false }),
};

// prettier-ignore
export const unsupportedInScoring: UnsupportedOptions = {
  ...everywhere,
  ...ignored('memory is taken as it is needed', { 'workspace,w': 512 }),
  ...ignored('text is read on one thread', { 'data-threads': 8 }),
  ...ignored('nothing here is random', { seed: 0 }),
  ...ignored('sentences are always batched by length, and answered in order', { 'maxi-batch-sort': 'src' }),
  ...ignored('the model is always read', { 'no-reload': false, 'model-mmap': false }),
  ...ignored('gemm-type alone chooses 8-bit products', { optimize: false, 'quantize-range': 0 }),
  ...ignored('only training reads it', { 'transformer-depth-scaling': false, 'pretrained-model': '' }),
};

const { seed: _seed, ...inScoringAndTranslation } = unsupportedInScoring;

// prettier-ignore
export const unsupportedInTranslation: UnsupportedOptions = {
  ...inScoringAndTranslation,
  ...ignored('scores are always computed', { 'skip-cost': false }),
  ...ignored('speed is logged once, at the end', { 'stat-freq': 0 }),
  ...refused('use a lexical shortlist, which graphgroup shortlist makes', { 'output-approx-knn': [] }),
  ...refused('decrypt the model first', { 'encryption-key-path': '' }),
};

/** The options of translate that the server does not have. */
// prettier-ignore
export const unsupportedInServing: UnsupportedOptions = {
  ...ignored('the server answers requests', { 'input,i': ['stdin'], 'output,o': 'stdout' }),
  ...refused('a request has only source text. Use graphgroup translate', {
    tsv: false, 'input-types': [], 'force-decode': false,
  }),
};

/** What only the command line acts on. A config that the API is given may have them too. */
// prettier-ignore
export const unsupportedInApi: UnsupportedOptions = ignored('only the command line reads it', {
  log: '', 'valid-log': '', 'log-level': 'info', 'log-time-zone': '', quiet: false, 'dump-config': '', sigterm: '',
  'log-format': 'plain',
});
