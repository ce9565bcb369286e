// The steps of tokenizer.json that prepare text for cutting. transformers.js has a step for
// SentencePiece's rules, Precompiled, but ignores the rules in it. So they are written out.
import { LANGUAGE_TAG } from '../../../data/language-tag.js';
import { readRules } from '../../../data/subwords/charsmap.js';
import { PLAIN_FORMS } from '../../../data/subwords/opus-preprocessing.js';
import type { StoredVocabulary } from '../../../data/stored-vocabulary.js';
import type { Normalization } from '../../../data/subwords/read-spm.js';
import { SPACE } from '../../../data/vocabulary.js';

export type Step = { type: string } & Record<string, unknown>;

/** A plane for private use, whose characters stand in for others while NFKC is applied. */
const FIRST_STAND_IN = 0x100000;
/** Unicode has no decomposition from here on. */
const END_OF_DECOMPOSITIONS = 0x30000;

/** Patterns are in the syntax of Oniguruma, in which \A and \z are the ends of the text. */
export function replace(pattern: string, content: string): Step {
  return { type: 'Replace', pattern: { Regex: pattern }, content };
}

/** A pattern that matches this text. It can stand within brackets too. */
export function literal(text: string): string {
  return text.replaceAll(/[^\p{L}\p{N}]/gu, (sign) => `\\x{${sign.codePointAt(0)!.toString(16)}}`);
}

export function anyOf(texts: string[]): string {
  return `(?:${texts.map(literal).join('|')})`;
}

/** One step for each replacement. */
function replaceEach(rules: [string, string][]): Step[] {
  const replaced = new Map<string, string[]>();
  for (const [from, to] of rules) replaced.set(to, [...(replaced.get(to) ?? []), from]);
  return [...replaced].map(([to, from]) => replace(anyOf(from), to));
}

/** SentencePiece's usual rules are NFKC with a few changes, so only those need steps of their own. */
function ruleSteps(rules: Map<string, string>): Step[] {
  const isLikeNfkc = rules.has('e\u0301');
  const finish = (text: string): string => (isLikeNfkc ? text.normalize('NFKC') : text);
  const isSingle = (text: string): boolean => [...text].length === 1;
  const changes = [...rules].filter(([from, to]) => finish(from) !== to);
  const singles = new Map(changes.filter(([from]) => isSingle(from)));
  const bySingles = (text: string): string =>
    finish([...text].map((character) => singles.get(character) ?? character).join(''));
  const sequences = changes
    .filter(([from, to]) => !isSingle(from) && bySingles(from) !== to)
    .toSorted(([a], [b]) => b.length - a.length);

  const kept: [string, string][] = [];
  for (let code = 0; code < END_OF_DECOMPOSITIONS; code++) {
    const character = String.fromCodePoint(code);
    if (!rules.has(character) && finish(character) !== character)
      kept.push([character, String.fromCodePoint(FIRST_STAND_IN + kept.length)]);
  }
  return [
    ...replaceEach([...sequences, ...singles, ...kept]),
    ...(isLikeNfkc ? [{ type: 'NFKC' }] : []),
    ...replaceEach(kept.map(([character, standIn]) => [standIn, character])),
  ];
}

/** As `preprocessAsOpus`, up to its squeezing of spaces. */
function opusSteps(): Step[] {
  return [
    ...Object.entries(PLAIN_FORMS).map(([signs, plain]) => replace(anyOf([...signs]), plain)),
    ...[...'０１２３４５６７８９'].map((digit, value) => replace(digit, String(value))),
    replace(String.raw`\p{C}`, ' '),
  ];
}

/** They leave no space, only SentencePiece's sign for one. A leading language tag has none before it. */
export function normalizerSteps(
  { charsmap, squeezesSpaces, addsFirstSpace }: Normalization,
  convention: StoredVocabulary['convention'],
): Step[] {
  const start = convention
    ? String.raw`(?:\A(?!${LANGUAGE_TAG})|(?<=\A${LANGUAGE_TAG}))`
    : String.raw`\A`;
  const isOpus = convention === 'opus-mt';
  const squeezes = squeezesSpaces || isOpus;
  return [
    ...(convention ? [replace(String.raw`\A[\s\x{feff}]+(?=${LANGUAGE_TAG})`, '')] : []),
    // Before the rules, so that a tag does not become the start when they remove what precedes it.
    ...(addsFirstSpace ? [replace(String.raw`${start}(?!\z)`, ' ')] : []),
    ...(isOpus ? opusSteps() : []),
    ...ruleSteps(readRules(charsmap)),
    ...(squeezes ? [replace(String.raw`[ ${SPACE}]+\z|(?<= ) `, '')] : []),
    ...(squeezes && !addsFirstSpace ? [replace(`${start} `, '')] : []),
    replace(' ', SPACE),
  ];
}
