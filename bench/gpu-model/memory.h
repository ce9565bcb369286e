// The arrays on the GPU. Those of a counted update are address space, of which only a few pages are ever touched.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <map>

namespace counting {

class Memory {
 public:
  struct Array {
    uintptr_t begin = 0;
    uintptr_t end = 0;

    bool holds(uintptr_t address) const { return address >= begin && address < end; }
  };

  // Null if there is no room.
  void* allocate(size_t bytes) {
    if (!space_.end && !reserve()) return nullptr;
    const uintptr_t begin = own_.empty() ? space_.begin : wholePages(own_.rbegin()->second);
    if (begin + bytes > space_.end) return nullptr;
    own_[begin] = begin + bytes;
    return reinterpret_cast<void*>(begin);
  }

  // Notes an array that the emulation has allocated.
  void adopt(void* data, size_t bytes) {
    const auto begin = reinterpret_cast<uintptr_t>(data);
    adopted_[begin] = begin + bytes;
  }

  // Returns false if the array is the emulation's to free.
  bool release(void* data, bool mayBeTouched) {
    const auto begin = reinterpret_cast<uintptr_t>(data);
    const auto array = own_.find(begin);
    if (array == own_.end()) {
      adopted_.erase(begin);
      return false;
    }
    if (mayBeTouched) madvise(data, array->second - begin, MADV_DONTNEED);
    own_.erase(array);
    return true;
  }

  // An empty one for an address that is not in the GPU's global memory.
  Array arrayAt(uintptr_t address) const {
    const auto& arrays = space_.holds(address) ? own_ : adopted_;
    auto next = arrays.upper_bound(address);
    if (next == arrays.begin()) return {};
    --next;
    return address < next->second ? Array{next->first, next->second} : Array{};
  }

 private:
  static constexpr size_t kSpaceBytes = size_t{1} << 39;
  // The largest size of a page that Linux uses.
  static constexpr size_t kPageBytes = 1 << 16;

  static uintptr_t wholePages(uintptr_t address) { return (address + kPageBytes - 1) / kPageBytes * kPageBytes; }

  bool reserve() {
    void* data = mmap(nullptr, kSpaceBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) return false;
    madvise(data, kSpaceBytes, MADV_NOHUGEPAGE);
    space_.begin = reinterpret_cast<uintptr_t>(data);
    space_.end = space_.begin + kSpaceBytes;
    return true;
  }

  Array space_;
  // The end of each array, by its beginning.
  std::map<uintptr_t, uintptr_t> own_;
  std::map<uintptr_t, uintptr_t> adopted_;
};

inline Memory& memory = *new Memory;

}  // namespace counting
