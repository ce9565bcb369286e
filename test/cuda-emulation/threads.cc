// Grids, blocks and warps. Each thread runs as far as it can before the next, each warp likewise, and the order turns
// round from one launch on a stream to the next, so that a missing barrier gives wrong numbers.
#include <algorithm>
#include <vector>

#include "emulation.h"
#include "fiber.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emulation {
namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kMaxThreads = 1024;

struct Warp {
  std::vector<Fiber*> waiting;
  // What the lanes wait at, and the operands on the stack of each.
  void (*instruction)(void* const*) = nullptr;
  void* operands[kLanes];
};

// The one block that is running.
struct Block {
  const std::function<void()>* thread = nullptr;
  bool backwards = false;
  unsigned started = 0;
  unsigned returned = 0;
  Fiber host;
  Fiber* running = &host;
  // The last is the next to run.
  std::vector<Fiber*> ready;
  std::vector<Fiber*> idle;
  std::vector<Fiber*> atBarrier;
  Warp warps[kMaxThreads / kLanes];
};

Block& block = *new Block;

void runThreads();

Fiber* pop(std::vector<Fiber*>& fibers) {
  Fiber* fiber = fibers.back();
  fibers.pop_back();
  return fiber;
}

// The host gets control when no thread can run: the block has finished or is stuck.
Fiber* nextFiber() {
  if (!block.ready.empty()) return pop(block.ready);
  if (block.started == blockDim.x) return &block.host;
  return block.idle.empty() ? new Fiber(runThreads) : pop(block.idle);
}

void yield() {
  const unsigned thread = threadIdx.x;
  Fiber* self = std::exchange(block.running, nextFiber());
  if (block.running != self) self->switchTo(*block.running);
  threadIdx.x = thread;
}

// They go on in the order in which they arrived, ahead of any other thread.
void wake(std::vector<Fiber*>& waiting) {
  block.ready.insert(block.ready.end(), waiting.rbegin(), waiting.rend());
  waiting.clear();
}

void openBarrierIfFull() {
  if (!block.atBarrier.empty() && block.atBarrier.size() + block.returned == blockDim.x) wake(block.atBarrier);
}

// A fiber takes one thread after another, so threads that never wait need no switch.
void runThreads() {
  for (;;) {
    while (block.ready.empty() && block.started < blockDim.x) {
      const unsigned turn = block.started++;
      threadIdx.x = block.backwards ? blockDim.x - 1 - turn : turn;
      (*block.thread)();
      block.returned++;
      openBarrierIfFull();
    }
    block.idle.push_back(block.running);
    yield();
  }
}

// Only a warp's instruction can hold up a barrier for good. The stuck fibers are abandoned, since no kernel runs after
// a fault.
void reportStuckBlock() {
  const Warp* warp = std::find_if(std::begin(block.warps), std::end(block.warps),
                                  [](const Warp& each) { return !each.waiting.empty(); });
  fault(cudaErrorLaunchFailure, "only " + std::to_string(warp->waiting.size()) + " lanes of warp " +
                                    std::to_string(warp - block.warps) + " reach a shuffle or product in block (" +
                                    std::to_string(blockIdx.x) + ", " + std::to_string(blockIdx.y) + "); " +
                                    std::to_string(block.atBarrier.size()) + " threads wait at __syncthreads and " +
                                    std::to_string(block.returned) + " have returned");
}

void runGrid(dim3 grid, dim3 threads, bool backwards, const std::function<void()>& thread) {
  gridDim = grid;
  blockDim = threads;
  block.thread = &thread;
  block.backwards = backwards;
  const uint64_t count = uint64_t{grid.x} * grid.y;
  for (uint64_t turn = 0; turn < count && firstFault() == cudaSuccess; turn++) {
    const uint64_t index = backwards ? count - 1 - turn : turn;
    blockIdx = {static_cast<unsigned>(index % grid.x), static_cast<unsigned>(index / grid.x), 0};
    block.started = block.returned = 0;
    yield();
    if (block.returned < threads.x) reportStuckBlock();
  }
}

bool within(dim3 size, dim3 limit) {
  return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

}  // namespace

void onWholeWarp(void (*instruction)(void* const*), void* operands) {
  Warp& warp = block.warps[threadIdx.x / kLanes];
  if (!warp.waiting.empty() && warp.instruction != instruction) {
    return fault(cudaErrorLaunchFailure, "the lanes of a warp meet at different instructions");
  }
  warp.instruction = instruction;
  warp.operands[threadIdx.x % kLanes] = operands;
  warp.waiting.push_back(block.running);
  if (warp.waiting.size() == kLanes) {
    instruction(warp.operands);
    wake(warp.waiting);
  }
  yield();
}

uint64_t shuffle(unsigned mask, uint64_t bits, int lane) {
  if (mask != 0xFFFFFFFF || lane < 0 || lane >= static_cast<int>(kLanes)) {
    fault(cudaErrorLaunchFailure, "a shuffle needs the full mask and a partner in its warp");
    return bits;
  }
  struct Shuffle {
    uint64_t offered, received;
    int partner;
  } own{bits, 0, lane};
  auto exchange = [](void* const* lanes) {
    for (unsigned i = 0; i < kLanes; i++) {
      Shuffle& each = *static_cast<Shuffle*>(lanes[i]);
      each.received = static_cast<Shuffle*>(lanes[each.partner])->offered;
    }
  };
  onWholeWarp(exchange, &own);
  return own.received;
}

cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const auto guard = lock();
  if (const auto error = checkStream(config.stream)) return error;
  if (config.stream->device != currentDevice()) {
    return refuse(cudaErrorInvalidResourceHandle, "a launch on a stream that is not of the current device");
  }
  if (!within(config.gridDim, {0x7FFFFFFF, 65535}) || !within(config.blockDim, {kMaxThreads})) {
    return refuse(cudaErrorInvalidConfiguration, "a launch of " + std::to_string(config.gridDim.x) + " by " +
                                                     std::to_string(config.gridDim.y) + " blocks of " +
                                                     std::to_string(config.blockDim.x) + " threads");
  }
  if (config.dynamicSmemBytes != 0) return refuse(cudaErrorInvalidValue, "dynamic shared memory is not emulated");
  static const bool hasImage = setting("EMULATED_KERNEL_IMAGE", 1) != 0;
  if (!hasImage) return fail(cudaErrorNoKernelImageForDevice);
  trace("launch");
  if (isBroken(thread)) {
    thread = [whole = std::move(thread)] {
      if (blockIdx.x + 1 < gridDim.x) whole();
    };
  }
  const bool backwards = config.stream->launches++ % 2;
  config.stream->enqueue(
      [config, backwards, thread = std::move(thread)] { runGrid(config.gridDim, config.blockDim, backwards, thread); });
  return cudaSuccess;
}

}  // namespace emulation

void __syncthreads() {
  using namespace emulation;
  block.atBarrier.push_back(block.running);
  openBarrierIfFull();
  yield();
}
