// The tasks of a thread that trains: those of DeviceTasks, and what it takes to start.
export { close, identify } from '../../replicas/replica-worker.js';
import { activateBackend, takeNotices } from '../../backends/activate.js';
import { cuda } from '../../backends/cuda/addon.js';
import { Stopwatch } from '../../common/stopwatch.js';
import { describeModel, type ModuleOptions } from '../../models/custom/custom-model.js';
import * as hosting from '../../replicas/replica-worker.js';
import type { Answered, Cost, SeededSlice } from '../../replicas/replica.js';
import type { JobReport } from '../logging/job-reports.js';
import { type ClientSetup, ShardClient } from '../shards/shard-client.js';

export interface DeviceSetup extends hosting.ReplicaSetup, ClientSetup {
  /** Whether each kernel is timed. */
  profile: boolean;
}

let client: ShardClient;
let tensorsAlive = 0;
const stopwatch = new Stopwatch();

/** What a user's model is made of. It is asked before `start`. */
export async function describeCustomModel(module: ModuleOptions): ReturnType<typeof describeModel> {
  await activateBackend({ backend: 'cpu' });
  return describeModel(module);
}

export async function start(setup: DeviceSetup): Promise<void> {
  const replica = await hosting.hostReplica(setup, setup.profile ? stopwatch : undefined);
  client = new ShardClient(replica, setup, stopwatch);
}

function report(): JobReport {
  return { times: stopwatch.take(), tensors: tensorsAlive, notices: takeNotices() };
}

/** Only training is profiled, so the times of other work are thrown away. */
function unprofiled<T>(work: Promise<T>): Promise<T> {
  return work.finally(() => stopwatch.take());
}

export async function computeGradients(job: SeededSlice[]): Promise<Cost> {
  const { cost, tensors } = await client.computeGradients(job);
  tensorsAlive = tensors;
  return cost;
}

export function pushGradients(update: number): JobReport {
  client.pushGradients(update);
  return report();
}

export function pushGradientsInTurn(update: number): JobReport {
  client.pushGradientsInTurn(update);
  return report();
}

export function costOf(job: SeededSlice[]): Promise<Cost> {
  client.fetchParams();
  return unprofiled(computeGradients(job));
}

export const fetchParams = (): number => client.fetchParams();
export const fetchSmoothed = (): void => client.fetchSmoothed();
export const answer = (query: unknown): Promise<Answered> => unprofiled(hosting.answer(query));
export const peakBytes = (slice: unknown): Promise<number> =>
  unprofiled(client.replica.peakBytes(slice));
export const freeBytes = (): number => cuda().freeBytes();
