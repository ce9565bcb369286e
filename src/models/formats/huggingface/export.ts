// Writes a folder for transformers' MarianMTModel and MarianTokenizer.
import type { Logger } from 'pino';
import { excerpt } from '../../../common/errors.js';
import { transpose } from '../../../common/transpose.js';
import { formatSafetensors, type PendingTensor } from '../../../io/safetensors.js';
import { embeddingName, OUTPUT_BIAS, outputName } from '../../transformer/names.js';
import { positionSignal } from '../../transformer/positions.js';
import { type Files, requireOptions, type WholeModel } from '../format.js';
import {
  FILES,
  layerTensorNames,
  layerTensorShape,
  LOGITS_BIAS,
  METADATA,
  POSITIONS,
  TABLES,
} from './names.js';
import { MOST_POSITIONS, settingsFiles } from './settings.js';
import { withSpecialTokens } from './special-tokens.js';

const FORMAT = 'huggingface';

/** Dropout, `d`, does nothing in a trained model. */
const EXPRESSIBLE: Parameters<typeof requireOptions>[2] = {
  type: ['transformer'],
  'transformer-decoder-autoreg': ['self-attention'],
  'transformer-preprocess': ['', 'd'],
  'transformer-postprocess': ['dan', 'an'],
  'transformer-postprocess-emb': ['d', ''],
  'transformer-postprocess-top': ['', 'd'],
  'transformer-ffn-depth': [2],
  'transformer-decoder-ffn-depth': [0, 2],
  'transformer-no-projection': [false],
  'transformer-disable-position-embeddings': [false],
  // transformers has the second, whatever the model. The first is near enough to it.
  'transformer-norm-epsilon': [1e-6, 1e-5],
  'right-left': [false],
};

function tensorsOf({ architecture, tensors }: WholeModel): Map<string, PendingTensor> {
  const written = new Map<string, PendingTensor>();
  const copy = (name: string, own: string): void => {
    const { shape, data } = tensors.get(own)!;
    written.set(name, { shape, values: () => data as Float32Array });
  };
  const source = embeddingName(architecture, 'encoder');
  const target = embeddingName(architecture, 'decoder');
  const output = outputName(architecture);
  if (source === target) copy(TABLES.shared, source);
  // With an output matrix of its own, transformers 4 reads the shared table, and 5 reads these two.
  if (source !== output) {
    copy(TABLES.encoder, source);
    copy(TABLES.decoder, target);
  }
  if (output !== target) copy(TABLES.output, output);
  copy(LOGITS_BIAS, OUTPUT_BIAS);

  for (const [name, own] of layerTensorNames(architecture)) {
    const { shape, data } = tensors.get(own)!;
    written.set(name, {
      shape: layerTensorShape(own, shape),
      values: () => transpose(data as Float32Array, shape[0], new Float32Array(data.length)),
    });
  }

  const { 'transformer-positions': kind, 'dim-emb': width } = architecture;
  const values = (): Float32Array =>
    positionSignal(kind, width, MOST_POSITIONS).subarray(0, MOST_POSITIONS * width);
  if (kind !== 'huggingface')
    for (const name of POSITIONS) written.set(name, { shape: [MOST_POSITIONS, width], values });
  return written;
}

/** SentencePiece puts a space before a line's first piece, but MarianTokenizer puts none before a tag. */
function requireNoOwnTags({ path, vocabularies: [source] }: WholeModel): void {
  const tag = source.convention
    ? undefined
    : source.tokens.find((token) => /^▁?>>.+<<$/.test(token));
  if (tag === undefined) return;
  throw new Error(
    `The format ${FORMAT} cannot express ${path}: its option "vocabs" has ${source.path}, with the piece ` +
      `${excerpt(tag)}, and transformers would cut a line that begins with it into other pieces`,
  );
}

export function exportHuggingFace(original: WholeModel, logger: Logger): Files {
  requireOptions(FORMAT, original, EXPRESSIBLE);
  const model = withSpecialTokens(FORMAT, original);
  requireNoOwnTags(model);
  const { architecture, vocabularies, search } = model;
  if (architecture['transformer-positions'] !== 'huggingface') {
    logger.info(
      `${FILES.weights} holds this model's positions, which transformers reads but does not save. ` +
        'Before you call save_pretrained there, set model._keys_to_ignore_on_save = None',
    );
  }
  if (vocabularies[0].convention === 'opus-mt')
    logger.info("transformers does not normalise punctuation as OPUS-MT's preprocessing does");
  const metadata = Object.fromEntries([
    ['format', 'pt'],
    ...METADATA.architecture.map((name) => [name, String(architecture[name])]),
    ...METADATA.search.map((name) => [name, String(search[name])]),
  ]);
  return settingsFiles(model).set(FILES.weights, formatSafetensors(tensorsOf(model), metadata));
}
