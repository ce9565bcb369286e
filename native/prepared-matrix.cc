#include "prepared-matrix.h"

#include "functions.h"
#include "gemm.h"

namespace graphgroup {
namespace prepared {
namespace {

// The sums of more inputs could overflow 32 bits.
constexpr Index kMostInt8Inputs = 131072;

// Writes the float32 panels of `count` outputs from `first` on. Outputs past the last are zeros.
void copyPanels(const Matrix& matrix, const float* w, bool transposed, Index first, Index count, float* to) {
  const Index inputs = matrix.inputs, whole = count / kColumns * kColumns;
  if (whole < count) std::fill_n(to + whole * inputs, kColumns * inputs, 0.f);
  if (transposed) {
    for (Index j = 0; j < whole; j += kColumns) transpose(w + (first + j) * inputs, kColumns, inputs, to + j * inputs);
  }
  for (Index i = 0; i < inputs; i++) {
    for (Index j = 0; !transposed && j < whole; j += kColumns)
      std::memcpy(to + j * inputs + i * kColumns, w + i * matrix.outputs + first + j, kColumns * sizeof(float));
    for (Index j = whole; j < count; j++) {
      to[whole * inputs + i * kColumns + j - whole] =
          w[transposed ? (first + j) * inputs + i : i * matrix.outputs + first + j];
    }
  }
}

// The step of the one grid that all weights lie on, as after --quantize-bits or in an 8-bit file, or else 0.
float commonStep(Floats w) {
  Vec largest{};
  eachVec(w.size, [&](Index i, auto lanes) { largest = max(largest, magnitude(lanes.load(w.data + i))); });
  for (int levels = 127; levels > 0 && maxOf(largest) > 0; levels /= 2) {
    const float step = maxOf(largest) / levels, inverse = 1 / step;
    Vec furthest{};
    for (Index first = 0; first < w.size && maxOf(furthest) < 1e-3f; first += 1024) {
      eachVec(std::min<Index>(1024, w.size - first), [&](Index i, auto lanes) {
        const Vec steps = lanes.load(w.data + first + i) * inverse;
        furthest = max(furthest, magnitude(steps - toFloats(rounded(steps))));
      });
    }
    if (maxOf(furthest) < 1e-3f) return step;
  }
  return 0;
}

// Without a common step, each output's weight that is furthest from zero becomes 127 or -127.
void quantizePanel(const float* from, Index inputs, float step, float* to) {
  for (int v = 0; v < kVecs; v++, from += kLanes, to += kLanes) {
    Vec largest{}, damage{};
    for (Index i = 0; i < inputs; i++) {
      largest = max(largest, magnitude(load(from + i * kColumns)));
      damage += load(from + i * kColumns) * 0.f;
    }
    const Vec scale = step > 0 ? splat(step) : largest / 127, inverse = scale > 1e-36f ? 1 / scale : Vec{};
    BitVec sum{};
    for (Index line = 0; line < roundUp(inputs, kGroup) / 4; line++) {
      store(to + (kHeadLines + line) * kColumns, cellsOf([&](int byte) {
              const Index i = line / kLanes * kGroup + byte * kLanes + line % kLanes;
              const IntVec integer = i < inputs ? rounded(load(from + i * kColumns) * inverse) : IntVec{};
              sum += (BitVec)integer;
              return integer;
            }));
    }
    // A weight that is not finite makes the scale NaN, and so the output, as in float32.
    store(to, scale + damage);
    store(to + kColumns, toFloats((IntVec)sum));
  }
}

}  // namespace
}  // namespace prepared

Index preparedSize(Index inputs, Index outputs, Index unit) {
  require(unit == kFloat32 || inputs <= prepared::kMostInt8Inputs, "an 8-bit matrix has at most 131,072 inputs");
  return prepared::Matrix{nullptr, inputs, outputs, unit}.size();
}

void prepareMatrix(GG_PREPARED_PARAMETERS, Floats w, bool transposed) {
  using prepared::kColumns;
  constexpr Index kAtOnce = 64;
  const prepared::Matrix to{matrix.data, inputs, outputs, unit};
  const float step = to.isInt8() ? prepared::commonStep(w) : 0;
  Scratch home;
  float* floats = home.reserve(kAtOnce * inputs);
  for (Index first = 0; first < outputs; first += kAtOnce) {
    const Index count = std::min(kAtOnce, outputs - first);
    prepared::copyPanels(to, w.data, transposed, first, count, to.isInt8() ? floats : to.cellOf(first));
    for (Index j = 0; to.isInt8() && j < count; j += kColumns)
      prepared::quantizePanel(floats + j * inputs, inputs, step, to.cellOf(first + j));
  }
}

void pickOutputs(GG_PREPARED_PARAMETERS, Ints columns, Floats picked) {
  using prepared::kColumns;
  const prepared::Matrix from{matrix.data, inputs, outputs, unit}, to{picked.data, inputs, columns.size, unit};
  for (Index first = 0; first < columns.size; first += kColumns) {
    // Outputs past the end repeat the last one.
    const float* cells[kColumns];
    for (int j = 0; j < kColumns; j++) cells[j] = from.cellOf(columns[std::min(first + j, columns.size - 1)]);
    float* panel = to.cellOf(first);
    for (Index at = 0; at < from.lines() * kColumns; at += kColumns) {
      for (int j = 0; j < kColumns; j++) std::memcpy(panel + at + j, cells[j] + at, sizeof(float));
    }
  }
}

}  // namespace graphgroup
