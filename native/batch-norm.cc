// Batch normalisation in training: each column of a matrix by its own mean and variance.
#include "layer-kernels.h"
#include "scratch.h"

namespace graphgroup {
namespace {

// Summing so many rows apart keeps a long sum's rounding error small.
constexpr Index kRowsAtOnce = 64;

// sums[column] = the sum over the rows of term(at, column, lanes), where `at` is the offset in the matrix.
template <typename Term>
GG_INLINE void sumColumns(Index size, Index width, float* sums, Term term) {
  std::fill_n(sums, width, 0.f);
  for (Index first = 0; first < size; first += kRowsAtOnce * width) {
    const Index end = std::min(size, first + kRowsAtOnce * width);
    eachVec(width, [&](Index i, auto lanes) {
      Vec sum{};
      for (Index at = first + i; at < end; at += width) sum += term(at, i, lanes);
      lanes.store(sums + i, lanes.load(sums + i) + sum);
    });
  }
}

// y = value(at, column, lanes)
template <typename Value>
GG_INLINE void fillRows(Floats y, Index width, Value value) {
  for (Index row = 0; row < y.size; row += width) {
    eachVec(width, [&](Index i, auto lanes) { lanes.store(y.data + row + i, value(row + i, i, lanes)); });
  }
}

}  // namespace

void columnMoments(Floats x, Floats moments) {
  const Index width = moments.size / 2, rows = x.size / width;
  float *mean = moments.data, *variance = mean + width;
  sumColumns(x.size, width, mean, [=](Index at, Index, auto lanes) { return lanes.load(x.data + at); });
  for (Index i = 0; i < width; i++) mean[i] /= rows;
  sumColumns(x.size, width, variance, [=](Index at, Index i, auto lanes) {
    const Vec deviation = lanes.load(x.data + at) - lanes.load(mean + i);
    return deviation * deviation;
  });
  for (Index i = 0; i < width; i++) variance[i] /= rows;
}

void normalizeColumns(Floats x, Floats moments, Floats scale, Floats offset, Floats y, float epsilon) {
  const Index width = moments.size / 2;
  thread_local Scratch home;
  float* factor = home.reserve(width);
  for (Index i = 0; i < width; i++) factor[i] = (scale ? scale[i] : 1) / std::sqrt(moments[width + i] + epsilon);
  fillRows(y, width, [=](Index at, Index i, auto lanes) {
    const Vec scaled = (lanes.load(x.data + at) - lanes.load(moments.data + i)) * lanes.load(factor + i);
    return offset ? scaled + lanes.load(offset.data + i) : scaled;
  });
}

void normalizeColumnsBackward(Floats dy, Floats x, Floats moments, Floats scale, Floats dx, Floats dScale,
                              Floats dOffset, float epsilon) {
  const Index width = moments.size / 2, rows = x.size / width;
  thread_local Scratch home;
  // The part of dy that is the same in every row, and the part that follows x, reach x through the moments and cancel.
  float *level = home.reserve(3 * width), *slope = level + width, *factor = slope + width;
  auto deviation = [=](Index at, Index i, auto lanes) {
    return lanes.load(x.data + at) - lanes.load(moments.data + i);
  };
  sumColumns(x.size, width, level, [=](Index at, Index, auto lanes) { return lanes.load(dy.data + at); });
  sumColumns(x.size, width, slope,
             [=](Index at, Index i, auto lanes) { return lanes.load(dy.data + at) * deviation(at, i, lanes); });
  for (Index i = 0; i < width; i++) {
    const float inverse = 1 / std::sqrt(moments[width + i] + epsilon);
    if (dOffset) dOffset[i] += level[i];
    if (dScale) dScale[i] += slope[i] * inverse;
    level[i] /= rows;
    slope[i] *= inverse * inverse / rows;
    factor[i] = (scale ? scale[i] : 1) * inverse;
  }
  fillRows(dx, width, [=](Index at, Index i, auto lanes) {
    const Vec rest = lanes.load(dy.data + at) - lanes.load(level + i) - lanes.load(slope + i) * deviation(at, i, lanes);
    return rest * lanes.load(factor + i);
  });
}

}  // namespace graphgroup
