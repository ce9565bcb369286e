// Runs a cell along sequences. The weights are packed once, and at each step only the sequences that are not masked
// are gathered for its products.
#include <vector>

#include "bfloat16-gemm.h"
#include "cells.h"

namespace graphgroup {
namespace {

// So many sequences take a step together, so that their gates and the weights share the second-level cache.
constexpr Index kSequencesAtOnce = 48;
// The weights' gradient is one product for up to so many rows, from however many steps.
constexpr Index kRowsPerGradient = 4 * kSequencesAtOnce;

// Some of the sequences that take one step, and the row of x that each reads.
struct SequenceGroup {
  Index count = 0;
  Index sequence[kSequencesAtOnce], row[kSequencesAtOnce];
};

// Calls take(group) until it has had every sequence that is not masked in `rows`.
template <typename Take>
void eachSequenceGroup(const int32_t* rows, Index batch, Take take) {
  for (Index next = 0; next < batch;) {
    SequenceGroup group;
    for (; next < batch && group.count < kSequencesAtOnce; next++) {
      if (rows[next] < 0) continue;
      group.sequence[group.count] = next;
      group.row[group.count++] = rows[next];
    }
    if (group.count > 0) take(group);
  }
}

// A cell reads its gates side by side, in runs too short for the processor to see them coming.
GG_INLINE void prefetchRow(const float* row, Index length) {
  for (Index i = 0; i < length; i += 16) __builtin_prefetch(row + i);
}

// to = from, times a sequence's row of the mask if there is one.
void copyDropped(const float* from, Floats dropoutMask, Index sequence, Index units, float* to) {
  if (!dropoutMask) return void(std::copy_n(from, units, to));
  const float* mask = dropoutMask.data + sequence * units;
  eachVec(units, [&](Index i, auto lanes) { lanes.store(to + i, lanes.load(from + i) * lanes.load(mask + i)); });
}

void gatherStates(const SequenceGroup& group, const float* states, Floats dropoutMask, Index units, float* to) {
  for (Index i = 0; i < group.count; i++)
    copyDropped(states + group.sequence[i] * units, dropoutMask, group.sequence[i], units, to + i * units);
}

// The columns of the weights that multiply the state itself. The rest are a GRU's candidate's.
Index directWidth(const Cell& cell) { return cell.width() - (cell.kind == CellKind::kGru ? cell.units : 0); }

// Sums rows into a matrix without clearing it first, which would be one more pass over memory.
class RowSums {
 public:
  RowSums(Floats sums, Index width) : sums_(sums.data), width_(width), isBegun_(sums.size / width) {}

  void add(Index row, const float* values) {
    if (isBegun_[row]) return addScaled(sums_ + row * width_, values, 1, width_);
    std::copy_n(values, width_, sums_ + row * width_);
    isBegun_[row] = true;
  }

  void clearTheRest() {
    for (size_t row = 0; row < isBegun_.size(); row++) {
      if (!isBegun_[row]) std::fill_n(sums_ + row * width_, width_, 0.f);
    }
  }

