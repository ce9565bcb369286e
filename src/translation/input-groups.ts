// Cuts the lines of a file into groups that depend on its text alone, and not on how it was read.
import type { InputLine } from './input-lines.js';

/** It bounds the memory of a group of very long lines. */
const MOST_CHARACTERS = 2 ** 22;

interface Grouping {
  size: number;
  /** So many lines are skipped. */
  from?: number;
  /** Whether a failure to read drops the unfinished group, which would shift those of a resumed job. */
  dropsRest?: boolean;
  signal?: AbortSignal;
}

export async function* fullGroups(
  chunks: AsyncIterable<InputLine[]>,
  { size, from = 0, dropsRest, signal }: Grouping,
): AsyncGenerator<InputLine[]> {
  let group: InputLine[] = [];
  let characters = 0;
  try {
    for await (const chunk of chunks) {
      signal?.throwIfAborted();
      for (const input of chunk) {
        if (input.line < from) continue;
        group.push(input);
        if (!(input.texts instanceof Error))
          for (const text of input.texts) characters += text.length;
        if (group.length < size && characters < MOST_CHARACTERS) continue;
        yield group;
        group = [];
        characters = 0;
      }
    }
  } catch (error) {
    if (group.length > 0 && !dropsRest) yield group;
    throw error;
  }
  if (group.length > 0) yield group;
}
