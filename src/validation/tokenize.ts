// How BLEU cuts text into words. Each way has the name, and gives the tokens, of one of sacreBLEU's.

const ENTITIES = { '&quot;': '"', '&amp;': '&', '&lt;': '<', '&gt;': '>' };
/** ASCII punctuation, but for the apostrophe, comma, hyphen and full stop. */
const SYMBOL = /[!"#$%&()*+/:;<=>?@[\\\]^_`{|}~]/g;
/** Python takes four ASCII separators for whitespace too. */
// oxlint-disable-next-line no-control-regex
const WORD = /[^\p{White_Space}\x1c-\x1f]+/gu;
/** What sacreBLEU's `zh` splits off. That includes general punctuation, and nothing above U+FFFF. */
const CHINESE =
  /[\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u303f\u3100-\u312f\u31a0-\u31ef\u3200-\u4db5\u4e00-\u9fbb\uf900-\ufa2d\ufa30-\ufa6a\ufa70-\ufad9\ufe10-\ufe1f\ufe30-\ufe4f\uff00-\uffef]/g;

/** With Han, these are the scripts that put no spaces between words. */
const UNSPACED =
  /[\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/gu;
const HAN = /\p{sc=Han}/gu;

export function splitOnWhitespace(line: string): string[] {
  return line.match(WORD) ?? [];
}

export function splitIntoCharacters(line: string): string[] {
  return [...splitOnWhitespace(line).join('')];
}

function splitOffPunctuation(text: string): string[] {
  return splitOnWhitespace(
    text
      .replaceAll(SYMBOL, ' $& ')
      // A comma or full stop stays only between two digits, and a hyphen goes only after one.
      .replaceAll(/(\D)([.,])/gu, '$1 $2 ')
      .replaceAll(/([.,])(\D)/gu, ' $1 $2')
      .replaceAll(/(\d)-/g, '$1 - '),
  );
}

/** The tokens of WMT's mteval-v13a, which is sacreBLEU's default. */
export function tokenizeForBleu(line: string): string[] {
  let text = ` ${line.replaceAll('<skipped>', '')} `;
  for (const [entity, character] of Object.entries(ENTITIES))
    text = text.replaceAll(entity, character);
  return splitOffPunctuation(text);
}

function tokenizeChinese(line: string): string[] {
  return splitOffPunctuation(splitOnWhitespace(line).join(' ').replaceAll(CHINESE, ' $& '));
}

/** Splits off the punctuation and symbols of all scripts. */
function tokenizeInternational(line: string): string[] {
  // Spaces at the start count, and those at the end do not. `x` keeps the first through the split.
  const text = splitOnWhitespace(`x${line}`).join(' ').slice(1);
  return splitOnWhitespace(
    text
      .replaceAll(/(\P{N})(\p{P})/gu, '$1 $2 ')
      .replaceAll(/(\p{P})(\P{N})/gu, ' $1 $2')
      .replaceAll(/\p{S}/gu, ' $& '),
  );
}

export const TOKENIZERS = {
  '13a': tokenizeForBleu,
  intl: tokenizeInternational,
  zh: tokenizeChinese,
  char: splitIntoCharacters,
  none: splitOnWhitespace,
};

export type Tokenization = keyof typeof TOKENIZERS;

/**
 * The way that suits raw text in the language of these references. Where words have no spaces between
 * them, 13a would take a whole clause for one word.
 */
export function tokenizationFor(references: string[]): '13a' | 'zh' | 'char' {
  let han = 0;
  let unspaced = 0;
  let otherWords = 0;
  for (const line of references) {
    han += line.match(HAN)?.length ?? 0;
    unspaced += line.match(UNSPACED)?.length ?? 0;
    const rest = line.replaceAll(HAN, ' ').replaceAll(UNSPACED, ' ');
    otherWords += rest.match(/[\p{L}\p{M}]+/gu)?.length ?? 0;
  }
  if (han + unspaced <= otherWords) return '13a';
  // Japanese has about as many kana as Han characters, or more. Chinese may quote a few.
  return unspaced > han / 10 ? 'char' : 'zh';
}
