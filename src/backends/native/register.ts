import { tf } from '../tf.js';
import type { Addon } from './addon.js';
import { NativeBackend } from './backend.js';
import { fusedKernels } from './fused-kernels.js';
import { stockKernels } from './stock-kernels.js';

/** CPU kernels that only share or fill memory, so that running them is no cause for a notice. */
const CHEAP: string[] = [tf.Identity, tf.Reshape, tf.Cast, tf.Fill, tf.ZerosLike, tf.OnesLike];

/** Makes a backend of `addon` known to tfjs. Kernels that it lacks are the CPU backend's. */
export function registerNativeBackend(
  backendName: string,
  addon: Addon,
  onFallback: (kernelName: string) => void,
): void {
  tf.registerBackend(backendName, () => new NativeBackend(addon, onFallback));
  for (const [kernelName, kernelFunc] of fusedKernels) {
    tf.registerKernel({ kernelName, backendName, kernelFunc });
  }
  for (const { kernelName, kernelFunc: onCpu } of tf.getKernelsForBackend('cpu')) {
    const onAddon = stockKernels.get(kernelName);
    const isCheap = CHEAP.includes(kernelName);
    const kernelFunc: tf.KernelFunc = (args) => {
      const backend = args.backend as NativeBackend;
      backend.tape?.miss();
      const inputs = args.inputs as Record<string, tf.TensorInfo>;
      const result = onAddon?.(backend, inputs, args.attrs as never);
      if (result) return result;
      if (!isCheap) backend.noteFallback(kernelName);
      return onCpu(args);
    };
    tf.registerKernel({ kernelName, backendName, kernelFunc });
  }
}
