// A strip of A stays in the first-level cache while a block of B, packed in panels, streams past it
// from the second. Each tile of C is summed in registers.
#include "gemm.h"

#include "bfloat16-gemm.h"

namespace graphgroup {
namespace {

// A tile takes three quarters of the registers. Panels stay narrow, since attention's matrices are.
constexpr int kTileRows = kLanes == 16 ? 12 : 6;
constexpr int kTileVecs = kRegisters * 3 / 4 / kTileRows;
constexpr int kPanel = kTileVecs * kLanes;

constexpr Index kMaxDepth = 320;           // of a strip of A
constexpr Index kBlockFloats = 64 * 1024;  // of a block of B: half of a small second-level cache
constexpr Index kGroupRows = 48;           // of a transposed A, packed together to use whole cache lines
constexpr Index kFewRows = 24;             // with no more rows than this, packing B does not pay

// Element (row, depth) is at data[row * rowStep + depth * depthStep].
struct Strip {
  const float* data;
  Index rowStep, depthStep;
};

// Element (depth, column) is at data[column / kPanel * panelStep + depth * depthStep + column % kPanel].
struct Panels {
  const float* data;
  Index panelStep, depthStep;
};

// What is known of the steps through A and B at compile time, which then cost no instructions.
enum class Steps { kAny, kRowMajor, kColumnMajor, kPackedStrip };

template <int Rows, Steps Known>
GG_INLINE void sumTile(Index depth, Strip a, const float* b, Index bStep, Vec (&sums)[Rows][kTileVecs]) {
  if (Known != Steps::kAny) bStep = kPanel;
  if (Known == Steps::kRowMajor) a.depthStep = 1;
  if (Known == Steps::kColumnMajor || Known == Steps::kPackedStrip) a.rowStep = 1;
  if (Known == Steps::kPackedStrip) a.depthStep = kTileRows;
  const float* column = a.data;
  // The tile needs every register. GCC spills some if this loop is unrolled by hand.
#pragma GCC unroll 4
  for (Index p = 0; p < depth; p++, column += a.depthStep, b += bStep) {
    Vec right[kTileVecs];
    for (int v = 0; v < kTileVecs; v++) right[v] = load(b + v * kLanes);
#pragma GCC unroll 12
    for (int r = 0; r < Rows; r++) {
      const Vec left = splat(column[r * a.rowStep]);
      for (int v = 0; v < kTileVecs; v++) sums[r][v] += left * right[v];
    }
  }
}

// Multiplies one strip of A by n columns of B.
template <int Rows, Steps Known = Steps::kAny>
__attribute__((noinline)) void multiplyRows(Index n, Index depth, const Strip& strip, const Panels& b,
                                            const Result& c) {
  // Copies, because a store of floats could alias them and force their reload.
  const Strip a = strip;
  const Index stride = c.stride, panelStep = b.panelStep, bStep = b.depthStep;
  const Index startStride = c.accumulate ? stride : 0;
  const float *start = c.accumulate ? c.data : c.bias, *panel = b.data;
  float* out = c.data;
  Upcoming* upcoming = c.upcoming;

  for (Index j = 0; j < n; j += kPanel, panel += panelStep) {
    for (int r = 0; r < Rows; r++) {
      for (int line = kPanel - 1; line >= 0; line -= 16) __builtin_prefetch(out + r * stride + j + line, 1);
    }
    if (upcoming) upcoming->fetchSome();
    // The next strip, a few lines with each tile. It follows this one in memory, or lies below it.
    if (Known == Steps::kRowMajor && 2 * j < depth) {
      for (int r = Rows; r < 2 * Rows; r++) {
        for (int at = 0; at < 2 * kPanel; at += 16) __builtin_prefetch(a.data + r * a.rowStep + 2 * j + at, 0, 2);
      }
    } else if (Known == Steps::kPackedStrip && j < depth) {
      for (int at = 0; at < Rows * kPanel; at += 16) __builtin_prefetch(a.data + (depth + j) * Rows + at, 0, 2);
    }
    Vec sums[Rows][kTileVecs] = {};
    sumTile<Rows, Known>(depth, a, panel, bStep, sums);

    auto finish = [&](int v, auto lanes) __attribute__((always_inline)) {
      const Index at = j + v * kLanes;
      if (start) {
#pragma GCC unroll 12
        for (int r = 0; r < Rows; r++) sums[r][v] += lanes.load(start + r * startStride + at);
      }
#pragma GCC unroll 12
      for (int r = 0; r < Rows; r++) lanes.store(out + r * stride + at, sums[r][v]);
    };
#pragma GCC unroll 4
    for (int v = 0; v < kTileVecs; v++) {
      const Index left = n - j - v * kLanes;
      if (__builtin_expect(left >= kLanes, 1)) {
        finish(v, Whole{});
      } else if (left > 0) {
        finish(v, Part{int(left)});
      }
    }
  }
}

template <int Rows = kTileRows>
GG_INLINE void multiplyStrip(Index rows, Index n, Index depth, const Strip& a, const Panels& b, const Result& c) {
  if (Rows == kTileRows && rows >= Rows && b.depthStep == kPanel) {
    if (a.depthStep == 1) return multiplyRows<kTileRows, Steps::kRowMajor>(n, depth, a, b, c);
    if (a.depthStep == kTileRows && a.rowStep == 1)
      return multiplyRows<kTileRows, Steps::kPackedStrip>(n, depth, a, b, c);
    if (a.rowStep == 1) return multiplyRows<kTileRows, Steps::kColumnMajor>(n, depth, a, b, c);
  }
  if (rows >= Rows) return multiplyRows<Rows>(n, depth, a, b, c);
  if constexpr (Rows > 1) multiplyStrip<Rows - 1>(rows, n, depth, a, b, c);
}

template <size_t Half, size_t... Lane>
GG_INLINE Vec interleave(Vec a, Vec b, std::index_sequence<Lane...>) {
  return Vec{(Lane % 2 ? b : a)[Half * kLanes / 2 + Lane / 2]...};
}

// Transposes kLanes floats of each row, from `column` on.
GG_INLINE void transposeSquare(const float* const (&from)[kLanes], Index column, float* to, Index toStride) {
#if defined(__AVX2__) && GG_LANES == 8
  // Loading halves from rows four apart leaves only shuffles that stay within a half, which are the fast ones.
  for (int half = 0; half < 2; half++) {
    __m256 rows[4];
    for (int r = 0; r < 4; r++) {
      rows[r] = _mm256_loadu2_m128(from[r + 4] + column + 4 * half, from[r] + column + 4 * half);
    }
    __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]), high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
    __m256 low23 = _mm256_unpacklo_ps(rows[2], rows[3]), high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    float* out = to + 4 * half * toStride;
    store(out, _mm256_shuffle_ps(low01, low23, 0x44));
    store(out + toStride, _mm256_shuffle_ps(low01, low23, 0xee));
    store(out + 2 * toStride, _mm256_shuffle_ps(high01, high23, 0x44));
    store(out + 3 * toStride, _mm256_shuffle_ps(high01, high23, 0xee));
  }
#else
  // Interleaving the upper rows with the lower ones, log2(kLanes) times over, is a transposition.
  Vec rows[kLanes], next[kLanes];
  for (int r = 0; r < kLanes; r++) rows[r] = load(from[r] + column);
  for (int round = 1; round < kLanes; round *= 2) {
    for (int r = 0; r < kLanes / 2; r++) {
      next[2 * r] = interleave<0>(rows[r], rows[r + kLanes / 2], std::make_index_sequence<kLanes>{});
      next[2 * r + 1] = interleave<1>(rows[r], rows[r + kLanes / 2], std::make_index_sequence<kLanes>{});
    }
    for (int r = 0; r < kLanes; r++) rows[r] = next[r];
  }
  for (int r = 0; r < kLanes; r++) store(to + r * toStride, rows[r]);
#endif
}

