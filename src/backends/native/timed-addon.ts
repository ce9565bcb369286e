import type { Stopwatch } from '../../common/stopwatch.js';
import type { GpuKernels } from '../cuda/kernels.js';
import type { CpuKernels, Floats, Kernels } from './kernels.js';

type AllKernels = CpuKernels & GpuKernels;

/** Two operations for each of the width's products, for each query and key of each sentence. */
function attentionProduct(spans: Int32Array, width: number): number {
  let pairs = 0;
  for (let i = 0; i < spans.length; i += 4) pairs += spans[i + 1] * spans[i + 3];
  return 2 * pairs * width;
}

function product(x: Floats, w: Floats, inputs: number): number {
  return (2 * x.length * w.length) / inputs;
}

/** The operations in the matrix products of a call. */
const FLOPS: { [Name in keyof AllKernels]?: (args: Parameters<AllKernels[Name]>) => number } = {
  matMul: ([, , , m, n, k]) => 2 * m * n * k,
  linear: ([x, w, , , , inputs]) => product(x, w, inputs),
  linearBackward: ([, x, w, , , , , , inputs]) => 2 * product(x, w, inputs),
  attention: ([, , , , , spans, width]) => 2 * attentionProduct(spans, width),
  attentionBackward: ([, , , , , , , , spans, width]) => 4 * attentionProduct(spans, width),
  flashAttention: ([, , , , , spans, width]) => 2 * attentionProduct(spans, width),
  flashAttentionBackward: ([, , , , , , , , , spans, width]) => 4 * attentionProduct(spans, width),
  outputLoss: ([x, w, , , , , dx, , , width]) => (dx ? 3 : 1) * product(x, w, width),
};

/** The same kernels, each timed under its name. `finish` waits for one that runs on a GPU. */
export function timedAddon<K extends Kernels>(
  addon: K,
  stopwatch: Stopwatch,
  finish?: () => void,
): K {
  const entries = Object.entries(addon).map(([name, kernel]) => {
    const flops = FLOPS[name as keyof AllKernels] as ((args: unknown[]) => number) | undefined;
    function run(args: unknown[]): unknown {
      const result = kernel(...args);
      finish?.();
      return result;
    }
    return [name, (...args: unknown[]) => stopwatch.time(name, () => run(args), flops?.(args))];
  });
  return Object.fromEntries(entries);
}
