// The tasks of a process that holds a replica for a device thread: see ProcessReplica.
import { activateBackend } from '../backends/activate.js';
import type { Gpu } from '../backends/gpus.js';
import { Layout } from '../models/layout.js';
import type { ModelSource } from '../models/model.js';
import { SHARED_DESCRIPTORS } from '../threadpool/worker-process.js';
import { checkKernels } from './gpu-check/check-kernels.js';
import { mapFlatArrays } from './mapped-arrays.js';
import type { SeededSlice } from './replica.js';
import { ThreadReplica } from './thread-replica.js';

let replica: ThreadReplica;

export async function start(model: ModelSource, gpu?: Gpu): Promise<void> {
  await activateBackend({ backend: 'tensorflow' });
  if (gpu) await checkKernels({ backend: 'tensorflow', gpu });
  replica = await ThreadReplica.create(
    model,
    mapFlatArrays(SHARED_DESCRIPTORS, new Layout(model.parameters).size),
  );
}

export const weightsChanged: ThreadReplica['weightsChanged'] = () => replica.weightsChanged();
export const accumulateGradients = (job: SeededSlice[]) => replica.accumulateGradients(job);
export const peakBytes: ThreadReplica['peakBytes'] = (slice) => replica.peakBytes(slice);
export const answer: ThreadReplica['answer'] = (query) => replica.answer(query);