// Writes the transpose of a square of kLanes, or of as much of it as there is.
GG_INLINE void transposeTile(const float* from, Index stride, Index rows, Index columns, float* to, Index toStride) {
  if (rows >= kLanes && columns >= kLanes) {
    const float* lines[kLanes];
    for (int lane = 0; lane < kLanes; lane++) lines[lane] = from + lane * stride;
    return transposeSquare(lines, 0, to, toStride);
  }
  for (Index i = 0; i < std::min<Index>(rows, kLanes); i++) {
    for (Index j = 0; j < std::min<Index>(columns, kLanes); j++) to[j * toStride + i] = from[i * stride + j];
  }
}

// Whole panels, and whole cache lines, which is as far as `Packed` lets a caller raise n.
constexpr Index packedColumns(Index n) { return roundUp(n, std::max(kPanel, 16)); }

void packTransposed(Index depth, Index n, const float* from, Index stride, float* to) {
  for (Index j = 0; j < packedColumns(n); j += kLanes) {
    float* out = to + j / kPanel * kPanel * depth + j % kPanel;
    // Columns past the end repeat the last one.
    const float* rows[kLanes];
    for (int lane = 0; lane < kLanes; lane++) rows[lane] = from + std::min(j + lane, n - 1) * stride;
    Index p = 0;
    for (; p + kLanes <= depth; p += kLanes) transposeSquare(rows, p, out + p * kPanel, kPanel);
    for (; p < depth; p++) {
      for (int lane = 0; lane < kLanes; lane++) out[p * kPanel + lane] = rows[lane][p];
    }
  }
}

