// Lines of the form `sentence number ||| translation ||| features ||| score`.
import type { CorpusFiles, Row } from '../data/rows.js';
import { readLineGroups } from '../io/lines.js';

const SEPARATOR = '|||';

/** A row for each entry of the last file, with the line of the source file that its number names. */
export async function* readNBestRows({
  paths,
  columns,
}: CorpusFiles): AsyncGenerator<(Row & { entry: string })[]> {
  if (paths.length !== columns.length)
    throw new Error('An n-best list cannot be part of a TSV file');
  const list = paths.at(-1)!;
  const groups = [];
  if (paths.length > 1) for await (const group of readLineGroups(paths[0])) groups.push(group);
  const sources = groups.flat();

  let line = 0;
  for await (const entries of readLineGroups(list)) {
    yield entries.map((entry) => {
      const [number, translation, features] = entry.split(SEPARATOR).map((field) => field.trim());
      if (features === undefined || !/^\d+$/.test(number)) {
        throw new Error(
          `${list}, line ${line + 1}: expected "number ||| translation ||| features"`,
        );
      }
      if (paths.length === 1) return { line: line++, texts: [translation], entry };
      if (Number(number) >= sources.length) {
        throw new Error(`${list}, line ${line + 1}: ${paths[0]} has no sentence ${number}`);
      }
      return { line: line++, texts: [sources[Number(number)], translation], entry };
    });
  }
}

/** The entry with one more feature, and with `extras` as fields of their own before the features. */
export function addFeature(entry: string, feature: string, extras: string[]): string {
  const fields = entry.split(SEPARATOR).map((field) => field.trim());
  const at = Math.max(2, fields.length - 2);
  return fields.toSpliced(at, 1, ...extras, `${fields[at]} ${feature}`).join(` ${SEPARATOR} `);
}
