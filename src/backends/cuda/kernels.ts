import type { Floats, Kernels } from '../native/kernels.js';

type Optional = Floats | undefined;

/** The compiled kernels for a GPU. native/cuda/gpu-kernels.h says what these compute. */
// prettier-ignore
export interface GpuKernels extends Kernels {
  flashAttention(q: Floats, k: Optional, v: Optional, y: Floats, logSums: Optional,
    spans: Int32Array, width: number, heads: number, causal: boolean, dropout: number,
    seed: number): void;
  flashAttentionBackward(dy: Floats, q: Floats, k: Optional, v: Optional, y: Floats,
    logSums: Floats, dq: Floats, dk: Optional, dv: Optional, spans: Int32Array, width: number,
    heads: number, causal: boolean, dropout: number, seed: number): void;
  joinColumns(first: Floats, second: Optional, third: Optional, joined: Floats,
    width: number): void;
  addSplitColumns(first: Floats, second: Optional, third: Optional, joined: Floats,
    width: number): void;
}
