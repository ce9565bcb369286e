// As checks.h, for the kernels of recurrent-kernels.h.
#pragma once

#include "recurrent-kernels.h"

namespace graphgroup::checks {

inline Cell cellOf(Ints packed) {
  require(packed.size * sizeof(int32_t) == sizeof(Cell), "the cell has the wrong number of fields");
  const Cell cell = Cell::from(packed);
  require(cell.kind >= CellKind{} && cell.kind < CellKind::kCount, "unknown kind of cell");
  for (CellActivation activation : {cell.activation, cell.gateActivation}) {
    require(activation >= CellActivation{} && activation < CellActivation::kCount, "unknown activation");
  }
  return cell;
}

inline void runCell(Floats x, Ints rows, Floats w, Floats h, Floats c, Floats dropoutMask, Floats y, Floats saved,
                    Ints packed) {
  const Cell cell = cellOf(packed);
  require(rowsOf(w, cell.width()) == cell.units, "the weights do not fit the cell");
  const Index steps = rowsOf(rows, rowsOf(h, cell.units));
  require(steps > 0, "a sequence needs a step");
  requireWithin(rows, -1, rowsOf(x, cell.width()));
  requireSize(cell.isLstm() ? h.size : 0, {c});
  requireSizeIfGiven(h.size, {dropoutMask});
  requireSize(steps * h.size + c.size, {y});
  requireSizeIfGiven(rows.size * cell.savedWidth(), {saved});
}

inline void runCellBackward(Floats dy, Ints rows, Floats w, Floats h, Floats dropoutMask, Floats y, Floats saved,
                            Floats dx, Floats dw, Floats dh, Floats dc, Ints cell) {
  checks::runCell(dx, rows, w, h, dc, dropoutMask, y, saved, cell);
  require(bool(saved), "the forward pass saved nothing");
  requireSize(y.size, {dy});
  requireSize(w.size, {dw});
  requireSize(h.size, {dh});
}

}  // namespace graphgroup::checks
