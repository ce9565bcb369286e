import type { backend_util, DataId, DataType, TensorInfo } from '@tensorflow/tfjs-core';
import { NativeBackend } from '../native/backend.js';
import type { Precision } from '../options.js';
import { cuda } from './addon.js';
import { ArenaArray, GpuArray } from './gpu-array.js';
import type { GpuKernels } from './kernels.js';
import { missingKernel } from './missing-kernel.js';
import type { Stream } from './streams.js';
import { WeightCopies } from './weight-copies.js';

/** A tensor's values. Those that are made on the host move to the GPU when a kernel first needs them. */
class Storage {
  constructor(
    public place: backend_util.BackendValues | GpuArray,
    readonly dtype: DataType,
    public refCount = 1,
  ) {}

  /** What tfjs's CPU backend and its kernels read. */
  get values(): backend_util.BackendValues {
    return this.place instanceof GpuArray ? this.place.read() : this.place;
  }
}

/** The native backend on a GPU. Kernels are only queued: nothing waits until a tensor is read. */
export class CudaBackend extends NativeBackend<GpuKernels> {
  override readonly precision: Precision;
  readonly weightCopies: WeightCopies;
  private refusesFallbacks = false;

  constructor(
    /** It must be this thread's current one. */
    readonly stream: Stream,
    addon: GpuKernels,
    onFallback: (kernelName: string) => void,
  ) {
    super(addon, onFallback);
    this.precision = stream.precision;
    this.weightCopies = new WeightCopies(addon);
  }

  flatArray(length: number): GpuArray {
    return new GpuArray(cuda().allocateLasting(length), length);
  }

  view(values: GpuArray, shape: number[]): TensorInfo {
    return { dataId: this.store(new Storage(values, 'float32')), shape, dtype: 'float32' };
  }

  peakBytes(action: () => void): number {
    cuda().takePeakBytes();
    action();
    return cuda().takePeakBytes();
  }

  /** Throws at the first kernel of `action` that would run in JavaScript, before it does. */
  withoutFallbacks<T>(action: () => T): T {
    this.refusesFallbacks = true;
    try {
      return action();
    } finally {
      this.refusesFallbacks = false;
    }
  }

  override noteFallback(kernelName: string): void {
    if (this.refusesFallbacks) throw missingKernel(kernelName);
    super.noteFallback(kernelName);
  }

  override precisionOf({ dataId }: TensorInfo): Precision {
    return this.heldBy(dataId)?.isBfloat16 ? 'bfloat16' : 'float32';
  }

  override operand(tensor: TensorInfo): GpuArray {
    const values = this.valuesOf(tensor.dataId);
    if (this.precision === 'float32') return values;
    return this.weightCopies.joined([values], values.length, this.precision) ?? values;
  }

  override write(values: backend_util.BackendValues, _shape: number[], dtype: DataType): DataId {
    return this.store(new Storage(values, dtype));
  }

  override move(
    dataId: DataId,
    values: backend_util.BackendValues,
    _shape: number[],
    dtype: DataType,
    refCount: number,
  ): void {
    this.store(new Storage(values, dtype, refCount), dataId);
  }

  protected valuesOf(dataId: DataId): GpuArray {
    const storage = this.data.get(dataId) as Storage;
    if (storage.place instanceof GpuArray) return storage.place;
    const moved = this.take(storage.place.length);
    moved.set(storage.place as Float32Array);
    storage.place = moved;
    return moved;
  }

  protected heldBy(dataId: DataId): GpuArray | undefined {
    const { place } = this.data.get(dataId) as Storage;
    return place instanceof GpuArray ? place : undefined;
  }

  protected take(length: number, precision?: Precision): GpuArray {
    return new ArenaArray(length, precision);
  }

  protected giveBack(values: GpuArray): void {
    if (values instanceof ArenaArray) values.release();
  }

  private store(storage: Storage, dataId: DataId = {}): DataId {
    this.data.set(dataId, storage);
    return dataId;
  }
}
