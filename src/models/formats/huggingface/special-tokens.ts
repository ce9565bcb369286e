// transformers needs a token for padding, starts its decoder from a token, and knows one id for
// each special token, whichever the side.
import { PAD, type StoredVocabulary, unusedToken } from '../../../data/stored-vocabulary.js';
import { END, idsOf, UNKNOWN, wordVocabulary } from '../../../data/vocabulary.js';
import type { NamedArrays, NpyArray } from '../../../io/npz.js';
import { embeddingName, OUTPUT_BIAS, outputName } from '../../transformer/names.js';
import { sharesEmbeddings } from '../../transformer/architecture.js';
import type { WholeModel } from '../format.js';

/** The output bias of an added token. It leaves the token no share of the softmax, and float16 holds it. */
const NEVER = -100;

/** A new id: its token unless it is a hole, and the id that it had unless it is added. */
interface Entry {
  token?: string;
  from?: number;
}

function entriesOf({ tokens }: StoredVocabulary): Entry[] {
  return Array.from(tokens, (token, from) => ({ token, from }));
}

function idOf(entries: Entry[], wanted: string): number {
  return entries.findIndex(({ token }) => token === wanted);
}

/** A decoder that starts from zeros needs a row of zeros, which a trained `<pad>` does not have. */
function targetEntries(vocabulary: StoredVocabulary, startsFromZeros: boolean): Entry[] {
  const entries = entriesOf(vocabulary);
  const pad = idOf(entries, PAD);
  if (pad >= 0 && !startsFromZeros) return entries;
  if (pad >= 0) entries[pad].token = undefined;
  return [...entries, { token: PAD }];
}

/** Each special token changes places with the one that has its id in the target vocabulary. */
function sourceEntries(vocabulary: StoredVocabulary, target: Entry[]): Entry[] {
  const entries = entriesOf(vocabulary);
  if (idOf(entries, PAD) < 0) entries.push({ token: PAD });
  for (const token of [END, UNKNOWN, PAD]) {
    const wanted = idOf(target, token);
    while (entries.length <= wanted) entries.push({});
    const found = idOf(entries, token);
    [entries[found], entries[wanted]] = [entries[wanted], entries[found]];
  }
  return entries;
}

function rearranged({ shape: [, width], data }: NpyArray, entries: Entry[]): NpyArray {
  const rows = new Float32Array(entries.length * width);
  for (const [id, { from }] of entries.entries())
    if (from !== undefined) rows.set(data.subarray(from * width, (from + 1) * width), id * width);
  return { shape: [entries.length, width], data: rows };
}

/** The ids that graphgroup's search does not write. */
export function bannedIds(tokens: string[]): number[] {
  const ids = idsOf(tokens);
  const { unknown, special } = wordVocabulary(ids);
  return [unknown, ...special, ...(ids.has(PAD) ? [ids.get(PAD)!] : [])];
}

export function haveSameTokens([source, target]: StoredVocabulary[]): boolean {
  return JSON.stringify(source.tokens) === JSON.stringify(target.tokens);
}

/**
 * A model that gives the same translations and scores, in which both vocabularies have `<pad>` and no
 * holes, special tokens have the same ids in both, the decoder has a start token and the output layer
 * has a bias. No target token changes its id. `format` is named if the model has no SentencePiece models.
 */
export function withSpecialTokens(format: string, model: WholeModel): WholeModel {
  const { architecture: before, vocabularies } = model;
  const ofWords = vocabularies.find(({ segmenter }) => !segmenter);
  if (ofWords) {
    throw new Error(
      `The format ${format} cannot express ${model.path}: its option "vocabs" has ` +
        `${ofWords.path}, which is a list of words, not a SentencePiece model (.spm)`,
    );
  }
  const start = before['transformer-start-token'];
  const isJoint = haveSameTokens(vocabularies);
  const target = targetEntries(vocabularies[1], start < 0);
  const source = isJoint ? target : sourceEntries(vocabularies[0], target);
  const isShared = isJoint && sharesEmbeddings(before);
  const isOutputTied = outputName(before) === embeddingName(before, 'decoder');
  const architecture = {
    ...before,
    'dim-vocabs': [source.length, target.length],
    'transformer-start-token': start < 0 ? idOf(target, PAD) : start,
    'output-omit-bias': false,
    'tied-embeddings': isOutputTied,
    'tied-embeddings-src': isShared,
    'tied-embeddings-all': isShared && isOutputTied,
  };

  const tables = [
    [embeddingName(before, 'encoder'), embeddingName(architecture, 'encoder'), source],
    [embeddingName(before, 'decoder'), embeddingName(architecture, 'decoder'), target],
    [outputName(before), outputName(architecture), target],
  ] as const;
  const tensors: NamedArrays = new Map(model.tensors);
  for (const [old] of tables) tensors.delete(old);
  for (const [old, name, entries] of tables)
    if (!tensors.has(name)) tensors.set(name, rearranged(model.tensors.get(old)!, entries));
  const bias = model.tensors.get(OUTPUT_BIAS)?.data;
  tensors.set(OUTPUT_BIAS, {
    shape: [1, target.length],
    data: Float32Array.from(target, ({ from }) =>
      from === undefined ? NEVER : (bias?.[from] ?? 0),
    ),
  });

  return {
    ...model,
    architecture,
    tensors,
    vocabularies: [source, target].map((entries, side) => ({
      ...vocabularies[side],
      tokens: entries.map(({ token }, id) => token ?? unusedToken(id)),
    })),
  };
}
