import { tf } from '../tf.js';

export type Inputs = Record<string, tf.Tensor | undefined>;

/** What a fused kernel is passed beside its tensors. */
export interface FusedAttrs<Attrs> {
  attrs: Attrs;
  /** The inputs of the forward kernel, without the optional ones that were left out. */
  inputs: Record<string, tf.TensorInfo>;
  /** Whether a backward pass may follow. If so, the backend keeps the inputs until it has. */
  taped: boolean;
}

export interface FusedOp<In extends Inputs, Attrs> {
  (inputs: In, attrs: Attrs): tf.Tensor;
  kernelName: string;
  /** Whether the current backend has the kernel. */
  hasKernel(): boolean;
  /** The definition in stock ops: what backends without the kernel run, and what it must equal. */
  plain(inputs: In, attrs: Attrs): tf.Tensor;
}

/**
 * An op that runs as one kernel where the backend has `kernelName`. Its gradient is the kernel
 * `${kernelName}Grad`, which gets the output `y` and its gradient `dy`, and returns the gradient of
 * each input in order. That can be taken once, and uses up `dy`.
 */
export function fusedOp<In extends Inputs, Attrs>(
  kernelName: string,
  plain: (inputs: In, attrs: Attrs) => tf.Tensor,
): FusedOp<In, Attrs> {
  const gradientName = `${kernelName}Grad`;
  tf.registerGradient({
    kernelName,
    outputsToSave: [true],
    gradFunc(dy, [y], attrs) {
      const tensors = { y, dy: dy as tf.Tensor };
      const gradients = tf.engine().runKernel<tf.Tensor[]>(gradientName, tensors, attrs);
      // tfjs would keep both until the whole backward pass ends. Freed now, they are reused while warm.
      y.dispose();
      tensors.dy.dispose();
      const thunks: Record<string, () => tf.Tensor> = {};
      let next = 0;
      for (const name in (attrs as unknown as FusedAttrs<Attrs>).inputs) {
        const gradient = gradients[next++];
        thunks[name] = () => gradient;
      }
      return thunks;
    },
  });

  const hasKernel = (): boolean => tf.getKernel(kernelName, tf.getBackend()) !== undefined;
  function op(given: In, attrs: Attrs): tf.Tensor {
    if (!hasKernel()) return tf.tidy(() => plain(given, attrs));
    const inputs: tf.NamedTensorMap = {};
    for (const name in given) if (given[name]) inputs[name] = given[name];
    const fused: FusedAttrs<Attrs> = { attrs, inputs, taped: tf.engine().isTapeOn() };
    return tf.engine().runKernel(kernelName, inputs, fused as unknown as tf.NamedAttrMap);
  }
  return Object.assign(op, { kernelName, hasKernel, plain });
}
