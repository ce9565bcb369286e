// The innermost step of a product in bfloat16, for each unit of a CPU that can take it.
#pragma once

#include "simd.h"

// GCC has this header from version 11, and by then knows AVX512-BF16 too.
#if defined(__AVX512F__) && __has_include(<amxbf16intrin.h>) && !defined(GG_ASSEMBLER_LACKS_AMX)
#define GG_HAS_BFLOAT16_UNITS
#include <cpuid.h>
#endif

namespace graphgroup::bfloat16 {

// A tile has 16 x 16 pairs of bfloat16, each pair in the place of one float. A's is [row][pair] and B's [pair][column].
constexpr int kTileSide = 16, kTileFloats = kTileSide * kTileSide;
// A square of C is two tiles by two.
constexpr int kSquareSide = 2 * kTileSide;

// sums[32][32] = a b. For each of `steps` along the depth, `a` has two tiles and so has `b`.
using SumSquare = void(Index steps, const float* a, const float* b, float* sums);

// On any CPU, and slower than float32. It is for tests, and to see what the rounding does to a model.
inline void sumSquareEmulated(Index steps, const float* a, const float* b, float* sums) {
  constexpr int kRows = 8;
  auto low = [](Vec pairs) { return (Vec)((BitVec)pairs << 16); };
  auto high = [](Vec pairs) { return (Vec)((BitVec)pairs & 0xffff0000u); };
  for (int row = 0; row < kSquareSide; row += kRows) {
    Vec totals[kSquareSide / kLanes][kRows] = {};
    for (Index step = 0; step < steps; step++) {
      float lows[kRows * kTileSide], highs[kRows * kTileSide];
      for (int i = 0; i < kRows * kTileSide; i += kLanes) {
        const Vec pairs = load(a + 2 * step * kTileFloats + row * kTileSide + i);
        store(lows + i, low(pairs));
        store(highs + i, high(pairs));
      }
      for (int column = 0; column < kSquareSide; column += kLanes) {
        const float* right = b + (2 * step + column / kTileSide) * kTileFloats + column % kTileSide;
        Vec own[kRows];
        std::copy_n(totals[column / kLanes], kRows, own);
        for (int p = 0; p < kTileSide; p++) {
          const Vec pairs = load(right + p * kTileSide);
#pragma GCC unroll 8
          for (int r = 0; r < kRows; r++)
            own[r] = own[r] + lows[r * kTileSide + p] * low(pairs) + highs[r * kTileSide + p] * high(pairs);
        }
        std::copy_n(own, kRows, totals[column / kLanes]);
      }
    }
    for (int r = 0; r < kRows; r++) {
      for (int column = 0; column < kSquareSide; column += kLanes)
        store(sums + (row + r) * kSquareSide + column, totals[column / kLanes][r]);
    }
  }
}

#if defined(GG_HAS_BFLOAT16_UNITS)

inline bool hasAvx512Bf16() {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax >> 5 & 1);
}

// AMX-BF16 and AMX-TILE.
inline bool hasAmx() {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (edx >> 22 & 1) && (edx >> 24 & 1);
}

__attribute__((target("avx512f,avx512bw,avx512bf16"))) inline void sumSquareAvx512(Index steps, const float* a,
                                                                                   const float* b, float* sums) {
  constexpr int kRows = 8;
  for (int row = 0; row < kSquareSide; row += kRows) {
    __m512 totals[kRows][2] = {};
    for (Index at = 0; at < steps * 2 * kTileFloats; at += 2 * kTileFloats) {
      for (int p = 0; p < kTileSide; p++) {
        const __m512bh first = (__m512bh)_mm512_loadu_ps(b + at + p * kTileSide);
        const __m512bh second = (__m512bh)_mm512_loadu_ps(b + at + kTileFloats + p * kTileSide);
#pragma GCC unroll 8
        for (int r = 0; r < kRows; r++) {
          const __m512bh left = (__m512bh)_mm512_set1_ps(a[at + (row + r) * kTileSide + p]);
          totals[r][0] = _mm512_dpbf16_ps(totals[r][0], first, left);
          totals[r][1] = _mm512_dpbf16_ps(totals[r][1], second, left);
        }
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; r++) {
      _mm512_storeu_ps(sums + (row + r) * kSquareSide, totals[r][0]);
      _mm512_storeu_ps(sums + (row + r) * kSquareSide + kTileSide, totals[r][1]);
    }
  }
}

// Gives this thread's eight tile registers their shape.
__attribute__((target("amx-tile"))) inline void configureAmx() {
  struct Config {
    uint8_t palette, startRow, reserved[14];
    uint16_t rowBytes[16];
    uint8_t rows[16];
  };
  // A constant, since GCC takes the instruction to read only eight bytes, and would drop stores to the others.
  alignas(64) static const Config config{1, 0, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  _tile_loadconfig(&config);
}

__attribute__((target("amx-tile"))) inline void releaseAmx() { _tile_release(); }

__attribute__((target("amx-tile,amx-bf16"))) inline void sumSquareAmx(Index steps, const float* a, const float* b,
                                                                      float* sums) {
  // GCC does not know that loading a tile reads memory.
  asm volatile("" ::: "memory");
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
  for (Index step = 0; step < steps; step++, a += 2 * kTileFloats, b += 2 * kTileFloats) {
    _tile_loadd(4, a, 64);
    _tile_loadd(6, b, 64);
    _tile_dpbf16ps(0, 4, 6);
    _tile_loadd(7, b + kTileFloats, 64);
    _tile_dpbf16ps(1, 4, 7);
    _tile_loadd(5, a + kTileFloats, 64);
    _tile_dpbf16ps(2, 5, 6);
    _tile_dpbf16ps(3, 5, 7);
  }
  constexpr int kRowBytes = kSquareSide * sizeof(float);
  _tile_stored(0, sums, kRowBytes);
  _tile_stored(1, sums + kTileSide, kRowBytes);
  _tile_stored(2, sums + kTileSide * kSquareSide, kRowBytes);
  _tile_stored(3, sums + kTileSide * kSquareSide + kTileSide, kRowBytes);
}

#endif

}  // namespace graphgroup::bfloat16
