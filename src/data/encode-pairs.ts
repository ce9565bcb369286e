import { type Encoding, encodeRow } from './examples.js';
import { pack, type PackedExamples } from './packed-examples.js';
import { bufferOf, type PairText, rowAt } from './pair-text.js';
import type { CorpusFiles } from './rows.js';
import { encodeBytes, mostIds, viewOf, type WordTable } from './word-table.js';

const [TAB, LINE_FEED, CARRIAGE_RETURN, SPACE] = Buffer.from('\t\n\r ');
/** The first bytes of the white space that Unicode has beyond ASCII, among other characters. */
const WIDE_SPACE_BYTES = [0xc2, 0xe1, 0xe2, 0xe3, 0xef];
/** A guess at the text's bytes for each id. With fewer, the arrays grow. */
const BYTES_PER_ID = 4;

/**
 * Fails at the first alignment or weight that is faulty. The text has been through a `Scan`.
 * Where encoding is slow, `checkWanted` is called before each pair, and can end it by throwing.
 */
export function encodePairs(
  text: PairText,
  encoding: Encoding,
  checkWanted?: () => void,
): PackedExamples {
  const { files, vocabularies } = encoding;
  const recipes = vocabularies.map((vocabulary) => vocabulary.recipe());
  const form = {
    sides: vocabularies.length,
    hasWeights: files.columns.includes('weight'),
    hasLinks: files.columns.includes('alignment'),
  };
  if (!form.hasWeights && !form.hasLinks && recipes.every((recipe) => 'slots' in recipe))
    return encodeWords(text, files, recipes);
  const examples = Array.from(text.lines, (_, i) => {
    checkWanted?.();
    return encodeRow(rowAt(files, text, i), encoding);
  });
  return pack(examples, form);
}

/** As for `rowOf`, a TSV line of nothing but white space has empty fields. */
function isWhiteSpace(bytes: Buffer, start: number, end: number): boolean {
  const mayBe = bytes[start] <= SPACE || WIDE_SPACE_BYTES.includes(bytes[start]);
  return mayBe && bytes.toString('utf8', start, end).trim() === '';
}

/** What `encodeRow` gives for tokenised text, with no string or object for a sentence. */
function encodeWords(text: PairText, files: CorpusFiles, tables: WordTable[]): PackedExamples {
  const { starts, lines } = text;
  const bytes = bufferOf(text);
  const view = viewOf(bytes);
  const isTsv = files.paths.length < files.columns.length;
  const expected = Math.ceil((starts.at(-1)! - starts[0]) / BYTES_PER_ID / tables.length);
  const sides = tables.map(() => ({
    values: new Int32Array(expected),
    starts: new Int32Array(lines.length + 1),
  }));
  for (let pair = 0; pair < lines.length; pair++) {
    let start = starts[pair];
    const isBlank = isTsv && isWhiteSpace(bytes, start, starts[pair + 1]);
    for (let i = 0; i < sides.length; i++) {
      const isLast = i === sides.length - 1;
      const endsLine = isLast || !isTsv;
      const stop = isLast ? starts[pair + 1] - 1 : bytes.indexOf(isTsv ? TAB : LINE_FEED, start);
      const hasReturn = endsLine && stop > start && bytes[stop - 1] === CARRIAGE_RETURN;
      const end = isBlank ? start : stop - Number(hasReturn);
      const side = sides[i];
      const first = side.starts[pair];
      const needed = first + mostIds(end - start);
      if (needed > side.values.length) {
        const larger = new Int32Array(Math.ceil(1.5 * needed));
        larger.set(side.values);
        side.values = larger;
      }
      side.starts[pair + 1] = encodeBytes(tables[i], view, start, end, side.values, first);
      start = stop + 1;
    }
  }
  return { lines, sides };
}
