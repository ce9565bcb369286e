import { createWriteStream } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';

export async function writeText(
  text: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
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

/**
 * The file is opened only when there is something for it, so that a bad option costs no old result.
 * If `groups` fails, all that it has given is written first.
 */
export async function writeLines(groups: AsyncGenerator<string[]>, output: string): Promise<void> {
  let next = await groups.next();
  let failure: { error: unknown } | undefined;
  async function* text(): AsyncGenerator<string> {
    while (!next.done) {
      yield next.value.map((line) => `${line}\n`).join('');
      next = await groups.next().catch((error: unknown) => {
        failure = { error };
        return { done: true, value: undefined };
      });
    }
  }
  try {
    await writeText(text(), output);
  } finally {
    await groups.return(undefined);
  }
  if (failure) throw failure.error;
}
