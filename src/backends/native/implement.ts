import type { KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import type { FusedAttrs, FusedOp, Inputs } from '../ops/fused.js';
import type { NativeBackend } from './backend.js';

interface Implementation<In, Attrs, Backend> {
  forward(backend: Backend, inputs: In, attrs: Attrs, taped: boolean): TensorInfo;
  backward?(
    backend: Backend,
    inputs: In,
    output: { y: TensorInfo; dy: TensorInfo },
    attrs: Attrs,
  ): { [Name in keyof In]: TensorInfo | undefined };
}

/** The tfjs kernels of fused ops, by name. */
export type KernelTable = Map<string, KernelFunc>;

/** Those that the CPU and a GPU share. */
export const fusedKernels: KernelTable = new Map();

/** Adds the kernels of a fused op. They keep its inputs from the one pass to the other. */
export function implement<In extends Inputs, Attrs, Backend extends NativeBackend = NativeBackend>(
  { kernelName }: FusedOp<In, Attrs>,
  { forward, backward }: Implementation<In, Attrs, Backend>,
  table = fusedKernels,
): void {
  function gradientsOf(
    backend: Backend,
    { inputs, attrs }: FusedAttrs<Attrs>,
    y: TensorInfo,
    dy: TensorInfo,
  ): TensorInfo[] {
    const gradients = backward!(backend, inputs as In, { y, dy }, attrs);
    backend.forget(y);
    return Object.keys(inputs).map((name) => gradients[name]!);
  }

  const forwardKernel: KernelFunc = (args) => {
    const backend = args.backend as Backend;
    const fused = args.attrs as unknown as FusedAttrs<Attrs>;
    const { tape } = backend;
    const taped = backward !== undefined && (fused.taped || tape !== undefined);
    const y = forward(backend, fused.inputs as In, fused.attrs, taped);
    if (!taped) {
      tape?.miss();
      return y;
    }
    const inputs = Object.values(fused.inputs);
    backend.retain(y, inputs);
    tape?.record({ y, inputs, backward: (dy) => gradientsOf(backend, fused, y, dy) });
    return y;
  };
  const backwardKernel: KernelFunc = ({ backend, attrs, inputs: { y, dy } }) =>
    gradientsOf(backend as Backend, attrs as unknown as FusedAttrs<Attrs>, y!, dy!);

  table.set(kernelName, forwardKernel);
  if (backward) table.set(`${kernelName}Grad`, backwardKernel);
}
