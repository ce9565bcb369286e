// Passes over the flat arrays of the shards.
#include <numeric>

#include "elements.cuh"
#include "fill.h"
#include "launch.cuh"

namespace graphgroup {

void fill(Floats x, float value) {
  eachPack(x.size, [=] __device__(Index at, int count) { storePack(x, at, count, packOf(value)); });
}

void clear(Values x) { check(cudaMemsetAsync(x.data, 0, x.bytesOf(x.size), Stream::current().handle())); }

void copy(Floats to, Floats from) {
  check(cudaMemcpyAsync(to.data, from.data, to.size * sizeof(float), cudaMemcpyDeviceToDevice,
                        Stream::current().handle()));
}

void addAndClear(Floats accumulator, Floats gradient) {
  eachPack(gradient.size, [=] __device__(Index at, int count) {
    storePack(accumulator, at, count, loadPack(accumulator, at, count) + loadPack(gradient, at, count));
    storePack(gradient, at, count, Pack{});
  });
}

// Waits for the GPU.
double sumOfSquares(Floats x) {
  constexpr int kThreads = 256;
  std::vector<double> sums(std::min<Index>(1024, partsOf(x.size, 16 * kThreads)));
  Scratch scratch;
  double* ofBlock = scratch.take<double>(sums.size());
  launch<kThreads>(sums.size(), 1, [=] __device__() {
    double sum = 0;
    // Squared as a float, so that a gradient whose square Adam cannot hold has an infinite norm.
    for (Index i = blockIdx.x * kThreads + threadIdx.x; i < x.size; i += gridDim.x * kThreads) sum += x[i] * x[i];
    sum = overBlock(sum);
    if (threadIdx.x == 0) ofBlock[blockIdx.x] = sum;
  });
  Stream::current().download(sums.data(), ofBlock, sums.size() * sizeof(double));
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// What update-rules.h is written in. A thread handles one element at a time.
#define GG_DEVICE __device__

using Vec = float;
using BitVec = uint32_t;

__device__ inline Vec load(const float* from) { return *from; }
__device__ inline void store(float* to, Vec v) { *to = v; }
using std::sqrt;
__device__ inline Vec larger(Vec a, Vec b) { return a > b ? a : b; }
__device__ inline Vec magnitude(Vec v) { return std::fabs(v); }
__device__ inline BitVec bitsOf(Vec v) { return __float_as_uint(v); }
__device__ inline Vec fromBits(BitVec bits) { return __uint_as_float(bits); }

template <typename Body>
void eachVecOf(Index n, Body body) {
  eachElement(n, body);
}

}  // namespace graphgroup

#include "../update-rules.h"
