// Device memory, pinned memory and pools. Each allocation is a heap block of exactly its size and pools reuse nothing,
// so that a memory checker sees an overrun or a use after the free.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "emulation.h"

struct CUmemPoolHandle_st {
  int device = 0;
  uint64_t releaseThreshold = 0;
  uint64_t used = 0;
  uint64_t mostUsed = 0;
};

namespace emulation {
namespace {

using Pool = std::shared_ptr<CUmemPoolHandle_st>;

constexpr size_t kAlignment = 256;

auto& allocations = *new std::map<const void*, Memory>;
auto& pools = *new std::map<cudaMemPool_t, Pool>;
auto& usedBytes = *new std::map<int, size_t>;

// Called through a volatile pointer, because a compiler drops stores to memory that is about to be freed.
void fillWithNans(const Allocation& memory) {
  void* (*volatile fill)(void*, int, size_t) = std::memset;
  fill(memory.data, 0xFF, memory.size);
}

// The host's side of an allocation and of a free, which does the accounts at the time of the call.
Memory reserve(size_t size, int device, const Pool& pool) {
  if (device != kHost && size > deviceBytes() - usedBytes[device]) return nullptr;
  void* data;
  if (posix_memalign(&data, kAlignment, size) != 0) return nullptr;
  usedBytes[device] += size;
  if (pool) {
    pool->used += size;
    pool->mostUsed = std::max(pool->mostUsed, pool->used);
  }
  return allocations[data] = std::make_shared<Allocation>(Allocation{static_cast<char*>(data), size, device, pool});
}

void release(Allocation& memory) {
  memory.released = true;
  usedBytes[memory.device] -= memory.size;
  if (memory.pool) memory.pool->used -= memory.size;
}

// The device's side of them, which for a pool comes in stream order.
void beginUse(const Memory& memory) {
  fillWithNans(*memory);
  memory->usable = true;
}

void endUse(const Memory& memory) {
  // A free that overtakes its allocation faults, and must leave the block for that allocation to fill.
  if (!touch(memory)) return;
  memory->usable = false;
  fillWithNans(*memory);
  allocations.erase(memory->data);
  std::free(memory->data);
}

Memory allocationToFree(void* pointer, bool pinned) {
  const Memory memory = allocationAt(pointer);
  if (memory && memory->data == pointer && !memory->released && (memory->device == kHost) == pinned) return memory;
  explain(std::string("freeing what is not a live allocation of ") + (pinned ? "pinned" : "device") + " memory");
  return nullptr;
}

cudaError_t allocateNow(void** pointer, size_t size, int device) {
  if (const auto error = checkDevice(currentDevice())) return error;
  *pointer = nullptr;
  if (size == 0) return cudaSuccess;
  const Memory memory = reserve(size, device, nullptr);
  if (!memory) return fail(cudaErrorMemoryAllocation);
  trace("allocate " + std::to_string(size) + (device == kHost ? " pinned" : ""));
  beginUse(memory);
  *pointer = memory->data;
  return cudaSuccess;
}

cudaError_t freeNow(void* pointer, bool pinned) {
  if (!pointer) return cudaSuccess;
  const Memory memory = allocationToFree(pointer, pinned);
  if (!memory) return fail(cudaErrorInvalidValue);
  // CUDA does not wait before it frees memory that came from a pool.
  if (!memory->pool) waitForAll();
  trace("free " + std::to_string(memory->size));
  release(*memory);
  endUse(memory);
  return fail(firstFault());
}

cudaError_t checkPool(cudaMemPool_t pool) {
  return pools.count(pool) ? cudaSuccess : refuse(cudaErrorInvalidValue, "not a live memory pool");
}

size_t offsetIn(const Allocation& memory, const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory.data);
}

}  // namespace

Memory allocationAt(const void* address) {
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  const Memory& memory = std::prev(after)->second;
  return offsetIn(*memory, address) < memory->size ? memory : nullptr;
}

