// Matrix products whose operands are rounded to bfloat16, and whose sums are float32.
//
// The units multiply pairs of values along the depth. Which two make a pair is free, so long as A and B agree.
// Here they are p and p + 16 of each 32, which lie in the same lane of two vectors in any operand.
#include "bfloat16-gemm.h"

#include "bfloat16-units.h"
#include "kernels.h"

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace graphgroup {
namespace bfloat16 {
namespace {

constexpr Index kStepDepth = 2 * kTileSide, kStepFloats = 2 * kTileFloats;
constexpr Index kMostSteps = 12;               // at a time, so that 32 rows of A stay in the first-level cache
constexpr Index kMostBlockFloats = 96 * 1024;  // of B, which stays in the second

thread_local Index activeUnit = kNoUnit;

bool isUsable(Index unit) {
#if defined(GG_HAS_BFLOAT16_UNITS)
  if (unit == kAvx512Bf16) return hasAvx512Bf16();
#if defined(__linux__)
  // Linux lets a process use the tile registers once it has asked: ARCH_REQ_XCOMP_PERM of XFEATURE_XTILEDATA.
  if (unit == kAmx) return hasAmx() && syscall(SYS_arch_prctl, 0x1023, 18) == 0;
#endif
#endif
  return unit == kNoUnit || unit == kEmulated;
}

// The active unit, ready for as long as this lives.
class UnitInUse {
 public:
  SumSquare* sumSquare = sumSquareEmulated;

#if defined(GG_HAS_BFLOAT16_UNITS)
  UnitInUse() {
    if (activeUnit == kAvx512Bf16) sumSquare = sumSquareAvx512;
    if (activeUnit != kAmx) return;
    sumSquare = sumSquareAmx;
    configureAmx();
  }
  ~UnitInUse() {
    if (activeUnit == kAmx) releaseAmx();
  }
#endif
};

// To the nearest bfloat16, and of two to the even one, in the upper half of each lane.
GG_INLINE BitVec rounded(Vec v) {
  const BitVec bits = (BitVec)v;
  // The carry could make a NaN into a number.
  return v == v ? bits + 0x7fffu + (bits >> 16 & 1) : bits | 0x400000u;
}

GG_INLINE Vec pairsOf(Vec low, Vec high) { return (Vec)(rounded(low) >> 16 | (rounded(high) & 0xffff0000u)); }

// A tile from so many lines and so much depth of `from`, which is [line, depth], with zeros for what they lack of a
// whole one. It is [pair][line] if `from` is transposed, and otherwise [line][pair].
GG_INLINE void roundTile(const Operand& from, Index lines, Index depth, float* to) {
  const float* data = from.data;
  Index stride = from.stride;
  float padded[2 * kTileFloats];
  if (lines < kTileSide || depth < kStepDepth) {
    const Index rows = from.transposed ? depth : lines, length = from.transposed ? lines : depth;
    stride = from.transposed ? kTileSide : kStepDepth;
    std::fill_n(padded, 2 * kTileFloats, 0.f);
    for (Index r = 0; r < rows; r++) std::copy_n(data + r * from.stride, length, padded + r * stride);
    data = padded;
  }
  const Index apart = from.transposed ? kTileSide * stride : kTileSide;
  for (int r = 0; r < kTileSide; r++, data += stride) {
    for (int i = 0; i < kTileSide; i += kLanes)
      store(to + r * kTileSide + i, pairsOf(load(data + i), load(data + apart + i)));
  }
}

// Up to 32 lines of `from`, as two tiles for each step along the depth.
void packLines(const Operand& from, Index lines, Index depth, bool isPairMajor, float* to) {
  for (Index p = 0; p < depth; p += kStepDepth) {
    for (Index line = 0; line < kSquareSide; line += kTileSide, to += kTileFloats) {
      if (line >= lines) {
        std::fill_n(to, kTileFloats, 0.f);
        continue;
      }
      alignas(64) float turned[kTileFloats];
      const bool needsTurning = from.transposed != isPairMajor;
      roundTile({from.at(line, p), from.stride, from.transposed}, std::min<Index>(lines - line, kTileSide),
                std::min(depth - p, kStepDepth), needsTurning ? turned : to);
      if (needsTurning) transpose(turned, kTileSide, kTileSide, to);
    }
  }
}

// Writes so much of a square of sums to the top left of `c`.
GG_INLINE void writeSquare(const float* sums, Index rows, Index columns, const Result& c) {
  for (Index r = 0; r < rows; r++) {
    float* out = c.data + r * c.stride;
    const float* start = c.accumulate ? out : c.bias;
    eachVec(columns, [&](Index j, auto lanes) {
      lanes.store(out + j, load(sums + r * kSquareSide + j) + (start ? lanes.load(start + j) : Vec{}));
    });
  }
}

Index stepsIn(Index depth) { return roundUp(depth, kStepDepth) / kStepDepth; }

}  // namespace

bool isOn() { return activeUnit != kNoUnit; }

Packed pack(Index k, Index n, const Operand& b, Scratch& home) {
  const Index columnFloats = stepsIn(k) * kStepFloats / kSquareSide;
  float* tiles = home.reserve(roundUp(n, kSquareSide) * columnFloats);
  for (Index j = 0; j < n; j += kSquareSide)
    packLines({b.at(0, j), b.stride, !b.transposed}, n - j, k, true, tiles + j * columnFloats);
  return {tiles, k, n, true};
}

void multiply(Index m, const Operand& a, const Packed& b, const Result& c) {
  const UnitInUse unit;
  const Index allSteps = stepsIn(b.k), columnFloats = allSteps * kStepFloats / kSquareSide;
  thread_local Scratch home;
  for (Index step = 0; step < allSteps; step += kMostSteps) {
    const Index steps = std::min(kMostSteps, allSteps - step), p = step * kStepDepth;
    const Index rowFloats = steps * kStepFloats / kSquareSide;
    const Index blockWidth = kMostBlockFloats / (steps * kStepFloats) * kSquareSide;
    // With one block of B, each band of A is used once, and all can take the same place.
    const bool keepsBands = b.n > blockWidth;
    float* bands = home.reserve((keepsBands ? roundUp(m, kSquareSide) : kSquareSide) * rowFloats);
    for (Index first = 0; first < b.n; first += blockWidth) {
      for (Index i = 0; i < m; i += kSquareSide) {
        float* band = bands + (keepsBands ? i * rowFloats : 0);
        if (first == 0)
          packLines({a.at(i, p), a.stride, a.transposed}, m - i, std::min(steps * kStepDepth, b.k - p), false, band);
        for (Index j = first; j < std::min(b.n, first + blockWidth); j += kSquareSide) {
          if (c.upcoming) c.upcoming->fetchSome();
          alignas(64) float sums[kSquareSide * kSquareSide];
          unit.sumSquare(steps, band, b.panels + j * columnFloats + step * kStepFloats, sums);
          writeSquare(sums, std::min<Index>(m - i, kSquareSide), std::min<Index>(b.n - j, kSquareSide),
                      {c.data + i * c.stride + j, c.stride, c.accumulate || step > 0, c.bias ? c.bias + j : nullptr});
        }
      }
    }
  }
}

}  // namespace bfloat16

bool hasBfloat16Unit(Index unit) {
  // Once, since a virtual machine takes long to answer.
  static const bool usable[] = {bfloat16::isUsable(kNoUnit), bfloat16::isUsable(kEmulated),
                                bfloat16::isUsable(kAvx512Bf16), bfloat16::isUsable(kAmx)};
  return unit <= kAmx && usable[unit];
}

void useBfloat16Unit(Index unit) {
  require(hasBfloat16Unit(unit), "this CPU lacks that unit");
  bfloat16::activeUnit = unit;
}

Packed packForLayer(Index k, Index n, const Operand& b, Scratch& home) {
  return bfloat16::isOn() && k > 0 ? bfloat16::pack(k, n, b, home) : pack(k, n, b, home);
}

void multiplyInLayer(Index m, Index n, Index k, const Operand& a, const Operand& b, const Result& c) {
  if (!bfloat16::isOn()) return multiply(m, n, k, a, b, c);
  thread_local Scratch home;
  multiply(m, a, packForLayer(k, n, b, home), c);
}

}  // namespace graphgroup
