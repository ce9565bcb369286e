// The tasks of a process that holds a replica for a device thread: see RemoteReplica.
import { activateBackend, registerStockGradients } from '../backends/activate.js';
import { Layout } from '../models/layout.js';
import type { ModelSource } from '../models/model.js';
import { SHARED_DESCRIPTORS } from '../threadpool/worker-process.js';
import type { Job } from './jobs.js';
import { mapFlatArrays } from './remote-replica.js';
import { LocalReplica } from './local-replica.js';

let replica: LocalReplica;

export async function start(model: ModelSource): Promise<void> {
  registerStockGradients();
  await activateBackend({ backend: 'tensorflow' });
  replica = await LocalReplica.create(
    model,
    mapFlatArrays(SHARED_DESCRIPTORS, new Layout(model.parameters).size),
  );
}

export const weightsChanged: LocalReplica['weightsChanged'] = () => replica.weightsChanged();
export const accumulateGradients = (job: Job) => replica.accumulateGradients(job);
export const peakBytes: LocalReplica['peakBytes'] = (slice) => replica.peakBytes(slice);
export const answer: LocalReplica['answer'] = (query) => replica.answer(query);
