// SentencePiece's default normalisation, nmt_nfkc, as rules that are derived from Node's Unicode data.
import type { Rules } from '../charsmap.js';

/** Where nmt_nfkc departs from NFKC. Japanese tells the full-width tilde from the ASCII one. */
// oxlint-disable-next-line no-control-regex
const DELETED = /[\x01-\x08\x0b\x0e-\x1f\x7f\x8f\x9f]/;
const SPACES = /[\t\n\f\r\u1680\u200b\u200c\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd]/;
const KEPT = '\uff5e';

/** Accents, Korean letters, half-width Japanese voicing marks, and halves of surrogate pairs. */
const JOINING = /[\p{M}\p{sc=Hangul}\uff9e\uff9f\p{Surrogate}]/u;

const LAST_CODE_POINT = 0x10_ffff;
/** In UTF-16 units: a character decomposes into at most four, and each may take two. */
const LONGEST_RULE = 8;

function normalizeCharacter(character: string): string {
  if (DELETED.test(character)) return '';
  if (SPACES.test(character)) return ' ';
  return character === KEPT ? character : character.normalize('NFKC');
}

export function nmtNfkcRules(): Rules {
  const rules: Rules = new Map();
  /** For a character, the others that decompose into it alone, as the bold 𝐚 does into a. */
  const variants = new Map<string, string[]>();
  const composites: string[] = [];
  for (let code = 1; code <= LAST_CODE_POINT; code++) {
    const character = String.fromCodePoint(code);
    const parts = character.normalize('NFKD');
    if (parts === character && code > 0xffff) continue;
    const normal = normalizeCharacter(character);
    if (normal !== character) rules.set(character, normal);
    if (parts === character) continue;
    if ([...parts].length === 1) variants.set(parts, [...(variants.get(parts) ?? []), character]);
    else if (character.normalize('NFKC') === character) composites.push(character);
  }

  // A letter and its accents, in any of their variants, become the one character that has them all.
  for (const composite of composites) {
    let spellings = [''];
    for (const part of composite.normalize('NFKD')) {
      const choices = [part, ...(variants.get(part) ?? [])];
      spellings = spellings.flatMap((start) => choices.map((choice) => start + choice));
    }
    for (const spelling of spellings) rules.set(spelling, composite);
  }
  return rules;
}

/** Applies `nmtNfkcRules` as SentencePiece does, which is not NFKC for a letter with unusual accents. */
export function normalize(text: string, rules: Rules): string {
  if (text.normalize('NFKC') === text && !DELETED.test(text) && !SPACES.test(text)) return text;
  const parts: string[] = [];
  for (let start = 0; start < text.length;) {
    // Only a rule's first character can be one that never joins the character before it.
    let end = start + 1;
    while (end - start < LONGEST_RULE && JOINING.test(text.charAt(end))) end++;
    while (end > start + 1 && !rules.has(text.slice(start, end))) end--;
    const found = text.slice(start, end);
    parts.push(rules.get(found) ?? found);
    start = end;
  }
  return parts.join('');
}
