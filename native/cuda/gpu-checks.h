// As ../checks.h, for the kernels that only a GPU has.
#pragma once

#include "../checks.h"
#include "gpu-kernels.h"

namespace graphgroup::checks {

inline void flashAttention(Values q, Values k, Values v, Values y, Floats logSums, Ints spans, Index width, Index heads,
                           bool, float dropout, uint32_t) {
  require(k || !v, "values need keys");
  const Index queries = rowsOf(q, k ? width : 3 * width), keys = k ? rowsOf(k, v ? width : 2 * width) : queries;
  spansWithin(queries, keys, spans, width, heads);
  requireSizeIfGiven(k.size, {v});
  requireSize(queries * width, {y});
  requireSizeIfGiven(queries * heads, {logSums});
  dropoutRate(dropout);
}

inline void flashAttentionBackward(Values dy, Values q, Values k, Values v, Values y, Floats logSums, Values dq,
                                   Values dk, Values dv, Ints spans, Index width, Index heads, bool causal,
                                   float dropout, uint32_t seed) {
  checks::flashAttention(q, k, v, y, logSums, spans, width, heads, causal, dropout, seed);
  requireSize(y.size / width * heads, {logSums});
  requireSize(y.size, {dy});
  requireSize(q.size, {dq});
  requireSize(k.size, {dk});
  requireSize(v.size, {dv});
}

inline void joinColumns(Values first, Values second, Values third, Values joined, Index width) {
  require(rowsOf(first, width) > 0, "a matrix is empty");
  require(second || !third, "a third matrix needs a second");
  requireSizeIfGiven(first.size, {second, third});
  requireSize(first.size + second.size + third.size, {joined});
}

inline void addSplitColumns(Floats first, Floats second, Floats third, Floats joined, Index width) {
  checks::joinColumns(first, second, third, joined, width);
}

}  // namespace graphgroup::checks
