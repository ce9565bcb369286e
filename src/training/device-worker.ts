// The tasks that a device's thread runs.
import { tf } from '../backends/tf.js';
import { activateBackend, registerStockGradients } from '../backends/activate.js';
import type { BackendName } from '../backends/options.js';
import { Stopwatch, type Tallies } from '../common/stopwatch.js';
import type { ModelSource } from '../models/model.js';
import { pinThread } from '../threadpool/cores.js';
import { AsyncGraphGroup, type AsyncTask } from './async-graph-group.js';
import { Device } from './device.js';
import type { Push } from './jobs.js';
import { Replica } from './replica.js';
import type { SharedParameters } from './shards.js';
import { SyncGraphGroup, type SyncTask } from './sync-graph-group.js';

export interface DeviceSetup {
  index: number;
  devices: number;
  backend: BackendName;
  model: ModelSource;
  shared: SharedParameters;
  cores: number[];
  /** Whether each kernel is timed. */
  profile: boolean;
}

export interface JobReport {
  /** Missing when the weights were too old, so that the job must be run again. */
  push?: Push;
  /** Where the job's time went, waits left out. */
  times: Tallies;
  /** Tensors alive after the job. */
  tensors: number;
  /** For the log. */
  notices: string[];
}

registerStockGradients();

let device: Device;
const notices: string[] = [];
const stopwatch = new Stopwatch();

export async function start(setup: DeviceSetup): Promise<void> {
  pinThread(setup.cores);
  await activateBackend(
    setup.backend,
    (message) => notices.push(message),
    setup.profile ? stopwatch : undefined,
  );
  const replica = await Replica.create(setup.model);
  device = new Device(replica, setup.shared, setup.index, setup.devices, stopwatch);
}

function report(push: Push | undefined): JobReport {
  return {
    push,
    times: stopwatch.take(),
    tensors: tf.memory().numTensors,
    notices: notices.splice(0),
  };
}

export function runAsyncJob(task: AsyncTask): JobReport {
  return report(AsyncGraphGroup.runOnDevice(device, task));
}

export function runSyncJob(task: SyncTask): JobReport {
  return report(SyncGraphGroup.runOnDevice(device, task));
}

export function fetchForEvaluation(): void {
  device.fetchForEvaluation();
}

export function peakBytes(slice: unknown): Promise<number> {
  return device.replica.peakBytes(slice).finally(() => stopwatch.take());
}

export function answer(query: unknown): unknown {
  const result = device.replica.model.answer(query);
  // Only training is profiled.
  stopwatch.take();
  return result;
}

// Piscina loads the default export when a thread starts.
export default start;
