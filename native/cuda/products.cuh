// Matrix products, on cuBLAS. Their inputs have the stream's precision, and their sums are float32.
#pragma once

#include "packs.cuh"

namespace graphgroup {

// A row-major input of a product, or with `transposed` the transpose of one.
struct Operand {
  Values values;
  Index stride;
  bool transposed = false;

  Operand t(bool turned = true) const { return {values, stride, transposed != turned}; }
};

// The matrix itself, or a converted copy if it has another type, as the result of a stock op may.
inline Operand operandOf(Scratch& scratch, Values matrix, Index width) {
  const bool isBfloat16 = Stream::current().bfloat16;
  if (matrix.isBfloat16 == isBfloat16) return {matrix, width};
  const Values converted = scratch.takeValues(matrix.size, isBfloat16);
  combine(matrix, 1, {}, 0, converted);
  return {converted, width};
}

// c[m, n] = a[m, k] b[k, n], or with `accumulate` that is added to c.
inline void multiply(Index m, Index n, Index k, Operand a, Operand b, Values c, Index stride, bool accumulate = false) {
  const float one = 1, kept = accumulate ? 1 : 0;
  auto typeOf = [](Values values) { return values.isBfloat16 ? CUDA_R_16BF : CUDA_R_32F; };
  auto turn = [](Operand operand) { return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  // cuBLAS is column-major, so it sees each matrix transposed, and computes c' = b' a'.
  check(cublasGemmEx(Stream::current().cublas(), turn(b), turn(a), int(n), int(m), int(k), &one, b.values.data,
                     typeOf(b.values), int(b.stride), a.values.data, typeOf(a.values), int(a.stride), &kept, c.data,
                     typeOf(c), int(stride), a.values.isBfloat16 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_FAST_TF32,
                     CUBLAS_GEMM_DEFAULT));
}

}  // namespace graphgroup
