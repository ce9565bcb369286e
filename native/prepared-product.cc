// A strip of rows stays in the first-level cache while a chunk of the matrix streams past it from the second.
// Meanwhile the next chunk is fetched from memory.
#include "prepared-product.h"

#include <array>

#include "activations.h"
#include "int8-units.h"
#include "scratch.h"

namespace graphgroup {
namespace prepared {
namespace {

constexpr Index kChunkCells = 32 * 1024, kMostChunkOutputs = 512;
constexpr Index kBlockCells = 256 * 1024;  // of the rows that meet each chunk in turn
constexpr int kMostStripRows = 12;

// Some rows, times some panels.
struct Task {
  const float* rows;  // in 8 bits: cells, then the row's step and its integer for 0
  Index rowStride, steps;
  const float* panel;
  Index panels;
  const float* bias;
  float* out;
  Index outStride;
  uintptr_t ahead;  // what to fetch, which moves on by `aheadStep` bytes for each line of weights
  Index aheadStep;
};

GG_INLINE void fetch(uintptr_t address) { __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2); }

struct FloatSum {
  static constexpr int kSums = kRegisters * 3 / 4;
};

template <int Rows>
GG_INLINE void floatTile(const Task& task, const float* line, uintptr_t ahead, Vec (&sums)[Rows][kVecs]) {
  const Index stride = task.rowStride, aheadStep = task.aheadStep;
#pragma GCC unroll 2
  for (const float *x = task.rows, *end = x + task.steps; x < end; x++, line += kColumns, ahead += aheadStep) {
    fetch(ahead);
    Vec weights[kVecs];
    for (int v = 0; v < kVecs; v++) weights[v] = load(line + v * kLanes);
#pragma GCC unroll 12
    for (int r = 0; r < Rows; r++) {
      const Vec input = splat(x[r * stride]);
      for (int v = 0; v < kVecs; v++) sums[r][v] += input * weights[v];
    }
  }
}

// The bits of a cell in every lane. No arithmetic may touch them, since they may read as NaN.
GG_INLINE Vec splatCell(const float* cell) {
#if defined(__AVX2__) && GG_LANES == 8
  return _mm256_broadcast_ss(cell);
#else
  int32_t bits;
  std::memcpy(&bits, cell, sizeof bits);
  return (Vec)(IntVec{} + bits);
#endif
}

template <typename Sum, int Rows>
GG_INLINE void int8Tile(const Task& task, const float* panel, uintptr_t ahead, Vec (&results)[Rows][kVecs]) {
  const Index stride = task.rowStride, steps = task.steps, aheadStep = 2 * task.aheadStep;
  const float *line = panel + kHeadLines * kColumns, *x = task.rows;
  IntVec totals[Rows][kVecs] = {};
  for (Index done = 0; done < steps; done += Sum::kMostSteps) {
    Sum sums[Rows][kVecs];
    for (const float* end = x + std::min(Sum::kMostSteps, steps - done); x < end; ahead += aheadStep) {
      fetch(ahead);
#pragma GCC unroll 2
      for (int twice = 0; twice < 2; twice++, x++, line += kColumns) {
        Vec weights[kVecs];
        for (int v = 0; v < kVecs; v++) weights[v] = load(line + v * kLanes);
#pragma GCC unroll 12
        for (int r = 0; r < Rows; r++) {
          const Vec cells = splatCell(x + r * stride);
          for (int v = 0; v < kVecs; v++) sums[r][v].add(cells, weights[v]);
        }
      }
    }
#pragma GCC unroll 12
    for (int r = 0; r < Rows; r++) {
      for (int v = 0; v < kVecs; v++) totals[r][v] += sums[r][v].total();
    }
  }
#pragma GCC unroll 12
  for (int r = 0; r < Rows; r++) {
    const float step = x[r * stride], zero = x[r * stride + 1];
    for (int v = 0; v < kVecs; v++) {
      const Vec centered = toFloats(totals[r][v]) - zero * load(panel + kColumns + v * kLanes);
      results[r][v] = centered * (step * load(panel + v * kLanes));
    }
  }
}

template <typename Sum, int Rows>
void multiplyRows(const Task& given) {
  constexpr bool kIsFloat = std::is_same_v<Sum, FloatSum>;
  // A copy, because a store of floats could alias it and force its reload.
  const Task task = given;
  const Index lines = task.steps + (kIsFloat ? 0 : kHeadLines);
  for (Index p = 0; p < task.panels; p++) {
    const float* panel = task.panel + p * lines * kColumns;
    const uintptr_t ahead = task.ahead + p * lines * task.aheadStep;
    Vec results[Rows][kVecs] = {};
    if constexpr (kIsFloat) {
      floatTile<Rows>(task, panel, ahead, results);
    } else {
      int8Tile<Sum, Rows>(task, panel, ahead, results);
    }
#pragma GCC unroll 4
    for (int v = 0; v < kVecs; v++) {
      const Index at = p * kColumns + v * kLanes;
      const Vec bias = load(task.bias + at);
#pragma GCC unroll 12
      for (int r = 0; r < Rows; r++) store(task.out + r * task.outStride + at, results[r][v] + bias);
    }
  }
}

// Takes as many of the rows as one strip holds, and returns how many.
template <typename Sum, int Rows = Sum::kSums / kVecs>
Index multiplyStrip(Index rows, const Task& task) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiplyStrip<Sum, (Rows > 4 ? 4 : Rows > 2 ? 2 : 1)>(rows, task);
  }
  multiplyRows<Sum, Rows>(task);
  return Rows;
}

