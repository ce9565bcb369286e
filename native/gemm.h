// The matrix product.
#pragma once

#include "scratch.h"

namespace graphgroup {

// A row-major matrix, or with `transposed` the transpose of one.
struct Operand {
  const float* data;
  Index stride;
  bool transposed = false;

  Operand t() const { return {data, stride, !transposed}; }
  const float* at(Index row, Index column) const {
    return transposed ? data + column * stride + row : data + row * stride + column;
  }
};

// Memory that will be needed soon. A product draws it into the cache a few lines at a time, which
// costs nothing while the multipliers are busy.
class Upcoming {
 public:
  // So many runs of `length` floats, `stride` apart.
  void add(const float* data, Index length, Index runs = 1, Index stride = 0) {
    if (count_ < kMost && length > 0 && runs > 0) ranges_[count_++] = {data, 0, length, runs, stride};
  }

  GG_INLINE void fetchSome() {
    if (current_ == count_) return;
    Range& range = ranges_[current_];
    for (int line = 0; line < kLinesAtOnce; line++) __builtin_prefetch(range.run + range.done + 16 * line, 0, 2);
    if ((range.done += 16 * kLinesAtOnce) < range.length) return;
    range.done = 0;
    range.run += range.stride;
    if (--range.runs == 0) current_++;
  }

 private:
  static constexpr int kMost = 4, kLinesAtOnce = 8;
  struct Range {
    const float* run;
    Index done, length, runs, stride;
  };
  Range ranges_[kMost];
  int count_ = 0, current_ = 0;
};

// Where a product goes. It replaces the contents, is added to them, or is added to a row of biases.
struct Result {
  float* data;
  Index stride;
  bool accumulate = false;
  const float* bias = nullptr;
  Upcoming* upcoming = nullptr;
};

// A right-hand operand, rearranged once for several products. Its `n` may be raised to the next
// multiple of 16: the columns that this adds are finite.
struct Packed {
  const float* panels;
  Index k, n;
  bool isBfloat16 = false;
};

// c[m, n] = a[m, k] b[k, n]
void multiply(Index m, Index n, Index k, const Operand& a, const Operand& b, const Result& c);
void multiply(Index m, const Operand& a, const Packed& b, const Result& c);
// The same for operands that are in the cache already. Narrow ones are not packed.
void multiplyCached(Index m, Index n, Index k, const Operand& a, const Operand& b, const Result& c);

Packed pack(Index k, Index n, const Operand& b, Scratch& home);

// to[columns, rows] = from[rows, columns]'
void transpose(const float* from, Index rows, Index columns, float* to);
// Makes a square matrix symmetric, from what lies on and below its diagonal.
void mirrorLowerHalf(float* x, Index size);

}  // namespace graphgroup
