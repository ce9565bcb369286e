// `graphgroup doctor`: what can compute here, and what to do about what cannot.
import { CUDA_REMEDY, whatIsMissing } from '../backends/choose.js';
import { findGpus, type Gpu } from '../backends/gpus.js';
import { nativeKernels } from '../backends/native/addon.js';
import { tensorflowEnvironment } from '../backends/tensorflow/installation.js';
import { messageOf } from '../common/errors.js';
import { withCommas } from '../common/numbers.js';
import { loadMpi } from '../mpi/addon.js';
import { usableCores } from '../system/cores.js';
import { WorkerProcess } from '../threadpool/worker-process.js';
import type * as DoctorProcess from './doctor-process.js';

/** Runs the backend for real, since a library or a driver can be wrong in ways that no file shows. */
async function tryBackend(backend: 'cuda' | 'tensorflow', gpu?: Gpu): Promise<string> {
  const missing = whatIsMissing(backend, gpu ? [gpu] : []);
  if (missing) return missing;
  const env = backend === 'cuda' ? process.env : tensorflowEnvironment(gpu);
  const module = new URL('doctor-process.js', import.meta.url);
  const worker = new WorkerProcess<typeof DoctorProcess>('Its process', module, env);
  try {
    await worker.call.tryKernels({ backend, gpu });
    return 'works';
  } catch (error) {
    return backend === 'cuda' ? `${messageOf(error)}. ${CUDA_REMEDY}` : messageOf(error);
  } finally {
    await worker.destroy();
  }
}

function tryMpi(): string {
  try {
    loadMpi();
    return 'its addon loads';
  } catch (error) {
    return messageOf(error);
  }
}

export async function* diagnose(): AsyncGenerator<string> {
  const row = (name: string, text: string): string => `  ${name.padEnd(22)}${text}\n`;
  const gpus = findGpus();
  yield `Devices\n${row('CPU', `${usableCores()} usable cores`)}`;
  for (const [i, { name, megabytes }] of gpus.entries())
    yield row(`GPU ${i}`, `${name}, ${withCommas(megabytes)} MB`);
  if (gpus.length === 0)
    yield row('GPU', "none: nvidia-smi, which comes with NVIDIA's driver, lists none");

  yield `Backends\n${row('native', whatIsMissing('native') ?? `works (${nativeKernels().instructionSet})`)}`;
  if (gpus.length === 0) yield row('cuda', await tryBackend('cuda'));
  for (const [i, gpu] of gpus.entries())
    yield row(`cuda on GPU ${i}`, await tryBackend('cuda', gpu));
  yield row('tensorflow', await tryBackend('tensorflow'));
  for (const [i, gpu] of whatIsMissing('tensorflow') ? [] : gpus.entries())
    yield row(`tensorflow on GPU ${i}`, await tryBackend('tensorflow', gpu));
  yield row('cpu', 'works, slowly');
  yield `Several machines\n${row('MPI', tryMpi())}`;
}
