// Views of the typed arrays that JavaScript passes in, and the checks that keep kernels inside them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace graphgroup {

// Every count and index. Signed, and wide enough for the product of two sizes.
using Index = int64_t;

// Borrowed memory. An argument that JavaScript left out has no data.
template <typename T>
struct Span {
  T* data = nullptr;
  Index size = 0;

  explicit operator bool() const { return data != nullptr; }
  T& operator[](Index i) const { return data[i]; }
};

using Floats = Span<float>;
using Ints = Span<int32_t>;

inline void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(what);
}

// The number of rows of `width` that the array holds, which must be whole.
template <typename T>
Index rowsOf(Span<T> array, Index width) {
  require(width > 0 && array.size % width == 0, "an array is not a whole number of rows");
  return array.size / width;
}

inline void requireSize(Index size, std::initializer_list<Floats> arrays) {
  for (Floats array : arrays) require(array.size == size, "an array has the wrong size");
}

inline void requireSizeIfGiven(Index size, std::initializer_list<Floats> arrays) {
  for (Floats array : arrays) {
    if (array) requireSize(size, {array});
  }
}

inline void requireWithin(Ints indices, Index lowest, Index end) {
  for (Index i = 0; i < indices.size; i++) {
    require(indices[i] >= lowest && indices[i] < end, "an index is out of range");
  }
}

}  // namespace graphgroup
