// Passes over the flat arrays of the shards.
#include "dropout.h"
#include "functions.h"
#include "kernels.h"

namespace graphgroup {

void copy(Floats to, Floats from) { std::copy_n(from.data, from.size, to.data); }

void addAndClear(Floats accumulator, Floats gradient) {
  eachVec(gradient.size, [&](Index i, auto lanes) {
    lanes.store(accumulator.data + i, lanes.load(accumulator.data + i) + lanes.load(gradient.data + i));
    lanes.store(gradient.data + i, Vec{});
  });
}

double sumOfSquares(Floats x) {
  // Short sums in floats keep their precision, and their chains are independent of each other.
  constexpr Index kRun = 32 * kLanes;
  double total = 0;
  for (Index first = 0; first < x.size; first += kRun) {
    Vec squares{};
    eachVec(std::min(kRun, x.size - first), [&](Index i, auto lanes) {
      Vec v = lanes.load(x.data + first + i);
      squares += v * v;
    });
    total += sumOf(squares);
  }
  return total;
}

// What update-rules.h is written in, beside simd.h and functions.h.
#define GG_DEVICE

GG_INLINE BitVec bitsOf(Vec v) { return (BitVec)v; }
GG_INLINE Vec fromBits(BitVec bits) { return (Vec)bits; }

// A shard is a whole number of vectors.
template <typename Body>
GG_INLINE void eachVecOf(Index n, Body body) {
  for (Index i = 0; i < n; i += kLanes) body(i);
}

}  // namespace graphgroup

#include "update-rules.h"
