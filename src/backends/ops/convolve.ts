// A dense or a convolutional layer as one kernel in each pass. Only the native backend on the CPU has them.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { tf } from '../tf.js';

export const CONVOLVE = 'GraphgroupConvolve';
/** Gives the tensors that the gradients of some weights are added to. */
export const WEIGHT_GRADIENTS = 'GraphgroupWeightGradients';
/** Adds to those, and gives the gradient of `x` if `ConvolveGradAttrs` asks for it. */
export const CONVOLVE_GRAD = 'GraphgroupConvolveGrad';

export interface ConvolveAttrs {
  /** The fields of `Window` in native/layer-kernels.h. They say how the tensors are read, whatever their shapes. */
  window: Int32Array;
  outShape: number[];
  /** Whether a ReLU follows. */
  rectifies: boolean;
}

export interface ConvolveGradAttrs extends ConvolveAttrs {
  needsInput: boolean;
}

function run<Result extends tf.Tensor | tf.Tensor[]>(
  kernelName: string,
  inputs: Record<string, TensorInfo | undefined>,
  attrs: object = {},
): Result {
  const given = Object.fromEntries(Object.entries(inputs).filter(([, tensor]) => tensor));
  return tf.engine().runKernel(kernelName, given as tf.NamedTensorMap, attrs as tf.NamedAttrMap);
}

// Unlike a `fusedOp`, it waits to see which gradients tfjs asks for: a first layer's input needs none. tfjs asks
// in the order of the inputs, so if `x` is not the first, it does not come at all.
tf.registerGradient({
  kernelName: CONVOLVE,
  inputsToSave: ['x', 'filter'],
  outputsToSave: [true],
  gradFunc(dy, [x, filter, y], attrs) {
    const { bias } = attrs as { bias?: TensorInfo };
    const [dFilter, dBias] = run<tf.Tensor[]>(WEIGHT_GRADIENTS, { filter, bias });
    let results: tf.Tensor[] | undefined;
    function backward(needsInput: boolean): tf.Tensor[] {
      const inputs = { dy: dy as tf.Tensor, x, filter, y, dFilter, dBias };
      results ??= run<tf.Tensor[]>(CONVOLVE_GRAD, inputs, { ...attrs, needsInput });
      // tfjs would keep them until the whole backward pass ends. Freed now, they are reused while warm.
      tf.dispose([dy, x, y]);
      return results;
    }
    const afterBackward = (gradient: tf.Tensor) => (): tf.Tensor => {
      backward(false);
      return gradient;
    };
    return {
      x: () => backward(true)[0],
      filter: afterBackward(dFilter),
      bias: afterBackward(dBias),
    };
  },
});

/** `x` convolved with `filter`, plus `bias`. Its gradient can be taken once. */
export function convolve(
  { x, filter, bias }: { x: tf.Tensor; filter: tf.Tensor; bias?: tf.Tensor },
  attrs: ConvolveAttrs,
): tf.Tensor {
  // tfjs cannot save an input that is optional.
  return run(CONVOLVE, { x, filter, bias }, { ...attrs, bias });
}
