// Where tfjs-node-gpu is, and what a process needs to run it.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Gpu } from '../gpus.js';

export const PACKAGE = '@tensorflow/tfjs-node-gpu';
/** Its compiled part, within it. */
export const BINDING = 'lib/napi-v8/tfjs_binding.node';

/** What scripts/setup-tensorflow.js fills. */
export const SETUP_FOLDER = resolve(
  process.env.GRAPHGROUP_TENSORFLOW_DIR ??
    fileURLToPath(new URL('../../../build/tensorflow', import.meta.url)),
);
export const CONDA_FOLDER = join(SETUP_FOLDER, 'conda');
export const LIBRARY_FOLDER = join(CONDA_FOLDER, 'lib');

/** The package's folder: the one that was set up, or else a normal installation that is complete. */
export function findTensorflow(): string | undefined {
  const folders = [
    join(SETUP_FOLDER, 'node_modules'),
    ...createRequire(import.meta.url).resolve.paths(PACKAGE)!,
  ];
  return folders
    .map((folder) => join(folder, PACKAGE))
    .find((folder) => existsSync(join(folder, BINDING)));
}

/**
 * TensorFlow cannot be told which GPU to use, so a process sees one, or none and has one core.
 * With `isRepeatable`, its sums on a GPU have a fixed order.
 */
export function tensorflowEnvironment(gpu?: Gpu, isRepeatable = false): NodeJS.ProcessEnv {
  const isSetUp = findTensorflow()?.startsWith(SETUP_FOLDER);
  // conda's library needs conda's libstdc++, which Node must find first when it starts.
  const libraries = [isSetUp && LIBRARY_FOLDER, process.env.LD_LIBRARY_PATH].filter(Boolean);
  return {
    TF_CPP_MIN_LOG_LEVEL: '2',
    // Or else it takes all of the GPU's memory at the start.
    TF_FORCE_GPU_ALLOW_GROWTH: 'true',
    // It compiles some GPU kernels as it runs, with the toolkit's libdevice and ptxas.
    ...(isSetUp && { XLA_FLAGS: `--xla_gpu_cuda_data_dir=${CONDA_FOLDER}` }),
    ...(gpu && isRepeatable && { TF_DETERMINISTIC_OPS: '1' }),
    ...process.env,
    LD_LIBRARY_PATH: libraries.join(delimiter),
    CUDA_VISIBLE_DEVICES: gpu?.id ?? '',
    ...(!gpu && { TF_NUM_INTRAOP_THREADS: '1', TF_NUM_INTEROP_THREADS: '1' }),
  };
}
