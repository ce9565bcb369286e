// Copies and memsets. Their ranges are checked at the call, and the life of their memory again when they run.
#include <algorithm>
#include <vector>

#include "emulation.h"

using namespace emulation;

namespace {

cudaError_t refuseRange(const std::string& what, size_t size, int device) {
  const std::string place = device == kHost ? "in pinned memory" : "on device " + std::to_string(device);
  return refuse(cudaErrorInvalidValue,
                what + " (" + std::to_string(size) + " bytes) is not inside a live allocation " + place);
}

// A copy to or from the host may use a stream of any device.
int deviceOf(const void* address, cudaStream_t stream) {
  const Memory memory = allocationAt(address);
  return memory && memory->device != kHost ? memory->device : stream->device;
}

cudaError_t copy(void* to, int toDevice, const void* from, int fromDevice, size_t size, cudaStream_t stream) {
  const Memory target = allocationHolding(to, size, toDevice);
  if (!target) return refuseRange("the target of a copy", size, toDevice);
  const Memory source = allocationHolding(from, size, fromDevice);
  if (!source) return refuseRange("the source of a copy", size, fromDevice);
  if (source == target &&
      static_cast<size_t>(std::abs(static_cast<char*>(to) - static_cast<const char*>(from))) < size) {
    return refuse(cudaErrorInvalidValue, "the source and the target of a copy overlap");
  }
  stream->enqueue([=] {
    if (touch(target) && touch(source)) std::memcpy(to, from, size);
  });
  return cudaSuccess;
}

cudaError_t copyFromPageable(void* to, int device, const void* from, size_t size, cudaStream_t stream) {
  const Memory target = allocationHolding(to, size, device);
  if (!target) return refuseRange("the target of a copy", size, device);
  trace("pageable");
  const char* bytes = static_cast<const char*>(from);
  stream->enqueue([target, to, staged = std::vector<char>(bytes, bytes + size)] {
    if (touch(target)) std::memcpy(to, staged.data(), staged.size());
  });
  return cudaSuccess;
}

cudaError_t copyToPageable(void* to, const void* from, int device, size_t size, cudaStream_t stream) {
  const Memory source = allocationHolding(from, size, device);
  if (!source) return refuseRange("the source of a copy", size, device);
  trace("pageable");
  stream->enqueue([=] {
    if (touch(source)) std::memcpy(to, from, size);
  });
  return waitFor(stream);
}

}  // namespace

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkStream(stream)) return error;
  if (size == 0) return cudaSuccess;
  if (!to || !from) return refuse(cudaErrorInvalidValue, "a copy names a null pointer");
  switch (kind) {
    case cudaMemcpyHostToDevice:
      return allocationAt(from) ? copy(to, deviceOf(to, stream), from, kHost, size, stream)
                                : copyFromPageable(to, deviceOf(to, stream), from, size, stream);
    case cudaMemcpyDeviceToHost:
      return allocationAt(to) ? copy(to, kHost, from, deviceOf(from, stream), size, stream)
                              : copyToPageable(to, from, deviceOf(from, stream), size, stream);
    case cudaMemcpyDeviceToDevice:
      return copy(to, stream->device, from, stream->device, size, stream);
  }
  return fail(cudaErrorInvalidMemcpyDirection);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int toDevice, const void* from, int fromDevice, size_t size,
                                cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkStream(stream)) return error;
  if (const auto error = checkDevice(toDevice)) return error;
  if (const auto error = checkDevice(fromDevice)) return error;
  if (size == 0) return cudaSuccess;
  if (const auto error = copy(to, toDevice, from, fromDevice, size, stream)) return error;
  if (losesBytes(toDevice, fromDevice, stream->device)) {
    stream->enqueue([=] { std::memset(static_cast<char*>(to) + size / 2, 0, std::min<size_t>(size / 2, 64)); });
  }
  trace("peer");
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkStream(stream)) return error;
  if (size == 0) return cudaSuccess;
  const Memory target = allocationHolding(to, size, stream->device);
  if (!target) return refuseRange("the target of a memset", size, stream->device);
  stream->enqueue([=] {
    if (touch(target)) std::memset(to, value, size);
  });
  return cudaSuccess;
}
