// The products of dense layers and of the output layer. They are those of gemm.h, unless this thread has been
// given a unit by useBfloat16Unit.
#pragma once

#include "gemm.h"

namespace graphgroup {

void multiplyInLayer(Index m, Index n, Index k, const Operand& a, const Operand& b, const Result& c);
Packed packForLayer(Index k, Index n, const Operand& b, Scratch& home);

namespace bfloat16 {

// For a `b` that is in bfloat16.
void multiply(Index m, const Operand& a, const Packed& b, const Result& c);

}  // namespace bfloat16
}  // namespace graphgroup
