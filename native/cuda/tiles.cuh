// A warp's products of tiles, which are up to 16 rows of one head. All lanes must call each function.
//
// Tiles go straight from global memory to registers. Of each strip of 32 columns, a lane reads one pack of the row
// `group` and one of the row `group + 8`. Pair j of all those packs is then an 8 by 8 matrix for the tensor cores. Its
// columns are not neighbours in memory, which is no matter: a dot product may take columns in any order, and a mix of
// rows leaves each column in the lane that read it.
//
// Dense tiles are multiplied as they are. Any others keep the precision of float32: each value is split into three
// bfloat16 terms, and the six largest of the nine products are added. GPUs before sm_80 use plain arithmetic.
#pragma once

#include "mma.cuh"
#include "packs.cuh"

namespace graphgroup {

constexpr int kTileRows = 16, kStrip = 4 * kPack;
// A mix has sums for so many columns.
constexpr int kMixStrips = 2, kMixColumns = kMixStrips * kStrip;

// It reads as zeros beyond its rows and columns.
struct Tile {
  Values values;  // from its first element on
  int stride, rows, columns;

  __device__ bool has(int row, int column) const { return row < rows && column < columns; }
  __device__ Index indexOf(int row, int column) const { return Index(row) * stride + column; }

  template <bool Dense>
  __device__ Pack packAt(int row, int column) const {
    return has(row, column) ? loadPack<Dense>(values, indexOf(row, column), countAt(column, columns)) : Pack{};
  }
};

// A lane's row in the top or bottom half of a tile, and its first column in a strip.
__device__ inline int ownRow(int half) { return groupNumber() + 8 * half; }
__device__ inline int ownColumn(int strip) { return strip * kStrip + memberNumber() * kPack; }

// A 16 by 16 matrix. A lane has four elements in each of its two rows.
struct Square {
  float sides[2][4];  // the left and the right one, as multiplyAdd has its c

  __device__ float& at(int half, int i) { return sides[i / 2][2 * half + i % 2]; }
  __device__ float at(int half, int i) const { return sides[i / 2][2 * half + i % 2]; }
  __device__ static int columnOf(int i, int member = memberNumber()) { return i / 2 * 8 + 2 * member + i % 2; }
};

// body(half, i), for each of a lane's elements of a Square.
template <typename Body>
__device__ __forceinline__ void eachOfSquare(Body body) {
  GG_UNROLL
  for (int n = 0; n < 8; n++) body(n / 4, n % 4);
}

// Sums for 16 rows of kMixColumns. A lane has a pack of each strip in each of its two rows.
struct Mix {
  float pairs[kMixStrips][4][4];  // by strip and pair, as multiplyAdd has its c

  __device__ float& at(int half, int strip, int i) { return pairs[strip][i / 2][2 * half + i % 2]; }

  __device__ void scaleRow(int half, float factor) {
    GG_UNROLL
    for (int n = 0; n < kMixStrips * kPack; n++) at(half, n / kPack, n % kPack) *= factor;
  }

  // Into the columns from `left` on.
  template <bool Dense>
  __device__ __forceinline__ void store(const Tile& to, int left) {
    GG_UNROLL
    for (int n = 0; n < 2 * kMixStrips; n++) {
      const int half = n / kMixStrips, strip = n % kMixStrips, row = ownRow(half), column = left + ownColumn(strip);
      if (!to.has(row, column)) continue;
      const Pack pack = mapPack([&](int i) { return at(half, strip, i); });
      storePack<Dense>(to.values, to.indexOf(row, column), countAt(column, to.columns), pack);
    }
  }
};

// Four pairs, each as the sum of its terms, the largest first.
template <bool Dense>
struct Terms {
  static constexpr int kCount = Dense ? 1 : 3;
  uint32_t pairs[kCount][4];

  __device__ void set(int j, float low, float high) {
    GG_UNROLL
    for (int term = 0; term < kCount; term++) {
      pairs[term][j] = roundPair(low, high);
      low -= lowOf(pairs[term][j]);
      high -= highOf(pairs[term][j]);
    }
  }

  // body(a's term, b's term), for the products that float32 can tell from 0, the smallest first.
  template <typename Body>
  __device__ __forceinline__ static void eachProduct(Body body) {
    GG_UNROLL
    for (int order = kCount - 1; order >= 0; order--) {
      GG_UNROLL
      for (int term = 0; term < kCount; term++) {
        if (term <= order) body(term, order - term);
      }
    }
  }
};

template <bool Dense>
__device__ __forceinline__ Terms<Dense> termsAt(const Tile& tile, int row, int column) {
  if constexpr (Dense) {
    uint4 pairs{};
    if (tile.has(row, column)) pairs = pairsAt(tile.values, tile.indexOf(row, column));
    return {{{pairs.x, pairs.y, pairs.z, pairs.w}}};
  } else {
    const Pack pack = tile.packAt<false>(row, column);
    Terms<false> terms;
    GG_UNROLL
    for (int j = 0; j < 4; j++) terms.set(j, pack[2 * j], pack[2 * j + 1]);
    return terms;
  }
}

// A lane's packs of some strips, from the column `left` on. All are asked for before any is used.
template <bool Dense, int Strips>
struct StripsOf {
  Terms<Dense> halves[Strips][2];

