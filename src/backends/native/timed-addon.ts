import type { Stopwatch } from '../../common/stopwatch.js';
import type { Addon } from './addon.js';

type Kernel = Exclude<keyof Addon, 'instructionSets'>;

/** Two operations for each of the width's products, for each query and key of each sentence. */
function attentionProduct(spans: Int32Array, width: number): number {
  let pairs = 0;
  for (let i = 0; i < spans.length; i += 4) pairs += spans[i + 1] * spans[i + 3];
  return 2 * pairs * width;
}

function product(x: Float32Array, w: Float32Array, inputs: number): number {
  return (2 * x.length * w.length) / inputs;
}

/** The operations in the matrix products of a call. */
const FLOPS: { [Name in Kernel]?: (args: Parameters<Addon[Name]>) => number } = {
  matMul: ([, , , m, n, k]) => 2 * m * n * k,
  linear: ([x, w, , , , inputs]) => product(x, w, inputs),
  linearBackward: ([, x, w, , , , , , inputs]) => 2 * product(x, w, inputs),
  attention: ([, , , , , spans, width]) => 2 * attentionProduct(spans, width),
  attentionBackward: ([, , , , , , , , spans, width]) => 4 * attentionProduct(spans, width),
  outputLoss: ([x, w, , , , , dx, , , width]) => (dx ? 3 : 1) * product(x, w, width),
};

/** The same kernels, each timed under its name. */
export function timedAddon(addon: Addon, stopwatch: Stopwatch): Addon {
  const entries = Object.entries(addon).map(([name, kernel]) => {
    if (typeof kernel !== 'function') return [name, kernel];
    const flops = FLOPS[name as Kernel] as ((args: unknown[]) => number) | undefined;
    return [
      name,
      (...args: unknown[]) => stopwatch.time(name, () => kernel(...args), flops?.(args)),
    ];
  });
  return Object.fromEntries(entries);
}
