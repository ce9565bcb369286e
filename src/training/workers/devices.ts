// How many devices a run has, and how large their jobs are.
import type { Logger } from 'pino';
import type { Gpu } from '../../backends/gpus.js';
import { withCommas } from '../../common/numbers.js';
import { fitBatches } from '../../data/batch-fit.js';
import type { Fit } from '../../data/batching.js';
import type { CorpusFiles } from '../../data/rows.js';
import { allowedCores, usableCores } from '../../system/cores.js';
import { bytesWith, memoryLimit } from '../../system/memory.js';
import type { GraphGroup } from '../graph-group/graph-group.js';
import { footprintOf } from './host-memory.js';
import type { TrainingOptions } from '../options/all.js';

/** Words that a job should have at least, for its fetch and push to be cheap beside it. */
const WORDS_PER_JOB = 256;
const TYPICAL_SENTENCE_WORDS = 20;
/** Of a GPU's free memory. The rest is for cuBLAS, and for gaps in the arena. */
const USABLE_SHARE = 0.9;

/** What a process has to share with other MPI ranks. */
export interface Share {
  ranks: number;
  /** Those that run on this one's cores, itself included. */
  ranksOnCores: number;
  /** How many of those come before it. */
  turn: number;
}

/** `cpu-affinity`, in which `auto` has become this rank's part of the cores that several share. */
export function affinityOf(
  wanted: string[],
  { ranksOnCores, turn }: Share,
  allowed = allowedCores(),
): string[] {
  if (!wanted.includes('auto') || allowed.length === 0) return wanted;
  const [begin, end] = [turn, turn + 1].map((i) => Math.floor((i * allowed.length) / ranksOnCores));
  return allowed.slice(begin, Math.max(end, begin + 1)).map(String);
}

/** As many as were asked for, or else as many cores as an update can keep busy and have workspaces for. */
export function deviceCount(
  options: TrainingOptions,
  gpus: Gpu[],
  { ranks, ranksOnCores }: Share = { ranks: 1, ranksOnCores: 1, turn: 0 },
): number {
  if (gpus.length > 0) return gpus.length;
  const batchWords = options['mini-batch-words'] || options['mini-batch'] * TYPICAL_SENTENCE_WORDS;
  const jobs = (batchWords * options['optimizer-delay']) / WORDS_PER_JOB;
  const fed = options['sync-sgd'] ? jobs : jobs / 2 + 1;
  const held =
    options.workspace > 0 ? memoryLimit().memory / 2 ** 20 / 2 / options.workspace : Infinity;
  const most = options['mini-batch-fit'] ? held / ranksOnCores : fed / ranks;
  return (
    options['cpu-threads'] || Math.max(1, Math.floor(Math.min(usableCores() / ranksOnCores, most)))
  );
}

/** The option that decides how large a batch is. */
export function batchOption(options: TrainingOptions): keyof TrainingOptions {
  if (options['mini-batch-fit']) return 'workspace';
  return options['mini-batch-words'] > 0 ? 'mini-batch-words' : 'mini-batch';
}

/** In megabytes. Recipes name one for their authors' GPUs, so on a GPU it shrinks to what is free. */
async function workspaceOf(
  group: GraphGroup,
  options: TrainingOptions,
  logger: Logger,
): Promise<number> {
  const { workspace } = options;
  const { devices, backend, gpus, model, leader } = group.setup;
  const footprint = footprintOf({
    options,
    backend,
    gpus,
    parameters: model.parameters,
    place: leader?.world,
  });
  const left = Math.floor((memoryLimit().memory - bytesWith(devices, footprint)) / 2 ** 20);
  const each = gpus.length > 0 ? Math.min(...gpus.map((gpu) => gpu.megabytes)) : left / devices;
  const wanted = workspace < 0 ? each + workspace : workspace;
  if (gpus.length === 0 && wanted > each) {
    throw new Error(
      `${devices} devices with a "workspace" of ${wanted} MB each need more than ` +
        `the ${left} MB that there are beside the weights. Lower workspace, and raise optimizer-delay`,
    );
  }
  const free = Math.floor(USABLE_SHARE * Math.min(each, (await group.freeBytes()) / 2 ** 20));
  if (gpus.length === 0 || wanted <= free) return wanted;
  logger.warn(`The workspace is ${free} MB, not ${wanted}: a GPU has no more free`);
  return free;
}

/** Measures the model on the group's devices, for `mini-batch-fit`. */
export async function fitToDevices(
  group: GraphGroup,
  { columns }: CorpusFiles,
  options: TrainingOptions,
  logger: Logger,
): Promise<Fit> {
  const megabytes = await workspaceOf(group, options, logger);
  const { fit, typicalWords } = await fitBatches({
    like: {
      sides: options.vocabs.map(() => []),
      links: columns.includes('alignment') ? [] : undefined,
    },
    workspaceMegabytes: megabytes,
    jobs: group.jobsPerUpdate,
    collectStats: (slices) => group.collectStats(slices),
  });
  logger.info(`[batching] Done. Typical MB size is ${withCommas(typicalWords)} target words`);
  return fit;
}
