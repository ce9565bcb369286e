import { createWriteStream } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { path } from '../config/option.js';
import { isSameFile } from '../io/files.js';

export const outputOptions = {
  output: path('stdout', 'Where the result goes, gzipped if the name ends in .gz', { alias: 'o' }),
};

export async function writeText(
  text: Iterable<string> | AsyncIterable<string>,
  output = 'stdout',
): Promise<void> {
  const source = Readable.from(text, { highWaterMark: 1 });
  try {
    if (output === 'stdout' || output === '-')
      await pipeline(source, process.stdout, { end: false });
    else if (output.endsWith('.gz'))
      await pipeline(source, createGzip(), createWriteStream(output));
    else await pipeline(source, createWriteStream(output));
  } catch (error) {
    // The reader has seen enough, as with `| head`.
    if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
  }
}

/** The file is opened only when there is something for it, so that a bad option costs no old result. */
export async function writeLines(
  groups: AsyncGenerator<string[]>,
  output: string,
  inputs: string[],
): Promise<void> {
  if (inputs.some((input) => isSameFile(input, output))) {
    throw new Error(`The output ${output} is also an input, which writing would destroy`);
  }
  let next = await groups.next();
  async function* text(): AsyncGenerator<string> {
    for (; !next.done; next = await groups.next())
      yield next.value.map((line) => `${line}\n`).join('');
  }
  try {
    await writeText(text(), output);
  } finally {
    await groups.return(undefined);
  }
}
