// With -fsanitize=thread, the compiler calls these before each load and store. The sanitizer's library is not linked.
#include <cstring>
#include <utility>

#include "footprint.h"

namespace {

void note(const void* address, size_t size, bool isWrite) {
  if (!counting::watching) return;
  // The footprint's own code may be the traced build's copy of a template.
  counting::Footprint* footprint = std::exchange(counting::watching, nullptr);
  footprint->note(reinterpret_cast<uintptr_t>(address), size, isWrite);
  counting::watching = footprint;
}

}  // namespace

#define HOOKS_OF_SIZE(size)                                             \
  void __tsan_read##size(void* address) { note(address, size, false); } \
  void __tsan_write##size(void* address) { note(address, size, true); }

extern "C" {

HOOKS_OF_SIZE(1)
HOOKS_OF_SIZE(2)
HOOKS_OF_SIZE(4)
HOOKS_OF_SIZE(8)
HOOKS_OF_SIZE(16)

void __tsan_read_range(void* address, size_t size) { note(address, size, false); }
void __tsan_write_range(void* address, size_t size) { note(address, size, true); }
void __tsan_init() {}
void __tsan_vptr_update(void*, void*) {}
// The guard of a static variable is read by this.
char __tsan_atomic8_load(const char* address, int) { return __atomic_load_n(address, __ATOMIC_SEQ_CST); }

// The linker sends memcpy here, since the compiler leaves the library's functions to the sanitizer.
void* __real_memcpy(void* to, const void* from, size_t size);
void* __wrap_memcpy(void* to, const void* from, size_t size) {
  note(from, size, false);
  note(to, size, true);
  return __real_memcpy(to, from, size);
}
}
