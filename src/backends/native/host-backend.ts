import type { backend_util, DataId, DataType, TensorInfo } from '@tensorflow/tfjs-core';
import { alignedFloats } from './addon.js';
import { Arena } from './arena.js';
import { NativeBackend } from './backend.js';
import type { Bfloat16Unit } from './bfloat16.js';
import type { CpuKernels } from './kernels.js';
import type { LayerKernels } from './layers/kernels.js';
import type { PreparedKernels } from './prepared/kernels.js';

/** The native backend on the CPU. */
export class HostBackend extends NativeBackend<CpuKernels & LayerKernels & PreparedKernels> {
  /** What multiplies in training, if not float32. Tensors are float32 either way. */
  bfloat16Unit?: Bfloat16Unit;
  readonly arena = new Arena();

  flatArray(length: number): Float32Array {
    return alignedFloats(length);
  }

  view(values: Float32Array, shape: number[]): TensorInfo {
    return { dataId: super.write(values, shape, 'float32'), shape, dtype: 'float32' };
  }

  peakBytes(action: () => void): number {
    return this.arena.peakOf(action) * Float32Array.BYTES_PER_ELEMENT;
  }

  override floats(tensor: TensorInfo): Float32Array;
  override floats(tensor: TensorInfo | undefined): Float32Array | undefined;
  override floats(tensor: TensorInfo | undefined): Float32Array | undefined {
    return tensor && this.valuesOf(tensor.dataId);
  }

  /** Some CPU kernels, such as OneHot, keep an int32 result in a Float32Array. */
  override ints(tensor: TensorInfo): Int32Array {
    const values = super.ints(tensor);
    return values instanceof Int32Array ? values : new Int32Array(values);
  }

  // Arena memory is reused, so no view of it may get out: reading copies, and so does writing,
  // because some CPU kernels return part of their input.

  override write(values: backend_util.BackendValues, shape: number[], dtype: DataType): DataId {
    return super.write(this.arena.owns(values) ? values.slice() : values, shape, dtype);
  }

  override readSync(dataId: DataId): backend_util.BackendValues {
    const values = this.valuesOf(dataId);
    return this.arena.owns(values) ? values.slice() : super.readSync(dataId);
  }

  protected valuesOf(dataId: DataId): Float32Array {
    return this.data.get(dataId).values as Float32Array;
  }

  protected heldBy(dataId: DataId): Float32Array {
    return this.valuesOf(dataId);
  }

  protected take(length: number): Float32Array {
    return this.arena.allocate(length);
  }

  protected giveBack(values: Float32Array): void {
    if (this.arena.owns(values)) this.arena.release(values);
  }
}
