// The kernels that only a GPU has, beside those of ../kernels.h. src/backends/cuda/kernels.ts has their types.
#pragma once

#include "../span.h"

namespace graphgroup {

// What `attention` computes, but its weights are never stored. For the backward pass, which computes them again,
// `logSums` receives the base-2 logarithm of the softmax's denominator for each query and head.
//
// Keys and values may be columns of the matrix before them. Without v, the rows of k are [keys, values]. Without k too,
// those of q are [queries, keys, values]. The gradients are laid out alike.
void flashAttention(Values q, Values k, Values v, Values y, Floats logSums, Ints spans, Index width, Index heads,
                    bool causal, float dropout, uint32_t seed);
void flashAttentionBackward(Values dy, Values q, Values k, Values v, Values y, Floats logSums, Values dq, Values dk,
                            Values dv, Ints spans, Index width, Index heads, bool causal, float dropout, uint32_t seed);

// Puts up to three matrices of this width side by side.
void joinColumns(Values first, Values second, Values third, Values joined, Index width);
// Adds to each of them its columns of `joined`.
void addSplitColumns(Floats first, Floats second, Floats third, Floats joined, Index width);

#define GG_EACH_GPU_KERNEL(DO) DO(flashAttention) DO(flashAttentionBackward) DO(joinColumns) DO(addSplitColumns)

}  // namespace graphgroup
