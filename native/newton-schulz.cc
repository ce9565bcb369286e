#include "newton-schulz.h"

#include "gemm.h"
#include "kernels.h"

namespace graphgroup::newton_schulz {
namespace {

// A whole number of the product's tiles, on every instruction set.
constexpr Index kBandRows = 12;

// c[m, m] = a b, which is known to be symmetric. Only the lower half is multiplied out.
void multiplySymmetric(Index m, Index k, const float* a, const Operand& b, float* c) {
  thread_local Scratch home;
  const Packed all = pack(k, m, b, home);
  for (Index first = 0; first < m; first += kBandRows) {
    const Index end = std::min(m, first + kBandRows);
    multiply(end - first, {a + first * k, k}, {all.panels, k, std::min(m, roundUp(end, 16))}, {c + first * m, m});
  }
  mirrorLowerHalf(c, m);
}

}  // namespace

void orthogonalize(Floats matrix, Index rows, Index columns) {
  const Index m = std::min(rows, columns), n = std::max(rows, columns);
  thread_local Scratch homes[4];
  float *x = homes[0].reserve(m * n), *next = homes[1].reserve(m * n);
  float *gram = homes[2].reserve(m * m), *factor = homes[3].reserve(m * m);

  const float* wide = matrix.data;
  if (rows > columns) {
    transpose(matrix.data, rows, columns, x);
    wide = x;
  }
  const float inverse = 1 / (std::sqrt(sumOfSquares(matrix)) + kEpsilon);
  eachVec(m * n, [&](Index i, auto lanes) { lanes.store(x + i, lanes.load(wide + i) * inverse); });

  for (int iteration = 0; iteration < kIterations; iteration++) {
    multiplySymmetric(m, n, x, {x, n, true}, gram);
    multiplySymmetric(m, m, gram, {gram, m}, factor);
    eachVec(m * m, [&](Index i, auto lanes) {
      lanes.store(factor + i, kCubic * lanes.load(gram + i) + kQuintic * lanes.load(factor + i));
    });
    for (Index i = 0; i < m; i++) factor[i * m + i] += kLinear;
    multiply(m, n, m, {factor, m}, {x, n}, {next, n});
    std::swap(x, next);
  }
  if (rows > columns) return transpose(x, m, n, matrix.data);
  std::copy_n(x, m * n, matrix.data);
}

}  // namespace graphgroup::newton_schulz
