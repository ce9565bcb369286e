// The two matrix instructions of a warp that attention uses. The tests' emulation has its own in their place.
//
// A lane's group is lane / 4, and its member number is lane % 4. Of an 8 by 8 matrix, a lane holds two elements: those
// in the row `group` and the columns 2 * member and the next.
#pragma once

#include "launch.cuh"

namespace graphgroup {

// Whether the code is for sm_80 or later. If not, the instructions below must not be reached.
__device__ __forceinline__ bool hasTensorCores() {
#if !defined(__CUDACC__)
  return emulation::hasTensorCores();
#elif __CUDA_ARCH__ >= 800
  return true;
#else
  return false;
#endif
}

// c[16, 8] += a[16, 16] b[8, 16]', where a and b are bfloat16, all in 8 by 8 matrices. Those of a are its top left,
// bottom left, top right and bottom right; of b its left and right; of c its top and bottom.
__device__ __forceinline__ void multiplyAdd(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
#if !defined(__CUDACC__)
  emulation::mma(c, a, b);
#elif __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#endif
}

// The transpose of an 8 by 8 matrix of bfloat16.
__device__ __forceinline__ uint32_t transposePairs(uint32_t pair) {
  uint32_t turned = 0;
#if !defined(__CUDACC__)
  turned = emulation::movmatrix(pair);
#elif __CUDA_ARCH__ >= 800
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(turned) : "r"(pair));
#endif
  return turned;
}

__device__ inline int groupNumber() { return laneNumber() / 4; }
__device__ inline int memberNumber() { return laneNumber() % 4; }

// The value that the lanes of another group hold. Every lane of the warp must call it.
__device__ inline float ofGroup(float value, int group) { return __shfl_sync(0xffffffffu, value, 4 * group); }

// Every lane of the warp must call it, and each gets the result of its group.
template <typename Join = Plus>
__device__ float overGroup(float value, Join join = {}) {
  value = join(value, exchange(value, 1));
  return join(value, exchange(value, 2));
}

}  // namespace graphgroup
