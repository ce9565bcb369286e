import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { path } from '../config/option.js';

export const outputOptions = { output: path('stdout', 'Where the result goes', { alias: 'o' }) };

/** The file is opened only when there is something for it, so that a bad option costs no old result. */
export async function writeLines(groups: AsyncGenerator<string[]>, output: string): Promise<void> {
  let next = await groups.next();
  async function* text(): AsyncGenerator<string> {
    for (; !next.done; next = await groups.next())
      yield next.value.map((line) => `${line}\n`).join('');
  }
  try {
    const toStdout = output === 'stdout' || output === '-';
    await pipeline(text, toStdout ? process.stdout : createWriteStream(output), { end: !toStdout });
  } catch (error) {
    // The reader has seen enough, as with `| head`.
    if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
  } finally {
    await groups.return(undefined);
  }
}
