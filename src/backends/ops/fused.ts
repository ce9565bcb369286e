import * as tf from '@tensorflow/tfjs-core';

export type Inputs = Record<string, tf.Tensor | undefined>;

/** What a fused kernel is passed beside its tensors. */
export interface FusedAttrs<Attrs> {
  /** The name of each input tensor, in order. Optional ones that were left out have none. */
  names: string[];
  attrs: Attrs;
  /** Whether a backward pass may follow. */
  taped: boolean;
}

export interface FusedOp<In extends Inputs, Attrs> {
  (inputs: In, attrs: Attrs): tf.Tensor;
  kernelName: string;
  /** The definition in stock ops: what backends without the kernel run, and what it must equal. */
  plain(inputs: In, attrs: Attrs): tf.Tensor;
}

/**
 * An op that runs as one kernel where the backend has `kernelName`. Its gradient is the kernel
 * `${kernelName}Grad`, which gets the inputs, the output `y` and its gradient `dy`, and returns the
 * gradient of each input in order.
 */
export function fusedOp<In extends Inputs, Attrs>(
  kernelName: string,
  plain: (inputs: In, attrs: Attrs) => tf.Tensor,
): FusedOp<In, Attrs> {
  tf.registerGradient({
    kernelName,
    saveAllInputs: true,
    outputsToSave: [true],
    gradFunc(dy, saved, forwardAttrs) {
      const { names, attrs } = forwardAttrs as unknown as FusedAttrs<Attrs>;
      const tensors = [...saved, dy as tf.Tensor];
      const gradients = [run(`${kernelName}Grad`, tensors, [...names, 'y', 'dy'], attrs)].flat();
      return Object.fromEntries(gradients.map((gradient, i) => [i, () => gradient]));
    },
  });

  function op(inputs: In, attrs: Attrs): tf.Tensor {
    if (!tf.getKernel(kernelName, tf.getBackend())) return tf.tidy(() => plain(inputs, attrs));
    const names = Object.keys(inputs).filter((name) => inputs[name]);
    const tensors = names.map((name) => inputs[name]!);
    return run(kernelName, tensors, names, attrs) as tf.Tensor;
  }
  return Object.assign(op, { kernelName, plain });
}

// Inputs go as a list, the only form in which tfjs saves a varying number of them.
function run<Attrs>(
  kernelName: string,
  tensors: tf.Tensor[],
  names: string[],
  attrs: Attrs,
): tf.Tensor | tf.Tensor[] {
  const fused: FusedAttrs<Attrs> = { names, attrs, taped: tf.engine().isTapeOn() };
  return tf
    .engine()
    .runKernel(
      kernelName,
      tensors as unknown as tf.NamedTensorMap,
      fused as unknown as tf.NamedAttrMap,
    );
}
