// Large pages spare the processor most of its address translations, which cost most in a virtual machine.
#pragma once

#include <cstdint>

#if defined(__linux__)
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "span.h"

namespace graphgroup {

// Asks for them wherever one fits inside the array. Call it before the memory is first written.
inline void preferLargePages([[maybe_unused]] Floats array) {
#if defined(__linux__)
  constexpr uintptr_t kPage = 2 << 20;
  const uintptr_t begin = (reinterpret_cast<uintptr_t>(array.data) + kPage - 1) / kPage * kPage;
  const uintptr_t end = reinterpret_cast<uintptr_t>(array.data + array.size) / kPage * kPage;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

// Gives the system the pages that lie wholly inside an array, whose contents are no longer needed.
inline void releasePages([[maybe_unused]] Floats array) {
#if defined(__linux__)
  const uintptr_t page = sysconf(_SC_PAGESIZE);
  const uintptr_t begin = (reinterpret_cast<uintptr_t>(array.data) + page - 1) / page * page;
  const uintptr_t end = reinterpret_cast<uintptr_t>(array.data + array.size) / page * page;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
#endif
}

}  // namespace graphgroup
