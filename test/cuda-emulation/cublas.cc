// Column-major matrix products, queued on a stream like any other work.
#include <algorithm>
#include <cstdlib>
#include <set>
#include <vector>

#include "cublas_v2.h"
#include "emulation.h"

using namespace emulation;

struct cublasContext {
  int device;
  cudaStream_t stream;
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

namespace {

auto& handles = *new std::set<cublasHandle_t>;

cublasStatus_t reject(cublasStatus_t status, const std::string& why) {
  explain(why);
  return status;
}

cublasStatus_t checkDevices(cublasHandle_t handle, cudaStream_t stream) {
  if (handle->device != currentDevice()) {
    return reject(CUBLAS_STATUS_EXECUTION_FAILED, "a cuBLAS handle is used while another device is current");
  }
  if (checkStream(stream) != cudaSuccess) return CUBLAS_STATUS_INVALID_VALUE;
  if (stream->device != handle->device) {
    return reject(CUBLAS_STATUS_INVALID_VALUE, "a cuBLAS handle is given a stream of another device");
  }
  return CUBLAS_STATUS_SUCCESS;
}

bool tf32Allowed() {
  static const char* const setting = std::getenv("NVIDIA_TF32_OVERRIDE");
  return !setting || std::strcmp(setting, "0") != 0;
}

float roundToTf32(float value) {
  return isnan(value) ? value : __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1FFFu);
}

// `rows` and `columns` are those of the matrix as it enters the product, after any transposition.
struct Matrix {
  const void* data;
  cudaDataType type;
  bool transposed;
  int rows, columns, stride;

  int storedRows() const { return transposed ? columns : rows; }
  int storedColumns() const { return transposed ? rows : columns; }
  bool valid() const { return rows >= 0 && columns >= 0 && stride >= std::max(1, storedRows()); }

  // Null unless the matrix is aligned and lies in one allocation. It must not be empty.
  Memory memoryOn(int device) const {
    const size_t element = type == CUDA_R_16BF ? sizeof(__nv_bfloat16) : sizeof(float);
    if (reinterpret_cast<uintptr_t>(data) % element != 0) return nullptr;
    return allocationHolding(data, (static_cast<size_t>(stride) * (storedColumns() - 1) + storedRows()) * element,
                             device);
  }

