// The bytes that a launch moves, from the loads and stores of some of its blocks.
//
// A byte counts once if it is read before it is written, and once if it is written, however often that happens.
#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>

#include "memory.h"

namespace counting {

class Footprint {
 public:
  // The accesses that follow are those of another block, which stands for so many.
  void beginBlock(double weight) {
    block_++;
    weight_ = weight;
  }

  void note(uintptr_t address, size_t size, bool isWrite) {
    const Memory::Array array = memory.arrayAt(address);
    if (!array.end) return;
    Use& use = uses_[{array.begin, isWrite}];
    for (const uintptr_t end = address + size; address < end;) {
      const uintptr_t offset = address % kLineBytes;
      const uintptr_t count = std::min(end - address, kLineBytes - offset);
      Line& line = lines_[address / kLineBytes];
      const uint64_t bytes = ~uint64_t{0} >> (kLineBytes - count) << offset;
      add(use, isWrite ? line.written : line.read, isWrite ? bytes : bytes & ~line.written.bytes);
      use.first = std::min(use.first, address);
      address += count;
      use.last = std::max(use.last, address);
    }
  }

  // No array gives more than the stretch of it that the blocks have used.
  double bytes() const {
    double total = 0;
    for (const auto& [array, use] : uses_) total += std::min(use.bytes, double(use.last - use.first));
    return total;
  }

 private:
  static constexpr uintptr_t kLineBytes = 64;

  // The reads of one array, or the writes.
  struct Use {
    double bytes = 0;
    uintptr_t first = UINTPTR_MAX;
    uintptr_t last = 0;
  };

  // Each mask has a bit for each byte of a line.
  struct Touches {
    uint64_t bytes = 0;
    uint64_t ofEarlierBlocks = 0;
    uint64_t shared = 0;
    int lastBlock = 0;
    double firstWeight = 0;
  };

  struct Line {
    Touches read;
    Touches written;
  };

  // A byte stands for one in each block that did not run, unless a second block touches it too, as with a bias.
  void add(Use& use, Touches& touches, uint64_t bytes) {
    if (!touches.bytes) touches.firstWeight = weight_;
    if (touches.lastBlock != block_) touches.ofEarlierBlocks = touches.bytes;
    touches.lastBlock = block_;
    const uint64_t newlyShared = bytes & touches.ofEarlierBlocks & ~touches.shared;
    use.bytes += weight_ * __builtin_popcountll(bytes & ~touches.bytes);
    use.bytes -= (touches.firstWeight - 1) * __builtin_popcountll(newlyShared);
    touches.bytes |= bytes;
    touches.shared |= newlyShared;
  }

  std::unordered_map<uintptr_t, Line> lines_;
  std::map<std::pair<uintptr_t, bool>, Use> uses_;
  int block_ = 0;
  double weight_ = 1;
};

// Where this thread's loads and stores go, while a launch is traced.
inline thread_local Footprint* watching = nullptr;

}  // namespace counting
