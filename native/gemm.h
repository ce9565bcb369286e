// The matrix product.
#pragma once

#include "scratch.h"

namespace graphgroup {

// A row-major matrix, or with `transposed` the transpose of one.
struct Operand {
  const float* data;
  Index stride;
  bool transposed = false;

  Operand t() const { return {data, stride, !transposed}; }
  const float* at(Index row, Index column) const {
    return transposed ? data + column * stride + row : data + row * stride + column;
  }
};

// Where a product goes. It replaces the contents, is added to them, or is added to a row of biases.
struct Result {
  float* data;
  Index stride;
  bool accumulate = false;
  const float* bias = nullptr;
};

// A right-hand operand, rearranged once for several products.
struct Packed {
  const float* panels;
  Index k, n;
};

// c[m, n] = a[m, k] b[k, n]
void multiply(Index m, Index n, Index k, Operand a, Operand b, Result c);
void multiply(Index m, Operand a, Packed b, Result c);

Packed pack(Index k, Index n, Operand b, Scratch& home);

}  // namespace graphgroup
