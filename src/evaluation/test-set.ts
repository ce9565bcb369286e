import type { Logger } from 'pino';
import type { Values } from '../config/option.js';
import { type CorpusFiles, corpusFiles, locationOf, readRows } from '../data/rows.js';
import { withLanguages } from '../data/tmx-languages.js';
import type { InputLine } from '../translation/input-lines.js';
import type { evaluationOptions } from './options.js';

export interface TestSet {
  files: CorpusFiles;
  sources: InputLine[];
  /** For each source, all its references, as they are in the files. */
  references: string[][];
}

/** All of it is read at once, so that a fault in it shows before anything is translated. */
export async function readTestSet(
  options: Values<typeof evaluationOptions>,
  logger: Logger,
): Promise<TestSet> {
  const paths = options['test-sets'];
  if (paths.length === 0) throw new Error('Option "test-sets" is needed: give -t SOURCE REFERENCE');
  const named = corpusFiles('test-sets', paths, Math.max(2, paths.length), options);
  const files = await withLanguages(named, options.languages, logger);
  const testSet: TestSet = { files, sources: [], references: [] };
  for await (const rows of readRows(files)) {
    for (const { line, texts } of rows) {
      const locations = [locationOf(files, line, 0)];
      testSet.sources.push({ line, texts: texts.slice(0, 1), locations });
      testSet.references.push(texts.slice(1));
    }
  }
  if (!testSet.references.flat().some((reference) => reference.trim()))
    throw new Error(`The test set has no reference translations: ${paths.at(-1)} is empty`);
  return testSet;
}
