#pragma once

#include "../span.h"

namespace graphgroup {

void fill(Floats x, float value);
void clear(Values x);

}  // namespace graphgroup
