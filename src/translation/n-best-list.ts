// Lines of the form `sentence number ||| translation ||| features ||| score`.
import { inContext } from '../common/errors.js';
import type { CorpusFiles } from '../data/rows.js';
import { readLinesOrFaults, textFile } from '../io/lines.js';
import type { InputLine } from './input-lines.js';

const SEPARATOR = '|||';

/** `sources` are the lines of the first file, which the numbers refer to. A language model has none. */
function parseEntry(
  read: string[] | Error,
  line: number,
  paths: string[],
  sources: (string[] | Error)[],
): InputLine {
  const location = `${paths.at(-1)}, line ${line + 1}`;
  if (read instanceof Error) return { line, locations: [location], texts: read };
  const [entry] = read;
  const [number, translation, features] = entry.split(SEPARATOR).map((field) => field.trim());
  if (features === undefined || !/^\d+$/.test(number)) {
    const fault = new Error(`${location}: expected "number ||| translation ||| features"`);
    return { line, locations: [location], texts: fault };
  }
  if (paths.length === 1) return { line, locations: [location], texts: [translation], entry };
  const source = sources[Number(number)] ?? new Error(`${paths[0]} has no sentence ${number}`);
  return {
    line,
    locations: [`${location}: ${paths[0]}, line ${Number(number) + 1}`, location],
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
  const groups = [];
  if (paths.length > 1)
    for await (const group of readLinesOrFaults([textFile(paths[0])])) groups.push(group);
  const sources = groups.flat();

  let line = 0;
  for await (const entries of readLinesOrFaults([textFile(paths.at(-1)!)]))
    yield entries.map((entry) => parseEntry(entry, line++, paths, sources));
}

/** The entry with one more feature, and with `extras` as fields of their own before the features. */
export function addFeature(entry: string, feature: string, extras: string[]): string {
  const fields = entry.split(SEPARATOR).map((field) => field.trim());
  const at = Math.max(2, fields.length - 2);
  return fields.toSpliced(at, 1, ...extras, `${fields[at]} ${feature}`).join(` ${SEPARATOR} `);
}