void packStraight(Index depth, Index n, const float* from, Index stride, float* to) {
  const Index whole = n / kPanel * kPanel;
  // A few rows at a time: reads stay sequential, and each panel gets a run of lines.
  for (Index first = 0; first < depth; first += 8) {
    const Index end = std::min(depth, first + 8);
    for (Index j = 0; j < whole; j += kPanel) {
      for (Index p = first; p < end; p++) {
        for (int v = 0; v < kPanel; v += kLanes)
          store(to + j * depth + p * kPanel + v, load(from + p * stride + j + v));
      }
    }
  }
  for (Index first = whole; first < packedColumns(n); first += kPanel) {
    for (Index p = 0; p < depth; p++) {
      float* out = to + first * depth + p * kPanel;
      for (Index j = 0; j < kPanel; j++) out[j] = first + j < n ? from[p * stride + first + j] : 0.f;
    }
  }
}

// Copies up to kGroupRows rows of a transposed A into strips of [depth][kTileRows], `stripStep` apart.
void packStrips(Index rows, Index depth, const float* from, Index stride, float* to, Index stripStep) {
  // Whole vectors are copied where what they take along is inside A. The next copy overwrites that.
  constexpr int kCopied = roundUp(kTileRows, kLanes);
  for (Index p = 0; p < depth; p++, from += stride) {
    const Index readable = p + 1 < depth ? rows + stride : rows;
    float* out = to + p * kTileRows;
    for (Index r = 0; r < rows; r += kTileRows, out += stripStep) {
      if (r + kCopied <= readable) {
        std::memcpy(out, from + r, kCopied * sizeof(float));
      } else {
        for (Index i = r; i < std::min(rows, r + kTileRows); i++) out[i - r] = from[i];
      }
    }
  }
}

// Whether a strip of a transposed A stays in the first-level cache where it is. Rows that are an even
// number of cache lines apart would crowd into a few of its sets.
bool fitsInPlace(const Operand& a, Index depth) {
  return depth <= 32 || (a.stride % 32 == 16 && a.stride <= 512 && depth <= 160);
}

// All rows of A for one range of depth: its first strip, and the floats from one strip to the next.
struct Strips {
  Strip first;
  Index step;
};

GG_INLINE Strips stripsOf(Index m, Index depth, const Operand& a) {
  if (!a.transposed) return {{a.data, a.stride, 1}, kTileRows * a.stride};
  if (fitsInPlace(a, depth)) return {{a.data, 1, a.stride}, kTileRows};
  thread_local Scratch home;
  const Index step = roundUp(depth * kTileRows + kLanes, 16) | 16;
  float* strips = home.reserve(roundUp(m, kTileRows) / kTileRows * step);
  for (Index first = 0; first < m; first += kGroupRows) {
    packStrips(std::min(kGroupRows, m - first), depth, a.at(first, 0), a.stride, strips + first / kTileRows * step,
               step);
  }
  return {{strips, 1, kTileRows}, step};
}

// Multiplies all m rows of A by one block of B.
GG_INLINE void multiplyBlock(Index m, Index n, Index depth, Strips a, const Panels& b, Result c) {
  for (Index i = 0; i < m; i += kTileRows, a.first.data += a.step, c.data += kTileRows * c.stride) {
    multiplyStrip(m - i, n, depth, a.first, b, c);
  }
}

// The size of equal parts of `total`, each at most `limit` before it is rounded up to `step`.
Index evenPart(Index total, Index limit, Index step) {
  if (total <= limit) return total;
  const Index parts = (total + limit - 1) / limit;
  return roundUp((total + parts - 1) / parts, step);
}

// A part of B: so much depth from `p` on, and so many columns from `j` on.
struct Block {
  Index p, j, depth, width;
};

