// The tasks that a device's thread runs.
import { memory } from '@tensorflow/tfjs-core';
import { activateBackend } from '../backends/activate.js';
import type { BackendName } from '../backends/options.js';
import type { ModelSource } from '../models/model.js';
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
}

export interface JobReport {
  /** Missing when the weights were too old, so that the job must be run again. */
  push?: Push;
  seconds: number;
  /** The part of `seconds` that went into gradients rather than into fetching and pushing. */
  computeSeconds: number;
  /** Tensors alive after the job. */
  tensors: number;
  /** For the log. */
  notices: string[];
}

let device: Device;
const notices: string[] = [];

export async function start(setup: DeviceSetup): Promise<void> {
  await activateBackend(setup.backend, (message) => notices.push(message));
  const replica = await Replica.create(setup.model);
  device = new Device(replica, setup.shared, setup.index, setup.devices);
}

function report(run: () => Push | undefined): JobReport {
  const [began, computed] = [performance.now(), device.replica.computeSeconds];
  const push = run();
  return {
    push,
    seconds: (performance.now() - began) / 1000,
    computeSeconds: device.replica.computeSeconds - computed,
    tensors: memory().numTensors,
    notices: notices.splice(0),
  };
}

export function runAsyncJob(task: AsyncTask): JobReport {
  return report(() => AsyncGraphGroup.runOnDevice(device, task));
}

export function runSyncJob(task: SyncTask): JobReport {
  return report(() => SyncGraphGroup.runOnDevice(device, task));
}

export function fetchForEvaluation(): void {
  device.fetchForEvaluation();
}

export function peakBytes(slice: unknown): Promise<number> {
  return device.replica.peakBytes(slice);
}

export function answer(query: unknown): unknown {
  return device.replica.model.answer(query);
}

// Piscina loads the default export when a thread starts.
export default start;