struct Unit {
  Index (*multiplyStrip)(Index rows, const Task& task) = nullptr;
  Index stripRows = 0;
};

template <typename Sum>
Unit unitOf() {
  return {multiplyStrip<Sum>, Sum::kSums / kVecs};
}

// Those that this build has and this CPU runs.
const std::array<Unit, kNeonDot + 1>& units() {
  static const auto found = [] {
    std::array<Unit, kNeonDot + 1> all;
    all[kFloat32] = unitOf<FloatSum>();
    all[kPortable] = unitOf<PortableSum>();
#if defined(__AVX512F__)
    if (hasAvx512Bw()) all[kAvx512Bw] = unitOf<PairSum>();
#elif defined(__AVX2__)
    all[kAvx2] = unitOf<PairSum>();
    if (__builtin_cpu_is("amdfam17h")) all[kAvx2Shifts] = unitOf<ShiftSum>();
#elif defined(GG_NEON)
    all[kNeon] = unitOf<NeonSum>();
    if (hasDotProduct()) all[kNeonDot] = unitOf<DotSum>();
#endif
#if defined(GG_HAS_VNNI)
    if (hasVnni()) all[kLanes == 16 ? kAvx512Vnni : kAvxVnni] = unitOf<VnniSum>();
#endif
    return all;
  }();
  return found;
}

// Spreads the integers 0 to 127 over the range of the row and 0. A value that is not finite makes the step NaN.
void quantizeRow(const float* x, Index inputs, float* to) {
  Vec highest{}, lowest{}, damage{};
  eachVec(inputs, [&](Index i, auto lanes) {
    const Vec value = lanes.load(x + i);
    highest = max(highest, value);
    lowest = lowest < value ? lowest : value;
    damage = (Vec)((BitVec)damage | (BitVec)(value - value));
  });
  // The ends are rounded apart, and a little less than 127 steps keeps them within 127 of each other.
  const float below = maxOf(-lowest), step = (maxOf(highest) + below) * (1 / 126.99f);
  const float inverse = step > 1e-36f ? 1 / step : 0;
  const BitVec zero = (BitVec)rounded(splat(below) * inverse);
  auto integersOf = [&](Vec values) { return (IntVec)((BitVec)rounded(values * inverse) + zero); };
  Index i = 0;
  for (; i + kGroup <= inputs; i += kGroup, to += kLanes)
    store(to, cellsOf([&](int byte) { return integersOf(load(x + i + byte * kLanes)); }));
  if (i < inputs) {
    float rest[kGroup] = {};
    std::copy(x + i, x + inputs, rest);
    store(to, cellsOf([&](int byte) { return integersOf(load(rest + byte * kLanes)); }));
    to += kLanes;
  }
  to[0] = step + sumOf(damage);
  to[1] = zero[0];
}

