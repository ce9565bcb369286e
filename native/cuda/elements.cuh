// Functions of single elements.
#pragma once

#include <cmath>

#include "packs.cuh"

namespace graphgroup {

// As src/common/random.ts has it.
__device__ inline uint32_t randomBits(uint32_t seed, Index index) {
  uint32_t x = uint32_t(index) * 0x9e3779b9u + seed;
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return x ^ (x >> 16);
}

// The same masks as on the CPU.
struct DropoutMask {
  uint32_t seed = 0, threshold = 0;
  float scale = 1;

  __device__ float apply(float value, Index index) const {
    if (threshold == 0) return value;
    return randomBits(seed, index) >> 8 < threshold ? 0.f : value * scale;
  }

  __device__ Pack apply(Pack pack, Index first) const {
    if (threshold == 0) return pack;
    GG_UNROLL
    for (int i = 0; i < kPack; i++) pack[i] = apply(pack[i], first + i);
    return pack;
  }
};

inline DropoutMask dropoutMask(float rate, uint32_t seed) { return {seed, uint32_t(rate * (1 << 24)), 1 / (1 - rate)}; }

constexpr float kLog2E = 1.44269504f;

__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

}  // namespace graphgroup
