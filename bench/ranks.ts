// Two MPI ranks on this machine: their speed, and what an update costs them.
import { join } from 'node:path';
import { BASE, type LogLine, train, trainingSpeed, twoRanks } from './commands.js';
import { compare, type Comparison, ROUNDS, type Sample } from './comparison.js';

/** Long, since each process has its own JavaScript to compile. */
const SPEED = '--after 200u --disp-freq 50u --valid-freq 0';

function numberAfter(start: string, log: LogLine[]): number {
  const line = log.find(({ text }) => text.includes(start))!.text;
  return Number(/[\d,.]+/.exec(line.split(start)[1])![0].replaceAll(',', ''));
}

/** Synchronous, so that no device competes with the exchange for a core. */
async function describeExchange(model: string): Promise<string> {
  const flags = `${BASE} --sync-sgd --cpu-threads 1 --mini-batch-words 128 --after 21u --disp-freq 1u --valid-freq 0 --profile`;
  const log = await train(model, flags, twoRanks('tcp'));
  const [first, last] = ['Up. 1 ', 'Up. 20 '].map((update) =>
    log.find(({ text }) => text.includes(update))!,
  );
  const bytes = (last.loopbackBytes - first.loopbackBytes) / 19 / 2;
  const seconds = numberAfter('[profile] exchange with other ranks', log) / 1000;
  return (
    `An update of Transformer-base over TCP: each rank sends ${(bytes / 1e6).toFixed(1)} MB, ` +
    `${(bytes / numberAfter('Parameters: ', log)).toFixed(2)} bytes a parameter, in ${(1000 * seconds).toFixed(0)} ms, ` +
    `which is ${(bytes / seconds / 1e9).toFixed(2)} GB/s.`
  );
}

export async function compareRanks(folder: string): Promise<Record<string, Comparison>> {
  const model = join(folder, 'scratch.npz');
  const [inMemory, overTcp]: Sample[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const ours = trainingSpeed(await train(model, `--cpu-threads 1 ${SPEED}`, twoRanks()));
    const peer = trainingSpeed(await train(model, `--cpu-threads 2 ${SPEED}`));
    inMemory.push({ ours, peer });
    overTcp.push({
      ours: trainingSpeed(await train(model, `--cpu-threads 1 ${SPEED}`, twoRanks('tcp'))),
      peer,
    });
  }
  console.log(await describeExchange(model));
  return {
    'Two ranks, over one process with two workers': compare(inMemory),
    'The same over TCP': compare(overTcp),
  };
}
