// Before a GPU is trusted with a model, it computes small cases of every kernel, and so does the CPU.
import { activateBackend, type Compute, registerStockGradients } from '../../backends/activate.js';
import { CUDA_REMEDY, isLastingFault } from '../../backends/gpu-errors.js';
import { describeGpu } from '../../backends/gpus.js';
import { nativeKernels } from '../../backends/native/addon.js';
import { isOutOfMemory } from '../../backends/out-of-memory.js';
import { tf } from '../../backends/tf.js';
import { inContext, messageOf } from '../../common/errors.js';
import { compare, type Comparison, OP_TOLERANCE, type Results } from './comparison.js';
import type { OpCase } from './op-case.js';
import { opCases } from './op-cases.js';
import { compareOptimizer } from './optimizer-cases.js';

/** By the native kernels, or without them by the ops' plain definitions. */
async function resultsOnCpu(cases: OpCase[]): Promise<Results[]> {
  const active = tf.getBackend();
  const backend = nativeKernels().addon ? 'native' : 'cpu';
  if (backend === 'cpu') registerStockGradients();
  await activateBackend({ backend });
  try {
    return cases.map((each) => each.run());
  } finally {
    await tf.setBackend(active);
    if (backend === 'native') tf.removeBackend(backend);
  }
}

/** A GPU reports a failure at its next wait, which is in the same case but maybe in another call. */
function inKernel<T>(kernel: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw inContext(`the kernel ${kernel} failed`, error);
  }
}

/** Runs all cases on this thread's backend, which `compute` describes. */
export async function compareKernels({
  backend,
  precision = 'float32',
}: Compute): Promise<Comparison[]> {
  if (backend === 'tensorflow') registerStockGradients();
  const cases = opCases(backend === 'cuda');
  const expected = await resultsOnCpu(cases);
  return [
    // These come first, since the ops use some of them.
    ...(backend === 'cuda' ? inKernel('of the optimizer', compareOptimizer) : []),
    ...cases.flatMap(({ kernel, run }, i) =>
      compare(kernel, inKernel(kernel, run), expected[i], OP_TOLERANCE[precision]),
    ),
  ];
}

function describeMistake({ kernel, result, error, tolerance }: Comparison): string {
  const percent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
  const fault = Number.isFinite(error)
    ? `of ${percent(error)} in its ${result}, where rounding explains ${percent(tolerance)}`
    : `that is not finite in its ${result}`;
  return `the kernel ${kernel} computes wrongly, with an error ${fault}`;
}

/** Throws unless this thread's backend computes what the CPU does. It leaves no tensor behind. */
export async function checkKernels(compute: Compute): Promise<void> {
  const where = `On ${compute.gpu ? describeGpu(compute.gpu) : 'the CPU'}`;
  const remedy = compute.backend === 'cuda' ? CUDA_REMEDY : 'Check the driver';
  const comparisons = await compareKernels(compute).catch((cause: unknown) => {
    const hasOwnAdvice = isOutOfMemory(cause) || isLastingFault(cause);
    throw new Error(`${where}, ${messageOf(cause)}${hasOwnAdvice ? '' : `. ${remedy}`}`, { cause });
  });
  const mistakes = comparisons.filter(({ error, tolerance }) => !(error <= tolerance));
  if (mistakes.length === 0) return;
  const others = new Set(mistakes.map(({ kernel }) => kernel)).size - 1;
  const more = others > 0 ? `. Other cases that fail: ${others}` : '';
  throw new Error(
    `${where}, ${describeMistake(mistakes[0])}${more}. If other GPUs pass "graphgroup doctor", leave this one out. ${remedy}`,
  );
}