Memory allocationHolding(const void* address, size_t size, int device) {
  const Memory memory = allocationAt(address);
  if (!memory || memory->released || memory->device != device) return nullptr;
  return size <= memory->size - offsetIn(*memory, address) ? memory : nullptr;
}

bool touch(const Memory& memory) {
  if (memory->usable) return true;
  fault(cudaErrorIllegalAddress, "work on pool memory is not ordered after its allocation and before its free");
  return false;
}

}  // namespace emulation

using namespace emulation;

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto guard = lock();
  if (const auto error = checkDevice(currentDevice())) return error;
  *total = deviceBytes();
  *free = deviceBytes() - usedBytes[currentDevice()];
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t size) {
  const auto guard = lock();
  return allocateNow(pointer, size, currentDevice());
}

cudaError_t cudaFree(void* pointer) {
  const auto guard = lock();
  return freeNow(pointer, false);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
  const auto guard = lock();
  if (flags != cudaHostAllocPortable) return refuse(cudaErrorInvalidValue, "only portable pinned memory is emulated");
  return allocateNow(pointer, size, kHost);
}

cudaError_t cudaFreeHost(void* pointer) {
  const auto guard = lock();
  return freeNow(pointer, true);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  const auto guard = lock();
  if (properties->allocType != cudaMemAllocationTypePinned || properties->location.type != cudaMemLocationTypeDevice) {
    return refuse(cudaErrorInvalidValue, "a pool needs cudaMemAllocationTypePinned and cudaMemLocationTypeDevice");
  }
  if (const auto error = checkDevice(properties->location.id)) return error;
  if (!hasMemoryPools()) return fail(cudaErrorNotSupported);
  // Each pool reserves addresses for twice its device's memory.
  const long megabytes = (pools.size() + 1) * 2 * (deviceBytes() >> 20);
  if (megabytes > setting("EMULATED_ADDRESS_MEGABYTES", megabytes)) return fail(cudaErrorMemoryAllocation);
  trace("pool");
  const Pool created = std::make_shared<CUmemPoolHandle_st>();
  created->device = properties->location.id;
  *pool = created.get();
  pools[*pool] = created;
  return cudaSuccess;
}

// Allocations outlive their pool's handle.
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  const auto guard = lock();
  if (const auto error = checkPool(pool)) return error;
  pools.erase(pool);
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  const auto guard = lock();
  if (const auto error = checkPool(pool)) return error;
  const uint64_t number = *static_cast<uint64_t*>(value);
  if (attribute == cudaMemPoolAttrReleaseThreshold) {
    pool->releaseThreshold = number;
  } else if (attribute == cudaMemPoolAttrUsedMemHigh && number == 0) {
    pool->mostUsed = pool->used;
  } else {
    return refuse(cudaErrorInvalidValue, "a pool's attribute cannot be set to this value");
  }
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  const auto guard = lock();
  if (const auto error = checkPool(pool)) return error;
  *static_cast<uint64_t*>(value) = attribute == cudaMemPoolAttrUsedMemCurrent ? pool->used
                                   : attribute == cudaMemPoolAttrUsedMemHigh  ? pool->mostUsed
                                                                              : pool->releaseThreshold;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkPool(pool)) return error;
  if (const auto error = checkStream(stream)) return error;
  *pointer = nullptr;
  if (size == 0) return cudaSuccess;
  const Memory memory = reserve(size, pool->device, pools[pool]);
  if (!memory) return fail(cudaErrorMemoryAllocation);
  stream->enqueue([memory] { beginUse(memory); });
  *pointer = memory->data;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkStream(stream)) return error;
  if (!pointer) return cudaSuccess;
  const Memory memory = allocationToFree(pointer, false);
  if (!memory) return fail(cudaErrorInvalidValue);
  release(*memory);
  stream->enqueue([memory] { endUse(memory); });
  return cudaSuccess;
}
