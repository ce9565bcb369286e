// Dropout masks from a hash of the seed and the element's index, so that none is ever stored.
// src/backends/ops/dropout.ts has the same function in TypeScript.
#pragma once

#include "simd.h"

namespace graphgroup {

class DropoutMask {
 public:
  DropoutMask(float rate, uint32_t seed) : seed_(seed) {
    require(rate >= 0 && rate < 1, "a dropout rate must be at least 0 and less than 1");
    threshold_ = int32_t(rate * (1 << 24));
    scale_ = 1 / (1 - rate);
  }

  bool active() const { return threshold_ > 0; }

  // Drops or rescales the elements from `index` on.
  GG_INLINE Vec apply(Vec v, Index index) const {
    if (!active()) return v;
    BitVec x = ((BitVec)laneNumbers() + uint32_t(index)) * 0x9e3779b9u + seed_;
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return (IntVec)(x >> 8) < threshold_ ? Vec{} : v * scale_;
  }

 private:
  uint32_t seed_;
  int32_t threshold_;
  float scale_;
};

}  // namespace graphgroup
