// `npm run bench [-- PART...]`: graphgroup beside its peers. docs/performance.md has the method.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { whatIsMissing } from '#dist/backends/choose.js';
import { reportBatches } from './batches.js';
import {
  BASE,
  corpus,
  gpuPeerSpeed,
  type LogLine,
  pairSpeed,
  train,
  trainingSpeed,
  translationBleu,
  validationCost,
} from './commands.js';
import { compare, type Comparison, median, ROUNDS, type Sample } from './comparison.js';
import { reportConvergence } from './convergence.js';
import { reportLargeCorpora } from './corpus.js';
import { reportGpuModel } from './gpu-model/report.js';
import { reportSamplingError } from './gpu-model/sampling-error.js';
import { layersParts } from './layers.js';
import { compareProducts } from './products.js';
import { reportQuality } from './quality.js';
import { compareRanks } from './ranks.js';
import { compareServer } from './serve.js';
import { compareWithSlowWorker } from './slow-worker.js';
import { compareStudent } from './student.js';
import { translateParts } from './translate.js';

/** Target words in a batch: those of one GPU in common recipes. */
const GPU_WORDS = 8192;
const GPU_RUNS = [
  ['cuda', 'bfloat16'],
  ['cuda', 'float32'],
  ['tensorflow', 'float32'],
] as const;

type Table = Record<string, Comparison>;

function describeRun(log: LogLine[], bleu: number, firstUpdates: number[]): string {
  const epochs = log
    .filter(({ text }) => text.includes('Seen'))
    .map(({ megabytes }) => megabytes.toFixed(0));
  const peak = Math.max(...log.map(({ peakMegabytes }) => peakMegabytes));
  return (
    `Three epochs of Transformer-Tiny: validation cost ${validationCost(log)}, BLEU ${bleu.toFixed(1)}; resident ${epochs.join(', ')} MB ` +
    `after each, ${peak.toFixed(0)} MB at most. First update after ${median(firstUpdates).toFixed(1)} s.`
  );
}

async function tiny(folder: string): Promise<Table> {
  const [trained, scratch] = [join(folder, 'trained.npz'), join(folder, 'scratch.npz')];
  const wholeRun = await train(trained, '--cpu-threads 2');
  const samples: Record<string, Sample[]> = {};
  const add = (name: string, ours: number, peer: number): number =>
    (samples[name] ??= []).push({ ours, peer });
  const firstUpdates: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const one = trainingSpeed(
      await train(scratch, '--cpu-threads 1 --after 80u --disp-freq 40u --valid-freq 0'),
    );
    const two = trainingSpeed(
      await train(scratch, '--cpu-threads 2 --after 120u --disp-freq 40u --valid-freq 0'),
    );
    const pair = pairSpeed();
    add('Tiny training, over pair', two, pair);
    add('Two workers, over one', two, one);
    const brief = await train(scratch, '--cpu-threads 2 --after 5u --disp-first 1 --valid-freq 9u');
    firstUpdates.push(brief.find(({ text }) => text.includes('Up. 1 '))!.seconds);
  }
  console.log(
    describeRun(wholeRun, await translationBleu(trained, 'test2016', '-b', '1'), firstUpdates),
  );
  return Object.fromEntries(Object.entries(samples).map(([name, each]) => [name, compare(each)]));
}

async function base(folder: string): Promise<Table> {
  const samples: Sample[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const log = await train(
      join(folder, 'base.npz'),
      `${BASE} --cpu-threads 2 --after 10u --disp-freq 2u --valid-freq 0`,
    );
    samples.push({
      ours: trainingSpeed(log),
      peer: pairSpeed('--size', 'base', '--warmup', '2', '--updates', '4'),
    });
  }
  return { 'Base training, over pair': compare(samples) };
}

async function products(): Promise<Table> {
  return { 'Matrix products (GFLOP/s), over PyTorch': await compareProducts() };
}

/** Transformer-base on the first GPU, on each backend that is installed. */
async function gpu(folder: string): Promise<Table> {
  const flags = `${BASE} --cpu-threads 0 --devices 0 --mini-batch-words ${GPU_WORDS} --after 120u --disp-freq 40u --valid-freq 0`;
  const table: Table = {};
  for (const [backend, precision] of GPU_RUNS) {
    if (backend === 'tensorflow' && whatIsMissing(backend)) continue;
    const samples: Sample[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const log = await train(
        join(folder, 'base.npz'),
        `${flags} --backend ${backend} --precision ${precision}`,
      );
      samples.push({
        ours: trainingSpeed(log),
        peer: gpuPeerSpeed(GPU_WORDS, precision === 'bfloat16'),
      });
    }
    table[`Base training on ${backend} in ${precision}, over PyTorch`] = compare(samples);
  }
  return table;
}

/** Those that return nothing print a table of their own. */
const parts = new Map<string, (folder: string) => Promise<Table | void>>(
  Object.entries({
    tiny,
    base,
    products,
    gpu,
    'gpu-model': reportGpuModel,
    'gpu-model-error': reportSamplingError,
    batches: reportBatches,
    convergence: reportConvergence,
    corpus: reportLargeCorpora,
    ...layersParts,
    ...translateParts,
    quality: reportQuality,
    slow: compareWithSlowWorker,
    ranks: compareRanks,
    serve: compareServer,
    student: compareStudent,
  }),
);
const wanted =
  process.argv.length > 2 ? process.argv.slice(2) : ['tiny', 'base', 'products', 'layers'];
const lacksData =
  wanted.some(
    (name) =>
      !['batches', 'corpus', 'gpu-model', 'gpu-model-error', ...Object.keys(layersParts)].includes(
        name,
      ),
  ) && !existsSync(join(corpus, 'tiny.yml'));
if (!wanted.every((name) => parts.has(name)) || lacksData) {
  console.error(
    `Usage: npm run bench [-- ${[...parts.keys()].join(' ')}], with MULTI30K_DIR as docs/performance.md describes`,
  );
  process.exit(1);
}
const folder = mkdtempSync(join(tmpdir(), 'graphgroup-bench-'));
try {
  const table: Table = {};
  for (const name of wanted) Object.assign(table, await parts.get(name)!(folder));
  if (Object.keys(table).length > 0) console.table(table);
} finally {
  rmSync(folder, { recursive: true });
}
