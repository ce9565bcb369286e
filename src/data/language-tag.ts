// A model with several target languages is told which to write by a tag before the source text.
import { someOf } from '../common/errors.js';
import type { Vocabulary } from './vocabulary.js';

/** A pattern that means the same in JavaScript and in a tokenizer.json. */
export const LANGUAGE_TAG = String.raw`>>[^\s<>]+<<`;
export const LEADING_TAG = new RegExp(String.raw`^\s*(${LANGUAGE_TAG})`);

export const isTagged = (line: string): boolean => LEADING_TAG.test(line);

export function isLanguageTag(token: string): boolean {
  return LEADING_TAG.exec(token)?.[1] === token;
}

/** The same source vocabulary, which puts the tag of `language` before each line that has none. */
export function withLanguageTag(vocabulary: Vocabulary, language: string): Vocabulary {
  const { languageTags = [] } = vocabulary;
  const tag = isTagged(language) ? language : `>>${language}<<`;
  if (!languageTags.includes(tag)) {
    const known = languageTags.length > 0 ? `only ${someOf(languageTags)}` : 'no language tags';
    throw new Error(`Option "language-tag" is ${language}, but the model has ${known}`);
  }
  return {
    ...vocabulary,
    languageTags: [tag],
    encode: (line) => vocabulary.encode(isTagged(line) || !line.trim() ? line : `${tag} ${line}`),
    recipe: () => ({ ...vocabulary.recipe(), languageTag: tag }),
  };
}
