#include "../newton-schulz.h"
#include "launch.cuh"
#include "products.cuh"

namespace graphgroup::newton_schulz {
namespace {

// The norm stays on the GPU, so that a step never waits for it.
void normalize(Floats x, Scratch& scratch) {
  constexpr int kThreads = 256;
  const Index blocks = std::min<Index>(kThreads, partsOf(x.size, 16 * kThreads));
  float* ofBlock = scratch.take<float>(blocks);
  launch<kThreads>(blocks, 1, [=] __device__() {
    float sum = 0;
    for (Index i = blockIdx.x * kThreads + threadIdx.x; i < x.size; i += gridDim.x * kThreads) sum += x[i] * x[i];
    sum = overBlock(sum);
    if (threadIdx.x == 0) ofBlock[blockIdx.x] = sum;
  });
  launch<kThreads>(blocks, 1, [=] __device__() {
    const float inverse = 1 / (sqrtf(overBlock(threadIdx.x < blocks ? ofBlock[threadIdx.x] : 0.f)) + kEpsilon);
    for (Index i = blockIdx.x * kThreads + threadIdx.x; i < x.size; i += gridDim.x * kThreads) x[i] *= inverse;
  });
}

}  // namespace

void orthogonalize(Floats matrix, Index rows, Index columns) {
  const Index m = std::min(rows, columns), n = std::max(rows, columns);
  const bool isTall = rows > columns;
  Scratch scratch;
  Floats x = matrix, next{scratch.take<float>(m * n), m * n};
  const Floats gram{scratch.take<float>(m * m), m * m}, factor{scratch.take<float>(m * m), m * m};

  normalize(x, scratch);
  for (int iteration = 0; iteration < kIterations; iteration++) {
    const Operand stored{x, columns}, wide = stored.t(isTall);
    multiply(m, m, n, wide, wide.t(), gram, m);
    multiply(m, m, m, {gram, m}, {gram, m}, factor, m);
    eachElement(m * m, [=] __device__(Index i) {
      factor[i] = kCubic * gram[i] + kQuintic * factor[i] + (i % (m + 1) == 0 ? kLinear : 0.f);
    });
    const Operand square{factor, m};
    multiply(rows, columns, m, isTall ? stored : square, isTall ? square : stored, next, columns);
    std::swap(x, next);
  }
  if (x.data != matrix.data) copy(matrix, x);
}

}  // namespace graphgroup::newton_schulz
