// A process that trains on the counting runtime: `node counted-run.js REQUEST OUTPUT`, both in JSON.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { sum } from '#dist/common/numbers.js';
import type { Batch, TextSlice } from '#dist/data/batch.js';
import { Trainer, type TrainerOptions } from '#dist/index.js';
import { GraphGroup } from '#dist/training/graph-group/graph-group.js';
import { counter, type Counts } from './counter.js';

export interface RunRequest {
  /** They must make each batch an update, which has ended before the next begins. */
  options: TrainerOptions;
  sampleSize: number;
  /** Updates that are left out, and those after them that are counted. */
  warmUp: number;
  updates: number;
}

/** The lengths of a batch's sentences, with their end markers. */
export interface Lengths {
  source: number[];
  target: number[];
}

/** Processor time, so that other programs on the machine matter little. */
export interface ThreadSeconds {
  main: number;
  /** The device worker and the optimizer's threads. */
  drivers: number;
  /** Those that no update waits for, such as V8's compilers. */
  others: number;
}

export interface CountedRun extends Counts {
  batches: Lengths[];
  seconds: ThreadSeconds;
}

function secondsByThread(): Map<number, number> {
  const secondsOf = (id: string): number =>
    Number(readFileSync(`/proc/self/task/${id}/schedstat`, 'utf8').split(' ')[0]) / 1e9;
  return new Map(readdirSync('/proc/self/task').map((id) => [Number(id), secondsOf(id)]));
}

function secondsSince(before: Map<number, number>, { threads }: Counts): ThreadSeconds {
  const now = secondsByThread();
  const taken = (id: number): number => now.get(id)! - (before.get(id) ?? 0);
  const main = taken(process.pid);
  const drivers = sum(threads.filter(({ id }) => id !== process.pid).map(({ id }) => taken(id)));
  return { main, drivers, others: sum([...now.keys()].map(taken)) - main - drivers };
}

function lengthsOf(batch: Batch): Lengths {
  const [{ source, target }] = batch.split(1) as TextSlice[];
  return { source: [...source!.lengths], target: [...target.lengths] };
}

const { options, sampleSize, warmUp, updates }: RunRequest = JSON.parse(process.argv[2]);
const batches: Batch[] = [];
let before = new Map<number, number>();

/** Ends the process, since a model of no meaning need not be saved. */
function finish(): never {
  const counts = counter().takeCounts();
  const seconds = secondsSince(before, counts);
  const run: CountedRun = { ...counts, seconds, batches: batches.slice(warmUp).map(lengthsOf) };
  writeFileSync(process.argv[3], JSON.stringify(run));
  process.exit(0);
}

// Every batch passes through here, and no event tells when the first is about to.
const { update } = GraphGroup.prototype;
GraphGroup.prototype.update = function (batch) {
  if (batches.length === 0) counter().beginCounting(sampleSize);
  if (batches.length === warmUp) {
    counter().takeCounts();
    before = secondsByThread();
  }
  if (batches.length === warmUp + updates) finish();
  batches.push(batch);
  return update.call(this, batch);
};

const trainer = new Trainer(options);
trainer.on('update', ({ skipped }) => {
  if (skipped) throw new Error('An update was skipped, so its optimizer step was not counted');
});
await trainer.train();
throw new Error(`The run ended before ${warmUp + updates} updates`);
