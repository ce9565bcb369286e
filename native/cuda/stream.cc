#include "stream.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace graphgroup {
namespace {

// Many times the word ids and spans of a large job.
constexpr size_t kStagingBytes = 16 << 20;
constexpr const char* kOutOfMemory = "the GPU is out of memory";

// Every open stream, and the thread that opened it.
std::map<Stream*, std::thread::id> streams;
std::mutex streamsMutex;
thread_local Stream* currentStream = nullptr;

// Without this, copies between the two go through the host, which is slower but right.
void tryPeerAccess(int from, int to) {
  int isPossible = 0;
  if (from == to || cudaDeviceCanAccessPeer(&isPossible, from, to) != cudaSuccess || !isPossible) return;
  check(cudaSetDevice(from));
  if (cudaDeviceEnablePeerAccess(to, 0) != cudaSuccess) cudaGetLastError();
}

// Selects the current stream's GPU again, after work on others.
void restoreGpu() {
  if (currentStream) cudaSetDevice(currentStream->gpu);
}

}  // namespace

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  // Or else cuBLAS would take it for one of its own.
  cudaGetLastError();
  throw std::runtime_error(error == cudaErrorMemoryAllocation ? kOutOfMemory : cudaGetErrorString(error));
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(status == CUBLAS_STATUS_ALLOC_FAILED ? kOutOfMemory : cublasGetStatusString(status));
}

Stream* Stream::open(Index gpu, bool bfloat16) {
  const std::lock_guard<std::mutex> lock(streamsMutex);
  Stream* stream = new Stream(int(gpu), bfloat16);
  try {
    for (const auto& entry : streams) {
      tryPeerAccess(stream->gpu, entry.first->gpu);
      tryPeerAccess(entry.first->gpu, stream->gpu);
    }
    stream->create();
  } catch (...) {
    delete stream;
    restoreGpu();
    throw;
  }
  restoreGpu();
  streams.emplace(stream, std::this_thread::get_id());
  return stream;
}

void Stream::create() {
  check(cudaSetDevice(gpu));
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking));
  check(cudaHostAlloc(reinterpret_cast<void**>(&staging_), kStagingBytes, cudaHostAllocPortable));
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = gpu;
  check(cudaMemPoolCreate(&arena_, &properties));
  // By default a pool hands its free memory back to the driver at every wait.
  uint64_t kept = UINT64_MAX;
  check(cudaMemPoolSetAttribute(arena_, cudaMemPoolAttrReleaseThreshold, &kept));
}

// Errors are passed over here: the failure that ended the work has been reported already.
Stream::~Stream() {
  cudaSetDevice(gpu);
  for (void* memory : fromArena_) cudaFreeAsync(memory, handle_);
  if (handle_) cudaStreamSynchronize(handle_);
  for (void* memory : lasting_) cudaFree(memory);
  if (cublas_) cublasDestroy(cublas_);
  if (arena_) cudaMemPoolDestroy(arena_);
  if (staging_) cudaFreeHost(staging_);
  if (handle_) cudaStreamDestroy(handle_);
}

void Stream::close(Stream* stream) {
  const std::lock_guard<std::mutex> lock(streamsMutex);
  require(streams.count(stream) > 0, "the stream is not open");
  for (const auto& entry : streams) cudaStreamSynchronize(entry.first->handle_);
  streams.erase(stream);
  if (currentStream == stream) currentStream = nullptr;
  delete stream;
  restoreGpu();
}

void Stream::closeAllOfThisThread() {
  std::vector<Stream*> own;
  {
    const std::lock_guard<std::mutex> lock(streamsMutex);
    for (const auto& [stream, thread] : streams) {
      if (thread == std::this_thread::get_id()) own.push_back(stream);
    }
  }
  for (Stream* stream : own) close(stream);
}

Stream& Stream::current() {
  require(currentStream != nullptr, "this thread has no stream");
  return *currentStream;
}

void Stream::makeCurrent(Stream* stream) {
  if (stream) check(cudaSetDevice(stream->gpu));
  currentStream = stream;
}

// A shard's stream never needs one.
cublasHandle_t Stream::cublas() {
  if (!cublas_) {
    check(cublasCreate(&cublas_));
    check(cublasSetStream(cublas_, handle_));
    // Or else a product that is split along its depth may add its parts in the type of its result.
    check(cublasSetMathMode(cublas_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }
  return cublas_;
}

void Stream::synchronize() {
  check(cudaStreamSynchronize(handle_));
  staged_ = 0;
}

void* Stream::allocate(size_t bytes) {
  void* memory;
  // No bytes would give no address.
  check(cudaMallocFromPoolAsync(&memory, std::max<size_t>(bytes, 1), arena_, handle_));
  fromArena_.insert(memory);
  return memory;
}

void Stream::release(void* memory) {
  // It runs while errors unwind, and what makes it fail makes the next call fail too.
  if (fromArena_.erase(memory)) cudaFreeAsync(memory, handle_);
}

size_t Stream::takePeakBytes() {
  synchronize();
  uint64_t peak, zero = 0;
  check(cudaMemPoolGetAttribute(arena_, cudaMemPoolAttrUsedMemHigh, &peak));
  check(cudaMemPoolSetAttribute(arena_, cudaMemPoolAttrUsedMemHigh, &zero));
  return peak;
}

void* Stream::allocateLasting(size_t bytes) {
  void* memory;
  check(cudaMalloc(&memory, bytes));
  lasting_.insert(memory);
  check(cudaMemsetAsync(memory, 0, bytes, handle_));
  synchronize();
  return memory;
}

char* Stream::stage(size_t bytes) {
  if (staged_ + bytes > kStagingBytes) synchronize();
  char* place = staging_ + staged_;
  staged_ += roundUp(bytes, 64);
  return place;
}

void Stream::upload(void* to, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += kStagingBytes) {
    const size_t part = std::min(kStagingBytes, bytes - done);
    const void* pinned = std::memcpy(stage(part), static_cast<const char*>(from) + done, part);
    check(cudaMemcpyAsync(static_cast<char*>(to) + done, pinned, part, cudaMemcpyHostToDevice, handle_));
  }
}

void Stream::download(void* to, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += kStagingBytes) {
    const size_t part = std::min(kStagingBytes, bytes - done);
    char* pinned = stage(part);
    check(cudaMemcpyAsync(pinned, static_cast<const char*>(from) + done, part, cudaMemcpyDeviceToHost, handle_));
    synchronize();
    std::memcpy(static_cast<char*>(to) + done, pinned, part);
  }
}

}  // namespace graphgroup
