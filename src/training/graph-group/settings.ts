// Every default that depends on the hardware: devices, shards, optimizer and data threads, and jobs in an update.
import type { Hardware } from '../../backends/choose.js';
import type { Gpu } from '../../backends/gpus.js';
import { isSpm } from '../../data/options.js';
import { allowedCores, usableCores } from '../../system/cores.js';
import { memoryLimit } from '../../system/memory.js';
import type { TrainingOptions } from '../options/all.js';

/** Words that a job should have at least, for its fetch and push to be cheap beside it. */
const WORDS_PER_JOB = 256;
const TYPICAL_SENTENCE_WORDS = 20;
/** More optimizer threads than this only wait for the host's memory. */
const MOST_THREADS_BESIDE_GPUS = 16;
/** Generous guesses at the target words a second that a device trains on. */
const DEVICE_WORDS = { gpu: 500_000, cpu: 10_000 };
/** Cautious ones at those that a data thread makes batches of. */
const DATA_THREAD_WORDS = { tokenised: 3_000_000, other: 250_000 };
/** Each holds a maxi-batch, and more than this would only wait for the one that reads. */
const MOST_DATA_THREADS = 16;

/** What a process has to share with other MPI ranks. */
export interface CoreShare {
  ranks: number;
  /** Those that run on this one's cores, itself included. */
  ranksOnCores: number;
  /** How many of those come before it. */
  turn: number;
}

export const ALONE: CoreShare = { ranks: 1, ranksOnCores: 1, turn: 0 };

/** `cpu-affinity`, in which `auto` has become this rank's part of the cores that several share. */
export function affinityOf(
  wanted: string[],
  { ranksOnCores, turn }: CoreShare,
  allowed = allowedCores(),
): string[] {
  if (!wanted.includes('auto') || allowed.length === 0) return wanted;
  const begin = Math.floor((turn * allowed.length) / ranksOnCores);
  const end = Math.floor(((turn + 1) * allowed.length) / ranksOnCores);
  return allowed.slice(begin, Math.max(end, begin + 1)).map(String);
}

/** As many as were asked for, or else as many cores as an update can keep busy and have workspaces for. */
export function deviceCount(
  options: TrainingOptions,
  gpus: Gpu[],
  { ranks, ranksOnCores }: CoreShare = ALONE,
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

export function hasShardsOnGpus(
  options: TrainingOptions,
  { backend }: Pick<Hardware, 'backend'>,
): boolean {
  return backend === 'cuda' && !options['optimizer-offload'];
}

/** The cores that GPUs leave to an optimizer on the host. 0 without GPUs. */
function coresBesideGpus({ gpus: { length } }: Hardware): number {
  return length && Math.min(Math.max(1, usableCores() - length), MOST_THREADS_BESIDE_GPUS);
}

export function shardCount(options: TrainingOptions, hardware: Hardware, devices: number): number {
  const onHost = Math.max(4 * devices, 2 * coresBesideGpus(hardware));
  return options.shards || (hasShardsOnGpus(options, hardware) ? devices : onHost);
}

export function optimizerThreads(
  options: TrainingOptions,
  hardware: Hardware,
  devices: number,
): number {
  if (options['optimizer-threads']) return options['optimizer-threads'];
  // For shards on GPUs, a thread only queues work and waits for a norm.
  if (hasShardsOnGpus(options, hardware)) return devices;
  // On a CPU the optimizer has the cores of devices that wait, and most asynchronous ones do not.
  // Muon's step is so long that they do.
  const allWait = options['sync-sgd'] || options.optimizer === 'muon';
  return coresBesideGpus(hardware) || (allWait ? devices : Math.ceil(devices / 2));
}

/** So few CPU devices take batches too slowly for a data thread to be worth its memory. */
const MOST_DEVICES_WITHOUT_DATA_THREAD = 4;

export function needsDataThread(
  options: TrainingOptions,
  { devices, hasGpus, hasRanks }: Topology,
): boolean {
  return (
    options['data-threads'] > 0 || hasGpus || hasRanks || devices > MOST_DEVICES_WITHOUT_DATA_THREAD
  );
}

/** One does all the work where that is enough. Otherwise one reads, and the others encode, sort and cut. */
export function dataThreads(
  options: TrainingOptions,
  { devices, hasGpus }: Pick<Topology, 'devices' | 'hasGpus'>,
  cores = usableCores(),
): number {
  if (options['data-threads']) return options['data-threads'];
  const isAnnotated =
    options['data-weighting'] !== '' ||
    !['', 'none'].includes(options['guided-alignment']) ||
    options['input-types'].some((type) => type !== 'sequence');
  const isTokenised = !isAnnotated && !options.vocabs.some(isSpm);
  const wanted = devices * DEVICE_WORDS[hasGpus ? 'gpu' : 'cpu'];
  const needed = Math.ceil(wanted / DATA_THREAD_WORDS[isTokenised ? 'tokenised' : 'other']);
  return needed === 1 ? 1 : Math.min(1 + needed, cores, MOST_DATA_THREADS);
}

export interface GroupSettings {
  batchesPerUpdate: number;
  jobsPerUpdate: number;
  /** The share of the last step by which the snapshot is ahead of the weights. */
  lookahead: number;
  /** For the log. */
  description: string;
}

export interface AsyncSettings extends GroupSettings {
  maxStaleness: number;
  /** The most jobs that start on weights which lack the update before theirs. */
  mostJobsAhead: number;
  /** Whether the device that has filled an update waits for the new weights. */
  waitsForUpdate: boolean;
  canBeLate: boolean;
}

export function isAsync(settings: GroupSettings): settings is AsyncSettings {
  return 'maxStaleness' in settings;
}

/** What all ranks together train on. */
export interface Topology {
  devices: number;
  hasGpus: boolean;
  hasRanks: boolean;
}

export function syncSettings(options: TrainingOptions, { devices }: Topology): GroupSettings {
  const batchesPerUpdate = options['optimizer-delay'];
  return { batchesPerUpdate, jobsPerUpdate: devices, lookahead: 0, description: 'synchronous' };
}

export function asyncSettings(
  options: TrainingOptions,
  { devices, hasGpus, hasRanks }: Topology,
): AsyncSettings {
  // Where an update takes long, the device that filled it needs one more job to work on meanwhile.
  const overlaps = hasRanks || (devices === 1 && hasGpus && options['optimizer-offload']);
  // With this many jobs, gradients are on average about half an update late.
  const usualJobs = Math.max(1, 2 * (devices - 1)) + (overlaps ? 1 : 0);
  const jobs = options['async-accumulate'] || usualJobs;
  const usualBound = Math.max(4, Math.ceil((2 * devices) / jobs));
  const maxStaleness = options['max-staleness'] < 0 ? usualBound : options['max-staleness'];
  // On a CPU the optimizer needs its core. A lone GPU with one job an update would only ever be late.
  const waitsForUpdate = !hasRanks && (!hasGpus || devices * jobs === 1);
  const canBeLate = (devices > 1 || !waitsForUpdate) && maxStaleness > 0;
  const lookahead = canBeLate ? options['async-lookahead'] : 0;
  return {
    batchesPerUpdate: options['optimizer-delay'],
    jobsPerUpdate: jobs,
    lookahead,
    maxStaleness,
    mostJobsAhead: Math.max(devices, jobs / 2),
    waitsForUpdate,
    canBeLate,
    description: `asynchronous, ${jobs} jobs an update, look-ahead ${lookahead}, staleness at most ${maxStaleness}`,
  };
}
