import { tf } from '../tf.js';
import type { NativeBackend } from './backend.js';
import { cpuFusedKernels, fusedKernels } from './fused-kernels.js';
import { HostBackend } from './host-backend.js';
import { feedForwardKernels } from './layers/feed-forward.js';
import { recurrentKernels } from './layers/recurrent.js';
import { layerKernels } from './layers/table.js';
import { preparedKernels } from './prepared/tensors.js';
import { stockKernels } from './stock-kernels.js';

/** CPU kernels that only share or fill memory, so that running them is no cause for a notice. */
const CHEAP: string[] = [
  tf.Identity,
  tf.Reshape,
  tf.Cast,
  tf.Fill,
  tf.ZerosLike,
  tf.OnesLike,
  tf.OneHot,
];

/**
 * Makes a backend known to tfjs. `ownKernels` are the fused ones that only its kind of device has. Kernels that its
 * addon lacks are the CPU backend's.
 */
export function registerNativeBackend(
  backendName: string,
  create: () => NativeBackend,
  ownKernels = new Map([
    ...cpuFusedKernels,
    ...feedForwardKernels,
    ...recurrentKernels,
    ...preparedKernels,
  ]),
): void {
  tf.registerBackend(backendName, create);
  for (const [kernelName, kernelFunc] of new Map([...fusedKernels, ...ownKernels])) {
    tf.registerKernel({ kernelName, backendName, kernelFunc });
  }
  for (const { kernelName, kernelFunc: onCpu } of tf.getKernelsForBackend('cpu')) {
    const onAddon = stockKernels.get(kernelName);
    const onHost = layerKernels.get(kernelName);
    const isCheap = CHEAP.includes(kernelName);
    const kernelFunc: tf.KernelFunc = (args) => {
      const backend = args.backend as NativeBackend;
      backend.tape?.miss();
      const inputs = args.inputs as Record<string, tf.TensorInfo>;
      const attrs = args.attrs as never;
      const result =
        onAddon?.(backend, inputs, attrs) ??
        (backend instanceof HostBackend ? onHost?.(backend, inputs, attrs) : undefined);
      if (result) return result;
      if (!isCheap) backend.noteFallback(kernelName);
      return onCpu(args);
    };
    tf.registerKernel({ kernelName, backendName, kernelFunc });
  }
}
