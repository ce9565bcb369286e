// Lines of the form `sentence number ||| translation ||| features ||| score`.
import { inContext } from '../common/errors.js';
import type { CorpusFiles } from '../data/rows.js';
import { readLinesOrFaults } from '../io/lines.js';
import type { InputLine } from './input-lines.js';

const SEPARATOR = '|||';

/** All lines of the file that an n-best list's numbers refer to. A language model has none. */
interface Sources {
  path: string;
  lines: (string[] | Error)[];
}

function parseEntry(
  read: string[] | Error,
  line: number,
  list: string,
  sources?: Sources,
): InputLine {
  const location = `${list}, line ${line + 1}`;
  if (read instanceof Error) return { line, locations: [location], texts: read };
  const [entry] = read;
  const [number, translation, features] = entry.split(SEPARATOR).map((field) => field.trim());
  if (features === undefined || !/^\d+$/.test(number)) {
    const fault = new Error(`${location}: expected "number ||| translation ||| features"`);
    return { line, locations: [location], texts: fault };
  }
  if (!sources) return { line, locations: [location], texts: [translation], entry };
  const source =
    sources.lines[Number(number)] ?? new Error(`${sources.path} has no sentence ${number}`);
  return {
    line,
    locations: [`${location}: ${sources.path}, line ${Number(number) + 1}`, location],
    texts: source instanceof Error ? inContext(location, source) : [...source, translation],
    entry,
  };
}

/** Each entry of the last file, with the line of the source file that its number names. */
export async function* readNBestLines({
  paths,
  columns,
}: CorpusFiles): AsyncGenerator<InputLine[]> {
  if (paths.length !== columns.length)
    throw new Error('An n-best list cannot be part of a TSV file');
  const list = paths.at(-1)!;
  const groups = [];
  if (paths.length > 1) for await (const group of readLinesOrFaults([paths[0]])) groups.push(group);
  const sources = paths.length > 1 ? { path: paths[0], lines: groups.flat() } : undefined;

  let line = 0;
  for await (const entries of readLinesOrFaults([list]))
    yield entries.map((entry) => parseEntry(entry, line++, list, sources));
}

/** The entry with one more feature, and with `extras` as fields of their own before the features. */
export function addFeature(entry: string, feature: string, extras: string[]): string {
  const fields = entry.split(SEPARATOR).map((field) => field.trim());
  const at = Math.max(2, fields.length - 2);
  return fields.toSpliced(at, 1, ...extras, `${fields[at]} ${feature}`).join(` ${SEPARATOR} `);
}
