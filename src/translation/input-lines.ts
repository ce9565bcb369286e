// The input of translate and score. Unlike a training corpus, it is read on past a bad line.
import type { Logger } from 'pino';
import type { Values } from '../config/option.js';
import type { formatOptions } from '../data/options.js';
import { type CorpusFiles, corpusFiles, locationOf, rowOf, sourcesOf } from '../data/rows.js';
import { readLinesOrFaults } from '../io/lines.js';

export interface InputLine {
  /** Counted from 0. */
  line: number;
  /** The source, then the target, or why they cannot be had. */
  texts: string[] | Error;
  /** The file and line of each text, for messages. */
  locations: string[];
  /** The whole line, if it is an entry of an n-best list. */
  entry?: string;
}

/** The files of the option `name`, with so many texts in each line. */
export function inputFiles(
  name: string,
  given: string[],
  sides: number,
  options: Values<typeof formatOptions>,
  logger: Logger,
): CorpusFiles {
  const types = options['input-types'];
  const sequences = types.filter((type) => type === 'sequence').length;
  if (options.tsv && types.length > 0 && sequences !== sides) {
    throw new Error(
      `Option "input-types" must have ${sides} of type sequence here, not ${sequences}. ` +
        'Take other fields out with cut -f',
    );
  }
  const files = corpusFiles(name, given, sides, options);
  if (sequences < types.length)
    logger.info(
      'No effect from the alignments and weights of input-types: only training reads them',
    );
  else if (types.length > 0) logger.info('No effect from input-types: it names no annotation');
  return files;
}

/** Every line in order, in groups as they become available. */
export async function* readInputLines(
  files: CorpusFiles,
  tsv: boolean,
  logger: Logger,
): AsyncGenerator<InputLine[]> {
  const isTsv = tsv || files.paths.length < files.columns.length;
  const sequences = files.columns.filter((column) => column === 'sequence');

  function textsOf(read: string[] | Error, line: number): string[] | Error {
    try {
      return read instanceof Error ? read : rowOf(files, read, line, isTsv).texts;
    } catch (error) {
      return error as Error;
    }
  }

  let linesRead = 0;
  for await (const group of readLinesOrFaults(sourcesOf(files))) {
    yield group.map((read) => {
      const line = linesRead++;
      // A text whose lines end in carriage returns is all in line 1 if an editor has added a line feed.
      const odd =
        line > 0 || read instanceof Error ? -1 : read.findIndex((text) => text.includes('\r'));
      if (odd >= 0) {
        logger.warn(
          `${files.paths[odd]}, line 1: carriage returns end no line in a text that has a line feed. ` +
            String.raw`If they should, convert it with tr '\r' '\n'`,
        );
      }
      const locations = sequences.map((_, side) => locationOf(files, line, side));
      return { line, texts: textsOf(read, line), locations };
    });
  }
}
