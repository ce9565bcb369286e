#include "stream.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "arena.h"

namespace graphgroup {
namespace {

// Many times the word ids and spans of a large job.
constexpr size_t kStagingBytes = 16 << 20;
constexpr size_t kLightStagingBytes = 1 << 20;
constexpr const char* kOutOfMemory = "the GPU is out of memory";

// Every open stream, and the thread that opened it.
std::map<Stream*, std::thread::id> streams;
std::mutex streamsMutex;
thread_local Stream* currentStream = nullptr;

// Pairs of GPUs, the lower first, whose direct copies have failed. streamsMutex guards it.
std::set<std::pair<Index, Index>> barredPeers;

bool tryPeerAccess(int from, int to) {
  int isPossible = 0;
  check(cudaDeviceCanAccessPeer(&isPossible, from, to));
  if (!isPossible) return false;
  check(cudaSetDevice(from));
  // It fails beyond eight peers, for one.
  const cudaError_t error = cudaDeviceEnablePeerAccess(to, 0);
  cudaGetLastError();
  return error == cudaSuccess || error == cudaErrorPeerAccessAlreadyEnabled;
}

void endPeerAccess(int from, int to) {
  check(cudaSetDevice(from));
  const cudaError_t error = cudaDeviceDisablePeerAccess(to);
  cudaGetLastError();
  if (error != cudaErrorPeerAccessNotEnabled) check(error);
}

// Whether every later call of the process fails too. By number, since older toolkits lack some of the names.
bool isLasting(cudaError_t error) {
  constexpr int kCodes[] = {
      214, 220, 226,                 // uncorrectable errors of memory and NVLink, and a contained one
      700, 702, 710,                 // an illegal address, a timeout and an assertion
      714, 715, 716, 717, 718, 719,  // the other exceptions of a kernel
      721, 810, 911,                 // leaked tensor memory, an ended MPS client and a failed external device
  };
  return std::count(std::begin(kCodes), std::end(kCodes), int(error)) > 0;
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
  if (error == cudaErrorMemoryAllocation) throw std::runtime_error(kOutOfMemory);
  const std::string cause = cudaGetErrorString(error);
  if (!isLasting(error)) throw std::runtime_error(cause);
  throw std::runtime_error("a GPU has failed (" + cause +
                           "), and CUDA cannot go on in this process. Start the program again");
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  // cuBLAS reports the fault of an earlier kernel as a failure of its own.
  if (currentStream) check(cudaStreamSynchronize(currentStream->handle()));
  throw std::runtime_error(status == CUBLAS_STATUS_ALLOC_FAILED ? kOutOfMemory : cublasGetStatusString(status));
}

bool enablePeerAccess(Index first, Index second) {
  const std::lock_guard<std::mutex> lock(streamsMutex);
  if (barredPeers.count(std::minmax(first, second))) return false;
  const bool forth = tryPeerAccess(int(first), int(second));
  const bool back = tryPeerAccess(int(second), int(first));
  restoreGpu();
  return forth || back;
}

void disablePeerAccess(Index first, Index second) {
  const std::lock_guard<std::mutex> lock(streamsMutex);
  barredPeers.insert(std::minmax(first, second));
  endPeerAccess(int(first), int(second));
  endPeerAccess(int(second), int(first));
  restoreGpu();
}

Stream::Stream(int gpu, bool bfloat16, bool isLight)
    : gpu(gpu), bfloat16(bfloat16), isLight_(isLight), stagingBytes_(isLight ? kLightStagingBytes : kStagingBytes) {}

Stream* Stream::open(Index gpu, bool bfloat16) { return start(new Stream(int(gpu), bfloat16, false)); }

Stream* Stream::openLight(Index gpu) { return start(new Stream(int(gpu), false, true)); }

Stream* Stream::start(Stream* stream) {
  const std::lock_guard<std::mutex> lock(streamsMutex);
  try {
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
  check(cudaHostAlloc(reinterpret_cast<void**>(&staging_), stagingBytes_, cudaHostAllocPortable));
  if (!isLight_) arena_ = PoolArena::create(gpu, handle_);
  if (!arena_) arena_ = std::make_unique<SlabArena>(handle_);
}

// Errors are passed over here: the failure that ended the work has been reported already.
Stream::~Stream() {
  cudaSetDevice(gpu);
  arena_.reset();
  if (handle_) cudaStreamSynchronize(handle_);
  for (void* memory : lasting_) cudaFree(memory);
  if (cublas_) cublasDestroy(cublas_);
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

// No bytes would give no address.
void* Stream::allocate(size_t bytes) { return arena_->allocate(std::max<size_t>(bytes, 1)); }

void Stream::release(void* memory) { arena_->release(memory); }

size_t Stream::takePeakBytes() {
  synchronize();
  return arena_->takePeakBytes();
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
  if (staged_ + bytes > stagingBytes_) synchronize();
  char* place = staging_ + staged_;
  staged_ += roundUp(bytes, 64);
  return place;
}

void Stream::upload(void* to, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += stagingBytes_) {
    const size_t part = std::min(stagingBytes_, bytes - done);
    const void* pinned = std::memcpy(stage(part), static_cast<const char*>(from) + done, part);
    check(cudaMemcpyAsync(static_cast<char*>(to) + done, pinned, part, cudaMemcpyHostToDevice, handle_));
  }
}

void Stream::download(void* to, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += stagingBytes_) {
    const size_t part = std::min(stagingBytes_, bytes - done);
    char* pinned = stage(part);
    check(cudaMemcpyAsync(pinned, static_cast<const char*>(from) + done, part, cudaMemcpyDeviceToHost, handle_));
    synchronize();
    std::memcpy(static_cast<char*>(to) + done, pinned, part);
  }
}

}  // namespace graphgroup
