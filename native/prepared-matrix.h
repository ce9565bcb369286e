// How a prepared matrix lies in memory.
//
// It is cut into panels of kColumns outputs, and a panel is a run of lines with one 32-bit cell for each output.
// In float32, line i has the weights of input i. In 8 bits, the first line has each output's scale, the second the
// sum of its integers, and each further cell four integers.
#pragma once

#include "prepared-kernels.h"
#include "simd.h"

namespace graphgroup::prepared {

constexpr int kColumns = std::max(16, 2 * kLanes), kVecs = kColumns / kLanes;
constexpr int kHeadLines = 2;
// Of each group of so many inputs, cell i has inputs i, i + kLanes, i + 2 kLanes and i + 3 kLanes. So four vectors
// become one with no shuffle.
constexpr int kGroup = 4 * kLanes;

struct Matrix {
  float* data;
  Index inputs, outputs, unit;

  bool isInt8() const { return unit != kFloat32; }
  // The lines of weights in a panel.
  Index steps() const { return isInt8() ? roundUp(inputs, kGroup) / 4 : inputs; }
  Index lines() const { return steps() + (isInt8() ? kHeadLines : 0); }
  Index size() const { return lines() * roundUp(outputs, kColumns); }
  float* cellOf(Index output) const { return data + output / kColumns * kColumns * lines() + output % kColumns; }
};

// To the nearest whole number, below 2^22. Adding 1.5 * 2^23 leaves that in the low bits.
GG_INLINE IntVec rounded(Vec x) { return (IntVec)((BitVec)(x + 12582912.f) - 0x4b400000u); }

GG_INLINE Vec toFloats(IntVec x) { return __builtin_convertvector(x, Vec); }

// Cells from the low bytes of integerAt(0) to integerAt(3).
template <typename IntegerAt>
GG_INLINE Vec cellsOf(IntegerAt integerAt) {
  BitVec cells{};
#pragma GCC unroll 4
  for (int byte = 0; byte < 4; byte++) cells |= ((BitVec)integerAt(byte) & 255) << 8 * byte;
  return (Vec)cells;
}

}  // namespace graphgroup::prepared
