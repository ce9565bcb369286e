// The shapes in which kernels are launched, and sums across their threads.
//
// Nothing here or in any kernel adds atomically: the order of each sum is fixed, so results repeat to the bit.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "../kernels.h"
#include "stream.h"

namespace graphgroup {

constexpr int kWarp = 32;
constexpr int kBlock = 128;

__host__ __device__ inline Index partsOf(Index n, Index size) { return (n + size - 1) / size; }

// Memory for one call of a kernel.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    for (void* memory : taken_) stream_.release(memory);
  }

  template <typename T>
  T* take(Index count) {
    taken_.push_back(stream_.allocate(count * sizeof(T)));
    return static_cast<T*>(taken_.back());
  }

  Values takeValues(Index count, bool isBfloat16) {
    return {take<char>(count * (isBfloat16 ? 2 : 4)), count, isBfloat16};
  }

  // The GPU's copy of an array of the host, or null for one that was left out.
  template <typename T>
  const T* upload(const T* data, Index count) {
    if (!data) return nullptr;
    T* copy = take<T>(count);
    stream_.upload(copy, data, count * sizeof(T));
    return copy;
  }
  template <typename T>
  const T* upload(Span<T> array) {
    return upload(array.data, array.size);
  }
  template <typename T>
  const T* upload(const std::vector<T>& array) {
    return upload(array.data(), array.size());
  }

 private:
  Stream& stream_ = Stream::current();
  std::vector<void*> taken_;
};

template <int Threads, int Resident, typename Body>
__global__ void __launch_bounds__(Threads, Resident) run(Body body) {
  body();
}

// Queues body() on every thread of a grid of blocks. Registers are shared out so that `Resident` blocks fit on a
// multiprocessor. With 0 the compiler chooses, and may spill a few to fit one more.
template <int Threads, int Resident = 0, typename Body>
void launch(Index blocks, Index blockRows, Body body) {
  if (blocks == 0 || blockRows == 0) return;
  require(blocks <= INT32_MAX, "an array is too large for one kernel");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(unsigned(blocks), unsigned(blockRows));
  config.blockDim = dim3(Threads);
  config.stream = Stream::current().handle();
  check(cudaLaunchKernelEx(&config, run<Threads, Resident, Body>, body));
}

__device__ inline int laneNumber() { return threadIdx.x % kWarp; }
__device__ inline int warpNumber() { return threadIdx.x / kWarp; }

// body(i), for each i below n.
template <typename Body>
void eachElement(Index n, Body body) {
  constexpr int kThreads = 256, kEach = 4;
  launch<kThreads>(partsOf(n, kThreads * kEach), 1, [=] __device__() {
    for (int step = 0; step < kEach; step++) {
      const Index i = (Index(blockIdx.x) * kEach + step) * kThreads + threadIdx.x;
      if (i < n) body(i);
    }
  });
}

// body(row), on all lanes of a warp.
template <int Resident = 0, typename Body>
void eachRow(Index rows, Body body) {
  launch<kBlock, Resident>(partsOf(rows, kBlock / kWarp), 1, [=] __device__() {
    const Index row = Index(blockIdx.x) * (kBlock / kWarp) + warpNumber();
    if (row < rows) body(row);
  });
}

template <typename T>
__device__ T exchange(T value, int distance) {
  return __shfl_xor_sync(0xffffffffu, value, distance);
}

struct Plus {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

// It passes over a NaN, which the sum of exponentials that follows it does not.
struct Larger {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Every lane of the warp must call it, and all get the result.
template <typename T, typename Join = Plus>
__device__ T overWarp(T value, Join join = {}) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) value = join(value, exchange(value, distance));
  return value;
}

// The same for a block, whose warps must be a power of two.
template <typename T, typename Join = Plus>
__device__ T overBlock(T value, Join join = {}) {
  __shared__ T ofWarp[kWarp];
  value = overWarp(value, join);
  // The last call's readers must be done.
  __syncthreads();
  if (laneNumber() == 0) ofWarp[warpNumber()] = value;
  __syncthreads();
  const int warps = blockDim.x / kWarp;
  value = ofWarp[laneNumber() & (warps - 1)];
  for (int distance = warps / 2; distance > 0; distance /= 2) value = join(value, exchange(value, distance));
  return value;
}

}  // namespace graphgroup