  // As dense column-major floats.
  std::vector<float> unpack(bool tf32) const {
    std::vector<float> dense(static_cast<size_t>(rows) * columns);
    for (ptrdiff_t j = 0; j < storedColumns(); j++) {
      for (ptrdiff_t i = 0; i < storedRows(); i++) {
        const float value = type == CUDA_R_16BF ? float(static_cast<const __nv_bfloat16*>(data)[j * stride + i])
                                                : static_cast<const float*>(data)[j * stride + i];
        dense[transposed ? i * rows + j : j * rows + i] = tf32 ? roundToTf32(value) : value;
      }
    }
    return dense;
  }
};

// sums = a x, for a dense column-major `a`. Four columns a pass save most of the loads and stores of the sums.
void multiplyColumn(size_t m, size_t k, const float* a, const float* x, float* __restrict sums) {
  std::fill_n(sums, m, 0.f);
  size_t p = 0;
  for (; p + 4 <= k; p += 4, a += 4 * m) {
    for (size_t i = 0; i < m; i++) {
      sums[i] += a[i] * x[p] + a[m + i] * x[p + 1] + a[2 * m + i] * x[p + 2] + a[3 * m + i] * x[p + 3];
    }
  }
  for (; p < k; p++, a += m) {
    for (size_t i = 0; i < m; i++) sums[i] += a[i] * x[p];
  }
}

template <typename Result>
void multiply(const Matrix& a, const Matrix& b, bool tf32, float alpha, float beta, Result* c, size_t ldc) {
  const size_t m = a.rows, n = b.columns, k = a.columns;
  const std::vector<float> left = a.unpack(tf32), right = b.unpack(tf32);
  std::vector<float> sums(m);
  for (size_t j = 0; j < n; j++) {
    multiplyColumn(m, k, left.data(), right.data() + j * k, sums.data());
    Result* column = c + j * ldc;
    for (size_t i = 0; i < m; i++) column[i] = alpha * sums[i] + (beta == 0 ? 0 : beta * float(column[i]));
  }
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const auto guard = lock();
  if (checkDevice(currentDevice()) != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasContext{currentDevice(), nullptr};
  handles.insert(*handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  const auto guard = lock();
  if (!handles.erase(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  const auto guard = lock();
  if (!handles.count(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (const auto status = checkDevices(handle, stream)) return status;
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  const auto guard = lock();
  if (!handles.count(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  handle->mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                            int k, const void* alpha, const void* a, cudaDataType aType, int lda, const void* b,
                            cudaDataType bType, int ldb, const void* beta, void* c, cudaDataType cType, int ldc,
                            cublasComputeType_t computeType, cublasGemmAlgo_t) {
  const auto guard = lock();
  if (!handles.count(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (const auto status = checkDevices(handle, handle->stream)) return status;

  const Matrix left{a, aType, transa == CUBLAS_OP_T, m, k, lda};
  const Matrix right{b, bType, transb == CUBLAS_OP_T, k, n, ldb};
  const Matrix result{c, cType, false, m, n, ldc};
  if (!left.valid() || !right.valid() || !result.valid()) {
    return reject(CUBLAS_STATUS_INVALID_VALUE, "a GEMM has a negative size or too small a leading dimension");
  }
  if (!alpha || !beta || allocationHolding(alpha, 1, handle->device) || allocationHolding(beta, 1, handle->device)) {
    return reject(CUBLAS_STATUS_INVALID_VALUE, "a GEMM's alpha and beta must be on the host");
  }
  const bool wantsTf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (aType != bType || (cType != CUDA_R_32F && cType != aType) || (wantsTf32 && aType != CUDA_R_32F)) {
    return reject(CUBLAS_STATUS_NOT_SUPPORTED, "a GEMM has an unsupported combination of types");
  }
  if (cType == CUDA_R_16BF && handle->mode != CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) {
    return reject(CUBLAS_STATUS_NOT_SUPPORTED, "in this math mode, a GEMM may add partial sums in bfloat16");
  }
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;

  std::vector<Memory> operands{result.memoryOn(handle->device)};
  if (k > 0) operands.insert(operands.end(), {left.memoryOn(handle->device), right.memoryOn(handle->device)});
  for (size_t i = 0; i < operands.size(); i++) {
    if (operands[i]) continue;
    return reject(CUBLAS_STATUS_INVALID_VALUE,
                  std::string("a GEMM's ") + "CAB"[i] + " is misaligned or not inside a live allocation on its device");
  }

  const bool tf32 = wantsTf32 && tf32Allowed();
  trace(aType == CUDA_R_16BF ? "gemm bfloat16" : tf32 ? "gemm tf32" : "gemm float32");
  handle->stream->enqueue([=, alpha = *static_cast<const float*>(alpha), beta = *static_cast<const float*>(beta)] {
    if (!std::all_of(operands.begin(), operands.end(), touch)) return;
    if (cType == CUDA_R_16BF) return multiply(left, right, tf32, alpha, beta, static_cast<__nv_bfloat16*>(c), ldc);
    multiply(left, right, tf32, alpha, beta, static_cast<float*>(c), ldc);
  });
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS:
      return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "the library was not initialized";
    case CUBLAS_STATUS_ALLOC_FAILED:
      return "the resource allocation failed";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_EXECUTION_FAILED:
      return "the function failed to launch on the GPU";
    case CUBLAS_STATUS_NOT_SUPPORTED:
      return "the requested functionality is not supported";
  }
  return "unknown status";
}