struct Activator : PieceReader {
  Index activation;

  explicit Activator(Index kind) : activation(kind) {}
  void read(const Piece& piece) override {
    for (Index r = 0; activation != kNone && r < piece.rows; r++) {
      float* row = piece.data + r * piece.stride;
      auto apply = [&](Index kind) __attribute__((always_inline)) {
        eachVec(piece.outputs, [=](Index i, auto lanes) { lanes.store(row + i, activate(kind, lanes.load(row + i))); });
      };
      // ReLU is too cheap to be chosen anew for each vector.
      activation == kRelu ? apply(kRelu) : apply(activation);
    }
  }
};

}  // namespace

void multiply(const Matrix& matrix, Floats x, const float* bias, float* y, PieceReader& reader) {
  const Unit& unit = units()[matrix.unit];
  const Index inputs = matrix.inputs, outputs = matrix.outputs, rows = x.size / inputs, steps = matrix.steps();
  const Index chunk = std::clamp<Index>(kChunkCells / steps / kColumns * kColumns, kColumns, kMostChunkOutputs);
  const Index blocks = std::max<Index>(1, (rows * steps + kBlockCells - 1) / kBlockCells);
  const Index blockRows = roundUp((rows + blocks - 1) / blocks, kMostStripRows);
  const Index stride = matrix.isInt8() ? steps + kLanes : inputs;
  thread_local Scratch cellsHome;
  float* cells = matrix.isInt8() ? cellsHome.reserve(blockRows * stride) : nullptr;
  alignas(64) float spare[kMostStripRows * kMostChunkOutputs], paddedBias[kMostChunkOutputs];

  for (Index start = 0; start < rows; start += blockRows) {
    const Index count = std::min(blockRows, rows - start), strips = (count + unit.stripRows - 1) / unit.stripRows;
    const float* block = x.data + start * inputs;
    for (Index r = 0; cells && r < count; r++) quantizeRow(block + r * inputs, inputs, cells + r * stride);

    for (Index first = 0; first < outputs; first += chunk) {
      const Index width = std::min(chunk, outputs - first), padded = roundUp(width, kColumns);
      const bool isInPlace = y && width == padded, hasWholeBias = bias && width == padded;
      if (!hasWholeBias) std::fill_n(paddedBias, padded, 0.f);
      if (!hasWholeBias && bias) std::copy_n(bias + first, width, paddedBias);
      Task task{};
      task.rowStride = stride;
      task.steps = steps;
      task.panel = matrix.cellOf(first);
      task.panels = padded / kColumns;
      task.bias = hasWholeBias ? bias + first : paddedBias;
      task.outStride = isInPlace ? outputs : padded;
      // The strips share the fetching of the next chunk. One strip alone fetches just ahead of itself.
      task.ahead = reinterpret_cast<uintptr_t>(task.panel) + (strips > 1 ? padded * matrix.lines() * 4 : 2048);
      task.aheadStep = (kColumns * 4 + strips - 1) / strips;
      for (Index r = 0; r < count; task.ahead += task.panels * matrix.lines() * task.aheadStep) {
        float* const result = y ? y + (start + r) * outputs + first : nullptr;
        task.rows = (cells ? cells : block) + r * stride;
        task.out = isInPlace ? result : spare;
        const Index taken = unit.multiplyStrip(count - r, task);
        reader.read({start + r, taken, first, width, task.out, task.outStride});
        for (Index i = 0; y && !isInPlace && i < taken; i++)
          std::copy_n(spare + i * padded, width, result + i * outputs);
        r += taken;
      }
    }
  }
}

}  // namespace prepared

bool hasProductUnit(Index unit) { return unit <= kNeonDot && prepared::units()[unit].multiplyStrip; }

void preparedLinear(GG_PREPARED_PARAMETERS, Floats x, Floats bias, Floats y, Index activation) {
  prepared::Activator activator(activation);
  prepared::multiply({matrix.data, inputs, outputs, unit}, x, bias.data, y.data, activator);
}

}  // namespace graphgroup
