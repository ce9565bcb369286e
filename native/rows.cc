// Kernels that move and add whole rows.
#include "kernels.h"
#include "simd.h"

namespace graphgroup {

void embed(Floats table, Ints ids, Floats signal, Ints positions, Floats y, Index width, float scale) {
  require(positions.size == ids.size && rowsOf(y, width) == ids.size, "each id needs a position and a row");
  requireWithin(ids, -1, rowsOf(table, width));
  requireWithin(positions, 0, rowsOf(signal, width));
  for (Index r = 0; r < ids.size; r++) {
    std::copy_n(signal.data + positions[r] * width, width, y.data + r * width);
    if (ids[r] >= 0) addScaled(y.data + r * width, table.data + ids[r] * width, scale, width);
  }
}

void embedBackward(Floats dy, Ints ids, Floats dTable, Index width, float scale) {
  require(rowsOf(dy, width) == ids.size, "each id needs a row");
  requireWithin(ids, -1, rowsOf(dTable, width));
  for (Index r = 0; r < ids.size; r++) {
    if (ids[r] >= 0) addScaled(dTable.data + ids[r] * width, dy.data + r * width, scale, width);
  }
}

void combine(Floats a, float aScale, Floats b, float bScale, Floats y) {
  requireSize(y.size, {a});
  requireSizeIfGiven(y.size, {b});
  eachVec(y.size, [&](Index i, auto lanes) {
    Vec scaled = aScale * lanes.load(a.data + i);
    lanes.store(y.data + i, b ? scaled + bScale * lanes.load(b.data + i) : scaled);
  });
}

void copyRows(Floats x, Ints rows, Floats y, Index xWidth, Index yWidth, Index offset) {
  const Index available = rowsOf(x, xWidth), count = rowsOf(y, yWidth);
  require(count == (rows ? rows.size : available), "the result has the wrong number of rows");
  require(offset + xWidth <= yWidth, "the rows do not fit in the result");
  requireWithin(rows, 0, available);
  for (Index r = 0; r < count; r++) {
    std::copy_n(x.data + (rows ? rows[r] : r) * xWidth, xWidth, y.data + r * yWidth + offset);
  }
}

}  // namespace graphgroup
