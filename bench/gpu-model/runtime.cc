// The CUDA calls that interpose.h redirects. Once counting has begun they note their work and compute nothing.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cstring>
#include <random>

#include "footprint.h"
#include "ledger.h"

using namespace counting;

namespace {

using Lock = std::lock_guard<std::mutex>;

bool isEmulating() { return ledger.mode == Mode::kEmulating; }

cudaError_t record(const char* kind, double bytes, double flop = 0) {
  ledger.launches.push_back({currentCall, kind, bytes, flop});
  return cudaSuccess;
}

template <typename Emulated>
cudaError_t allocate(void** pointer, size_t size, Emulated emulated) {
  const Lock lock(ledger.mutex);
  if (!isEmulating()) return (*pointer = memory.allocate(size)) ? cudaSuccess : cudaErrorMemoryAllocation;
  const cudaError_t error = emulated();
  if (error == cudaSuccess) memory.adopt(*pointer, size);
  return error;
}

double bytesOf(cudaDataType type) { return type == CUDA_R_32F ? 4 : 2; }

// A block that runs, and the number of blocks that it stands for.
struct Pick {
  uint64_t block;
  double weight;
};

// The first and the last block, which find the ends of the arrays, and one from each equal run of the others.
std::vector<Pick> pickBlocks(uint64_t blocks, uint64_t sampleSize) {
  static std::mt19937_64 random;
  std::vector<Pick> picks{{0, 1}};
  if (blocks == 1) return picks;
  const uint64_t inner = blocks - 2;
  const uint64_t runs = std::min(inner, sampleSize - 2);
  for (uint64_t run = 0; run < runs; run++) {
    const uint64_t first = run * inner / runs;
    const uint64_t length = (run + 1) * inner / runs - first;
    picks.push_back({1 + first + random() % length, double(length)});
  }
  picks.push_back({blocks - 1, 1});
  return picks;
}

// Runs a smaller grid on the emulation, whose blocks are told that they are the picked ones of the real grid.
template <typename Launcher>
cudaError_t trace(const cudaLaunchConfig_t& config, const std::function<void()>& thread, Launcher launch) {
  const dim3 grid = config.gridDim;
  const uint64_t threads = uint64_t{config.blockDim.x} * config.blockDim.y * config.blockDim.z;
  const std::vector<Pick> picks = pickBlocks(uint64_t{grid.x} * grid.y * grid.z, ledger.sampleSize);
  Footprint footprint;
  uint64_t started = 0;
  auto pickedThread = [&] {
    if (started % threads == 0) {
      const auto [block, weight] = picks[started / threads];
      gridDim = grid;
      blockIdx = {unsigned(block % grid.x), unsigned(block / grid.x % grid.y), unsigned(block / grid.x / grid.y)};
      footprint.beginBlock(weight);
    }
    started++;
    watching = &footprint;
    thread();
  };
  cudaLaunchConfig_t smaller = config;
  smaller.gridDim = dim3(unsigned(picks.size()));
  if (const cudaError_t error = launch(smaller, pickedThread)) return error;
  const cudaError_t error = cudaStreamSynchronize(config.stream);
  watching = nullptr;
  return error ? error : record("kernel", footprint.bytes());
}

}  // namespace

namespace emulation {

cudaError_t countedLaunch(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const Lock lock(ledger.mutex);
  if (ledger.mode == Mode::kIdle) return record("kernel", 0);
  if (isEmulating()) return launch(config, std::move(thread));
  return trace(config, thread, launch);
}

}  // namespace emulation

cudaError_t countedMalloc(void** pointer, size_t size) {
  return allocate(pointer, size, [&] { return cudaMalloc(pointer, size); });
}

cudaError_t countedMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
  return allocate(pointer, size, [&] { return cudaMallocFromPoolAsync(pointer, size, pool, stream); });
}

cudaError_t countedFree(void* pointer) {
  const Lock lock(ledger.mutex);
  // A GPU finishes its work before it frees.
  ledger.calls[currentCall].waits++;
  return memory.release(pointer, ledger.mode == Mode::kTracing) ? cudaSuccess : cudaFree(pointer);
}

cudaError_t countedFreeAsync(void* pointer, cudaStream_t stream) {
  const Lock lock(ledger.mutex);
  return memory.release(pointer, ledger.mode == Mode::kTracing) ? cudaSuccess : cudaFreeAsync(pointer, stream);
}

cudaError_t countedMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  const Lock lock(ledger.mutex);
  if (isEmulating()) return cudaMemcpyAsync(to, from, size, kind, stream);
  if (kind == cudaMemcpyDeviceToDevice) return record("copy", 2. * size);
  // Results are zeros, so that no update is skipped for what the blocks that ran have left behind.
  if (kind == cudaMemcpyDeviceToHost) std::memset(to, 0, size);
  // Word ids and spans decide what a kernel touches.
  if (kind == cudaMemcpyHostToDevice && ledger.mode == Mode::kTracing) std::memcpy(to, from, size);
  return record("transfer", size);
}

cudaError_t countedMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  const Lock lock(ledger.mutex);
  return isEmulating() ? cudaMemsetAsync(to, value, size, stream) : record("copy", size);
}

cudaError_t countedStreamSynchronize(cudaStream_t stream) {
  const Lock lock(ledger.mutex);
  ledger.calls[currentCall].waits++;
  return cudaStreamSynchronize(stream);
}

cudaError_t countedEventSynchronize(cudaEvent_t event) {
  const Lock lock(ledger.mutex);
  ledger.calls[currentCall].waits++;
  return cudaEventSynchronize(event);
}

cublasStatus_t countedGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                             int k, const void* alpha, const void* a, cudaDataType aType, int lda, const void* b,
                             cudaDataType bType, int ldb, const void* beta, void* c, cudaDataType cType, int ldc,
                             cublasComputeType_t computeType, cublasGemmAlgo_t algorithm) {
  const Lock lock(ledger.mutex);
  if (isEmulating()) {
    return cublasGemmEx(handle, transa, transb, m, n, k, alpha, a, aType, lda, b, bType, ldb, beta, c, cType, ldc,
                        computeType, algorithm);
  }
  const int passesOverC = *static_cast<const float*>(beta) == 0 ? 1 : 2;
  record("product", bytesOf(aType) * m * k + bytesOf(bType) * k * n + passesOverC * bytesOf(cType) * m * n,
         2. * m * n * k);
  return CUBLAS_STATUS_SUCCESS;
}
