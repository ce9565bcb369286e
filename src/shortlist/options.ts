import { type Option, parseBoolean, real } from '../config/option.js';

/** Marian's, for a text file. */
export const DEFAULT_FIRST = 100;
export const DEFAULT_BEST = 100;

/** Only the path is text, so that `relative-paths` leaves the numbers alone. */
export type ShortlistArguments = (string | number | boolean)[];

const parseNumber = real(0, '').parse;

function parse(value: unknown): ShortlistArguments | undefined {
  const [file, ...rest] = value === '' ? [] : [value].flat();
  if (file === undefined) return [];
  if (typeof file !== 'string' || file === '' || rest.length > 3) return undefined;
  const numbers = rest.map(parseNumber);
  if (numbers.every((number, i) => (i < 2 ? Number.isSafeInteger(number) : number !== undefined)))
    return [file, ...(numbers as number[])];
  // Bergamot's configs say whether to check a binary file.
  const check = rest.length === 1 ? parseBoolean(rest[0]) : undefined;
  return check === undefined ? undefined : [file, check];
}

const shortlist: Option<ShortlistArguments> = {
  parse,
  expected: 'FILE [first [best [threshold]]], such as lex.s2t.gz 100 100 0',
  default: [],
  help: "FILE first best threshold: let each batch choose only among the first ids (100), and the best translations (100) of each of its tokens with a probability above the threshold (0). It is faster, but a line's translation then depends on its batch. A binary file has its own numbers. A folder stands for the shortlist in it",
  form: 'list',
  // So that the flag without a file is refused, and does not pass for no shortlist.
  implicit: [''],
  isPath: true,
};

export const shortlistOptions = { shortlist };
