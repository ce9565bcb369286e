import type { KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import type { FusedAttrs, FusedOp, Inputs } from '../ops/fused.js';
import type { NativeBackend } from './backend.js';

export interface Implementation<In, Attrs> {
  forward(backend: NativeBackend, inputs: In, attrs: Attrs, taped: boolean): TensorInfo;
  backward?(
    backend: NativeBackend,
    inputs: In,
    output: { y: TensorInfo; dy: TensorInfo },
    attrs: Attrs,
  ): { [Name in keyof In]: TensorInfo | undefined };
}

/** The tfjs kernels of a fused op, by name. They keep its inputs from the one pass to the other. */
export function kernelsOf<In extends Inputs, Attrs>(
  { kernelName }: FusedOp<In, Attrs>,
  { forward, backward }: Implementation<In, Attrs>,
): [string, KernelFunc][] {
  const forwardKernel: KernelFunc = (args) => {
    const backend = args.backend as NativeBackend;
    const { inputs, attrs, taped } = args.attrs as unknown as FusedAttrs<Attrs>;
    const y = forward(backend, inputs as In, attrs, taped);
    if (taped) backend.retain(y, Object.values(inputs));
    return y;
  };
  if (!backward) return [[kernelName, forwardKernel]];

  const backwardKernel: KernelFunc = (args) => {
    const backend = args.backend as NativeBackend;
    const { inputs, attrs } = args.attrs as unknown as FusedAttrs<Attrs>;
    const output = args.inputs as { y: TensorInfo; dy: TensorInfo };
    const gradients = backward(backend, inputs as In, output, attrs);
    backend.forget(output.y);
    return Object.keys(inputs).map((name) => gradients[name]!);
  };
  return [
    [kernelName, forwardKernel],
    [`${kernelName}Grad`, backwardKernel],
  ];
}
