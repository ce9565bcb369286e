// How one use of an op is run, with its tensors stored as a model's are.
import { addNorm } from '../../backends/ops/add-norm.js';
import { tf, tidyValues } from '../../backends/tf.js';
import { sizeOf } from '../../common/numbers.js';
import type { Results } from './comparison.js';
import { exactFloats } from './inputs.js';

export interface OpCase {
  kernel: string;
  /** Computes on tfjs's current backend. */
  run(): Results;
}

/** A shape stands for random values. */
export type Input = number[] | { shape: number[]; values: Float32Array };
export type Tensors<Name extends string> = Record<Name, tf.Tensor>;

function tensorOf(input: Input, seed: number): tf.Tensor {
  return Array.isArray(input)
    ? tf.tensor(exactFloats(sizeOf(input), seed), input)
    : tf.tensor(input.values, input.shape);
}

function tensorsOf<Name extends string>(inputs: Record<Name, Input>): Tensors<Name> {
  const entries = Object.entries<Input>(inputs);
  return Object.fromEntries(
    entries.map(([name, input], i) => [name, tensorOf(input, i + 1)]),
  ) as Tensors<Name>;
}

/** The inputs that kernels read as float32 at any precision. */
const FLOAT32_INPUT = /^(bias|scale|table|[wb][qkv])$/;

/** The same values, and later their gradient, in the backend's precision. Kernels choose their path by that. */
function asActivation(x: tf.Tensor): tf.Tensor {
  return x.rank === 2 ? addNorm({ x }, {}) : x;
}

function asInModel<Name extends string>(tensors: Tensors<Name>): Tensors<Name> {
  const entries = Object.entries<tf.Tensor>(tensors);
  return Object.fromEntries(
    entries.map(([name, x]) => [name, FLOAT32_INPUT.test(name) ? x : asActivation(x)]),
  ) as Tensors<Name>;
}

export function forward<Name extends string>(
  kernel: string,
  inputs: Record<Name, Input>,
  apply: (tensors: Tensors<Name>) => tf.Tensor,
  read = (value: ArrayLike<number>): Results => ({ value }),
): OpCase {
  return {
    kernel,
    run: () => tidyValues(() => read(apply(asInModel(tensorsOf(inputs))).dataSync())),
  };
}

/** The value, and each input's gradient for a random gradient of the value. */
export function withGradients<Name extends string>(
  kernel: string,
  inputs: Record<Name, Input>,
  apply: (tensors: Tensors<Name>) => tf.Tensor,
  shape: number[],
): OpCase {
  function run(): Results {
    const tensors = tensorsOf(inputs);
    const dy = shape.length > 0 ? tensorOf(shape, 0) : tf.scalar(0.75);
    const results: Results = {};
    const { grads } = tf.engine().gradients(
      () => {
        const y = asActivation(apply(asInModel(tensors)));
        // Now, since a fused op's backward pass frees it.
        results.value = y.dataSync();
        return y;
      },
      Object.values(tensors),
      dy,
    );
    for (const [i, name] of Object.keys(tensors).entries())
      results[`gradient for ${name}`] = grads[i].dataSync();
    return results;
  }
  return { kernel, run: () => tidyValues(run) };
}
