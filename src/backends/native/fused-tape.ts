import type { DataId, TensorInfo } from '@tensorflow/tfjs-core';
import type { FusedCall, NativeBackend } from './backend.js';

/**
 * Takes the gradient of a loss that is made of fused ops alone, into the weights' accumulators.
 *
 * tfjs's own tape does the same for any ops, but it makes, tracks and disposes of six tensors for each
 * of them, which is a twentieth of a small model's step. This makes none. It notices any other kernel,
 * but not `tf.customGrad`, which need run none: the caller must know that the loss has no such part.
 */
export class FusedTape {
  /** Whether every kernel so far has been recorded. */
  private isWhole = true;
  private readonly calls: FusedCall[] = [];
  private readonly gradients = new Map<DataId, TensorInfo>();

  constructor(private readonly backend: NativeBackend) {}

  /** Returns the loss. If it needed any other op, returns nothing, and has added no gradient. */
  differentiate<T extends TensorInfo>(computeLoss: () => T): T | undefined {
    this.backend.tape = this;
    try {
      const loss = computeLoss();
      if (!this.isWhole) return undefined;
      this.runBackward(loss);
      return loss;
    } finally {
      this.backend.tape = undefined;
      for (const { y } of this.calls.splice(0)) this.backend.drop(y);
    }
  }

  record(call: FusedCall): void {
    this.backend.incRef(call.y.dataId);
    this.calls.push(call);
  }

  /** A kernel has run that this tape cannot differentiate. */
  miss(): void {
    this.isWhole = false;
  }

  /** In the backward pass: the sum over the uses of `input` that have been passed. A kernel may add to it, and return it. */
  gradientSoFar(input: TensorInfo): TensorInfo | undefined {
    return this.gradients.get(input.dataId);
  }

  private runBackward(loss: TensorInfo): void {
    const { backend, gradients } = this;
    // Made on the host, so that reading it does not wait for a GPU.
    const seed = backend.makeTensorInfo(loss.shape, 'float32', Float32Array.of(1));
    gradients.set(loss.dataId, seed);

    for (let call; (call = this.calls.pop()); backend.drop(call.y)) {
      const dy = gradients.get(call.y.dataId);
      if (!dy) continue;
      const { inputs } = call;
      for (const [i, gradient] of call.backward(dy).entries()) this.add(gradient, inputs[i]);
      gradients.delete(call.y.dataId);
      backend.drop(dy);
    }
    // What is left belongs to constants and to frozen weights.
    for (const gradient of gradients.values()) backend.drop(gradient);
    gradients.clear();
  }

  /** Takes over `gradient`, and adds it to what `input` has so far. */
  private add(gradient: TensorInfo, input: TensorInfo): void {
    const { backend, gradients } = this;
    if (backend.isAccumulator(gradient)) return backend.drop(gradient);
    const total = gradients.get(input.dataId) ?? backend.accumulatorOf(input);
    if (!total) return void gradients.set(input.dataId, gradient);
    if (total.dataId === gradient.dataId) return backend.drop(gradient);
    const sum = backend.floats(total);
    backend.addon.combine(sum, 1, backend.floats(gradient), 1, sum);
    backend.drop(gradient);
  }
}
