import { createRequire } from 'node:module';
import type { MathBackendCPU } from '@tensorflow/tfjs-backend-cpu';
import { tf } from './tf.js';
import type { Stopwatch } from '../common/stopwatch.js';
import { nativeKernels } from './native/addon.js';
import { silenceAdvice } from './native/backend.js';
import { registerNativeBackend } from './native/register.js';
import { timedAddon } from './native/timed-addon.js';
import { loadTensorflow } from './tensorflow/load.js';
import type { BackendName } from './options.js';

/** Gives stock ops their gradients. tfjs-core's own module of them does not load in Node. */
export function registerStockGradients(): void {
  createRequire(import.meta.url)('@tensorflow/tfjs-layers');
}

/** Makes this thread's tfjs compute on the backend. `notify` is given messages for the log, and `stopwatch` times each kernel. */
export async function activateBackend(
  name: BackendName,
  notify: (message: string) => void,
  stopwatch?: Stopwatch,
): Promise<void> {
  if (name === 'native') {
    const addon = nativeKernels().addon!;
    registerNativeBackend(name, stopwatch ? timedAddon(addon, stopwatch) : addon, (kernelName) =>
      notify(
        `The native backend has no kernel for this use of ${kernelName}: it runs in JavaScript`,
      ),
    );
  }
  if (name === 'tensorflow') return loadTensorflow();
  if (!(await tf.setBackend(name))) throw new Error(`The ${name} backend did not start`);
  silenceAdvice(tf.backend() as MathBackendCPU);
}
