#pragma once

#include "span.h"

namespace graphgroup {

// The k largest values offered so far, in falling order. Of equal ones, the first comes first.
struct TopK {
  float* values;
  int32_t* indices;
  Index k;

  // Values must come in the order of their indices, from 0. Those that cannot get in may be left out.
  void offer(Index index, float value) const {
    if (index >= k && !(value > least())) return;
    Index slot = index < k ? index : k - 1;
    for (; slot > 0 && values[slot - 1] < value; slot--) {
      values[slot] = values[slot - 1];
      indices[slot] = indices[slot - 1];
    }
    values[slot] = value;
    indices[slot] = int32_t(index);
  }

  // Once k values have been offered.
  float least() const { return values[k - 1]; }
};

}  // namespace graphgroup
