// For each kernel, what its arguments must satisfy for it to stay inside their memory. The binding calls
// the check of the same name first, on the CPU and on a GPU.
#pragma once

#include "kernels.h"
#include "sentences.h"

namespace graphgroup::checks {

inline void dropoutRate(float rate) {
  require(rate >= 0 && rate < 1, "a dropout rate must be at least 0 and less than 1");
}

inline void matMul(Values a, Values b, Floats c, Index m, Index n, Index k, bool, bool) {
  require(a.size == m * k && b.size == k * n && c.size == m * n, "the matrices do not fit together");
}

inline void linear(Values x, Values w, Values bias, Values y, Values preActivation, Index inputs, bool,
                   Index activation, float dropout, uint32_t) {
  const Index outputs = rowsOf(w, inputs);
  require(activation < kActivations, "unknown activation");
  requireSize(rowsOf(x, inputs) * outputs, {y});
  requireSizeIfGiven(y.size, {preActivation});
  requireSizeIfGiven(outputs, {bias});
  dropoutRate(dropout);
}

inline void linearBackward(Values dy, Values x, Values w, Values y, Values preActivation, Values dx, Floats dw,
                           Floats dBias, Index inputs, bool transposed, Index activation, float dropout, uint32_t seed,
                           bool) {
  checks::linear(x, w, dBias, dy, {}, inputs, transposed, activation, dropout, seed);
  requireSize(dy.size, {activation > kRelu ? preActivation : y});
  requireSize(x.size, {dx});
  requireSize(w.size, {dw});
}

// Returns the floats in one head's weights.
inline Index spansWithin(Index queryRows, Index keyRows, Ints spans, Index width, Index heads) {
  const Index sentences = rowsOf(spans, 4);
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
  require(nextQuery == queryRows, "the spans must cover the queries in order");
  return weights;
}

inline Index spansOf(Values q, Values k, Ints spans, Index width, Index heads) {
  return spansWithin(rowsOf(q, width), rowsOf(k, width), spans, width, heads);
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

inline void firstHeadWeights(Values q, Values k, Floats weights, Ints spans, Index width, Index heads) {
  requireSize(spansOf(q, k, spans, width, heads), {weights});
}

inline void firstHeadWeightsBackward(Values dWeights, Values q, Values k, Floats weights, Values dq, Values dk,
                                     Ints spans, Index width, Index heads) {
  requireSize(spansOf(q, k, spans, width, heads), {weights, dWeights});
  requireSize(q.size, {dq});
  requireSize(k.size, {dk});
}

inline void picksOf(Values x, Ints indices, HostFloats weights) {
  require(weights.size == indices.size, "each index needs a weight");
  requireWithin(indices, 0, x.size);
}

inline void pickedLogLoss(Values x, Ints indices, HostFloats weights, Floats loss, float) {
  picksOf(x, indices, weights);
  requireSize(1, {loss});
}

inline void pickedLogLossBackward(float, Values x, Ints indices, HostFloats weights, Values dx, float) {
  picksOf(x, indices, weights);
  requireSize(x.size, {dx});
}

inline void gatedScan(Values x, Values gates, Values initial, Values y, Ints lengths, Index width) {
  const Index rows = rowsOf(x, width);
  requireSize(x.size, {gates, y});
  requireSizeIfGiven(lengths.size * width, {initial});
  requireWithin(lengths, 1, rows + 1);
  Index total = 0;
  for (Index s = 0; s < lengths.size; s++) total += lengths[s];
  require(total == rows, "the lengths must add up to the rows");
}

inline void gatedScanBackward(Values dy, Values x, Values gates, Values initial, Values y, Values dx, Values dGates,
                              Values dInitial, Ints lengths, Index width) {
  checks::gatedScan(x, gates, initial, y, lengths, width);
  requireSize(x.size, {dy, dx, dGates});
  if (initial) requireSize(initial.size, {dInitial});
}

inline void keepPositive(Values x, Values signs, Values y) { requireSize(y.size, {x, signs}); }

inline void addNorm(Values x, Values residual, Values scale, Values bias, Values y, Values normalized, Floats inverses,
                    Index width, bool, float, float dropout, uint32_t) {
  const Index rows = rowsOf(x, width);
  requireSizeIfGiven(x.size, {normalized});
  if (normalized) requireSize(rows, {inverses});
  requireSize(x.size, {y});
  requireSizeIfGiven(x.size, {residual});
  requireSizeIfGiven(width, {scale, bias});
  dropoutRate(dropout);
}

inline void addNormBackward(Values dy, Values scale, Values normalized, Floats inverses, Values dx, Values dResidual,
                            Floats dScale, Floats dBias, Index width, bool centered, float dropout, uint32_t seed) {
  checks::addNorm(dy, dResidual, scale, dBias, dx, normalized, inverses, width, centered, 0, dropout, seed);
  if (!scale) return;
  requireSize(width, {dScale});
  requireSize(dy.size, {normalized});
}

inline void rowsById(Values rows, Ints ids, Values table, Index width) {
  require(rowsOf(rows, width) == ids.size, "each id needs a row");
  requireWithin(ids, -1, rowsOf(table, width));
}

inline void embedBackward(Values dy, Ints ids, Floats dTable, Index width, float) { rowsById(dy, ids, dTable, width); }

inline void embed(Values table, Ints ids, HostFloats signal, Ints positions, Values y, Index width, float) {
  rowsById(y, ids, table, width);
  require(positions.size == ids.size, "each id needs a position");
  requireWithin(positions, 0, rowsOf(signal, width));
}

inline void outputLoss(Values x, Values w, Values bias, Ints labels, HostFloats labelWeights, Floats costs, Values dx,
                       Floats dw, Floats dBias, Index width, float, float divergence) {
  const Index rows = rowsOf(x, width), words = rowsOf(w, width);
  require(rows > 0 && labels.size == rows, "each row needs a label");
  require(!labelWeights || labelWeights.size == rows, "each label needs a weight");
  require(!(divergence > 0) || rows % 2 == 0, "each row needs a twin");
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

inline void bestWords(Values x, Values w, Values bias, Floats logProbabilities, Ints words, Index width, Index k) {
  requireSizeIfGiven(rowsOf(w, width), {bias});
  bestOfRows(rowsOf(x, width), rowsOf(w, width), k, logProbabilities, words);
}

inline void sampleWords(Floats logits, Ints seeds, Ints banned, Floats scores, Ints words, Index width, Index k,
                        Index method, float, float temperature) {
  require(seeds.size == rowsOf(logits, width), "each row needs a seed");
  requireWithin(banned, 0, width);
  bestOfRows(seeds.size, width, k, scores, words);
  require(method < kSamplingMethods, "unknown method of sampling");
  require(temperature > 0, "the temperature must be above 0");
}

inline void logSumExp(Values x, Floats y, Index width) { requireSize(rowsOf(x, width), {y}); }

inline void topK(Values x, Floats values, Ints indices, Index width, Index k) {
  bestOfRows(rowsOf(x, width), width, k, values, indices);
}

inline void largestMagnitude(Floats) {}

inline void roundToLevels(Floats from, Floats to, float, float) { requireSize(from.size, {to}); }

inline void combine(Values a, float, Values b, float, Values y) {
  requireSize(y.size, {a});
  requireSizeIfGiven(y.size, {b});
}

inline void copyRows(Values x, Ints rows, Values y, Index xWidth, Index yWidth, Index offset) {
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

inline void momentumStep(GG_STEP_PARAMETERS, Floats momentum, float, bool) {
  checks::sgdStep(GG_STEP_ARGUMENTS);
  requireSize(weights.size, {momentum});
}

inline void rmspropStep(GG_STEP_PARAMETERS, Floats momentum, Floats squares, Floats mean, float, float, float, float) {
  checks::sgdStep(GG_STEP_ARGUMENTS);
  requireSize(weights.size, {momentum, squares});
  requireSizeIfGiven(weights.size, {mean});
}

inline void adamaxStep(GG_STEP_PARAMETERS, Floats momentum, Floats peaks, float, float, float, float) {
  checks::sgdStep(GG_STEP_ARGUMENTS);
  requireSize(weights.size, {momentum, peaks});
}

inline void adadeltaStep(GG_STEP_PARAMETERS, Floats squares, Floats stepSquares, float, float) {
  checks::sgdStep(GG_STEP_ARGUMENTS);
  requireSize(weights.size, {squares, stepSquares});
}

inline void muonStep(GG_STEP_PARAMETERS, Floats momentum, Index rows, Index columns, float, float, float) {
  checks::sgdStep(GG_STEP_ARGUMENTS);
  requireSize(weights.size, {momentum});
  require(rows > 0 && columns > 0 && rows <= weights.size / columns, "the matrix does not fit its arrays");
}

}  // namespace graphgroup::checks
