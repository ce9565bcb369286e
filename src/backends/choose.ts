import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';
import { scriptCommand } from '../common/scripts.js';
import { CUDA_ADDON } from './cuda/addon.js';
import { cudaNumberOf } from './cuda/streams.js';
import { CUDA_REMEDY } from './gpu-errors.js';
import { findGpus, type Gpu, whyNoMoreGpus } from './gpus.js';
import { nativeKernels } from './native/addon.js';
import { chooseUnit } from './native/bfloat16.js';
import type { BackendName, DeviceOptions, Precision } from './options.js';
import { findTensorflow } from './tensorflow/installation.js';

/** What will compute. With no GPU, that is the CPU. */
export interface Hardware {
  backend: BackendName;
  gpus: Gpu[];
  precision: Precision;
}

/** Fastest first. */
const GPU_BACKENDS: BackendName[] = ['cuda', 'tensorflow'];
/** cuda has kernels for few of tfjs's stock ops, and refuses a model that needs another. */
const FOR_CUSTOM_MODELS: BackendName[] = ['tensorflow', 'cuda'];

function whatCudaLacks(gpus: Gpu[]): string | undefined {
  if (!existsSync(CUDA_ADDON))
    return `its kernels are not built. Install micromamba, then run: ${scriptCommand('setup-cuda')}`;
  if (gpus.length === 0) return 'there is no GPU';
  try {
    gpus.forEach(cudaNumberOf);
    return undefined;
  } catch (error) {
    return `${messageOf(error)}. ${CUDA_REMEDY}`;
  }
}

/** Why a backend cannot be used on these GPUs, and the command that mends it. Nothing if it can. */
export function whatIsMissing(backend: BackendName, gpus: Gpu[] = []): string | undefined {
  if (backend === 'cpu') return undefined;
  // The tensorflow backend needs them too, for shared memory.
  if (backend !== 'cuda' && !nativeKernels().addon) {
    return `the native kernels are not built. Install g++ or clang++, then run: ${scriptCommand('build-native')}`;
  }
  if (backend === 'native') return undefined;
  if (process.platform !== 'linux') return 'it needs Linux';
  if (backend === 'cuda') return whatCudaLacks(gpus);
  if (findTensorflow()) return undefined;
  return `tfjs-node-gpu is not installed. Install micromamba, then run: ${scriptCommand('setup-tensorflow')}`;
}

function chooseGpus(options: DeviceOptions, logger: Logger): Gpu[] {
  const { backend, 'cpu-threads': threads } = options;
  if (backend === 'cuda' && threads > 0) {
    throw new Error('The cuda backend cannot use "cpu-threads". Leave it out, or give it as 0');
  }
  const devices = backend === 'cuda' && options.devices.length === 0 ? ['0'] : options.devices;
  if (devices.length === 0) return [];
  if (threads > 0) {
    logger.info('No effect from devices: cpu-threads chooses the CPU');
    return [];
  }
  const present = findGpus();
  const wanted = devices.includes('all') ? [...present.keys()] : devices.map(Number);
  if (present.length === 0 || wanted.some((index) => index >= present.length)) {
    throw new Error(
      `Option "devices" asks for GPU ${devices.join(' ')}, but ${whyNoMoreGpus(present.length)}. ` +
        'To use the CPU, give --cpu-threads N',
    );
  }
  if (new Set(wanted).size < wanted.length) throw new Error('Option "devices" names a GPU twice');
  return wanted.map((index) => present[index]);
}

function chooseBackend(
  wanted: DeviceOptions['backend'],
  gpus: Gpu[],
  isCustomModel: boolean,
  logger: Logger,
): BackendName {
  if (wanted === 'auto' && gpus.length === 0) {
    const missing = whatIsMissing('native');
    if (missing) logger.warn(`This will be very slow: ${missing}`);
    return missing ? 'cpu' : 'native';
  }
  const complaints: string[] = [];
  const preferred = isCustomModel ? FOR_CUSTOM_MODELS : GPU_BACKENDS;
  for (const backend of wanted === 'auto' ? preferred : [wanted]) {
    if (gpus.length > 0 && !GPU_BACKENDS.includes(backend))
      throw new Error(`The ${backend} backend cannot use "devices"`);
    const missing = whatIsMissing(backend, gpus);
    if (missing) {
      complaints.push(`The ${backend} backend cannot be used: ${missing}`);
      continue;
    }
    for (const complaint of complaints) logger.info(complaint);
    return backend;
  }
  throw new Error(complaints.join(' ; '));
}

type Purpose = 'training' | 'inference';

function whyNoBfloat16(backend: BackendName, purpose: Purpose): string | undefined {
  if (backend === 'cuda') return undefined;
  if (backend !== 'native') return `the ${backend} backend computes in float32`;
  if (purpose === 'inference') return 'on a CPU, only training uses bfloat16';
  if (chooseUnit() !== 'none') return undefined;
  return 'on a CPU, bfloat16 needs AMX or AVX512-BF16, and kernels built by at least g++ 11 and binutils 2.36';
}

/** Settles `auto`, and says in the log what will run. */
export function chooseHardware(
  options: DeviceOptions,
  purpose: Purpose,
  logger: Logger,
  { isCustomModel = false } = {},
): Hardware {
  const gpus = chooseGpus(options, logger);
  const backend = chooseBackend(options.backend, gpus, isCustomModel, logger);
  const isReduced = options.fp16 || (options.precision[0] ?? 'float32') !== 'float32';
  const obstacle = isReduced && whyNoBfloat16(backend, purpose);
  const precision = isReduced && !obstacle ? 'bfloat16' : 'float32';
  const where =
    backend === 'native' ? nativeKernels().instructionSet : gpus.map(({ name }) => name).join(', ');
  const onCpu =
    precision === 'bfloat16' && backend === 'native' ? `, bfloat16 (${chooseUnit()})` : '';
  logger.info(
    `Backend: ${backend} (${where || 'CPU'})${backend === 'cuda' ? `, ${precision}` : onCpu}`,
  );
  if (obstacle) logger.info(`No effect from ${options.fp16 ? 'fp16' : 'precision'}: ${obstacle}`);
  const missing = backend === 'cuda' && whatIsMissing('native');
  if (missing) logger.warn(`Work on the host will be slow: ${missing}`);
  return { backend, gpus, precision };
}
