import { fileURLToPath } from 'node:url';
import type { Logger } from 'pino';
import { findGpus, type Gpu } from './gpus.js';
import { nativeKernels } from './native/addon.js';
import type { BackendName, DeviceOptions } from './options.js';
import { findTensorflow } from './tensorflow/installation.js';

/** What will compute. With no GPU, that is the CPU. */
export interface Hardware {
  backend: BackendName;
  gpus: Gpu[];
}

function scriptCommand(name: string): string {
  return `node ${fileURLToPath(new URL(`../../scripts/${name}.js`, import.meta.url))}`;
}

/** Why a backend cannot be used, and the command that mends it. Nothing if it is installed. */
export function whatIsMissing(backend: BackendName): string | undefined {
  if (backend === 'cpu') return undefined;
  // A process for TensorFlow gets its shared memory from the addon.
  if (!nativeKernels().addon) {
    return `the native kernels are not built. Install g++ or clang++, then run: ${scriptCommand('build-native')}`;
  }
  if (backend === 'native') return undefined;
  if (process.platform !== 'linux') return 'it needs Linux';
  if (findTensorflow()) return undefined;
  return `tfjs-node-gpu is not installed. Install micromamba, then run: ${scriptCommand('setup-tensorflow')}`;
}

function chooseGpus({ devices, 'cpu-threads': threads }: DeviceOptions, logger: Logger): Gpu[] {
  if (devices.length === 0) return [];
  if (threads > 0) {
    logger.info('No effect from devices: cpu-threads chooses the CPU');
    return [];
  }
  const present = findGpus();
  const wanted = devices.includes('all') ? [...present.keys()] : devices.map(Number);
  if (present.length === 0 || wanted.some((index) => index >= present.length)) {
    throw new Error(
      `Option "devices" asks for GPU ${devices.join(' ')}, but nvidia-smi finds ${present.length || 'none'}. ` +
        'To use the CPU, give --cpu-threads N',
    );
  }
  if (new Set(wanted).size < wanted.length) throw new Error('Option "devices" names a GPU twice');
  return wanted.map((index) => present[index]);
}

/** Settles `auto`, and says in the log what will run. */
export function chooseHardware(options: DeviceOptions, logger: Logger): Hardware {
  const gpus = chooseGpus(options, logger);
  const fastest = gpus.length > 0 ? 'tensorflow' : 'native';
  let backend = options.backend === 'auto' ? fastest : options.backend;
  if (gpus.length > 0 && backend !== 'tensorflow')
    throw new Error(`The ${backend} backend cannot use "devices"`);
  const missing = whatIsMissing(backend);
  if (missing && (options.backend !== 'auto' || gpus.length > 0)) {
    throw new Error(`The ${backend} backend cannot be used: ${missing}`);
  }
  if (missing) {
    logger.warn(`This will be very slow: ${missing}`);
    backend = 'cpu';
  }
  const where =
    backend === 'native' ? nativeKernels().instructionSet : gpus.map(({ name }) => name).join(', ');
  logger.info(`Backend: ${backend} (${where || 'CPU'})`);
  return { backend, gpus };
}
