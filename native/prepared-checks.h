// What the arguments of prepared-kernels.h must satisfy.
#pragma once

#include "checks.h"
#include "prepared-kernels.h"

namespace graphgroup::checks {

inline void preparedMatrix(GG_PREPARED_PARAMETERS) {
  require(hasProductUnit(unit), "this CPU lacks the unit");
  require(inputs > 0 && outputs > 0, "a matrix must not be empty");
  requireSize(preparedSize(inputs, outputs, unit), {matrix});
}

// Returns the rows of x.
inline Index preparedProduct(GG_PREPARED_PARAMETERS, Floats x, Floats bias) {
  preparedMatrix(GG_PREPARED_ARGUMENTS);
  requireSizeIfGiven(outputs, {bias});
  return rowsOf(x, inputs);
}

inline void prepareMatrix(GG_PREPARED_PARAMETERS, Floats w, bool) {
  preparedMatrix(GG_PREPARED_ARGUMENTS);
  requireSize(inputs * outputs, {w});
}

inline void pickOutputs(GG_PREPARED_PARAMETERS, Ints columns, Floats picked) {
  preparedMatrix(GG_PREPARED_ARGUMENTS);
  preparedMatrix(picked, inputs, columns.size, unit);
  requireWithin(columns, 0, outputs);
}

inline void preparedLinear(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Floats y, Index activation) {
  require(activation < kActivations, "unknown activation");
  requireSize(preparedProduct(GG_PREPARED_ARGUMENTS, x, bias) * outputs, {y});
}

inline void preparedBestWords(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Floats logProbabilities, Ints words,
                              Index k) {
  bestOfRows(preparedProduct(GG_PREPARED_ARGUMENTS, x, bias), outputs, k, logProbabilities, words);
}

inline void preparedCosts(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Ints labels, Floats costs) {
  require(labels.size == preparedProduct(GG_PREPARED_ARGUMENTS, x, bias), "each row needs a label");
  requireWithin(labels, 0, outputs);
  requireSize(labels.size, {costs});
}

inline void stepAttention(Floats q, Floats k, Floats v, Floats y, Ints spans, Ints keyRows, Index width, Index heads) {
  spansWithin(rowsOf(q, width), keyRows ? keyRows.size : rowsOf(k, width), spans, width, heads);
  requireWithin(keyRows, 0, rowsOf(k, width));
  requireSize(q.size, {y});
  requireSize(k.size, {v});
}

}  // namespace graphgroup::checks