// Cuts B into blocks. panelsOf(block) gives each as panels, after announce(block, upcoming) has had it fetched.
template <typename PanelsOf, typename Announce>
GG_INLINE void multiplyInBlocks(Index m, Index n, Index k, const Operand& a, const Result& c, PanelsOf panelsOf,
                                Announce announce) {
  if (k <= kMaxDepth && n * k <= kBlockFloats)
    return multiplyBlock(m, n, k, stripsOf(m, k, a), panelsOf({0, 0, k, n}), c);

  const Index blockDepth = evenPart(k, kMaxDepth, 16);
  const Index blockWidth = roundUp(evenPart(n, kBlockFloats / blockDepth, kPanel), kPanel);
  auto blockAt = [&](Index p, Index j) {
    return Block{p, j, std::min(blockDepth, k - p), std::min(blockWidth, n - j)};
  };
  for (Index p = 0; p < k; p += blockDepth) {
    const Strips strips = stripsOf(m, blockAt(p, 0).depth, {a.at(0, p), a.stride, a.transposed});
    for (Index j = 0; j < n; j += blockWidth) {
      const Block block = blockAt(p, j),
                  next = j + blockWidth < n ? blockAt(p, j + blockWidth) : blockAt(p + blockDepth, 0);
      Upcoming upcoming;
      if (next.p < k) announce(next, upcoming);
      const Result part{c.data + j, c.stride, c.accumulate || p > 0, c.bias ? c.bias + j : nullptr,
                        next.p < k ? &upcoming : c.upcoming};
      multiplyBlock(m, block.width, block.depth, strips, panelsOf(block), part);
    }
  }
}

}  // namespace

Packed pack(Index k, Index n, const Operand& b, Scratch& home) {
  float* panels = home.reserve(k * packedColumns(n));
  (b.transposed ? packTransposed : packStraight)(k, n, b.data, b.stride, panels);
  return {panels, k, n};
}

void transpose(const float* from, Index rows, Index columns, float* to) {
  for (Index i = 0; i < rows; i += kLanes) {
    for (Index j = 0; j < columns; j += kLanes)
      transposeTile(from + i * columns + j, columns, rows - i, columns - j, to + j * rows + i, rows);
  }
}

void mirrorLowerHalf(float* x, Index size) {
  for (Index i = 0; i < size; i += kLanes) {
    for (Index j = 0; j < i; j += kLanes)
      transposeTile(x + i * size + j, size, size - i, kLanes, x + j * size + i, size);
    for (Index row = i; row < std::min(size, i + kLanes); row++) {
      for (Index column = i; column < row; column++) x[column * size + row] = x[row * size + column];
    }
  }
}

void multiply(Index m, Index n, Index k, const Operand& a, const Operand& b, const Result& c) {
  // A large B comes from memory, which packing reads in order, at twice the speed of a panel's stride.
  const Index fewRows = n * k <= kBlockFloats ? kFewRows : 1;
  const bool inPlace = !b.transposed && m <= fewRows && n % kPanel == 0;
  auto panelsOf = [&](const Block& block) -> Panels {
    const Operand part{b.at(block.p, block.j), b.stride, b.transposed};
    if (inPlace) return {part.data, kPanel, b.stride};
    thread_local Scratch home;
    return {pack(block.depth, block.width, part, home).panels, block.depth * kPanel, kPanel};
  };
  multiplyInBlocks(m, n, k, a, c, panelsOf, [&](const Block& block, Upcoming& upcoming) {
    const auto [length, runs] =
        b.transposed ? std::pair(block.depth, block.width) : std::pair(block.width, block.depth);
    upcoming.add(b.at(block.p, block.j), length, runs, b.stride);
  });
}

void multiplyCached(Index m, Index n, Index k, const Operand& a, const Operand& b, const Result& c) {
  constexpr Index kNarrow = 64;
  if (!a.transposed || b.transposed || n % kPanel != 0 || std::max(a.stride, b.stride) > kNarrow)
    return multiply(m, n, k, a, b, c);
  for (Index p = 0; p < k; p += kNarrow) {
    multiplyBlock(m, n, std::min(kNarrow, k - p), {{a.at(0, p), 1, a.stride}, kTileRows},
                  {b.at(p, 0), kPanel, b.stride}, {c.data, c.stride, c.accumulate || p > 0, c.bias});
  }
}

void multiply(Index m, const Operand& a, const Packed& b, const Result& c) {
  if (b.isBfloat16) return bfloat16::multiply(m, a, b, c);
  auto panelsOf = [&](const Block& block) -> Panels {
    return {b.panels + block.j * b.k + block.p * kPanel, b.k * kPanel, kPanel};
  };
  multiplyInBlocks(m, b.n, b.k, a, c, panelsOf, [](const Block&, Upcoming&) {});
}

}  // namespace graphgroup
