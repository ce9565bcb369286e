// `export --to bergamot`: an 8-bit model and its .spm files, for the engine in Firefox and on npm.
import type { Logger } from 'pino';
import { someOf } from '../../../common/errors.js';
import { range } from '../../../common/numbers.js';
import { isLanguageTag } from '../../../data/language-tag.js';
import { fromSegmenter, PAD, type StoredVocabulary } from '../../../data/stored-vocabulary.js';
import { idsOf, UNKNOWN, wordVocabulary } from '../../../data/vocabulary.js';
import type { NamedArrays, NpyArray } from '../../../io/npz.js';
import { formatYaml } from '../../../io/yaml.js';
import { formatBinary } from '../../../shortlist/binary.js';
import { type Shortlist, shortlistOf, targetsOf } from '../../../shortlist/shortlist.js';
import { isRecurrent, sharesEmbeddings } from '../../transformer/architecture.js';
import { embeddingName, OUTPUT_BIAS, outputName } from '../../transformer/names.js';
import { type Files, requireOptions, type WholeModel } from '../format.js';
import { toMarianArrays } from '../marian-arrays.js';
import { inMariansArithmetic } from '../marian/arithmetic.js';
import { FIREFOX_SEARCH } from './firefox-folder.js';
import { bergamotSegmenters } from './vocabularies.js';
import { formatIntgemm8 } from './write-bin.js';

const FORMAT = 'bergamot';

/** By the end of this name, Firefox and the npm package know that the model has no alphas. */
const MODEL = 'model.intgemm8.bin';

const SHORTLIST = 'lex.s2t.bin';

/** Of the inputs of an 8-bit matrix. */
const WIDTH_MULTIPLE = 64;

/** Taken from the logit of a token that must never be written. */
const SUPPRESSION = 100;

/** For bergamot-translator's own command. Firefox and the npm package bring these settings themselves. */
const SETTINGS = {
  ...FIREFOX_SEARCH,
  'gemm-precision': 'int8shiftAll',
  'max-length-break': 128,
  'mini-batch-words': 1024,
  workspace: 128,
  'skip-cost': true,
  alignment: 'soft',
};

function requireExpressible(model: WholeModel): void {
  const { path, architecture, vocabularies } = model;
  const without = (
    letters: RegExp,
    name: 'postprocess' | 'postprocess-emb' | 'postprocess-top',
  ) => [architecture[`transformer-${name}`].replace(letters, 'n')];
  requireOptions(FORMAT, model, {
    // The engine normalises the queries of a pre-norm model, but not the keys and values.
    'transformer-preprocess': ['', 'd'],
    'transformer-postprocess': without(/r/g, 'postprocess'),
    'transformer-postprocess-emb': without(/r/g, 'postprocess-emb'),
    'transformer-postprocess-top': without(/r/g, 'postprocess-top'),
    // Its gelu is another function.
    'transformer-ffn-activation': ['relu', 'swish'],
    'transformer-decoder-dim-ffn': [0, architecture['transformer-dim-ffn']],
    'transformer-decoder-ffn-depth': [0, architecture['transformer-ffn-depth']],
    'transformer-disable-position-embeddings': [false],
    'right-left': [false],
    ...(isRecurrent(architecture) && { 'transformer-rnn-projection': [false] }),
  });
  const refusal = `The format ${FORMAT} cannot express ${path}: its option`;
  const hasHiddenLayer = architecture['transformer-ffn-depth'] > 1;
  for (const name of [
    'dim-emb',
    ...(hasHiddenLayer ? ['transformer-dim-ffn' as const] : []),
  ] as const) {
    if (architecture[name] % WIDTH_MULTIPLE !== 0)
      throw new Error(
        `${refusal} "${name}" is ${architecture[name]}, not a multiple of ${WIDTH_MULTIPLE}`,
      );
  }
  const ofWords = vocabularies.find(({ segmenter }) => !segmenter);
  if (ofWords)
    throw new Error(`${refusal} "vocabs" has ${ofWords.path}, which is no SentencePiece model`);
}

/** `data` with copies of its row `copied` at the end, up to so many `rows`. */
function withRows(
  data: NpyArray['data'],
  width: number,
  rows: number,
  copied: number,
): Float32Array {
  const extended = new Float32Array(rows * width);
  extended.set(data);
  for (let at = data.length; at < extended.length; at += width)
    extended.copyWithin(at, copied * width, (copied + 1) * width);
  return extended;
}

