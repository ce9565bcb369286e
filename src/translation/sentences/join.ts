// Makes one translation of a line from those of its sentences.
import { sum } from '../../common/numbers.js';
import type { Sentence } from '../line-by-line.js';
import type { Translation } from '../translate-lines.js';

/** Chinese and Japanese, with their full-width marks. Thai has a space between sentences, as Korean does. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303F\u30FC\uFF01-\uFF60]`;
const ENDS_UNSPACED = new RegExp(String.raw`${UNSPACED}[\p{P}]*$`, 'u');

function joinTexts(sentences: Sentence[], translations: Translation[], isPieces: boolean): string {
  let joined = '';
  let gap = '';
  for (const [i, { text }] of translations.entries()) {
    if (text) {
      joined += gap + text;
      gap = !isPieces && ENDS_UNSPACED.test(text.slice(-8)) ? '' : ' ';
    }
    if (sentences[i].lineFeeds === 0) continue;
    joined += '\n'.repeat(sentences[i].lineFeeds);
    gap = '';
  }
  return joined;
}

/**
 * Scores add up, and tokens follow one another, each sentence's with its end marker. A token pays no
 * attention to another sentence. `isPieces` says that the texts are pieces between spaces.
 */
export function joinTranslations(
  sentences: Sentence[],
  translations: Translation[],
  isPieces: boolean,
): Translation {
  const joined: Translation = {
    text: joinTexts(sentences, translations, isPieces),
    words: translations.flatMap(({ words }) => words),
    wordScores: translations.flatMap(({ wordScores }) => wordScores),
    score: sum(translations.map(({ score }) => score)),
    features: translations[0].features.map((_, model) =>
      sum(translations.map(({ features }) => features[model])),
    ),
  };
  if (!translations[0].alignment) return joined;
  const width = sum(sentences.map(({ sides }) => sides[0].length));
  let offset = 0;
  joined.alignment = translations.flatMap(({ alignment = [] }, i) => {
    const rows = alignment.map((row) => {
      const wide = Array.from({ length: width }, () => 0);
      for (const [source, weight] of row.entries()) wide[offset + source] = weight;
      return wide;
    });
    offset += sentences[i].sides[0].length;
    return rows;
  });
  return joined;
}
