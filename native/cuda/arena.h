// Memory for the work of one stream. What is released can be taken again at once, because work stays in order.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <unordered_set>
#include <utility>

#include "stream.h"

namespace graphgroup {

// It must end before its stream does. Its destructor and `release` pass over errors: they may run while another
// unwinds, and what makes them fail makes the next call fail too.
class Arena {
 public:
  virtual ~Arena() = default;
  virtual void* allocate(size_t bytes) = 0;
  // Ignores what `allocate` did not give.
  virtual void release(void* memory) = 0;
  // The most that has been in use since the last call. The stream must be idle.
  virtual size_t takePeakBytes() = 0;
};

// On one of CUDA's memory pools, which remaps its pages and so wastes none between allocations.
class PoolArena final : public Arena {
 public:
  // Null on a GPU that has no pools, as a virtual one may, and if the process may not reserve a pool's addresses,
  // which span twice the GPU's memory.
  static std::unique_ptr<Arena> create(int gpu, cudaStream_t stream) {
    int hasPools = 0;
    check(cudaDeviceGetAttribute(&hasPools, cudaDevAttrMemoryPoolsSupported, gpu));
    if (!hasPools) return nullptr;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = gpu;
    cudaMemPool_t pool;
    if (cudaMemPoolCreate(&pool, &properties) != cudaSuccess) {
      cudaGetLastError();
      return nullptr;
    }
    std::unique_ptr<Arena> arena(new PoolArena(pool, stream));
    // By default a pool hands its free memory back to the driver at every wait.
    uint64_t kept = UINT64_MAX;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    return arena;
  }

  ~PoolArena() override {
    for (void* memory : taken_) cudaFreeAsync(memory, stream_);
    cudaStreamSynchronize(stream_);
    cudaMemPoolDestroy(pool_);
  }

  void* allocate(size_t bytes) override {
    void* memory;
    check(cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_));
    taken_.insert(memory);
    return memory;
  }

  void release(void* memory) override {
    if (taken_.erase(memory)) cudaFreeAsync(memory, stream_);
  }

  size_t takePeakBytes() override {
    uint64_t peak = 0;
    uint64_t zero = 0;
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemHigh, &peak));
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrUsedMemHigh, &zero));
    return peak;
  }

 private:
  PoolArena(cudaMemPool_t pool, cudaStream_t stream) : pool_(pool), stream_(stream) {}

  const cudaMemPool_t pool_;
  const cudaStream_t stream_;
  std::unordered_set<void*> taken_;
};

// Cut from slabs of cudaMalloc, which every GPU has. The smallest gap that fits is taken.
class SlabArena final : public Arena {
 public:
  explicit SlabArena(cudaStream_t stream) : stream_(stream) {}

  ~SlabArena() override {
    cudaStreamSynchronize(stream_);
    for (const auto& slab : slabs_) cudaFree(slab.first);
  }

  void* allocate(size_t bytes) override {
    const size_t needed = roundUp(bytes, kAlignment);
    if (gaps_.empty() || gaps_.rbegin()->first < needed) grow(needed);
    const auto gap = gaps_.lower_bound({needed, nullptr});
    const auto [size, start] = *gap;
    gaps_.erase(gap);
    pieces_[start] = {needed, true};
    if (size > needed) addGap(start + needed, size - needed);
    used_ += needed;
    peak_ = std::max(peak_, used_);
    return start;
  }

  void release(void* memory) override {
    const auto piece = pieces_.find(static_cast<char*>(memory));
    if (piece == pieces_.end() || !piece->second.isTaken) return;
    char* start = piece->first;
    size_t size = piece->second.size;
    used_ -= size;
    // Slabs may touch, but no piece may span two.
    const auto after = std::next(piece);
    if (after != pieces_.end() && !slabs_.count(after->first) && !after->second.isTaken) size += dropGap(after->first);
    if (!slabs_.count(start) && !std::prev(piece)->second.isTaken) {
      start = std::prev(piece)->first;
      size += dropGap(start);
    }
    pieces_.erase(piece);
    addGap(start, size);
  }

  size_t takePeakBytes() override { return std::exchange(peak_, used_); }

 private:
  // That of cudaMalloc, on which cuBLAS's choice of a kernel depends.
  static constexpr size_t kAlignment = 256;

  struct Piece {
    size_t size;
    bool isTaken;
  };

  void addGap(char* start, size_t size) {
    pieces_[start] = {size, false};
    gaps_.emplace(size, start);
  }

  // Returns its size.
  size_t dropGap(char* start) {
    const size_t size = pieces_.at(start).size;
    gaps_.erase({size, start});
    pieces_.erase(start);
    return size;
  }

  // Slabs grow with the arena, so that they stay few. Only a full GPU makes the stream wait.
  void grow(size_t needed) {
    size_t size = std::max<size_t>(needed, roundUp(reserved_ / 4, kAlignment));
    void* slab;
    if (cudaMalloc(&slab, size) != cudaSuccess) {
      cudaGetLastError();
      freeEmptySlabs();
      size = needed;
      check(cudaMalloc(&slab, size));
    }
    slabs_.emplace(static_cast<char*>(slab), size);
    reserved_ += size;
    addGap(static_cast<char*>(slab), size);
  }

  void freeEmptySlabs() {
    check(cudaStreamSynchronize(stream_));
    for (const auto& [start, size] : std::map<char*, size_t>(slabs_)) {
      if (!gaps_.count({size, start})) continue;
      reserved_ -= dropGap(start);
      slabs_.erase(start);
      check(cudaFree(start));
    }
  }

  const cudaStream_t stream_;
  std::map<char*, size_t> slabs_;
  // They cover the slabs. Those that are not taken are in `gaps_` too, by size.
  std::map<char*, Piece> pieces_;
  std::set<std::pair<size_t, char*>> gaps_;
  size_t reserved_ = 0;
  size_t used_ = 0;
  size_t peak_ = 0;
};

}  // namespace graphgroup
