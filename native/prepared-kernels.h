// The CPU's kernels for trained models, whose matrices are prepared once for all products.
// src/backends/native/prepared/kernels.ts has their types, and prepared-checks.h tests their arguments.
//
// A row's result never depends on the other rows of a call.
#pragma once

#include "span.h"

namespace graphgroup {

// What multiplies by a prepared matrix. All units but the first take the same 8-bit matrix and give the same
// results. Of those that a CPU has, the last is the fastest. src/backends/native/prepared/units.ts has the same order.
enum ProductUnit { kFloat32, kPortable, kAvx2, kAvx2Shifts, kAvxVnni, kAvx512Bw, kAvx512Vnni, kNeon, kNeonDot };
bool hasProductUnit(Index unit);

// The floats that a prepared matrix takes. Its layout is that of one build of the addon.
Index preparedSize(Index inputs, Index outputs, Index unit);

#define GG_PREPARED_PARAMETERS Floats matrix, Index inputs, Index outputs, Index unit
#define GG_PREPARED_ARGUMENTS matrix, inputs, outputs, unit

// Fills the matrix from w, which is [inputs, outputs], or with `transposed` [outputs, inputs].
void prepareMatrix(GG_PREPARED_PARAMETERS, Floats w, bool transposed);
// Makes `picked` the prepared matrix of these outputs alone.
void pickOutputs(GG_PREPARED_PARAMETERS, Ints columns, Floats picked);

// y = activation(x matrix + bias)
void preparedLinear(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Floats y, Index activation);
// The k most probable words of softmax(x[i] matrix + bias), in falling order.
void preparedBestWords(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Floats logProbabilities, Ints words, Index k);
// costs[i] is the cross-entropy of that softmax against labels[i].
void preparedCosts(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Ints labels, Floats costs);

// `attention` for a few queries a sentence. With `keyRows`, the spans' keys are entries of that, and each entry is a
// row of k and v. So hypotheses share the rows of the words that they share.
void stepAttention(Floats q, Floats k, Floats v, Floats y, Ints spans, Ints keyRows, Index width, Index heads);

// clang-format off
#define GG_EACH_PREPARED_KERNEL(DO) \
  DO(prepareMatrix) DO(pickOutputs) DO(preparedLinear) DO(preparedBestWords) DO(preparedCosts) DO(stepAttention)
// clang-format on

}  // namespace graphgroup
