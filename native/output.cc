// The output layer: its loss in training, and its best words in search.
#include "gemm.h"
#include "kernels.h"

namespace graphgroup {
namespace {

// Logits exist for this many floats at a time, whatever the size of the batch.
constexpr Index kLogitFloats = 2 * 1024 * 1024;
constexpr Index kMinBlockRows = 96;

struct RowStatistics {
  float largest, sum;
};

RowStatistics statisticsOf(const float* row, Index n) {
  // Four of each, because one running value would wait on its own latency.
  Vec largest[4], sums[4] = {};
  std::fill_n(largest, 4, splat(-INFINITY));
  const Index whole = n / (4 * kLanes) * (4 * kLanes);
  for (Index i = 0; i < whole; i += 4 * kLanes) {
    for (int part = 0; part < 4; part++) {
      Vec v = load(row + i + part * kLanes);
      largest[part] = max(largest[part], v);
      sums[part] += v;
    }
  }
  eachVec(n - whole, [&](Index i, auto lanes) {
    Vec v = lanes.load(row + whole + i);
    largest[0] = max(largest[0], lanes.keep(v, -INFINITY));
    sums[0] += v;
  });
  return {maxOf(max(max(largest[0], largest[1]), max(largest[2], largest[3]))),
          sumOf((sums[0] + sums[1]) + (sums[2] + sums[3]))};
}

// The sum of e^(row - shift). With Keep, the terms replace the row.
template <bool Keep>
float sumExp(float* row, Index n, float shift) {
  Vec total{};
  eachVec(n, [&](Index i, auto lanes) {
    Vec e = lanes.keep(exp(lanes.load(row + i) - shift));
    if (Keep) lanes.store(row + i, e);
    total += e;
  });
  return sumOf(total);
}

// Returns the cost of one row of logits. With `dBias`, the row becomes its gradient, which is added there too.
float rowLoss(float* row, Index words, Index label, float smoothing, float weight, float* dBias) {
  const RowStatistics statistics = statisticsOf(row, words);
  const float expected = (1 - smoothing) * row[label] + smoothing * statistics.sum / words;
  const float total = (dBias ? sumExp<true> : sumExp<false>)(row, words, statistics.largest);
  if (dBias) {
    const float scale = weight / total, spread = weight * smoothing / words;
    row[label] -= (1 - smoothing) * total;
    eachVec(words, [&](Index i, auto lanes) {
      Vec d = lanes.load(row + i) * scale - spread;
      lanes.store(row + i, d);
      lanes.store(dBias + i, lanes.load(dBias + i) + d);
    });
  }
  return (statistics.largest - expected) + std::log(total);
}

}  // namespace

void outputLoss(Floats x, Floats w, Floats bias, Ints labels, Floats labelWeights, Floats costs, Floats dx, Floats dw,
                Floats dBias, Index width, float smoothing) {
  const Index rows = rowsOf(x, width), words = rowsOf(w, width);
  require(rows > 0 && labels.size == rows, "each row needs a label");
  requireWithin(labels, 0, words);
  requireSize(rows, {costs});
  requireSizeIfGiven(rows, {labelWeights});
  requireSizeIfGiven(words, {bias});
  if (dx) {
    requireSize(x.size, {dx});
    requireSize(w.size, {dw});
    requireSize(words, {dBias});
    std::fill_n(dBias.data, words, 0.f);
  }

  // An odd number of cache lines, so that rows do not compete for the same cache sets.
  const Index stride = roundUp(words, 16) | 16;
  const Index mostRows = std::max(kMinBlockRows, kLogitFloats / stride);
  const Index blocks = (rows + mostRows - 1) / mostRows;
  const Index blockRows = roundUp((rows + blocks - 1) / blocks, 6);

  thread_local Scratch logitsHome, forwardHome, backwardHome;
  float* logits = logitsHome.reserve((mostRows + 6) * stride);
  const Operand weights{w.data, width}, dLogits{logits, stride};
  const Packed forward = pack(width, words, weights.t(), forwardHome);
  const Packed backward = dx ? pack(words, width, weights, backwardHome) : Packed{};

  for (Index first = 0; first < rows; first += blockRows) {
    const Index count = std::min(blockRows, rows - first);
    const Operand states{x.data + first * width, width};
    multiply(count, states, forward, {logits, stride, false, bias.data});
    for (Index r = first; r < first + count; r++) {
      costs[r] = rowLoss(logits + (r - first) * stride, words, labels[r], smoothing,
                         labelWeights ? labelWeights[r] : 1.f, dx ? dBias.data : nullptr);
    }
    if (!dx) continue;
    multiply(count, dLogits, backward, {dx.data + first * width, width});
    multiply(words, width, count, dLogits.t(), states, {dw.data, width, first > 0});
  }
}

void logSumExp(Floats x, Floats y, Index width) {
  requireSize(rowsOf(x, width), {y});
  for (Index r = 0; r < y.size; r++) {
    float* row = x.data + r * width;
    const float largest = statisticsOf(row, width).largest;
    y[r] = largest + std::log(sumExp<false>(row, width, largest));
  }
}

void topK(Floats x, Floats values, Ints indices, Index width, Index k) {
  const Index rows = rowsOf(x, width);
  require(k > 0 && k <= width, "k must be between 1 and the width");
  require(values.size == rows * k && indices.size == rows * k, "the result has the wrong size");
  constexpr Index kChunk = 8 * kLanes;

  for (Index r = 0; r < rows; r++) {
    const float* row = x.data + r * width;
    float* best = values.data + r * k;
    int32_t* where = indices.data + r * k;
    auto insert = [&](Index i, Index slot) {
      for (; slot > 0 && best[slot - 1] < row[i]; slot--) {
        best[slot] = best[slot - 1];
        where[slot] = where[slot - 1];
      }
      best[slot] = row[i];
      where[slot] = int32_t(i);
    };
    for (Index i = 0; i < k; i++) insert(i, i);
    for (Index first = k; first < width; first += kChunk) {
      const Index end = std::min(width, first + kChunk);
      if (end - first == kChunk) {
        // Nearly every chunk holds nothing better than what is already kept.
        Vec largest = load(row + first);
        for (Index i = kLanes; i < kChunk; i += kLanes) largest = max(largest, load(row + first + i));
        if (maxOf(largest) <= best[k - 1]) continue;
      }
      for (Index i = first; i < end; i++) {
        if (row[i] > best[k - 1]) insert(i, k - 1);
      }
    }
  }
}

}  // namespace graphgroup