 private:
  float* sums_;
  Index width_;
  std::vector<bool> isBegun_;
};

}  // namespace

void runCell(Floats x, Ints rows, Floats w, Floats h, Floats c, Floats dropoutMask, Floats y, Floats saved,
             Ints packed) {
  const Cell cell = Cell::from(packed);
  const Index units = cell.units, width = cell.width(), direct = directWidth(cell), stride = cell.savedWidth();
  const Index batch = h.size / units, steps = rows.size / batch;
  const bool isGru = cell.kind == CellKind::kGru;

  thread_local Scratch homes[5];
  const Packed weights = packForLayer(units, direct, {w.data, width}, homes[0]);
  const Packed candidateWeights = isGru ? packForLayer(units, units, {w.data + direct, width}, homes[1]) : Packed{};
  float* previous = homes[2].reserve(kSequencesAtOnce * units);
  float* reset = homes[3].reserve(kSequencesAtOnce * units);
  float* unsaved = homes[4].reserve(kSequencesAtOnce * stride);
  float* carries = y.data + steps * h.size;
  std::copy_n(c.data, c.size, carries);

  for (Index step = 0; step < steps; step++) {
    const int32_t* stepRows = rows.data + step * batch;
    float* after = y.data + step * h.size;
    const float* before = step > 0 ? after - h.size : h.data;
    for (Index s = 0; s < batch; s++) {
      if (stepRows[s] < 0) std::copy_n(before + s * units, units, after + s * units);
    }
    Index done = 0;
    eachSequenceGroup(stepRows, batch, [&](const SequenceGroup& group) {
      float* gates = saved ? saved.data + (step * batch + done) * stride : unsaved;
      done += group.count;
      auto input = [&](Index i) { return x.data + group.row[i] * width; };
      gatherStates(group, before, dropoutMask, units, previous);
      multiply(group.count, {previous, units}, weights, {gates, stride});
      if (isGru) {
        for (Index i = 0; i < group.count; i++)
          cells::gruGates(cell, gates + i * stride, input(i), previous + i * units, reset + i * units);
        multiply(group.count, {reset, units}, candidateWeights, {gates + direct, stride});
      }
      for (Index i = 0; i < group.count; i++) {
        const Index at = group.sequence[i] * units;
        if (i + 1 < group.count) prefetchRow(input(i + 1), width);
        if (cell.isLstm()) {
          cells::lstm(cell, gates + i * stride, input(i), carries + at, after + at);
        } else if (isGru) {
          cells::gruOutput(cell, gates + i * stride, input(i), previous + i * units, after + at);
        } else {
          cells::simple(cell, gates + i * stride, input(i), after + at);
        }
      }
    });
  }
}

void runCellBackward(Floats dy, Ints rows, Floats w, Floats h, Floats dropoutMask, Floats y, Floats saved, Floats dx,
                     Floats dw, Floats dh, Floats dc, Ints packed) {
  const Cell cell = Cell::from(packed);
  const Index units = cell.units, width = cell.width(), direct = directWidth(cell), stride = cell.savedWidth();
  const Index batch = h.size / units, steps = rows.size / batch;
  const bool isGru = cell.kind == CellKind::kGru;
  // An odd number of cache lines, so that a column does not crowd into a few sets of the cache.
  const Index dStride = roundUp(width, 16) | 16;

  thread_local Scratch homes[6];
  const Packed weights = packForLayer(direct, units, {w.data, width, true}, homes[0]);
  const Packed candidateWeights =
      isGru ? packForLayer(units, units, {w.data + direct, width, true}, homes[1]) : Packed{};
  float* dPrevious = homes[2].reserve(kSequencesAtOnce * units);

  // The rows that have not yet been added to the weights' gradient.
  Index pending = 0;
  float* pendingStates = homes[3].reserve(kRowsPerGradient * units);
  float* pendingResets = homes[4].reserve(kRowsPerGradient * units);
  float* pendingGradients = homes[5].reserve(kRowsPerGradient * dStride);
  auto addPending = [&] {
    multiplyInLayer(units, direct, pending, {pendingStates, units, true}, {pendingGradients, dStride},
                    {dw.data, width, true});
    if (isGru) {
      multiplyInLayer(units, units, pending, {pendingResets, units, true}, {pendingGradients + direct, dStride},
                      {dw.data + direct, width, true});
    }
    pending = 0;
  };

  RowSums inputGradients(dx, width);
  std::fill_n(dh.data, dh.size, 0.f);
  std::copy_n(dy.data + steps * h.size, dc.size, dc.data);
  for (Index step = steps - 1; step >= 0; step--) {
    const float* before = step > 0 ? y.data + (step - 1) * h.size : h.data;
    addScaled(dh.data, dy.data + step * h.size, 1, h.size);
    Index done = 0;
    eachSequenceGroup(rows.data + step * batch, batch, [&](const SequenceGroup& group) {
      if (pending + group.count > kRowsPerGradient) addPending();
      const float* gates = saved.data + (step * batch + done) * stride;
      float* previous = pendingStates + pending * units;
      float* reset = pendingResets + pending * units;
      float* dGates = pendingGradients + pending * dStride;
      done += group.count;
      pending += group.count;

      gatherStates(group, before, dropoutMask, units, previous);
      for (Index i = 0; i < group.count; i++) {
        const Index at = group.sequence[i] * units;
        if (i + 1 < group.count) prefetchRow(gates + (i + 1) * stride, stride);
        if (cell.isLstm()) {
          cells::lstmBackward(cell, gates + i * stride, dh.data + at, dc.data + at, dGates + i * dStride);
        } else if (isGru) {
          cells::gruOutputBackward(cell, gates + i * stride, previous + i * units, dh.data + at, dGates + i * dStride);
        } else {
          cells::simpleBackward(cell, gates + i * stride, dh.data + at, dGates + i * dStride);
        }
      }
      if (isGru) {
        multiply(group.count, {dGates + direct, dStride}, candidateWeights, {dPrevious, units});
        for (Index i = 0; i < group.count; i++) {
          cells::gruGatesBackward(cell, gates + i * stride, previous + i * units, dh.data + group.sequence[i] * units,
                                  dGates + i * dStride, reset + i * units, dPrevious + i * units);
        }
      }
      multiply(group.count, {dGates, dStride}, weights, {dPrevious, units, isGru});
      for (Index i = 0; i < group.count; i++) {
        copyDropped(dPrevious + i * units, dropoutMask, group.sequence[i], units, dh.data + group.sequence[i] * units);
        inputGradients.add(group.row[i], dGates + i * dStride);
      }
    });
  }
  if (pending > 0) addPending();
  inputGradients.clearTheRest();
}

}  // namespace graphgroup
