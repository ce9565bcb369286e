// A warp's matrix instructions. Where each element lies is written twice, in the terms of two sources: the PTX ISA's
// "Matrix Fragments for mma.m16n8k16", and the layouts of CUTLASS's MMA_Traits and Copy_Traits. This file compiles
// only if they agree, since a mistake that it shared with the kernels would pass every test and fail on a GPU.
#include <cstdlib>
#include <initializer_list>

#include "emulation.h"

namespace emulation {
namespace {

constexpr int kLanes = 32;

struct Place {
  int row, column;
};

// PTX: the place of element i of a lane's fragment. Each register holds two, the earlier in its low half.
constexpr Place placeInA(int lane, int i) {
  return {lane / 4 + (i < 2 || (i >= 4 && i < 6) ? 0 : 8), lane % 4 * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}
constexpr Place placeInB(int lane, int i) { return {lane % 4 * 2 + (i & 1) + (i < 2 ? 0 : 8), lane / 4}; }
constexpr Place placeInC(int lane, int i) { return {lane / 4 + (i < 2 ? 0 : 8), lane % 4 * 2 + (i & 1)}; }
constexpr Place placeInSquare(int lane, int i) { return {lane / 4, lane % 4 * 2 + i}; }

// CUTLASS: a lane's two digits, of 4 and 8, and an element's binary digits each have a stride in a column-major matrix.
constexpr int offsetOf(int lane, int lowStride, int i, std::initializer_list<int> strides) {
  int offset = lane % 4 * lowStride + lane / 4;
  for (int stride : strides) {
    offset += i % 2 * stride;
    i /= 2;
  }
  return offset;
}

constexpr bool sourcesAgree() {
  for (int lane = 0; lane < kLanes; lane++) {
    for (int i = 0; i < 8; i++) {
      const Place a = placeInA(lane, i), b = placeInB(lane, i), c = placeInC(lane, i), square = placeInSquare(lane, i);
      if (a.row + 16 * a.column != offsetOf(lane, 32, i, {16, 8, 128})) return false;
      // CUTLASS has B as N by K.
      if (i < 4 && b.column + 8 * b.row != offsetOf(lane, 16, i, {8, 64})) return false;
      if (i < 4 && c.row + 16 * c.column != offsetOf(lane, 32, i, {16, 8})) return false;
      // For movmatrix, it has the pairs of a row-major matrix in the order of the lanes.
      if (i < 2 && 8 * square.row + square.column != 2 * lane + i) return false;
    }
  }
  return true;
}
static_assert(sourcesAgree());

uint32_t halfOf(const uint32_t* registers, int i) { return registers[i / 2] >> (i % 2 * 16) & 0xFFFF; }

struct Product {
  const uint32_t *a, *b;
  float* c;
};

void multiply(void* const* lanes) {
  float a[16][16], b[16][8], sums[16][8] = {};
  for (int lane = 0; lane < kLanes; lane++) {
    const Product& own = *static_cast<Product*>(lanes[lane]);
    for (int i = 0; i < 8; i++)
      a[placeInA(lane, i).row][placeInA(lane, i).column] = __uint_as_float(halfOf(own.a, i) << 16);
    for (int i = 0; i < 4; i++)
      b[placeInB(lane, i).row][placeInB(lane, i).column] = __uint_as_float(halfOf(own.b, i) << 16);
  }
  for (int row = 0; row < 16; row++) {
    for (int k = 0; k < 16; k++) {
      for (int column = 0; column < 8; column++) sums[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < kLanes; lane++) {
    float* c = static_cast<Product*>(lanes[lane])->c;
    for (int i = 0; i < 4; i++) c[i] += sums[placeInC(lane, i).row][placeInC(lane, i).column];
  }
}

void transpose(void* const* lanes) {
  uint32_t turned[8][8];
  for (int lane = 0; lane < kLanes; lane++) {
    for (int i = 0; i < 2; i++) {
      turned[placeInSquare(lane, i).column][placeInSquare(lane, i).row] =
          halfOf(static_cast<uint32_t*>(lanes[lane]), i);
    }
  }
  for (int lane = 0; lane < kLanes; lane++) {
    const Place low = placeInSquare(lane, 0), high = placeInSquare(lane, 1);
    *static_cast<uint32_t*>(lanes[lane]) = turned[low.row][low.column] | turned[high.row][high.column] << 16;
  }
}

}  // namespace

bool hasTensorCores() {
  static const char* const setting = std::getenv("EMULATED_TENSOR_CORES");
  return !setting || std::strcmp(setting, "0") != 0;
}

void mma(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  if (!hasTensorCores()) return fault(cudaErrorLaunchFailure, "this GPU has no mma for bfloat16");
  Product own{a, b, c};
  onWholeWarp(multiply, &own);
}

uint32_t movmatrix(uint32_t pair) {
  onWholeWarp(transpose, &pair);
  return pair;
}

}  // namespace emulation
