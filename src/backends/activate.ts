import type { MathBackendCPU } from '@tensorflow/tfjs-backend-cpu';
import { tf, tfLayers } from './tf.js';
import type { Stopwatch } from '../common/stopwatch.js';
import { cuda } from './cuda/addon.js';
import { CudaBackend } from './cuda/backend.js';
import { gpuFusedKernels } from './cuda/fused-kernels.js';
import { openStream, useStream } from './cuda/streams.js';
import type { Gpu } from './gpus.js';
import { nativeKernels } from './native/addon.js';
import { type NativeBackend, silenceAdvice } from './native/backend.js';
import { checkUnit, chooseUnit } from './native/bfloat16.js';
import { HostBackend } from './native/host-backend.js';
import { registerNativeBackend } from './native/register.js';
import { timedAddon } from './native/timed-addon.js';
import { loadTensorflow } from './tensorflow/load.js';
import type { BackendName, Precision } from './options.js';

/** What one thread computes with. */
export interface Compute {
  backend: BackendName;
  gpu?: Gpu;
  precision?: Precision;
}

const notices: string[] = [];

/** What this thread's backend has had to say for the log since the last call. */
export function takeNotices(): string[] {
  return notices.splice(0);
}

/**
 * Gives stock ops their gradients, which only tfjs's own tape needs. They come with all of tfjs-layers,
 * since tfjs-core's module of them does not load in Node.
 */
export function registerStockGradients(): void {
  tfLayers();
}

function createBackend({ backend, gpu, precision }: Compute, stopwatch?: Stopwatch): NativeBackend {
  const onFallback = (kernelName: string): void =>
    void notices.push(
      `The ${backend} backend has no kernel for this use of ${kernelName}: it runs in JavaScript`,
    );
  if (backend === 'native') {
    const addon = nativeKernels().addon!;
    const host = new HostBackend(stopwatch ? timedAddon(addon, stopwatch) : addon, onFallback);
    if (precision === 'bfloat16') checkUnit((host.bfloat16Unit = chooseUnit()));
    return host;
  }
  const stream = openStream(gpu!, precision);
  useStream(stream);
  const addon = stopwatch ? timedAddon(cuda(), stopwatch, cuda().synchronize) : cuda();
  return new CudaBackend(stream, addon, onFallback);
}

/** Makes this thread's tfjs compute so. `stopwatch` times each kernel. */
export async function activateBackend(compute: Compute, stopwatch?: Stopwatch): Promise<void> {
  const { backend: name } = compute;
  if (name === 'tensorflow') return loadTensorflow();
  if (name !== 'cpu') {
    // Made here, since tfjs would swallow the error.
    const backend = createBackend(compute, stopwatch);
    registerNativeBackend(name, () => backend, name === 'cuda' ? gpuFusedKernels : undefined);
  }
  if (!(await tf.setBackend(name))) throw new Error(`The ${name} backend did not start`);
  silenceAdvice(tf.backend() as MathBackendCPU);
}
