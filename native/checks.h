// For each kernel, what its arguments must satisfy for it to stay inside their memory. The binding calls
// the check of the same name first, on the CPU and on a GPU.
#pragma once

#include "kernels.h"
#include "sentences.h"

namespace graphgroup::checks {

inline void dropoutRate(float rate) {
  require(rate >= 0 && rate < 1, "a dropout rate must be at least 0 and less than 1");
}

inline void matMul(Floats a, Floats b, Floats c, Index m, Index n, Index k, bool, bool) {
  require(a.size == m * k && b.size == k * n && c.size == m * n, "the matrices do not fit together");
}

inline void linear(Floats x, Floats w, Floats bias, Floats y, Floats preActivation, Index inputs, bool,
                   Index activation, float dropout, uint32_t) {
  const Index outputs = rowsOf(w, inputs);
  require(activation < kActivations, "unknown activation");
  requireSize(rowsOf(x, inputs) * outputs, {y});
  requireSizeIfGiven(y.size, {preActivation});
  requireSizeIfGiven(outputs, {bias});
  dropoutRate(dropout);
}

inline void linearBackward(Floats dy, Floats x, Floats w, Floats y, Floats preActivation, Floats dx, Floats dw,
                           Floats dBias, Index inputs, bool transposed, Index activation, float dropout,
                           uint32_t seed) {
  checks::linear(x, w, dBias, dy, {}, inputs, transposed, activation, dropout, seed);
  requireSize(dy.size, {activation > kRelu ? preActivation : y});
  requireSize(x.size, {dx});
  requireSize(w.size, {dw});
}

// Returns the floats in one head's weights.
inline Index spansOf(Floats q, Floats k, Ints spans, Index width, Index heads) {
  const Index sentences = rowsOf(spans, 4), keyRows = rowsOf(k, width);
  require(heads > 0 && width % heads == 0, "the heads do not divide the width");
  Index nextQuery = 0, weights = 0;
  for (Index s = 0; s < sentences; s++) {
    const Sentence sentence = Sentences(spans)[s];
    require(sentence.firstQuery == nextQuery && sentence.queries > 0, "the spans must cover the queries in order");
    require(sentence.firstKey >= 0 && sentence.keys > 0 && Index(sentence.firstKey) + sentence.keys <= keyRows,
            "a span lies outside the keys");
    nextQuery += sentence.queries;
    weights += sentence.weightsPerHead();
  }
  require(nextQuery == rowsOf(q, width), "the spans must cover the queries in order");
  return weights;
}

inline void attention(Floats q, Floats k, Floats v, Floats y, Floats weights, Ints spans, Index width, Index heads,
                      bool, float dropout, uint32_t) {
  requireSizeIfGiven(heads * spansOf(q, k, spans, width, heads), {weights});
  requireSize(q.size, {y});
  requireSize(k.size, {v});
  dropoutRate(dropout);
}

inline void attentionBackward(Floats dy, Floats q, Floats k, Floats v, Floats weights, Floats dq, Floats dk, Floats dv,
                              Ints spans, Index width, Index heads, float dropout, uint32_t) {
  requireSize(heads * spansOf(q, k, spans, width, heads), {weights});
  requireSize(q.size, {dy, dq});
  requireSize(k.size, {v, dk, dv});
  dropoutRate(dropout);
}

inline void firstHeadWeights(Floats q, Floats k, Floats weights, Ints spans, Index width, Index heads) {
  requireSize(spansOf(q, k, spans, width, heads), {weights});
}

inline void firstHeadWeightsBackward(Floats dWeights, Floats q, Floats k, Floats weights, Floats dq, Floats dk,
                                     Ints spans, Index width, Index heads) {
  requireSize(spansOf(q, k, spans, width, heads), {weights, dWeights});
  requireSize(q.size, {dq});
  requireSize(k.size, {dk});
}

inline void picksOf(Floats x, Ints indices, HostFloats weights) {
  require(weights.size == indices.size, "each index needs a weight");
  requireWithin(indices, 0, x.size);
}

inline void pickedLogLoss(Floats x, Ints indices, HostFloats weights, Floats loss, float) {
  picksOf(x, indices, weights);
  requireSize(1, {loss});
}

inline void pickedLogLossBackward(float, Floats x, Ints indices, HostFloats weights, Floats dx, float) {
  picksOf(x, indices, weights);
  requireSize(x.size, {dx});
}

inline void gatedScan(Floats x, Floats gates, Floats initial, Floats y, Ints lengths, Index width) {
  const Index rows = rowsOf(x, width);
  requireSize(x.size, {gates, y});
  requireSizeIfGiven(lengths.size * width, {initial});
  requireWithin(lengths, 1, rows + 1);
  Index total = 0;
  for (Index s = 0; s < lengths.size; s++) total += lengths[s];
  require(total == rows, "the lengths must add up to the rows");
}

inline void gatedScanBackward(Floats dy, Floats x, Floats gates, Floats initial, Floats y, Floats dx, Floats dGates,
                              Floats dInitial, Ints lengths, Index width) {
  checks::gatedScan(x, gates, initial, y, lengths, width);
  requireSize(x.size, {dy, dx, dGates});
  if (initial) requireSize(initial.size, {dInitial});
}

inline void keepPositive(Floats x, Floats signs, Floats y) { requireSize(y.size, {x, signs}); }

inline void addNorm(Floats x, Floats residual, Floats scale, Floats bias, Floats y, Floats normalized, Index width,
                    bool, float dropout, uint32_t) {
  requireSizeIfGiven(x.size + rowsOf(x, width), {normalized});
  requireSize(x.size, {y});
  requireSizeIfGiven(x.size, {residual});
  requireSizeIfGiven(width, {scale, bias});
  dropoutRate(dropout);
}

inline void addNormBackward(Floats dy, Floats scale, Floats normalized, Floats dx, Floats dResidual, Floats dScale,
                            Floats dBias, Index width, bool centered, float dropout, uint32_t seed) {
  checks::addNorm(dy, dResidual, scale, dBias, dx, normalized, width, centered, dropout, seed);
  if (!scale) return;
  requireSize(width, {dScale});
  requireSize(dy.size + dy.size / width, {normalized});
}

inline void embedBackward(Floats dy, Ints ids, Floats dTable, Index width, float) {
  require(rowsOf(dy, width) == ids.size, "each id needs a row");
  requireWithin(ids, -1, rowsOf(dTable, width));
}

inline void embed(Floats table, Ints ids, HostFloats signal, Ints positions, Floats y, Index width, float scale) {
  checks::embedBackward(y, ids, table, width, scale);
  require(positions.size == ids.size, "each id needs a position");
  requireWithin(positions, 0, rowsOf(signal, width));
}

inline void outputLoss(Floats x, Floats w, Floats bias, Ints labels, HostFloats labelWeights, Floats costs, Floats dx,
                       Floats dw, Floats dBias, Index width, float) {
  const Index rows = rowsOf(x, width), words = rowsOf(w, width);
  require(rows > 0 && labels.size == rows, "each row needs a label");
  require(!labelWeights || labelWeights.size == rows, "each label needs a weight");
  requireWithin(labels, 0, words);
  requireSize(rows, {costs});
  requireSizeIfGiven(words, {bias});
  if (!dx) return;
  requireSize(x.size, {dx});
  requireSize(w.size, {dw});
  requireSize(words, {dBias});
}

inline void weightedSum(Floats x, HostFloats weights, Floats total) {
  require(!weights || weights.size == x.size, "each value needs a weight");
  requireSize(1, {total});
}

inline void bestOfRows(Index rows, Index columns, Index k, Floats values, Ints indices) {
  require(k > 0 && k <= columns, "k must be between 1 and the length of a row");
  require(values.size == rows * k && indices.size == rows * k, "the result has the wrong size");
}

inline void bestWords(Floats x, Floats w, Floats bias, Floats logProbabilities, Ints words, Index width, Index k) {
  requireSizeIfGiven(rowsOf(w, width), {bias});
  bestOfRows(rowsOf(x, width), rowsOf(w, width), k, logProbabilities, words);
}

inline void logSumExp(Floats x, Floats y, Index width) { requireSize(rowsOf(x, width), {y}); }

inline void topK(Floats x, Floats values, Ints indices, Index width, Index k) {
  bestOfRows(rowsOf(x, width), width, k, values, indices);
}

inline void combine(Floats a, float, Floats b, float, Floats y) {
  requireSize(y.size, {a});
  requireSizeIfGiven(y.size, {b});
}

inline void copyRows(Floats x, Ints rows, Floats y, Index xWidth, Index yWidth, Index offset) {
  const Index available = rowsOf(x, xWidth);
  require(rowsOf(y, yWidth) == (rows ? rows.size : available), "the result has the wrong number of rows");
  require(offset + xWidth <= yWidth, "the rows do not fit in the result");
  requireWithin(rows, 0, available);
}

inline void copy(Floats to, Floats from) { requireSize(to.size, {from}); }

inline void addAndClear(Floats accumulator, Floats gradient) { requireSize(accumulator.size, {gradient}); }

inline void sumOfSquares(Floats) {}

inline void sgdStep(Floats weights, Floats gradient, Floats average, Floats snapshot, float, float, float, float) {
  require(weights.size % 16 == 0, "a shard must be a whole number of cache lines");
  requireSize(weights.size, {gradient, snapshot});
  requireSizeIfGiven(weights.size, {average});
}

inline void adagradStep(GG_STEP_PARAMETERS, Floats squares, float) {
  checks::sgdStep(GG_STEP_ARGUMENTS);
  requireSize(weights.size, {squares});
}

inline void adamStep(GG_STEP_PARAMETERS, Floats momentum, Floats squares, float, float, float, float, float, float,
                     uint32_t) {
  checks::sgdStep(GG_STEP_ARGUMENTS);
  requireSize(weights.size, {momentum});
  requireSizeIfGiven(weights.size, {squares});
}

}  // namespace graphgroup::checks
