// The innermost step of an 8-bit product, for each unit of a CPU that can take it.
//
// `add` gets cells of four activations from 0 to 127, and cells of four weights from -127 to 127. So two products
// always fit 16 bits together, no instruction saturates, and every unit's `total` is the exact sum.
// kSums is how many sums the registers hold. Instructions beyond the build's own are written as assembly, so that one
// template serves all units.
#pragma once

#include "simd.h"

#if defined(__AVX2__)
#include <cpuid.h>
#elif defined(GG_NEON) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace graphgroup::prepared {

using ShortVec = int16_t __attribute__((vector_size(kLanes * 4)));
using ShortBitVec = uint16_t __attribute__((vector_size(kLanes * 4)));

struct WholeSum {
  // `total` must be taken after at most so many steps.
  static constexpr Index kMostSteps = INT32_MAX;
  IntVec sum{};

  GG_INLINE IntVec total() const { return sum; }
};

struct PortableSum : WholeSum {
  static constexpr int kSums = 4;

  GG_INLINE void add(Vec activations, Vec weights) {
    const ShortBitVec a = (ShortBitVec)activations, w = (ShortBitVec)weights;
    const ShortBitVec pairs =
        (a & 255) * (ShortBitVec)((ShortVec)(w << 8) >> 8) + (a >> 8) * (ShortBitVec)((ShortVec)w >> 8);
    sum += ((IntVec)((BitVec)pairs << 16) >> 16) + ((IntVec)pairs >> 16);
  }
};

#if defined(__AVX2__)

// AVX2, or with 16 lanes AVX-512 BW.
struct PairSum : WholeSum {
  static constexpr int kSums = kRegisters / 2;

  GG_INLINE void add(Vec activations, Vec weights) {
    Vec pairs;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(pairs)
        : "v"(activations), "v"(weights), "v"((IntVec)(ShortVec{} + 1)));
  }
};

// Zen 1 and Zen 2 have one multiplier for integers, which PairSum uses twice. This sums in 16 bits instead: the pairs
// themselves, which wrap around, and their high bytes, which tell how often.
struct ShiftSum {
  static constexpr int kSums = 6;
  static constexpr Index kMostSteps = 256;
  IntVec wrapped{}, high{};

  GG_INLINE void add(Vec activations, Vec weights) {
    Vec pairs;
    asm("vpmaddubsw %4, %3, %2\n\tvpaddw %2, %0, %0\n\tvpsraw $8, %2, %2\n\tvpaddw %2, %1, %1"
        : "+x"(wrapped), "+x"(high), "=&x"(pairs)
        : "x"(activations), "x"(weights));
  }

  GG_INLINE IntVec total() const {
    const BitVec low = (BitVec)((ShortBitVec)wrapped - ((ShortBitVec)high << 8));
    IntVec highs;
    asm("vpmaddwd %2, %1, %0" : "=x"(highs) : "x"(high), "x"((IntVec)(ShortVec{} + 256)));
    return highs + (IntVec)((low & 0xffff) + (low >> 16));
  }
};

// An assembler that knows AMX knows both forms of VNNI.
#if !defined(GG_ASSEMBLER_LACKS_AMX)
#define GG_HAS_VNNI
struct VnniSum : WholeSum {
  static constexpr int kSums = kLanes == 16 ? 16 : 12;

  GG_INLINE void add(Vec activations, Vec weights) {
#if GG_LANES == 16
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(activations), "v"(weights));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(activations), "x"(weights));
#endif
  }
};
#endif

// A bit of what CPUID's leaf 7 gives in EAX (0), EBX (1) or ECX (2).
inline bool hasExtendedFeature(unsigned subleaf, int word, int bit) {
  unsigned words[4];
  return __get_cpuid_count(7, subleaf, words, words + 1, words + 2, words + 3) && (words[word] >> bit & 1);
}

inline bool hasAvx512Bw() { return hasExtendedFeature(0, 1, 30); }
inline bool hasVnni() { return kLanes == 16 ? hasExtendedFeature(0, 2, 11) : hasExtendedFeature(1, 0, 4); }

#elif defined(GG_NEON)

struct NeonSum : WholeSum {
  static constexpr int kSums = 16;

  GG_INLINE void add(Vec activations, Vec weights) {
    const int8x16_t a = (int8x16_t)activations, w = (int8x16_t)weights;
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(w)), vmull_high_s8(a, w));
    sum = (IntVec)vpadalq_s16((int32x4_t)sum, pairs);
  }
};

struct DotSum : WholeSum {
  static constexpr int kSums = 16;

  GG_INLINE void add(Vec activations, Vec weights) {
#if defined(__ARM_FEATURE_DOTPROD)
    sum = (IntVec)vdotq_s32((int32x4_t)sum, (int8x16_t)activations, (int8x16_t)weights);
#else
    asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(activations), "w"(weights));
#endif
  }
};

inline bool hasDotProduct() {
#if defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(HWCAP_ASIMDDP)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
  return false;
#endif
}

#endif

}  // namespace graphgroup::prepared
