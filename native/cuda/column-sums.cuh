// Sums down the columns of a matrix, in two launches: blocks sum runs of rows, and then those partial sums are added.
#pragma once

#include "packs.cuh"

namespace graphgroup {

// A block that sums has this many threads, and a warp's packs cover as many columns.
constexpr int kSumBlock = kWarp * kPack, kSumWarps = kSumBlock / kWarp;

// The rows of a run: enough that the partial sums are few beside the matrix.
inline Index runLength(Index rows) { return std::max<Index>(64, roundUp(partsOf(rows, 512), kSumWarps)); }

// Adds up the warps' packs lane by lane, and writes the first `columns` of the sums. The whole block must call it.
__device__ inline void storeSumOverWarps(const Pack& pack, float* to, Index columns) {
  // The longer rows spread a pack over the banks.
  __shared__ float ofWarp[kSumWarps][kPack][kWarp + kWarp / kPack];
  __syncthreads();
  GG_UNROLL
  for (int i = 0; i < kPack; i++) ofWarp[warpNumber()][i][laneNumber()] = pack[i];
  __syncthreads();
  float sum = 0;
  for (int warp = 0; warp < kSumWarps; warp++) sum += ofWarp[warp][threadIdx.x % kPack][threadIdx.x / kPack];
  if (threadIdx.x < columns) to[threadIdx.x] = sum;
}

// Adds the first `width` columns of each run's partial sums to `sums`, and the next so many to `moreSums`.
inline void addPartialSums(const float* partial, Index runs, Index stride, Index width, float* sums,
                           float* moreSums = nullptr) {
  launch<kSumBlock>(partsOf(width, kWarp), moreSums ? 2 : 1, [=] __device__() {
    __shared__ float ofWarp[kSumWarps][kWarp];
    const Index column = Index(blockIdx.x) * kWarp + laneNumber();
    const float* own = partial + blockIdx.y * width + column;
    float sum = 0;
    for (int run = warpNumber(), end = column < width ? int(runs) : 0; run < end; run += kSumWarps)
      sum += own[run * stride];
    ofWarp[warpNumber()][laneNumber()] = sum;
    __syncthreads();
    if (warpNumber() > 0 || column >= width) return;
    for (int warp = 1; warp < kSumWarps; warp++) sum += ofWarp[warp][laneNumber()];
    (blockIdx.y == 0 ? sums : moreSums)[column] += sum;
  });
}

// Adds packAt(row, column, count) of all rows to `sums`. It is called once for each pack, so it may write too.
template <typename PackAt>
void addColumnSums(Index rows, Index width, float* sums, PackAt packAt) {
  const Index run = runLength(rows), runs = partsOf(rows, run);
  Scratch scratch;
  float* partial = scratch.take<float>(runs * width);
  launch<kSumBlock>(partsOf(width, kSumBlock), runs, [=] __device__() {
    const Index left = Index(blockIdx.x) * kSumBlock, column = left + laneNumber() * kPack;
    const Index first = blockIdx.y * run, end = first + run < rows ? first + run : rows;
    Pack sum{};
    if (column < width) {
      for (Index row = first + warpNumber(); row < end; row += kSumWarps)
        sum += packAt(row, column, countAt(column, width));
    }
    storeSumOverWarps(sum, partial + blockIdx.y * width + left, width - left);
  });
  addPartialSums(partial, runs, width, width, sums);
}

}  // namespace graphgroup
