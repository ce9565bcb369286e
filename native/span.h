// Views of the arrays that JavaScript passes in, and the checks that keep kernels inside them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>

#if defined(GG_CUDA)
#include <cuda_runtime.h>
#endif

namespace graphgroup {

// Every count and index. Signed, and wide enough for the product of two sizes.
using Index = int64_t;

constexpr Index roundUp(Index n, Index step) { return (n + step - 1) / step * step; }

// Borrowed memory of the host. An argument that JavaScript left out has no data.
template <typename T>
struct Span {
  T* data = nullptr;
  Index size = 0;

  explicit operator bool() const { return data != nullptr; }
  T& operator[](Index i) const { return data[i]; }
};

using HostFloats = Span<float>;
using Ints = Span<int32_t>;

// Both are in the memory of whatever computes on them. Floats are always float32: shards, losses and the gradients
// of weights. Values are those of any tensor, which on a GPU may be bfloat16.
#if defined(GG_CUDA)
struct Floats {
  float* data = nullptr;
  Index size = 0;

  __host__ __device__ explicit operator bool() const { return data != nullptr; }
  __device__ float& operator[](Index i) const { return data[i]; }
};

// cuda/packs.cuh reads and writes them, by their type.
struct Values {
  void* data = nullptr;
  Index size = 0;
  bool isBfloat16 = false;

  Values() = default;
  __host__ __device__ Values(void* data, Index size, bool isBfloat16)
      : data(data), size(size), isBfloat16(isBfloat16) {}
  __host__ __device__ Values(Floats floats) : data(floats.data), size(floats.size) {}

  __host__ __device__ explicit operator bool() const { return data != nullptr; }
  __host__ __device__ Index bytesOf(Index count) const { return count * (isBfloat16 ? 2 : 4); }
  __host__ __device__ Values from(Index first) const {
    return {static_cast<char*>(data) + bytesOf(first), size - first, isBfloat16};
  }
};
#else
using Floats = HostFloats;
using Values = HostFloats;
#endif

inline void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(what);
}

// The number of rows of `width` that the array holds, which must be whole.
template <typename Array>
Index rowsOf(Array array, Index width) {
  require(width > 0 && array.size % width == 0, "an array is not a whole number of rows");
  return array.size / width;
}

inline void requireSize(Index size, std::initializer_list<Values> arrays) {
  for (Values array : arrays) require(array.size == size, "an array has the wrong size");
}

inline void requireSizeIfGiven(Index size, std::initializer_list<Values> arrays) {
  for (Values array : arrays) {
    if (array) requireSize(size, {array});
  }
}

inline void requireWithin(Ints indices, Index lowest, Index end) {
  for (Index i = 0; i < indices.size; i++) {
    require(indices[i] >= lowest && indices[i] < end, "an index is out of range");
  }
}

}  // namespace graphgroup
