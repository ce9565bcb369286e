// How fast batches are made from tokenised text, up to the jobs that devices are sent.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { silentLogger } from '#dist/common/logger.js';
import { withCommas } from '#dist/common/numbers.js';
import { defaultsOf } from '#dist/config/resolve.js';
import type { TextSlice } from '#dist/data/batch.js';
import { Corpus } from '#dist/data/corpus.js';
import { type CorpusOptions, corpusOptions } from '#dist/data/options.js';
import { trainingFiles } from '#dist/data/rows.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { cutIntoJobs } from '#dist/training/graph-group/jobs.js';
import { median, ROUNDS } from './comparison.js';
import { generateCorpus } from './generated-corpus.js';

const PAIRS = 400_000;
/** Those of an asynchronous update on eight devices. */
const JOBS = 14;
const BATCHES = { 'mini-batch-words': 25_000, 'maxi-batch': 1000, 'max-length': 100 };
const TICKS_PER_SECOND = 100;
const THREADS = [1, 3];
const ORDERS: Record<string, Partial<CorpusOptions>> = {
  'Shuffled through a file': { shuffle: 'data' },
  Streamed: { shuffle: 'batches' },
  'Held in memory': { shuffle: 'data', 'shuffle-in-ram': true },
};

/** The clock ticks for which this process, or its main thread, has run. */
function ticksOf(task: 'self' | 'thread-self'): number {
  const fields = readFileSync(`/proc/${task}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
  return Number(fields[11]) + Number(fields[12]);
}

async function measureEpoch(corpus: Corpus, epoch: number, threads: number) {
  const before = { time: performance.now(), main: ticksOf('thread-self'), all: ticksOf('self') };
  let words = 0;
  for await (const batch of corpus.batches({ seed: 1, epoch, skip: 0, slices: JOBS, threads })) {
    for (const job of cutIntoJobs([batch], JOBS, epoch))
      for (const { slice } of job) words += (slice as TextSlice).target.ids.length;
  }
  const ticks = ticksOf('self') - before.all;
  return {
    rate: (1000 * words) / (performance.now() - before.time),
    cpuRate: (TICKS_PER_SECOND * words) / ticks,
    mainShare: (ticksOf('thread-self') - before.main) / ticks,
  };
}

export async function reportBatches(folder: string): Promise<void> {
  const prefix = join(folder, 'corpus');
  generateCorpus(prefix, PAIRS);
  const vocabulary = (await readVocabulary(`${prefix}.txt`)).cutTo(Infinity);
  const table: Record<string, object> = {};
  for (const [name, order] of Object.entries(ORDERS)) {
    const options = {
      ...defaultsOf(corpusOptions),
      ...BATCHES,
      ...order,
      'train-sets': [`${prefix}.src`, `${prefix}.trg`],
      tempdir: folder,
    };
    const files = trainingFiles(options, 2);
    const corpus = await Corpus.open(files, [vocabulary, vocabulary], options, silentLogger());
    for (const threads of THREADS) {
      const epochs = [];
      for (let epoch = 1; epoch <= ROUNDS; epoch++)
        epochs.push(await measureEpoch(corpus, epoch, threads));
      const share = median(epochs.map(({ mainShare }) => mainShare));
      table[`${name}, data-threads ${threads}`] = {
        'target words a second': withCommas(median(epochs.map(({ rate }) => rate))),
        'a CPU second': withCommas(median(epochs.map(({ cpuRate }) => cpuRate))),
        "main thread's share": `${(100 * share).toFixed(0)}%`,
      };
    }
    await corpus.close();
  }
  console.table(table);
}
