// Reads and writes Values of either type, as floats. A pack is eight in a row, which take one access in bfloat16.
//
// A kernel's `Dense` variant is for arrays that areDense has passed. It has no branch between its loads, so that a
// thread can wait for several at once. The other variant takes any type, width and address.
#pragma once

#include <cuda_bf16.h>

#include <cstring>

#include "launch.cuh"

// An array stays in registers only if every loop over it is unrolled.
#if defined(__CUDA_ARCH__)
#define GG_UNROLL _Pragma("unroll")
#else
#define GG_UNROLL
#endif

namespace graphgroup {

constexpr int kPack = 8;

struct Pack {
  float floats[kPack];

  __device__ float& operator[](int i) { return floats[i]; }
  __device__ float operator[](int i) const { return floats[i]; }
};

template <typename Element>
__device__ __forceinline__ Pack mapPack(Element element) {
  Pack pack;
  GG_UNROLL
  for (int i = 0; i < kPack; i++) pack[i] = element(i);
  return pack;
}

// clang-format off
__device__ inline Pack packOf(float value) { return mapPack([&](int) { return value; }); }
__device__ inline Pack operator+(const Pack& a, const Pack& b) { return mapPack([&](int i) { return a[i] + b[i]; }); }
__device__ inline Pack operator-(const Pack& a, const Pack& b) { return mapPack([&](int i) { return a[i] - b[i]; }); }
__device__ inline Pack operator*(const Pack& a, const Pack& b) { return mapPack([&](int i) { return a[i] * b[i]; }); }
__device__ inline Pack operator*(const Pack& a, float b) { return a * packOf(b); }
__device__ inline void operator+=(Pack& a, const Pack& b) { a = a + b; }
// clang-format on

__device__ inline float sumOf(const Pack& a) {
  return ((a[0] + a[1]) + (a[2] + a[3])) + ((a[4] + a[5]) + (a[6] + a[7]));
}

// The pack with `filler` after its first `count` elements.
__device__ inline Pack padded(const Pack& pack, int count, float filler) {
  if (count == kPack) return pack;
  return mapPack([&](int i) { return i < count ? pack[i] : filler; });
}

// A pair is two bfloat16 in one word, the earlier in its low half.
__device__ inline float lowOf(uint32_t pair) { return __uint_as_float(pair << 16); }
__device__ inline float highOf(uint32_t pair) { return __uint_as_float(pair & 0xffff0000u); }

__device__ inline uint32_t roundPair(float low, float high) {
  const __nv_bfloat162 rounded = __floats2bfloat162_rn(low, high);
  uint32_t pair;
  memcpy(&pair, &rounded, sizeof pair);
  return pair;
}

__device__ inline float valueAt(Values x, Index at) {
  return x.isBfloat16 ? float(static_cast<const __nv_bfloat16*>(x.data)[at]) : static_cast<const float*>(x.data)[at];
}

__device__ inline void setValue(Values x, Index at, float value) {
  if (x.isBfloat16) {
    static_cast<__nv_bfloat16*>(x.data)[at] = __nv_bfloat16(value);
  } else {
    static_cast<float*>(x.data)[at] = value;
  }
}

__host__ __device__ inline bool isAligned(Values x) { return reinterpret_cast<uintptr_t>(x.data) % sizeof(uint4) == 0; }

// Whether the arrays that are given are bfloat16, in rows of whole, aligned packs.
inline bool areDense(Index width, std::initializer_list<Values> arrays) {
  auto isDense = [](Values x) { return !x || (x.isBfloat16 && isAligned(x)); };
  return width % kPack == 0 && std::all_of(arrays.begin(), arrays.end(), isDense);
}

// An aligned pack of bfloat16, as four pairs.
__device__ inline uint4& pairsAt(Values x, Index at) {
  return *reinterpret_cast<uint4*>(static_cast<__nv_bfloat16*>(x.data) + at);
}

// An aligned pack of float32.
__device__ inline Pack loadFloats(const float* from) {
  const float4 a = reinterpret_cast<const float4*>(from)[0], b = reinterpret_cast<const float4*>(from)[1];
  return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

// `count` values from `at` on, followed by zeros. The dense variants take a whole pack, whatever the count.
template <bool Dense = false>
__device__ __forceinline__ Pack loadPack(Values x, Index at, int count) {
  if (!Dense && (count < kPack || !isAligned(x.from(at)))) {
    return mapPack([&](int i) { return i < count ? valueAt(x, at + i) : 0.f; });
  }
  if (Dense || x.isBfloat16) {
    const uint4 p = pairsAt(x, at);
    return {{lowOf(p.x), highOf(p.x), lowOf(p.y), highOf(p.y), lowOf(p.z), highOf(p.z), lowOf(p.w), highOf(p.w)}};
  }
  return loadFloats(static_cast<const float*>(x.data) + at);
}

template <bool Dense = false>
__device__ __forceinline__ void storePack(Values x, Index at, int count, const Pack& p) {
  if (!Dense && (count < kPack || !isAligned(x.from(at)))) {
    GG_UNROLL
    for (int i = 0; i < kPack; i++) {
      if (i < count) setValue(x, at + i, p[i]);
    }
  } else if (Dense || x.isBfloat16) {
    pairsAt(x, at) = {roundPair(p[0], p[1]), roundPair(p[2], p[3]), roundPair(p[4], p[5]), roundPair(p[6], p[7])};
  } else {
    float4* halves = reinterpret_cast<float4*>(static_cast<float*>(x.data) + at);
    halves[0] = {p[0], p[1], p[2], p[3]};
    halves[1] = {p[4], p[5], p[6], p[7]};
  }
}

// How many elements the pack at `at` has, in a run that ends at `end`.
template <typename Count>
__device__ int countAt(Count at, Count end) {
  return end - at < kPack ? int(end - at) : kPack;
}

// body(at, count), for each pack of n elements.
template <typename Body>
void eachPack(Index n, Body body) {
  constexpr int kThreads = 256;
  launch<kThreads>(partsOf(n, kThreads * kPack), 1, [=] __device__() {
    const Index at = (Index(blockIdx.x) * kThreads + threadIdx.x) * kPack;
    if (at < n) body(at, countAt(at, n));
  });
}

// body(row, column, count), for each pack of each row.
template <typename Body>
void eachPackOfRows(Index rows, Index width, Body body) {
  const Index stride = roundUp(width, kPack);
  eachPack(rows * stride, [=] __device__(Index at, int) {
    const Index row = at / stride, column = at - row * stride;
    body(row, column, countAt(column, width));
  });
}

// body(p, column, count), for the packs of a row that fall to one of so many threads. If `Packs` is not 0, no thread
// may have more than that, and p counts them, so that it can index an array in registers. Otherwise p is 0.
template <int Packs, typename Body>
__device__ __forceinline__ void eachOwnPack(int thread, int threads, int width, Body body) {
  if constexpr (Packs == 0) {
    for (int column = thread * kPack; column < width; column += threads * kPack)
      body(0, column, countAt(column, width));
  } else {
    GG_UNROLL
    for (int p = 0; p < Packs; p++) {
      const int column = (p * threads + thread) * kPack;
      if (column < width) body(p, column, countAt(column, width));
    }
  }
}

}  // namespace graphgroup
