// The tasks that a device's thread runs.
import { threadId } from 'node:worker_threads';
import { activateBackend, type Compute, takeNotices } from '../../backends/activate.js';
import { cuda } from '../../backends/cuda/addon.js';
import { Stopwatch, type Tallies } from '../../common/stopwatch.js';
import { describeModel, type ModuleOptions } from '../../models/custom/custom-model.js';
import type { ModelSource } from '../../models/model.js';
import { createReplica } from '../../replicas/replica-worker.js';
import { pinThread } from '../../system/cores.js';
import { AsyncGraphGroup, type Gradient } from '../graph-group/async-graph-group.js';
import type { Cost, Job } from '../graph-group/jobs.js';
import { SyncGraphGroup, type SyncTask } from '../graph-group/sync-graph-group.js';
import { Device, type Lifeline } from '../shards/shard-client.js';
import type { SharedParameters } from '../shards/shards.js';

export interface DeviceSetup extends Compute {
  index: number;
  devices: number;
  model: ModelSource;
  shared: SharedParameters;
  lifeline: Lifeline;
  cores: number[];
  /** Whether each kernel is timed. */
  profile: boolean;
}

export interface JobReport {
  /** Where the job's time went, waits left out. */
  times: Tallies;
  /** Tensors alive after the job. */
  tensors: number;
  /** For the log. */
  notices: string[];
}

let device: Device;
const stopwatch = new Stopwatch();

/** What a user's model is made of, before the thread is started. */
export async function describeCustomModel(module: ModuleOptions): ReturnType<typeof describeModel> {
  await activateBackend({ backend: 'cpu' });
  return describeModel(module);
}

/** Returns the thread's id, which is what a mutex records. */
export async function start(setup: DeviceSetup): Promise<number> {
  pinThread(setup.cores);
  device = new Device(
    await createReplica(setup, setup.profile ? stopwatch : undefined),
    setup.shared,
    setup,
    stopwatch,
  );
  return threadId;
}

function report(): JobReport {
  return { times: stopwatch.take(), tensors: device.tensors, notices: takeNotices() };
}

/** The device holds the gradient until it is pushed. Its next job throws it away otherwise. */
export function computeGradients(job: Job): Promise<Gradient> {
  return AsyncGraphGroup.computeGradients(device, job);
}

export function pushGradients(update: number): JobReport {
  AsyncGraphGroup.pushGradients(device, update);
  return report();
}

/** Returns nothing if the worker was recalled, so that the job must be run again. */
export async function runSyncJob(
  task: SyncTask,
): Promise<(JobReport & { cost: Cost }) | undefined> {
  const cost = await SyncGraphGroup.runOnDevice(device, task);
  return cost && { ...report(), cost };
}

/** Whether the job's cost is finite on the weights as they are. Nothing is pushed. */
export async function hasFiniteCost(job: Job): Promise<boolean> {
  const { cost } = await computeGradients(job);
  stopwatch.take();
  return Number.isFinite(cost.sum);
}

export function fetchForEvaluation(): void {
  device.fetchForEvaluation();
}

export function peakBytes(slice: unknown): Promise<number> {
  return device.replica.peakBytes(slice).finally(() => stopwatch.take());
}

/** Of the device's GPU, on the cuda backend. */
export function freeBytes(): number {
  return cuda().freeBytes();
}

export async function answer(query: unknown): Promise<unknown> {
  const result = await device.replica.answer(query);
  // Only training is profiled.
  stopwatch.take();
  return result;
}

export async function close(): Promise<void> {
  await device?.replica.close?.();
}
