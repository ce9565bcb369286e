// `graphgroup doctor`: what can compute here, and what to do about what cannot.
import { whatIsMissing } from '../backends/choose.js';
import { describeLink } from '../backends/cuda/peers.js';
import { CUDA_REMEDY } from '../backends/gpu-errors.js';
import { findGpus, type Gpu, whyNoMoreGpus } from '../backends/gpus.js';
import { nativeKernels } from '../backends/native/addon.js';
import type { Precision } from '../backends/options.js';
import { tensorflowEnvironment } from '../backends/tensorflow/installation.js';
import { messageOf } from '../common/errors.js';
import { withCommas } from '../common/numbers.js';
import { hasSpmTrain, SPM_TRAIN_REMEDY } from '../data/subwords/training/spm-train.js';
import { loadMpi } from '../mpi/addon.js';
import { usableCores } from '../system/cores.js';
import type { Remote } from '../threadpool/remote.js';
import { WorkerProcess } from '../threadpool/worker-process.js';
import type * as DoctorProcess from './doctor-process.js';

/** A process for each trial, since a library or a driver that fails may take its process with it. */
async function inProcess<T>(
  env: NodeJS.ProcessEnv,
  trial: (tasks: Remote<typeof DoctorProcess>) => Promise<T>,
): Promise<T> {
  const module = new URL('doctor-process.js', import.meta.url);
  const worker = new WorkerProcess<typeof DoctorProcess>('Its process', module, env);
  return trial(worker.call).finally(() => worker.destroy());
}

/** Runs the backend for real, since a library or a driver can be wrong in ways that no file shows. */
async function tryBackend(backend: 'cuda' | 'tensorflow', gpu?: Gpu): Promise<string> {
  const missing = whatIsMissing(backend, gpu ? [gpu] : []);
  if (missing) return missing;
  const env = backend === 'cuda' ? process.env : tensorflowEnvironment(gpu);
  const precisions: Precision[] = backend === 'cuda' ? ['float32', 'bfloat16'] : ['float32'];
  for (const precision of precisions) {
    try {
      await inProcess(env, (tasks) => tasks.tryKernels({ backend, gpu, precision }));
    } catch (error) {
      const message = messageOf(error);
      const needsRemedy = backend === 'cuda' && !message.includes(CUDA_REMEDY);
      const failure = needsRemedy ? `${message}. ${CUDA_REMEDY}` : message;
      return precision === 'float32'
        ? failure
        : `works at float32, but not with --fp16. ${failure}`;
    }
  }
  return 'works';
}

function tryCopies(gpus: Gpu[]): Promise<string[]> {
  return inProcess(process.env, (tasks) => tasks.connectGpus(gpus)).then(
    (links) => links.map(describeLink),
    (error: unknown) => [messageOf(error)],
  );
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
  if (gpus.length === 0) yield row('GPU', `none: ${whyNoMoreGpus(0)}`);

  yield `Backends\n${row('native', whatIsMissing('native') ?? `works (${nativeKernels().instructionSet})`)}`;
  if (gpus.length === 0) yield row('cuda', await tryBackend('cuda'));
  for (const [i, gpu] of gpus.entries())
    yield row(`cuda on GPU ${i}`, await tryBackend('cuda', gpu));
  yield row('tensorflow', await tryBackend('tensorflow'));
  for (const [i, gpu] of whatIsMissing('tensorflow') ? [] : gpus.entries())
    yield row(`tensorflow on GPU ${i}`, await tryBackend('tensorflow', gpu));
  yield row('cpu', 'works, slowly');
  const usable = gpus.filter((gpu) => !whatIsMissing('cuda', [gpu]));
  if (usable.length > 1)
    yield `Several GPUs\n${(await tryCopies(usable)).map((line) => `  ${line}\n`).join('')}`;
  yield `Several machines\n${row('MPI', tryMpi())}`;
  yield `Training a SentencePiece vocabulary\n${row('unigram trainer', 'built in')}`;
  const missing = `not on the PATH. Only some sentencepiece-options need it: ${SPM_TRAIN_REMEDY}`;
  yield row('spm_train', (await hasSpmTrain()) ? 'found' : missing);
}
