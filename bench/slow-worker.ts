// Two workers, of which one has a quarter of a core.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { allowedCores } from '#dist/system/cores.js';
import { type LogLine, train, trainingSpeed } from './commands.js';
import { compare, type Comparison, ROUNDS, type Sample } from './comparison.js';

const [FREE_CORE, CROWDED_CORE] = allowedCores();

/** Runs `work` while three busy loops share a core. */
async function whileCrowded<T>(work: () => Promise<T>): Promise<T> {
  const loop = ['-c', String(CROWDED_CORE), 'sh', '-c', 'while :; do :; done'];
  const loops = [1, 2, 3].map(() => spawn('taskset', loop, { stdio: 'ignore' }));
  try {
    return await work();
  } finally {
    for (const each of loops) each.kill();
  }
}

export function trainWithSlowWorker(model: string, flags: string): Promise<LogLine[]> {
  return whileCrowded(() =>
    train(model, `--cpu-threads 2 --cpu-affinity ${FREE_CORE} ${CROWDED_CORE} ${flags}`),
  );
}

export async function compareWithSlowWorker(folder: string): Promise<Record<string, Comparison>> {
  const model = join(folder, 'scratch.npz');
  const forUpdates = (updates: number): string =>
    `--after ${updates}u --disp-freq ${updates / 4}u --valid-freq 0`;
  const alone = async (core: number, updates: number): Promise<number> =>
    trainingSpeed(
      await whileCrowded(() =>
        train(model, `--cpu-threads 1 --cpu-affinity ${core} ${forUpdates(updates)}`),
      ),
    );
  const samples: Sample[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    samples.push({
      ours: trainingSpeed(await trainWithSlowWorker(model, forUpdates(40))),
      peer: trainingSpeed(await trainWithSlowWorker(model, `--sync-sgd ${forUpdates(40)}`)),
    });
  }
  return {
    'The slow worker alone, over the other': compare([
      { ours: await alone(CROWDED_CORE, 16), peer: await alone(FREE_CORE, 16) },
    ]),
    'Both, asynchronous over synchronous': compare(samples),
  };
}
