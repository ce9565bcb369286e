// What the files of the emulation share. Every CUDA call holds the one lock throughout, also while it runs queued work.
// State lives on the heap and is never destroyed, because worker threads may still call while the process exits.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "cuda_runtime.h"

// A queue of work, of which nothing runs until the host waits for it.
struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  int device = 0;
  bool destroyed = false;
  uint64_t launches = 0;
  uint64_t enqueued = 0;
  uint64_t finished = 0;
  std::deque<std::function<void()>> pending;

  void enqueue(std::function<void()> work);
  void runUntil(uint64_t position);
};

namespace emulation {

// devices.cc
[[nodiscard]] std::unique_lock<std::mutex> lock();
long setting(const char* name, long fallback);
size_t deviceBytes();
bool hasMemoryPools();
// Whether a copy between two devices goes wrong, when a stream of `copier` makes it.
bool losesBytes(int toDevice, int fromDevice, int copier);
// Whether the current device fails to finish the kernel.
bool isBroken(const std::function<void()>& thread);
int currentDevice();
cudaError_t checkDevice(int device);
void trace(const std::string& line);

// errors.cc
// Records the error for cudaGetLastError, and returns it.
cudaError_t fail(cudaError_t error);
// The same for a mistake of the caller's, which is explained on standard error.
cudaError_t refuse(cudaError_t error, const std::string& why);
void explain(const std::string& why);
// A mistake in running work. As on a GPU it is for good: every later call on a stream returns it.
void fault(cudaError_t error, const std::string& why);
cudaError_t firstFault();

// streams.cc
cudaError_t checkStream(cudaStream_t stream);
cudaError_t waitFor(cudaStream_t stream);
cudaError_t waitForAll();

// memory.cc
constexpr int kHost = -1;

struct Allocation {
  char* data = nullptr;
  size_t size = 0;
  int device = kHost;
  std::shared_ptr<CUmemPoolHandle_st> pool;
  // The host has asked to free it, so no new work may name it.
  bool released = false;
  // Its stream has reached the allocation and has not reached the free.
  bool usable = false;
};
using Memory = std::shared_ptr<Allocation>;

// The allocation that the address is in; null for pageable memory.
Memory allocationAt(const void* address);
// The unreleased allocation on `device` that holds the whole range, or null.
Memory allocationHolding(const void* address, size_t size, int device);
// For work as it runs: faults unless the memory is usable.
bool touch(const Memory& memory);

}  // namespace emulation
