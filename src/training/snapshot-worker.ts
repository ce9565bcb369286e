// The tasks of the thread that validates while training goes on.
import type { Compute } from '../backends/activate.js';
import type { ModelSource } from '../models/model.js';
import { createReplica } from '../replicas/replica-worker.js';
import type { Replica } from '../replicas/replica.js';

let replica: Replica | undefined;

/** `weights` is in shared memory, and stays as it is until the last answer. */
export async function load(
  setup: Compute & { model: ModelSource; weights: Float32Array },
): Promise<void> {
  replica ??= await createReplica(setup);
  replica.weights.set(setup.weights);
  replica.weightsChanged();
}

export function answer(query: unknown): unknown {
  return replica!.answer(query);
}

export async function close(): Promise<void> {
  await replica?.close?.();
}
