import type { backend_util, DataId, DataType, TensorInfo } from '@tensorflow/tfjs-core';
import { NativeBackend } from '../native/backend.js';
import type { Kernels } from '../native/kernels.js';
import { cuda } from './addon.js';
import { GpuArray } from './gpu-array.js';
import type { Stream } from './streams.js';

class ArenaArray extends GpuArray {}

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
export class CudaBackend extends NativeBackend {
  constructor(
    /** It must be this thread's current one. */
    readonly stream: Stream,
    addon: Kernels,
    onFallback: (kernelName: string) => void,
  ) {
    super(addon, onFallback);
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

  protected take(length: number): GpuArray {
    return new ArenaArray(cuda().allocate(length), length);
  }

  protected giveBack(values: GpuArray): void {
    if (values instanceof ArenaArray) cuda().release(values.address);
  }

  private store(storage: Storage, dataId: DataId = {}): DataId {
    this.data.set(dataId, storage);
    return dataId;
  }
}
