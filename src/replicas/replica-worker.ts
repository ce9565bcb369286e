// The tasks of a thread that hosts a replica, be it for training, validation or translation.
import { threadId } from 'node:worker_threads';
import { activateBackend, type Compute, takeNotices } from '../backends/activate.js';
import type { Stopwatch } from '../common/stopwatch.js';
import type { ModelSource } from '../models/model.js';
import { pinThread } from '../system/cores.js';
import { checkKernels } from './gpu-check/check-kernels.js';
import { ProcessReplica } from './process-replica.js';
import type { Answered, Replica } from './replica.js';
import { ThreadReplica } from './thread-replica.js';

export interface ReplicaSetup extends Compute {
  model: ModelSource;
  /** The cores that the thread may run on. With none, it may use all. */
  cores: number[];
  /** Whether the run promises the same bits each time. Only the tensorflow backend must be told. */
  isRepeatable?: boolean;
}

let replica: Replica | undefined;

/** The first call makes the thread's one replica. `stopwatch` times its kernels. */
export async function hostReplica(setup: ReplicaSetup, stopwatch?: Stopwatch): Promise<Replica> {
  if (replica) return replica;
  pinThread(setup.cores);
  if (setup.backend === 'tensorflow')
    return (replica = await ProcessReplica.create(setup.model, setup));
  await activateBackend(setup, stopwatch);
  if (setup.gpu) await checkKernels(setup);
  // The check is no part of a profile.
  stopwatch?.take();
  return (replica = await ThreadReplica.create(setup.model));
}

export async function load(setup: ReplicaSetup, weights?: Float32Array): Promise<void> {
  const loaded = await hostReplica(setup);
  if (!weights) return;
  loaded.weights.set(weights);
  loaded.weightsChanged();
}

/** The latest query. The next may be sent before it is answered, and a replica takes one at a time. */
let answering: Promise<unknown> = Promise.resolve();

export async function answer(query: unknown): Promise<Answered> {
  const own = answering.then(() => replica!.answer(query));
  answering = own.catch(() => {});
  return { answer: await own, notices: takeNotices() };
}

export async function close(): Promise<void> {
  await replica?.close?.();
}

/** What a mutex records of its owner. */
export const identify = (): number => threadId;
