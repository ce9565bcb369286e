// Muon's iteration, which src/optimizers/newton-schulz.ts defines. A matrix X is divided by its Frobenius
// norm, and then replaced some times by (kLinear + kCubic A + kQuintic A²) X, where A = X X'.
#pragma once

#include "span.h"

namespace graphgroup::newton_schulz {

constexpr int kIterations = 5;
constexpr float kLinear = 3.4445f, kCubic = -4.775f, kQuintic = 2.0315f;
constexpr float kEpsilon = 1e-7f;

// In place. newton-schulz.cc has it for the CPU, and cuda/newton-schulz.cu for a GPU.
void orthogonalize(Floats x, Index rows, Index columns);

}  // namespace graphgroup::newton_schulz
