import { createRequire } from 'node:module';
import { scriptCommand } from '../../common/scripts.js';
import { UNIFORM_KERNEL } from '../ops/dropout.js';
import { tf } from '../tf.js';
import { findTensorflow } from './installation.js';

/** What is used here of tfjs-node's backend. */
interface NodeBackend {
  isUsingGpuDevice: boolean;
  binding: Record<'TF_ATTR_TYPE' | 'TF_FLOAT' | 'TF_INT32', number>;
  executeSingleOutput(op: string, attrs: object[], inputs: tf.Tensor[]): tf.Tensor;
}

/** tfjs draws random numbers in JavaScript. TensorFlow draws these on the device. */
function uniform({ backend, attrs }: Parameters<tf.KernelFunc>[0]): tf.Tensor {
  const { shape, seed } = attrs as unknown as { shape: number[]; seed: number };
  const node = backend as NodeBackend;
  const { TF_ATTR_TYPE: type, TF_FLOAT, TF_INT32 } = node.binding;
  const types = Object.entries({ dtype: TF_FLOAT, T: TF_INT32, Tseed: TF_INT32 });
  return tf.tidy(() =>
    node.executeSingleOutput(
      'StatelessRandomUniform',
      types.map(([name, value]) => ({ name, type, value })),
      [tf.tensor1d(shape, 'int32'), tf.tensor1d(Int32Array.of(seed, 0), 'int32')],
    ),
  );
}

/** Makes the backend tfjs's current one. The process must have `tensorflowEnvironment`. */
export function loadTensorflow(): void {
  const require = createRequire(import.meta.url);
  // It calls these two, which Node 23 removed.
  const util = require('node:util');
  util.isNullOrUndefined = (value: unknown): boolean => value === null || value === undefined;
  util.isArray = Array.isArray;
  require(findTensorflow()!);
  tf.registerKernel({ kernelName: UNIFORM_KERNEL, backendName: 'tensorflow', kernelFunc: uniform });

  if (
    process.env.CUDA_VISIBLE_DEVICES &&
    !(tf.backend() as unknown as NodeBackend).isUsingGpuDevice
  ) {
    throw new Error(
      'TensorFlow cannot use the GPU: it is the CPU build, it lacks a CUDA library, or the driver is too old for it. ' +
        `Run: ${scriptCommand('setup-tensorflow')} cuda`,
    );
  }
}
