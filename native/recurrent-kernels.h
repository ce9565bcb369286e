// The recurrent layers of tfjs, over whole sequences. Only the CPU has them.
// src/backends/ops/run-cell.ts defines what they compute, and recurrent-checks.h what they take for granted.
#pragma once

#include <cstring>

#include "span.h"

namespace graphgroup {

// Each in the order of its list in src/backends/ops/run-cell.ts.
enum class CellKind : int32_t { kSimple, kGru, kLstm, kCount };
enum class CellActivation : int32_t { kLinear, kRelu, kTanh, kSigmoid, kHardSigmoid, kCount };

// It arrives as an Int32Array in this order.
struct Cell {
  CellKind kind;
  CellActivation activation, gateActivation;
  int32_t units;

  static Cell from(Ints packed) {
    Cell cell;
    std::memcpy(&cell, packed.data, sizeof cell);
    return cell;
  }

  bool isLstm() const { return kind == CellKind::kLstm; }
  // The floats in a row of the weights: `units` for each gate.
  Index width() const { return Index(units) * (isLstm() ? 4 : kind == CellKind::kGru ? 3 : 1); }
  // What one step of one sequence saves for the backward pass: its gates, and an LSTM's carry before the step.
  Index savedWidth() const { return width() + (isLstm() ? units : 0); }
};

// x is [any, width] and w is [units, width]. `rows`, of [steps, batch], names the row of x that each step of each
// sequence reads, or is -1 where a step is masked. The initial states h and c (an LSTM's alone) and the optional
// `dropoutMask` are [batch, units]. y is h after each step, [steps, batch, units], and then an LSTM's last c.
// `saved` is [steps, batch, savedWidth], or left out if no backward pass follows.
void runCell(Floats x, Ints rows, Floats w, Floats h, Floats c, Floats dropoutMask, Floats y, Floats saved, Ints cell);

// Adds to dw, and overwrites dx, dh and dc.
void runCellBackward(Floats dy, Ints rows, Floats w, Floats h, Floats dropoutMask, Floats y, Floats saved, Floats dx,
                     Floats dw, Floats dh, Floats dc, Ints cell);

#define GG_EACH_RECURRENT_KERNEL(DO) DO(runCell) DO(runCellBackward)

}  // namespace graphgroup
