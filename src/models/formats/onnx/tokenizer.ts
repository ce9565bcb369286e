// tokenizer.json. transformers.js reads the source and writes the translation with one table of tokens.
// That is the target's, followed by the source's other tokens, and the encoder turns its ids into the source's.
import { range } from '../../../common/numbers.js';
import { isLanguageTag, LANGUAGE_TAG } from '../../../data/language-tag.js';
import {
  type Normalization,
  type Piece,
  type Pieces,
  PieceType,
  readNormalization,
  readPieces,
} from '../../../data/subwords/read-spm.js';
import type { StoredVocabulary } from '../../../data/stored-vocabulary.js';
import { END, idsOf, SPACE, UNKNOWN, wordVocabulary } from '../../../data/vocabulary.js';
import { anyOf, literal, normalizerSteps, replace, type Step } from './normalizer.js';

interface Tokenizer {
  /** The contents of tokenizer.json. */
  description: object;
  /** Those of tokenizer_config.json. */
  config: object;
  /** The source vocabulary's id for each of the tokenizer's, if any differs. */
  sourceIds?: number[];
}

/** The parts of a tokenizer that depend on the kind of vocabulary. */
interface Parts {
  tokens: string[];
  /** The tokens that are left out of a translation. */
  silent: string[];
  normalizer: Step | null;
  pre_tokenizer: Step;
  model: Step;
  decoder: Step | null;
}

/**
 * Before each token that the source must not be cut into. Normalised text has no space, so such a
 * token never matches, and the decoder takes the space away.
 */
const UNMATCHED = ' ';
/** One of Unicode's noncharacters, which no vocabulary has. */
const UNKNOWN_CHARACTER = '\uFDD0';
const BYTE_PIECE = /^<0x([\dA-F]{2})>$/;

/** The ByteLevel steps write a byte as its character in Latin-1, or if that is invisible as one from U+0100 on. */
const INVISIBLE_BYTES = range(256).filter((byte) =>
  /[\p{C}\p{Z}]/u.test(String.fromCharCode(byte)),
);
const BYTE_SIGNS = range(256).map((byte) =>
  String.fromCharCode(INVISIBLE_BYTES.includes(byte) ? 256 + INVISIBLE_BYTES.indexOf(byte) : byte),
);

function bytesOf(token: string): Buffer {
  const hex = BYTE_PIECE.exec(token)?.[1];
  return hex ? Buffer.from(hex, 'hex') : Buffer.from(token);
}

function inByteSigns(token: string): string {
  return Array.from(bytesOf(token), (byte) => BYTE_SIGNS[byte]).join('');
}

/** A vocabulary's tokens, with no holes, and with the usual names for the two that every one has. */
function tokensOf(stored: StoredVocabulary): string[] {
  const { end, unknown } = wordVocabulary(idsOf(stored.tokens));
  const tokens = Array.from(stored.tokens, (token = `${UNMATCHED}${UNKNOWN}`) => token);
  return tokens.with(end, END).with(unknown, UNKNOWN);
}

function wordParts(source: string[], target: string[]): Parts {
  const tokens = [...target, ...source.filter(isNotIn(target))];
  return {
    tokens,
    silent: [END],
    normalizer: null,
    pre_tokenizer: { type: 'Split', pattern: { Regex: ' ' }, behavior: 'Removed', invert: false },
    model: { type: 'WordLevel', vocab: Object.fromEntries(idsOf(tokens)), unk_token: UNKNOWN },
    decoder: null,
  };
}

function isNotIn(tokens: string[]): (token: string) => boolean {
  const known = new Set(tokens);
  return (token) => !known.has(token);
}

function readSegmenter({ path, segmenter }: StoredVocabulary): Normalization & Pieces {
  const model = { ...readPieces(segmenter!), ...readNormalization(segmenter!) };
  if (model.hasSpacesLast) throw cannotExpress(path, 'treat_whitespace_as_suffix');
  if (model.denormalizes) throw cannotExpress(path, 'denormalization_rule_tsv');
  return model;
}

function cannotExpress(path: string, option: string): Error {
  return new Error(
    `The format onnx cannot express the vocabulary ${path}: it was made with SentencePiece's option ${option}`,
  );
}

/**
 * What the source can be cut into, with the scores, and the steps that keep it to that. With a table
 * of ids, that is more than the segmenter's pieces: a leading language tag, and a run of characters
 * that the segmenter lacks, if the table has exactly that run.
 */
function sourcePieces(
  { convention, tokens }: StoredVocabulary,
  pieces: Piece[],
): { scores: Map<string, number>; steps: Step[] } {
  const usable = pieces.filter(({ type }) =>
    [PieceType.normal, PieceType.userDefined].includes(type),
  );
  const scores = new Map(usable.map(({ text, score }) => [text, score]));
  const characters = new Set([...scores.keys()].flatMap((text) => [...text]));
  const lowest = usable.reduce((least, { score }) => Math.min(least, score), -1);
  const bytes = pieces.filter(({ type }) => type === PieceType.byte);
  for (const { text } of bytes) scores.set(text, 2 * lowest);
  if (!convention) return { scores, steps: [] };

  const tags = tokens.filter(isLanguageTag);
  for (const tag of tags) scores.set(tag, 0);
  const notListed = (texts: string[]): string => (texts.length > 0 ? `(?!${anyOf(texts)})` : '');
  const steps = [replace(String.raw`\A${notListed(tags)}${LANGUAGE_TAG}`, UNKNOWN_CHARACTER)];

  const isForeign = (token: string): boolean =>
    !scores.has(token) &&
    token !== END &&
    token !== UNKNOWN &&
    [...token].every((c) => !characters.has(c));
  const foreign = bytes.length > 0 ? [] : tokens.filter(isForeign);
  if (foreign.length === 0) return { scores, steps };
  for (const token of foreign) scores.set(token, lowest);
  const lacking = `[^${literal([...characters].join(''))}]`;
  const outsideTag = String.raw`(?<!\A(?=${LANGUAGE_TAG})[^${SPACE}]*)`;
  const otherRun = `(?=${lacking})(?<!${lacking})${outsideTag}(?!${anyOf(foreign)}(?!${lacking}))${lacking}+`;
  return { scores, steps: [...steps, replace(otherRun, UNKNOWN_CHARACTER)] };
}

