// A prepared output layer. Logits are read piece by piece while they are in the cache, and never stored.
#include "prepared-product.h"
#include "scratch.h"
#include "top-k.h"

namespace graphgroup {
namespace prepared {
namespace {

// Logits whose largest is found together. Most such runs have no candidate for the best words.
constexpr Index kRun = 64;

GG_INLINE Vec largestOf(const float* logits, Index count) {
  Vec largest = splat(-INFINITY);
  eachVec(count, [&](Index i, auto lanes) { largest = max(largest, lanes.keep(lanes.load(logits + i), -INFINITY)); });
  return largest;
}

// The denominator of each row's softmax. inspect(row, first word, logits, count, their largest) sees all logits.
template <typename Inspect>
class Normalizer : public PieceReader {
 public:
  Normalizer(Index rows, Inspect inspect) : inspect_(inspect) {
    thread_local Scratch home;
    totals_ = home.reserve(rows * (kLanes + 1) + 1);
    largest_ = totals_ + rows * kLanes;
    std::fill_n(totals_, rows * kLanes, 0.f);
    std::fill_n(largest_, rows, -INFINITY);
  }

  void read(const Piece& piece) override {
    for (Index row = piece.firstRow; row < piece.firstRow + piece.rows; row++) {
      const float* logits = piece.data + (row - piece.firstRow) * piece.stride;
      Vec tops = splat(-INFINITY);
      Index done = 0;
      for (; done + kRun <= piece.outputs; done += kRun) tops = max(tops, largestOf(logits + done, kRun));
      const float own = maxOf(max(tops, largestOf(logits + done, piece.outputs - done)));
      inspect_(row, piece.firstOutput, logits, piece.outputs, own);

      const float top = std::max(largest_[row], own);
      Vec total = load(totals_ + row * kLanes);
      if (top > largest_[row]) total *= exp(splat(largest_[row] - top));
      eachVec(piece.outputs, [&](Index i, auto lanes) { total += lanes.keep(exp(lanes.load(logits + i) - top)); });
      store(totals_ + row * kLanes, total);
      largest_[row] = top;
    }
  }

  void toLogProbabilities(Index row, float* logits, Index count) const {
    const float logTotal = std::log(sumOf(load(totals_ + row * kLanes)));
    for (Index i = 0; i < count; i++) logits[i] = (logits[i] - largest_[row]) - logTotal;
  }

 private:
  Inspect inspect_;
  float *totals_, *largest_;  // a row's kLanes totals add up to the sum of e^(logit - largest)
};

}  // namespace
}  // namespace prepared

void preparedBestWords(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Floats logProbabilities, Ints words, Index k) {
  using prepared::kRun;
  const Index rows = rowsOf(x, inputs);
  prepared::Normalizer softmax(rows, [=](Index row, Index first, const float* logits, Index count, float largest) {
    const TopK best{logProbabilities.data + row * k, words.data + row * k, k};
    if (first >= k && largest <= best.least()) return;
    for (Index run = 0; run < count; run += kRun) {
      const Index length = std::min(kRun, count - run);
      if (first + run >= k && maxOf(prepared::largestOf(logits + run, length)) <= best.least()) continue;
      for (Index i = run; i < run + length; i++) best.offer(first + i, logits[i]);
    }
  });
  prepared::multiply({matrix.data, inputs, outputs, unit}, x, bias.data, nullptr, softmax);
  for (Index row = 0; row < rows; row++) softmax.toLogProbabilities(row, logProbabilities.data + row * k, k);
}

void preparedCosts(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Ints labels, Floats costs) {
  prepared::Normalizer softmax(labels.size, [=](Index row, Index first, const float* logits, Index count, float) {
    if (labels[row] >= first && labels[row] < first + count) costs[row] = logits[labels[row] - first];
  });
  prepared::multiply({matrix.data, inputs, outputs, unit}, x, bias.data, nullptr, softmax);
  for (Index row = 0; row < labels.size; row++) {
    softmax.toLogProbabilities(row, costs.data + row, 1);
    costs[row] = -costs[row];
  }
}

}  // namespace graphgroup
