// A GPU's queue of work, with the memory that goes with it.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <memory>
#include <unordered_set>

#include "../span.h"

namespace graphgroup {

// Both throw if the call failed. out-of-memory.ts and gpu-errors.ts in src/backends/ know some of the words.
void check(cudaError_t error);
void check(cublasStatus_t status);

// Lets two GPUs copy to each other directly, and returns whether they can. Otherwise CUDA copies through the host.
bool enablePeerAccess(Index first, Index second);
// For as long as the process lasts.
void disablePeerAccess(Index first, Index second);

class Arena;

// Work runs in the order that it was queued, while the host goes on. Only one thread at a time may
// use a stream: a worker has its own, and a shard's is guarded by the shard's mutex.
class Stream {
 public:
  // With `bfloat16`, products round their inputs to that. Otherwise they round them to TF32.
  static Stream* open(Index gpu, bool bfloat16);
  // For a shard, of which there may be hundreds. It has no memory pool, and little pinned memory.
  static Stream* openLight(Index gpu);
  // Waits for the work of all streams, since any of them may be copying to this one's memory.
  static void close(Stream* stream);
  static void closeAllOfThisThread();

  // The stream that this thread's kernels are queued on.
  static Stream& current();
  static void makeCurrent(Stream* stream);

  const int gpu;
  const bool bfloat16;

  cudaStream_t handle() const { return handle_; }
  cublasHandle_t cublas();
  void synchronize();

  // From the stream's arena. What is released can be taken again at once, because work stays in order.
  void* allocate(size_t bytes);
  void release(void* memory);
  // The most of the arena that has been in use since the last call.
  size_t takePeakBytes();
  // Zeros that other streams and GPUs may use too. They last until the stream is closed.
  void* allocateLasting(size_t bytes);

  // Takes the bytes now, and does not wait for the GPU unless the pinned buffer is full.
  void upload(void* to, const void* from, size_t bytes);
  // Waits for all work so far.
  void download(void* to, const void* from, size_t bytes);

 private:
  Stream(int gpu, bool bfloat16, bool isLight);
  ~Stream();
  static Stream* start(Stream* stream);
  void create();
  char* stage(size_t bytes);

  const bool isLight_;
  const size_t stagingBytes_;
  cudaStream_t handle_ = nullptr;
  cublasHandle_t cublas_ = nullptr;
  std::unique_ptr<Arena> arena_;
  std::unordered_set<void*> lasting_;
  // Pinned. Queued copies may still need its first `staged_` bytes.
  char* staging_ = nullptr;
  size_t staged_ = 0;
};

}  // namespace graphgroup
