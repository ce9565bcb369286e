// The product of rows and a prepared matrix.
#pragma once

#include "prepared-matrix.h"

namespace graphgroup::prepared {

// A few rows of a run of outputs.
struct Piece {
  Index firstRow, rows, firstOutput, outputs;
  float* data;
  Index stride;
};

// Is shown each piece while it is in the cache. A row's pieces come in order, and are cut alike in every call.
struct PieceReader {
  virtual void read(const Piece& piece) = 0;
};

// y = x matrix + bias. Without y, only the reader sees the result.
void multiply(const Matrix& matrix, Floats x, const float* bias, float* y, PieceReader& reader);

}  // namespace graphgroup::prepared