/** Breaks up `</s>`, `<unk>` and a later language tag in the text, which are ordinary text to SentencePiece. */
const NO_SPECIAL_TOKENS: Step = {
  type: 'Split',
  pattern: { Regex: String.raw`(?<=</s|<unk)(?=>)|(?=<<)(?<=[\s\S]>>[^\s<>${SPACE}]+)` },
  behavior: 'Isolated',
  invert: false,
};

function pieceParts(source: StoredVocabulary, target: StoredVocabulary): Parts {
  const reading = readSegmenter(source);
  const writing = source === target ? reading : readSegmenter(target);
  if (!reading.isUnigram) throw cannotExpress(source.path, 'model_type, which must be unigram');
  const { scores, steps } = sourcePieces(source, reading.pieces);
  const written = tokensOf(target);
  const tokens = [...written, ...[...scores.keys()].filter(isNotIn(written))];

  // The Unigram of transformers.js cannot fall back on bytes, so such a vocabulary is all in bytes.
  const isInBytes = tokens.some((token) => BYTE_PIECE.test(token));
  const byteSteps = isInBytes
    ? [{ type: 'ByteLevel', add_prefix_space: false, trim_offsets: false, use_regex: false }]
    : [];
  // The piece of an ASCII character and that of its byte are spelt alike.
  const isTwin = (token: string): boolean =>
    /^<0x[0-7][\dA-F]>$/.test(token) && scores.has(bytesOf(token).toString());
  const isMatched = (token: string): boolean => scores.has(token) && !isTwin(token);
  const spell = (token: string): string => {
    if (token === END || token === UNKNOWN) return token;
    return (isMatched(token) ? '' : UNMATCHED) + (isInBytes ? inByteSigns(token) : token);
  };

  const controls = writing.pieces.filter(({ type }) => type === PieceType.control);
  const firstSpaces = writing.squeezesSpaces ? String.raw`\A +` : String.raw`\A `;
  const outerSpaces = target.convention ? String.raw`\A\s+|\s+\z` : firstSpaces;
  const isTrimmed = target.convention || writing.squeezesSpaces || writing.addsFirstSpace;
  return {
    tokens,
    silent: target.convention ? [END] : controls.map(({ text }) => spell(text)),
    normalizer: {
      type: 'Sequence',
      normalizers: [...normalizerSteps(reading, source.convention), ...steps],
    },
    pre_tokenizer: { type: 'Sequence', pretokenizers: [NO_SPECIAL_TOKENS, ...byteSteps] },
    model: {
      type: 'Unigram',
      unk_id: tokens.indexOf(UNKNOWN),
      vocab: tokens.map((token) => [spell(token), scores.get(token) ?? 0]),
    },
    decoder: {
      type: 'Sequence',
      decoders: [
        replace(UNMATCHED, ''),
        ...byteSteps,
        { type: 'Fuse' },
        replace(SPACE, ' '),
        ...(isTrimmed ? [replace(outerSpaces, '')] : []),
      ],
    },
  };
}

export function makeTokenizer([source, target]: StoredVocabulary[]): Tokenizer {
  if (!source.segmenter !== !target.segmenter) {
    throw new Error(
      `The format onnx cannot express the option "vocabs": of ${source.path} and ${target.path}, only one is for raw text`,
    );
  }
  const read = tokensOf(source);
  const { tokens, silent, ...parts } = source.segmenter
    ? pieceParts(source, target)
    : wordParts(read, tokensOf(target));
  const ending = (text: string): object[] => [
    { Sequence: { id: text, type_id: 0 } },
    { SpecialToken: { id: END, type_id: 0 } },
  ];
  const description = {
    version: '1.0',
    added_tokens: [],
    ...parts,
    post_processor: {
      type: 'TemplateProcessing',
      single: ending('A'),
      pair: [...ending('A'), ...ending('B')],
      special_tokens: { [END]: { id: END, ids: [tokens.indexOf(END)], tokens: [END] } },
    },
  };
  const config = {
    // MarianTokenizer would add only a warning.
    tokenizer_class: 'PreTrainedTokenizerFast',
    eos_token: END,
    pad_token: END,
    unk_token: UNKNOWN,
    additional_special_tokens: silent,
    clean_up_tokenization_spaces: false,
  };
  const idOf = idsOf(read);
  const sourceIds = tokens.map((token) => idOf.get(token) ?? idOf.get(UNKNOWN)!);
  const isSame = sourceIds.every((id, i) => id === i);
  return { description, config, sourceIds: isSame ? undefined : sourceIds };
}
