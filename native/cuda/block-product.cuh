// A small matrix product inside a kernel, by all threads of one block of kBlock.
#pragma once

#include "packs.cuh"

namespace graphgroup {

// A row-major matrix, or its transpose.
struct Matrix {
  Values values;
  Index stride;
  bool transposed = false;

  __device__ Matrix t() const { return {values, stride, !transposed}; }
};

constexpr int kTile = kWarp, kWarps = kBlock / kWarp;

// Fills a tile from (top, left) on, with zeros beyond the matrix. The lanes run along its memory.
__device__ inline void loadTile(float* tile, int step, const Matrix& from, int top, int left, int rows, int columns) {
  for (int line = warpNumber(); line < kTile; line += kWarps) {
    const int i = from.transposed ? laneNumber() : line, j = from.transposed ? line : laneNumber();
    const Index at = from.transposed ? (left + j) * from.stride + top + i : (top + i) * from.stride + left + j;
    tile[i * step + j] = top + i < rows && left + j < columns ? valueAt(from.values, at) : 0.f;
  }
}

// c[m, n] = a[m, k] b[k, n], or with `accumulate` that is added to c. Before it reads, it waits for what
// the block has written; and when it returns, the whole block can see c.
__device__ inline void blockProduct(int m, int n, int k, const Matrix& a, const Matrix& b, const Matrix& c,
                                    bool accumulate = false) {
  // The longer rows spread a column over the banks.
  __shared__ float4 aTile[kTile][kTile / 4 + 1];
  __shared__ float bTile[kTile][kTile + 1];
  constexpr int kRowsEach = kTile / kWarps;
  const int lane = laneNumber(), warp = warpNumber();

  for (int top = 0; top < m; top += kTile) {
    for (int left = 0; left < n; left += kTile) {
      float sums[kRowsEach] = {};
      for (int deep = 0; deep < k; deep += kTile) {
        __syncthreads();
        loadTile(reinterpret_cast<float*>(aTile), kTile + 4, a, top, deep, m, k);
        loadTile(reinterpret_cast<float*>(bTile), kTile + 1, b, deep, left, k, n);
        __syncthreads();
        for (int p = 0; p < kTile && deep + p < k; p += 4) {
          const float4 down = {bTile[p][lane], bTile[p + 1][lane], bTile[p + 2][lane], bTile[p + 3][lane]};
          for (int r = 0; r < kRowsEach; r++) {
            if (top + r * kWarps + warp >= m) continue;
            const float4 across = aTile[r * kWarps + warp][p / 4];
            sums[r] += across.x * down.x + across.y * down.y + across.z * down.z + across.w * down.w;
          }
        }
      }
      for (int r = 0; r < kRowsEach; r++) {
        const int i = top + r * kWarps + warp, j = left + lane;
        const Index at = i * c.stride + j;
        if (i < m && j < n) setValue(c.values, at, sums[r] + (accumulate ? valueAt(c.values, at) : 0.f));
      }
    }
  }
  __syncthreads();
}

}  // namespace graphgroup
