// What nvcc gives the code of a kernel.
#pragma once

#include <math.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time in the whole process, so it can have the only copy of these and of the indices below.
#define __shared__ static

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace emulation {
// threads.cc
uint64_t shuffle(unsigned mask, uint64_t bits, int lane);
// Waits for all lanes of the warp. The last to come calls `instruction` with the `operands` of each.
void onWholeWarp(void (*instruction)(void* const* operandsOfLanes), void* operands);

// tensor-cores.cc has these, in the place of PTX.
bool hasTensorCores();
// mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
void mma(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);
// movmatrix.sync.aligned.m8n8.trans.b16
uint32_t movmatrix(uint32_t pair);
}  // namespace emulation

void __syncthreads();

template <typename T>
T __shfl_sync(unsigned mask, T value, int lane) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulation::shuffle(mask, bits, lane);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int laneMask) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ laneMask);
}

inline unsigned __float_as_uint(float value) {
  unsigned bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline float __uint_as_float(unsigned bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline float rsqrtf(float value) noexcept { return 1 / sqrtf(value); }
