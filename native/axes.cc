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

void softmaxRowsBackward(Floats dy, Floats y, Floats dx, Index width) {
  for (Index at = 0; at < y.size; at += width) {
    const float *gradients = dy.data + at, *shares = y.data + at;
    float* out = dx.data + at;
    eachVec(width,
            [&](Index i, auto lanes) { lanes.store(out + i, lanes.load(gradients + i) * lanes.load(shares + i)); });
    addScaled(out, shares, -foldRow(Reduction::kSum, out, width), width);
  }
}

void crossEntropyRows(Floats x, Floats targets, Floats losses, Floats slopes, Index width, float margin) {
  for (Index r = 0; r < losses.size; r++) {
    const float *row = x.data + r * width, *wanted = targets.data + r * width;
    const float total = foldRow(Reduction::kSum, row, width);
    // Every value is in the total, and so takes this part of the gradient.
    float loss = 0, common = 0;
    for (Index i = 0; i < width; i++) {
      const float share = row[i] / total, kept = share < margin ? margin : share > 1 - margin ? 1 - margin : share;
      // Nearly all targets are 0, and need no logarithm. A NaN must still show.
      loss -= wanted[i] * (wanted[i] == 0 ? kept : std::log(kept));
      if (!slopes) continue;
      const bool hasSlope = share == kept && wanted[i] != 0;
      slopes[r * width + i] = hasSlope ? -wanted[i] / row[i] : 0;
      if (hasSlope) common += wanted[i] / total;
    }
    losses[r] = loss;
    for (Index i = 0; slopes && i < width; i++) slopes[r * width + i] += common;
  }
}

}  // namespace graphgroup
