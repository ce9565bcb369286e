const ENTITIES = { '&quot;': '"', '&amp;': '&', '&lt;': '<', '&gt;': '>' };
/** ASCII punctuation, but for the apostrophe, comma, hyphen and full stop. */
const SYMBOL = /[!"#$%&()*+/:;<=>?@[\\\]^_`{|}~]/g;
/** Scripts that put no spaces between words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

export function splitOnWhitespace(line: string): string[] {
  return line.match(/\P{White_Space}+/gu) ?? [];
}

/**
 * The tokens of WMT's mteval-v13a, which is sacrebleu's default. As in Marian, each character of
 * Chinese, Japanese and Thai is also a token, since a whole clause would otherwise be one.
 */
export function tokenizeForBleu(line: string): string[] {
  let text = ` ${line.replaceAll('<skipped>', '')} `;
  for (const [entity, character] of Object.entries(ENTITIES))
    text = text.replaceAll(entity, character);
  return splitOnWhitespace(
    text
      .replaceAll(SYMBOL, ' $& ')
      // A comma or full stop stays only between two digits, and a hyphen goes only after one.
      .replaceAll(/(\D)([.,])/gu, '$1 $2 ')
      .replaceAll(/([.,])(\D)/gu, ' $1 $2')
      .replaceAll(/(\d)-/g, '$1 - ')
      .replaceAll(UNSPACED, ' $& '),
  );
}
