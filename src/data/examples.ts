import { readParallelLines } from '../io/lines.js';
import type { Vocabulary } from './vocabulary.js';

/** One line of a corpus. */
export interface Example {
  /** Counted from 0. */
  line: number;
  /** Word ids with their end marker: the source, then the target. */
  sides: number[][];
  /** The same as they were written, if that was asked for. */
  texts?: string[];
}

export interface ExampleSource {
  /** One file for each vocabulary. */
  paths: string[];
  vocabularies: Vocabulary[];
  keepText?: boolean;
}

/** Every line of a corpus in order, in groups as they become available. */
export async function* readExamples(source: ExampleSource): AsyncGenerator<Example[]> {
  const { paths, vocabularies, keepText } = source;
  let line = 0;
  for await (const rows of readParallelLines(paths)) {
    yield rows.map((texts) => ({
      line: line++,
      sides: texts.map((text, side) => vocabularies[side].encode(text)),
      ...(keepText && { texts }),
    }));
  }
}

/** For commands that owe an answer to every line, and so cannot drop a long one. */
export function requireWithin(maxLength: number, examples: Example[], paths: string[]): void {
  for (const { line, sides } of examples) {
    const side = sides.findIndex(({ length }) => length > maxLength);
    if (side < 0) continue;
    throw new Error(
      `${paths[side]}, line ${line + 1}: ${sides[side].length} tokens are more than ` +
        `max-length ${maxLength}. Raise that, or split the line`,
    );
  }
}
