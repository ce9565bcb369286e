import { createWriteStream, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { orNothing } from '../io/file-uses.js';

/** Names for a stream that the shell has opened, even if on a file. */
const DESCRIPTOR = /^\/(?:dev\/(?:std(?:in|out|err)$|fd\/)|proc\/)/;

export function isStandardOutput(output: string): boolean {
  return ['stdout', '-', '/dev/stdout', '/dev/fd/1'].includes(output);
}

/** Whether it is a pipe, a device or a descriptor, which cannot be replaced as a file can. */
export function isStream(output: string): boolean {
  if (isStandardOutput(output) || DESCRIPTOR.test(resolve(output))) return true;
  const status = orNothing(() => statSync(output));
  if (status?.isDirectory()) throw new Error(`The output ${output} is a folder. Name a file`);
  return status?.isFile() === false;
}

export async function writeText(
  text: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
  output = 'stdout',
): Promise<void> {
  const source = Readable.from(text, { highWaterMark: 1 });
  // Whether a descriptor's file is emptied was for the shell to say.
  const flags = DESCRIPTOR.test(resolve(output)) ? 'a' : 'w';
  try {
    if (isStandardOutput(output)) await pipeline(source, process.stdout, { end: false });
    else if (output.endsWith('.gz'))
      await pipeline(source, createGzip(), createWriteStream(output));
    else await pipeline(source, createWriteStream(output, { flags }));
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
