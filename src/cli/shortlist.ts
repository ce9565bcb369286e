import { pipeline, Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import type { Logger } from 'pino';
import { makeShortlist, type Pieces } from '../alignment/make-shortlist.js';
import type { shortlistMakingOptions } from '../alignment/options.js';
import type { Resolved } from '../config/resolve.js';
import { realPathOf } from '../io/file-uses.js';
import { replaceFile, requireWritable } from '../io/files.js';
import { isStandardOutput, isStream, writeText } from './output.js';

/** A file is replaced whole, and a link to it stays. */
async function write(path: string, contents: Pieces): Promise<void> {
  if (isStream(path)) return writeText(contents, path);
  const bytes = Readable.from(contents, { objectMode: false });
  // A failure of either stream reaches the reader as a failure of the last.
  const packed = path.endsWith('.gz') ? pipeline(bytes, createGzip(), () => {}) : bytes;
  await replaceFile(realPathOf(path), packed);
}

export async function runShortlist(
  options: Resolved<typeof shortlistMakingOptions>,
  logger: Logger,
): Promise<void> {
  const { output, alignments } = options.values;
  const toStandardOutput = [output, alignments].filter(isStandardOutput);
  if (toStandardOutput.length > 1)
    throw new Error('Only one of "output" and "alignments" can be standard output');
  for (const [role, path] of Object.entries({ shortlist: output, alignments }))
    if (path && !isStream(path)) requireWritable(realPathOf(path), role);
  await makeShortlist(options, write, logger);
}
