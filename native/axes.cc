// Stock ops that work along one axis of a tensor.
#include "functions.h"
#include "layer-kernels.h"

namespace graphgroup {
namespace {

// Summing so many terms apart keeps a long sum's rounding error small.
constexpr Index kTermsAtOnce = 128;

float neutralOf(Reduction op) { return op == Reduction::kMax ? -INFINITY : op == Reduction::kMin ? INFINITY : 0; }

GG_INLINE Vec fold(Reduction op, Vec a, Vec b) {
  return op == Reduction::kMax ? larger(a, b) : op == Reduction::kMin ? smaller(a, b) : a + b;
}

// Reduces x[count, inner] to y[inner].
__attribute__((noinline)) void foldColumns(Reduction op, const float* x, Index count, Index inner, float* y) {
  std::fill_n(y, inner, neutralOf(op));
  for (Index first = 0; first < count; first += kTermsAtOnce) {
    const Index end = std::min(count, first + kTermsAtOnce);
    eachVec(inner, [&](Index i, auto lanes) {
      Vec part = lanes.load(x + first * inner + i);
      for (Index r = first + 1; r < end; r++) part = fold(op, part, lanes.load(x + r * inner + i));
      lanes.store(y + i, fold(op, lanes.load(y + i), part));
    });
  }
}

__attribute__((noinline)) float foldRow(Reduction op, const float* x, Index count) {
  float columns[kLanes];
  foldColumns(op, x, count / kLanes, kLanes, columns);
  const Part rest{int(count % kLanes)};
  const Vec all = fold(op, load(columns), rest.keep(rest.load(x + count - rest.count), neutralOf(op)));
  return reduce(all, [op](Vec a, Vec b) { return fold(op, a, b); });
}

}  // namespace

void reduceAxis(Index op, Floats x, Floats y, Index count, Index inner) {
  for (Index at = 0; at < y.size; at += inner) {
    if (inner == 1) {
      y[at] = foldRow(Reduction(op), x.data + at * count, count);
    } else {
      foldColumns(Reduction(op), x.data + at * count, count, inner, y.data + at);
    }
  }
  if (Reduction(op) != Reduction::kMean) return;
  eachVec(y.size, [&](Index i, auto lanes) { lanes.store(y.data + i, lanes.load(y.data + i) / float(count)); });
}

void argMax(Floats x, Ints places, Index count, Index inner) {
  for (Index at = 0; at < places.size; at++) {
    const float* values = x.data + at / inner * count * inner + at % inner;
    Index best = 0;
    for (Index i = 1; i < count; i++) best = values[i * inner] > values[best * inner] ? i : best;
    places[at] = best;
  }
}

void softmaxRows(Floats x, Floats y, Index width) {
  for (Index at = 0; at < y.size; at += width) {
    const float* row = x.data + at;
    float* out = y.data + at;
    const float largest = foldRow(Reduction::kMax, row, width);
    eachVec(width, [&](Index i, auto lanes) { lanes.store(out + i, expOfAny(lanes.load(row + i) - largest)); });
    const float total = foldRow(Reduction::kSum, out, width);
    eachVec(width, [&](Index i, auto lanes) { lanes.store(out + i, lanes.load(out + i) / total); });
  }
}

}  // namespace graphgroup
