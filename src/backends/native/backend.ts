import type { backend_util, DataId, DataType, TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/numbers.js';
import { cpu, tf } from '../tf.js';
import type { Addon } from './addon.js';
import { Arena } from './arena.js';
import type { FusedTape } from './fused-tape.js';

/** What this backend keeps beside the values of a tensor. */
interface Storage {
  values: Float32Array;
  /** Arena memory that a forward kernel left for its backward kernel. It goes with the tensor. */
  reserve?: Float32Array;
  /** The inputs of that kernel, each with one more reference. */
  retained?: TensorInfo[];
  /** For a weight: the tensor that its gradients are added to. */
  accumulator?: DataId;
  isAccumulator?: boolean;
}

/**
 * Tensors in an arena, computed on by the addon. They are stored as tfjs's CPU backend stores its
 * own, so that its kernels can stand in for any that the addon lacks.
 */
export class NativeBackend extends cpu.MathBackendCPU {
  /** The tape that is recording, if one is. */
  tape?: FusedTape;
  private readonly arena = new Arena();
  private readonly fallbacks = new Set<string>();

  constructor(
    readonly addon: Addon,
    /** Told the name of each kernel that runs in JavaScript instead, once. */
    private readonly onFallback: (kernelName: string) => void,
  ) {
    super();
    silenceAdvice(this);
  }

  /** A float32 tensor that the caller must fill. */
  allocate(shape: number[]): TensorInfo {
    const dataId = super.write(this.arena.allocate(sizeOf(shape)), shape, 'float32');
    return { dataId, shape, dtype: 'float32' };
  }

  floats(tensor: TensorInfo): Float32Array;
  floats(tensor: TensorInfo | undefined): Float32Array | undefined;
  floats(tensor: TensorInfo | undefined): Float32Array | undefined {
    return tensor && this.storage(tensor.dataId).values;
  }

  ints(tensor: TensorInfo): Int32Array {
    return this.data.get(tensor.dataId).values as Int32Array;
  }

  /** Memory that lives as long as `output`, for its backward kernel to find with `reserved`. */
  reserve(output: TensorInfo, length: number): Float32Array {
    return (this.storage(output.dataId).reserve = this.arena.allocate(length));
  }

  reserved(output: TensorInfo): Float32Array | undefined {
    return this.storage(output.dataId).reserve;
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

  /** Another tensor on the same memory. */
  share({ dataId, shape, dtype }: TensorInfo): TensorInfo {
    this.incRef(dataId);
    return { dataId, shape, dtype };
  }

  /** Gives up a reference that no tfjs tensor stands for. */
  drop({ dataId }: TensorInfo): void {
    if (this.disposeData(dataId)) tf.engine().removeDataId(dataId, this);
  }

  peakBytes(action: () => void): number {
    return this.arena.peakOf(action) * Float32Array.BYTES_PER_ELEMENT;
  }

  noteFallback(kernelName: string): void {
    if (this.fallbacks.has(kernelName)) return;
    this.fallbacks.add(kernelName);
    this.onFallback(kernelName);
  }

  // Arena memory is reused, so no view of it may get out: reading copies, and so does writing,
  // because some CPU kernels return part of their input.

  override write(values: backend_util.BackendValues, shape: number[], dtype: DataType): DataId {
    return super.write(this.arena.owns(values) ? values.slice() : values, shape, dtype);
  }

  override readSync(dataId: DataId): backend_util.BackendValues {
    const { values } = this.storage(dataId);
    return this.arena.owns(values) ? values.slice() : super.readSync(dataId);
  }

  override disposeData(dataId: DataId, force = false): boolean {
    if (!this.data.has(dataId)) return true;
    const storage = this.storage(dataId);
    if (!super.disposeData(dataId, force)) return false;
    if (this.arena.owns(storage.values)) this.arena.release(storage.values);
    this.release(storage);
    return true;
  }

  private release(storage: Storage): void {
    const { reserve, retained = [] } = storage;
    storage.reserve = storage.retained = undefined;
    if (reserve) this.arena.release(reserve);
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
