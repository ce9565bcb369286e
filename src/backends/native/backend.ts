import type { DataId, TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/numbers.js';
import type { Precision } from '../options.js';
import { cpu, tf } from '../tf.js';
import type { Floats, Kernels } from './kernels.js';

/** One call of a fused op. `backward` gives the gradient of each input, in order. */
export interface FusedCall {
  y: TensorInfo;
  inputs: TensorInfo[];
  backward(dy: TensorInfo): TensorInfo[];
}

/** What this backend keeps beside the values of a tensor. */
interface Storage {
  /** Arena memory that a forward kernel left for its backward kernel. It goes with the tensor. */
  reserves?: Floats[];
  /** The inputs of that kernel, each with one more reference. */
  retained?: TensorInfo[];
  /** For a weight: the tensor that its gradients are added to. */
  accumulator?: DataId;
  isAccumulator?: boolean;
}

/**
 * Tensors in an arena, computed on by the addon. A subclass says where that memory is. They can be read
 * as tfjs's CPU backend reads its own, so that its kernels can stand in for any that the addon lacks.
 */
export abstract class NativeBackend<K extends Kernels = Kernels> extends cpu.MathBackendCPU {
  /** The FusedTape that is recording, if one is. */
  tape?: {
    record(call: FusedCall): void;
    miss(): void;
    gradientSoFar(input: TensorInfo): TensorInfo | undefined;
  };
  /** How fused ops store their activations. To tfjs, every such tensor is float32. */
  readonly precision: Precision = 'float32';
  private readonly fallbacks = new Set<string>();

  constructor(
    readonly addon: K,
    /** Told the name of each kernel that runs in JavaScript instead, once. */
    private readonly onFallback: (kernelName: string) => void,
  ) {
    super();
    silenceAdvice(this);
  }

  /** Zeros that last as long as the backend, outside the arena. */
  abstract flatArray(length: number): Floats;
  /** A tensor on `values`, which it does not copy. */
  abstract view(values: Floats, shape: number[]): TensorInfo;
  /** The most of the arena that `action` has in use at one time. */
  abstract peakBytes(action: () => void): number;
  /** The tensor's values, where the addon computes. */
  protected abstract valuesOf(dataId: DataId): Floats;
  /** The same without a copy to the GPU: nothing if they are not there yet. */
  protected abstract heldBy(dataId: DataId): Floats | undefined;
  /** Arena memory, whose contents are whatever was there before. */
  protected abstract take(length: number, precision: Precision): Floats;
  /** Ignores values that `take` did not give. */
  protected abstract giveBack(values: Floats): void;

  /** A tensor that the caller must fill. */
  allocate(shape: number[], precision: Precision = 'float32'): TensorInfo {
    return this.view(this.take(sizeOf(shape), precision), shape);
  }

  allocateActivation(shape: number[]): TensorInfo {
    return this.allocate(shape, this.precision);
  }

  /** For the tensor's gradient, or for some of its values. */
  allocateLike(tensor: TensorInfo, shape = tensor.shape): TensorInfo {
    return this.allocate(shape, this.precisionOf(tensor));
  }

  precisionOf(_tensor: TensorInfo): Precision {
    return 'float32';
  }

  /** The values to give a matrix product, which for a weight may be a copy at the backend's precision. */
  operand(tensor: TensorInfo): Floats {
    return this.floats(tensor);
  }

  floats(tensor: TensorInfo): Floats;
  floats(tensor: TensorInfo | undefined): Floats | undefined;
  floats(tensor: TensorInfo | undefined): Floats | undefined {
    return tensor && this.valuesOf(tensor.dataId);
  }

  /** On a GPU this waits, unless the tensor was made on the host. */
  scalar(tensor: TensorInfo): number {
    return this.data.get(tensor.dataId).values![0] as number;
  }

  ints(tensor: TensorInfo): Int32Array {
    return this.data.get(tensor.dataId).values as Int32Array;
  }

  /** Memory that lives as long as `output`, for its backward kernel to find with `reserved`. */
  reserve(output: TensorInfo, length: number, precision: Precision = 'float32'): Floats {
    const values = this.take(length, precision);
    (this.storage(output.dataId).reserves ??= []).push(values);
    return values;
  }

  /** In the order that they were reserved. */
  reserved(output: TensorInfo): Floats[] {
    return this.storage(output.dataId).reserves ?? [];
  }

  /** Keeps `inputs` alive as long as `output`, which is cheaper than tfjs's saving a clone of each. */
  retain(output: TensorInfo, inputs: TensorInfo[]): void {
    for (const { dataId } of inputs) this.incRef(dataId);
    this.storage(output.dataId).retained = inputs;
  }

  /** Lets go of what was reserved and retained for the backward kernel of `output`. */
  forget(output: TensorInfo): void {
    this.release(this.storage(output.dataId));
  }

  /** From now on, backward kernels add the gradients of `weight` straight into `accumulator`. */
  bindAccumulator(weight: TensorInfo, accumulator: TensorInfo): void {
    this.storage(weight.dataId).accumulator = accumulator.dataId;
    this.storage(accumulator.dataId).isAccumulator = true;
  }

  isAccumulator(tensor: TensorInfo): boolean {
    return this.storage(tensor.dataId).isAccumulator === true;
  }

  accumulatorOf({ dataId, shape, dtype }: TensorInfo): TensorInfo | undefined {
    // A constant may be gone by the time that its gradient is known.
    const accumulator = this.data.has(dataId) ? this.storage(dataId).accumulator : undefined;
    return accumulator && { dataId: accumulator, shape, dtype };
  }

  /** The tensor that a backward kernel adds to and returns: the weight's accumulator, or zeros. */
  gradientOf(weight: TensorInfo): TensorInfo {
    const accumulator = this.accumulatorOf(weight);
    if (accumulator) return this.share(accumulator);
    const zeros = this.allocate(weight.shape);
    this.floats(zeros).fill(0);
    return zeros;
  }

  /**
   * Where a product puts the gradient of its input. If `isSum`, the tensor holds the gradient from the input's other
   * uses, and the product adds to that, which saves two passes over memory.
   */
  gradientOfInput(input: TensorInfo): { tensor: TensorInfo; isSum: boolean } {
    const soFar = this.tape?.gradientSoFar(input);
    return { tensor: soFar ? this.share(soFar) : this.allocateLike(input), isSum: !!soFar };
  }

  /** Another tensor on the same memory. */
  share({ dataId, shape, dtype }: TensorInfo): TensorInfo {
    this.incRef(dataId);
    return { dataId, shape, dtype };
  }

  /** Gives up a reference that no tfjs tensor stands for. */
  drop({ dataId }: TensorInfo): void {
    if (this.disposeData(dataId)) tf.engine().removeDataId(dataId, this);
  }

  noteFallback(kernelName: string): void {
    if (this.fallbacks.has(kernelName)) return;
    this.fallbacks.add(kernelName);
    this.onFallback(kernelName);
  }

  override disposeData(dataId: DataId, force = false): boolean {
    if (!this.data.has(dataId)) return true;
    const storage = this.storage(dataId);
    const values = this.heldBy(dataId);
    if (!super.disposeData(dataId, force)) return false;
    if (values) this.giveBack(values);
    this.release(storage);
    return true;
  }

  private release(storage: Storage): void {
    const { reserves = [], retained = [] } = storage;
    storage.reserves = undefined;
    storage.retained = undefined;
    for (const values of reserves) this.giveBack(values);
    for (const input of retained) this.drop(input);
  }

  private storage(dataId: DataId): Storage {
    return this.data.get(dataId) as Storage;
  }
}

/** Stops the CPU backend from printing, at its first tensor, the advice to install tfjs-node. */
export function silenceAdvice(backend: cpu.MathBackendCPU): void {
  backend['firstUse'] = false;
}