  __device__ __forceinline__ StripsOf(const Tile& tile, int left) {
    GG_UNROLL
    for (int n = 0; n < 2 * Strips; n++)
      halves[n / 2][n % 2] = termsAt<Dense>(tile, ownRow(n % 2), left + ownColumn(n / 2));
  }
};

template <bool Dense>
__device__ __forceinline__ Square plainDots(const Tile& a, const Tile& b) {
  Square dots{};
  for (int column = 0; column < a.columns; column += kPack) {
    const Pack own[2] = {a.packAt<Dense>(ownRow(0), column), a.packAt<Dense>(ownRow(1), column)};
    GG_UNROLL
    for (int i = 0; i < 4; i++) {
      const Pack other = b.packAt<Dense>(Square::columnOf(i), column);
      dots.at(0, i) += sumOf(own[0] * other);
      dots.at(1, i) += sumOf(own[1] * other);
    }
  }
  return dots;
}

// a b': the dot product of each row of a with each row of b. It reads so many strips at a time.
template <bool Dense, int Strips = Dense ? 2 : 1>
__device__ __forceinline__ Square dotsOf(const Tile& a, const Tile& b) {
  if (!hasTensorCores()) return plainDots<Dense>(a, b);
  Square dots{};
  for (int left = 0; left < a.columns; left += Strips * kStrip) {
    const StripsOf<Dense, Strips> ofA(a, left), ofB(b, left);
    GG_UNROLL
    for (int n = 0; n < 4 * Strips; n++) {
      const int strip = n / 4, side = n % 2, j = n % 4 / 2 * 2;
      if (left + strip * kStrip >= a.columns || 8 * side >= b.rows) continue;
      Terms<Dense>::eachProduct([&](int aTerm, int bTerm) {
        const auto &top = ofA.halves[strip][0].pairs[aTerm], &bottom = ofA.halves[strip][1].pairs[aTerm];
        const auto& other = ofB.halves[strip][side].pairs[bTerm];
        multiplyAdd(dots.sides[side], {top[j], bottom[j], top[j + 1], bottom[j + 1]}, {other[j], other[j + 1]});
      });
    }
  }
  return dots;
}

template <bool Dense>
__device__ __forceinline__ void addPlainMix(Mix& mix, const Square& weights, const Tile& tile, int left) {
  for (int distance = 0; distance < 4; distance++) {
    GG_UNROLL
    for (int i = 0; i < 4; i++) {
      const float top = exchange(weights.at(0, i), distance), bottom = exchange(weights.at(1, i), distance);
      GG_UNROLL
      for (int strip = 0; strip < kMixStrips; strip++) {
        const Pack pack = tile.packAt<Dense>(Square::columnOf(i, memberNumber() ^ distance), left + ownColumn(strip));
        GG_UNROLL
        for (int n = 0; n < kPack; n++) {
          mix.at(0, strip, n) += top * pack[n];
          mix.at(1, strip, n) += bottom * pack[n];
        }
      }
    }
  }
}

// mix += weights tile, for the tile's columns from `left` on.
template <bool Dense>
__device__ __forceinline__ void addMix(Mix& mix, const Square& weights, const Tile& tile, int left) {
  if (!hasTensorCores()) return addPlainMix<Dense>(mix, weights, tile, left);
  const StripsOf<Dense, kMixStrips> strips(tile, left);
  Terms<Dense> ofWeights;
  GG_UNROLL
  for (int j = 0; j < 4; j++) ofWeights.set(j, weights.at(j % 2, j / 2 * 2), weights.at(j % 2, j / 2 * 2 + 1));
  GG_UNROLL
  for (int n = 0; n < 4 * kMixStrips; n++) {
    const int strip = n / 4, j = n % 4;
    if (left + strip * kStrip >= tile.columns) continue;
    uint32_t turned[Terms<Dense>::kCount][2];
    GG_UNROLL
    for (int term = 0; term < Terms<Dense>::kCount; term++) {
      turned[term][0] = transposePairs(strips.halves[strip][0].pairs[term][j]);
      turned[term][1] = tile.rows > 8 ? transposePairs(strips.halves[strip][1].pairs[term][j]) : 0;
    }
    Terms<Dense>::eachProduct(
        [&](int aTerm, int bTerm) { multiplyAdd(mix.pairs[strip][j], ofWeights.pairs[aTerm], turned[bTerm]); });
  }
}

// The dot product of one of the lane's rows in a with the same row in b.
template <bool Dense>
__device__ __forceinline__ float dotOfOwnRow(const Tile& a, const Tile& b, int half) {
  float sum = 0;
  for (int column = ownColumn(0); column < a.columns; column += kStrip) {
    sum += sumOf(a.packAt<Dense>(ownRow(half), column) * b.packAt<Dense>(ownRow(half), column));
  }
  return overGroup(sum);
}

}  // namespace graphgroup
