// Refuses a corpus that is not in the form that its vocabularies expect, before a run is spent on it.
import { isReadOnce } from '../io/lines.js';
import { type CorpusFiles, readRows } from './rows.js';
import type { Vocabulary } from './vocabulary.js';

/** It goes by most of the first lines, so that a few odd ones refuse nothing. A pipe has none to spare. */
export async function requireFittingText(
  files: CorpusFiles,
  vocabularies: Vocabulary[],
  signal?: AbortSignal,
): Promise<void> {
  if (files.paths.some(isReadOnce)) return;
  for await (const rows of readRows(files, signal)) {
    for (const [side, { objectionTo }] of vocabularies.entries()) {
      const objections = rows.flatMap(({ texts }) => objectionTo?.(texts[side]) ?? []);
      if (objections.length > rows.length / 2)
        throw new Error(`${files.paths[side] ?? files.paths[0]}: ${objections[0]}`);
    }
    return;
  }
}