/** The model's tensors, with a row for each token of the `written` vocabularies. */
function extendedTensors(model: WholeModel, written: StoredVocabulary[]): NamedArrays {
  const { architecture, vocabularies } = model;
  const width = architecture['dim-emb'];
  const tensors = new Map(model.tensors);
  const sides = new Map([
    [embeddingName(architecture, 'decoder'), 1],
    [outputName(architecture), 1],
    [embeddingName(architecture, 'encoder'), 0],
  ]);
  for (const [name, side] of sides) {
    const { tokens } = written[side];
    const data = withRows(tensors.get(name)!.data, width, tokens.length, tokens.indexOf(UNKNOWN));
    tensors.set(name, { shape: [tokens.length, width], data });
  }

  const { tokens } = written[1];
  const { convention, tokens: before } = vocabularies[1];
  const old = tensors.get(OUTPUT_BIAS)?.data ?? new Float32Array(before.length);
  const isSuppressed = (id: number): boolean =>
    id >= before.length || (convention === 'huggingface' && before[id] === PAD);
  const data = withRows(old, 1, tokens.length, tokens.indexOf(UNKNOWN)).map((bias, id) =>
    isSuppressed(id) ? bias - SUPPRESSION : bias,
  );
  return tensors.set(OUTPUT_BIAS, { shape: [1, tokens.length], data });
}

/**
 * The shortlist for a source vocabulary of so many `sources`. The added ids read as <unk>. Where both
 * sides have the same ids, each token is its own candidate, which the engine knows only if they are one file.
 */
function extendedShortlist(shortlist: Shortlist, model: WholeModel, sources: number): Shortlist {
  const [source, target] = model.vocabularies.map(({ tokens }) => tokens);
  const copiesSource =
    source.length === target.length && source.every((token, id) => token === target[id]);
  const rows = range(sources).map((written) => {
    const id = written < source.length ? written : source.indexOf(UNKNOWN);
    return [...targetsOf(shortlist, id), ...(copiesSource ? [id] : [])];
  });
  return shortlistOf(rows, shortlist.first, shortlist.best);
}

export function exportBergamot(given: WholeModel, logger: Logger): Files {
  requireExpressible(given);
  const model = inMariansArithmetic(FORMAT, given);
  const [source] = model.vocabularies;
  const tags = source.convention ? source.tokens.filter(isLanguageTag) : [];
  if (tags.length > 0) {
    logger.warn(
      'Bergamot translates sentence by sentence, so each sentence must begin with one of the ' +
        `model's tags and a space: ${someOf(tags)}`,
    );
  }

  const segmenters = bergamotSegmenters(model.vocabularies, sharesEmbeddings(model.architecture));
  const isShared = Buffer.compare(segmenters[0], segmenters[1]) === 0;
  const vocabs = isShared ? ['vocab.spm', 'vocab.spm'] : ['srcvocab.spm', 'trgvocab.spm'];
  const written = segmenters.map((segmenter, side) => fromSegmenter(vocabs[side], segmenter));
  const architecture = {
    ...model.architecture,
    'dim-vocabs': written.map(({ tokens }) => tokens.length),
    'output-omit-bias': false,
  };
  const tables = written.map(({ tokens }) => wordVocabulary(idsOf(tokens)));
  const fingerprints = tables.map((table) => table.fingerprint());
  const arrays = toMarianArrays(extendedTensors(model, written), architecture, fingerprints);

  const files: Files = new Map([[MODEL, formatIntgemm8(arrays)]]);
  for (const [side, name] of vocabs.entries()) files.set(name, [segmenters[side]]);
  if (given.shortlist) {
    const extended = extendedShortlist(given.shortlist, model, tables[0].size);
    files.set(SHORTLIST, [formatBinary(extended, tables)]);
  }
  // `false` skips the checksum, which a 32-bit engine computes otherwise and so always rejects.
  const shortlist = given.shortlist && { shortlist: [SHORTLIST, false] };
  const config = { 'relative-paths': true, models: [MODEL], vocabs, ...shortlist, ...SETTINGS };
  return files.set('config.yml', formatYaml(config));
}
