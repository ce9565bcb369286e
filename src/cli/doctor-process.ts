// The tasks of a process in which `doctor` makes the checks that a run makes at its start.
import { activateBackend, type Compute } from '../backends/activate.js';
import { checkKernels } from '../replicas/gpu-check/check-kernels.js';

export { connectGpus } from '../backends/cuda/peers.js';

export async function tryKernels(compute: Compute): Promise<void> {
  await activateBackend(compute);
  await checkKernels(compute);
}
