import { activateBackend, type Compute, registerStockGradients } from '../backends/activate.js';
import type { Stopwatch } from '../common/stopwatch.js';
import type { ModelSource } from '../models/model.js';
import { ThreadReplica } from './thread-replica.js';
import { ProcessReplica } from './process-replica.js';
import type { Replica } from './replica.js';

// At import, which a thread gets done while the main one reads the corpus.
registerStockGradients();

/** This thread's one replica. `stopwatch` times its kernels. */
export async function createReplica(
  setup: Compute & { model: ModelSource },
  stopwatch?: Stopwatch,
): Promise<Replica> {
  if (setup.backend === 'tensorflow') return ProcessReplica.create(setup.model, setup.gpu);
  await activateBackend(setup, stopwatch);
  return ThreadReplica.create(setup.model);
}
