// The server with 32 clients of one line each, over `translate` on a file of the same lines.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { range } from '#dist/common/numbers.js';
import { corpus, graphgroup } from './commands.js';
import { compare, type Comparison, ROUNDS, type Sample } from './comparison.js';
import { type Client, PROTOCOLS, translateAll } from './serve-clients.js';
import { linesOf, trainedTiny } from './translate-task.js';

const CLIENTS = 32;
/** How many times test2016 is translated at each beam size, for runs of a few seconds. */
const PASSES = new Map([
  [1, 3],
  [4, 1],
]);

interface Run {
  translations: string[];
  seconds: number;
}

async function fromFile(flags: string[], lines: string[], folder: string): Promise<Run> {
  const input = join(folder, 'serve.in');
  const output = join(folder, 'serve.out');
  writeFileSync(input, `${lines.join('\n')}\n`);
  const log = await graphgroup(['translate', ...flags, '-i', input, '-o', output]);
  const [, seconds] = /Total time: (\S+)s wall/.exec(log.map(({ text }) => text).join('\n'))!;
  return { translations: linesOf(output), seconds: Number(seconds) };
}

/** A new server for each run, so that its code is as cold as that of `translate`. */
async function fromServer(
  flags: string[],
  lines: string[],
  connect: (port: number) => Promise<Client>,
): Promise<Run> {
  const args = ['bin/graphgroup.js', 'serve', ...flags, '--port', '0'];
  const server = spawn(process.execPath, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(server, 'close');
  try {
    const port = await new Promise<number>((resolve, reject) => {
      createInterface(server.stderr).on('line', (line) => {
        const found = /listening on port (\d+)/.exec(line);
        if (found) resolve(Number(found[1]));
        else if (line.includes('Error: ')) reject(new Error(line));
      });
    });
    const clients = await Promise.all(range(CLIENTS).map(() => connect(port)));
    const began = performance.now();
    const translations = await translateAll(clients, lines);
    const seconds = (performance.now() - began) / 1000;
    for (const client of clients) client.close();
    return { translations, seconds };
  } finally {
    server.kill();
    await closed;
  }
}

/** In lines a second. It fails if the server translates any line otherwise than `translate`. */
export async function compareServer(folder: string): Promise<Record<string, Comparison>> {
  const model = ['-c', `${trainedTiny()}.decoder.yml`, '--cpu-threads', '2', '--split-sentences'];
  const testSet = linesOf(join(corpus, 'raw/test2016.en'));
  const samples: Record<string, Sample[]> = {};
  for (const [beam, passes] of PASSES) {
    const flags = [...model, '-b', String(beam)];
    const lines = range(passes).flatMap(() => testSet);
    for (let round = 0; round < ROUNDS; round++) {
      const file = await fromFile(flags, lines, folder);
      for (const [protocol, connect] of Object.entries(PROTOCOLS)) {
        const { translations, seconds } = await fromServer(flags, lines, connect);
        const odd = translations.findIndex((text, i) => text !== file.translations[i]);
        if (odd >= 0) throw new Error(`By ${protocol}, line ${odd + 1} has another translation`);
        (samples[`${protocol} at beam ${beam} (lines/s), over translate`] ??= []).push({
          ours: lines.length / seconds,
          peer: lines.length / file.seconds,
        });
      }
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, each]) => [name, compare(each)]));
}
