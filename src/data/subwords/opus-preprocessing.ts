// What OPUS-MT's preprocess.sh does to a line before SentencePiece sees it.
import { range } from '../../common/numbers.js';

/** Each character of a key becomes the value. */
export const PLAIN_FORMS = {
  '，、': ',',
  '。．': '. ',
  '“”《》「」': '"',
  '’': "'",
  '∶：': ':',
  '；': ';',
  '？': '?',
  '！': '!',
  '（': '(',
  '）': ')',
  '【': '[',
  '】': ']',
  '〈': '<',
  '〉': '>',
  '～': '~',
  '％': '%',
  '━': '-',
  '…': '...',
};
const PLAIN_FORM = new Map(
  Object.entries(PLAIN_FORMS).flatMap(([signs, plain]) => [...signs].map((sign) => [sign, plain])),
);
const SIGN = new RegExp(`[${Object.keys(PLAIN_FORMS).join('')}]`, 'g');

export function preprocessAsOpus(line: string): string {
  return (
    line
      .replaceAll(SIGN, (sign) => PLAIN_FORM.get(sign)!)
      // The script turns a full-width 1 into a quotation mark, by a slip that would change numbers.
      .replaceAll(/[０-９]/g, (digit) => digit.normalize('NFKC'))
      .replaceAll(/[\p{C} ]+/gu, ' ')
      .replaceAll(/^ | $/g, '')
  );
}

/** What `preprocessAsOpus` makes of each assigned character below U+10000 that it changes. */
export function opusReplacements(): Map<string, string> {
  const characters = range(0xffff).map((code) => String.fromCharCode(code + 1));
  return new Map(
    characters
      .filter((character) => !/[\p{Cn}\p{Cs}]/u.test(character))
      .map((character) => [character, preprocessAsOpus(`a${character}a`).slice(1, -1)] as const)
      .filter(([character, replacement]) => character !== replacement),
  );
}
