// A prepared output layer. Logits are read piece by piece while they are in the cache, and never stored.
#include "prepared-product.h"
#include "scratch.h"
#include "top-k.h"

namespace graphgroup {
namespace prepared {
namespace {

GG_INLINE float largestOf(const float* logits, Index count) {
  Vec even = splat(-INFINITY), odd = even;
  Index done = 0;
  for (; done + 2 * kLanes <= count; done += 2 * kLanes) {
    even = max(even, load(logits + done));
    odd = max(odd, load(logits + done + kLanes));
  }
  eachVec(count - done,
          [&](Index i, auto lanes) { even = max(even, lanes.keep(lanes.load(logits + done + i), -INFINITY)); });
  return maxOf(max(even, odd));
}

// A bit for each lane that is above the bar.
GG_INLINE unsigned lanesAbove(Vec values, float bar) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(values, splat(bar), _CMP_GT_OQ);
#elif defined(__AVX2__) && GG_LANES == 8
  return _mm256_movemask_ps((Vec)(values > bar));
#else
  if (!(maxOf(values) > bar)) return 0;
  unsigned bits = 0;
  for (int lane = 0; lane < kLanes; lane++) bits |= unsigned(values[lane] > bar) << lane;
  return bits;
#endif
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
      const float own = largestOf(logits, piece.outputs);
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
  const Index rows = rowsOf(x, inputs);
  prepared::Normalizer softmax(rows, [=](Index row, Index first, const float* logits, Index count, float largest) {
    const TopK best{logProbabilities.data + row * k, words.data + row * k, k};
    if (first >= k && largest <= best.least()) return;
    Index done = 0;
    for (; done < count && first + done < k; done++) best.offer(first + done, logits[done]);
    eachVec(count - done, [&](Index i, auto lanes) {
      const Vec values = lanes.keep(lanes.load(logits + done + i), -INFINITY);
      for (unsigned bits = prepared::lanesAbove(values, best.least()); bits; bits &= bits - 1) {
        const Index at = done + i + __builtin_ctz(bits);
        best.offer(first + at, logits[at]);
      }
    });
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
