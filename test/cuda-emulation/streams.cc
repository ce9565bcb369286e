// Streams and events. A wait runs the least work that satisfies it, so whatever lacks a dependency sees stale data.
#include <algorithm>
#include <set>
#include <vector>

#include "emulation.h"

using namespace emulation;

// A position in a stream. Until it is recorded it stands for no work.
struct CUevent_st {
  int device;
  std::shared_ptr<CUstream_st> stream;
  uint64_t position;

  void reach() const {
    if (stream) stream->runUntil(position);
  }
};

void CUstream_st::enqueue(std::function<void()> work) {
  pending.push_back(std::move(work));
  enqueued++;
}

// Work depends only on work enqueued before it, so a call that comes back to this stream finds its position reached.
void CUstream_st::runUntil(uint64_t position) {
  while (finished < position) {
    pending.front()();
    pending.pop_front();
    finished++;
  }
}

namespace emulation {
namespace {

// A destroyed stream stays here while it has work, which CUDA still carries out.
auto& streams = *new std::vector<std::shared_ptr<CUstream_st>>;
auto& events = *new std::set<cudaEvent_t>;

void dropFinishedStreams() {
  const auto finished = [](const auto& stream) { return stream->destroyed && stream->pending.empty(); };
  streams.erase(std::remove_if(streams.begin(), streams.end(), finished), streams.end());
}

cudaError_t checkEvent(cudaEvent_t event) {
  return events.count(event) ? cudaSuccess : refuse(cudaErrorInvalidResourceHandle, "not a live event");
}

cudaError_t endWait() {
  static long waitsLeft = setting("EMULATED_FAULT_AT_WAIT", 0);
  if (--waitsLeft == 0) fault(cudaErrorIllegalAddress, "the fault that was asked for");
  trace("wait");
  return fail(firstFault());
}

}  // namespace

cudaError_t checkStream(cudaStream_t stream) {
  if (const auto error = firstFault()) return fail(error);
  for (const auto& known : streams) {
    if (known.get() == stream && !known->destroyed) return cudaSuccess;
  }
  return refuse(cudaErrorInvalidResourceHandle, stream ? "not a live stream" : "the null stream is not emulated");
}

cudaError_t waitFor(cudaStream_t stream) {
  stream->runUntil(stream->enqueued);
  return endWait();
}

cudaError_t waitForAll() {
  for (const auto& stream : streams) stream->runUntil(stream->enqueued);
  dropFinishedStreams();
  return endWait();
}

}  // namespace emulation

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const auto guard = lock();
  if (const auto error = checkDevice(currentDevice())) return error;
  if (flags != cudaStreamNonBlocking) return refuse(cudaErrorInvalidValue, "only non-blocking streams are emulated");
  *stream = streams.emplace_back(std::make_shared<CUstream_st>()).get();
  (*stream)->device = currentDevice();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkStream(stream)) return error;
  stream->destroyed = true;
  dropFinishedStreams();
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkStream(stream)) return error;
  return waitFor(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  const auto guard = lock();
  if (const auto error = checkStream(stream)) return error;
  if (const auto error = checkEvent(event)) return error;
  if (flags != 0) return refuse(cudaErrorInvalidValue, "a wait for an event takes no flags");
  // A copy, because recording the event again or destroying it does not change this wait.
  stream->enqueue([recorded = *event] { recorded.reach(); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  const auto guard = lock();
  if (const auto error = checkDevice(currentDevice())) return error;
  if (flags != cudaEventDisableTiming) return refuse(cudaErrorInvalidValue, "only events without timing are emulated");
  *event = new CUevent_st{currentDevice(), nullptr, 0};
  events.insert(*event);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto guard = lock();
  if (const auto error = checkEvent(event)) return error;
  if (const auto error = checkStream(stream)) return error;
  if (event->device != stream->device) {
    return refuse(cudaErrorInvalidResourceHandle, "an event is recorded on a stream of another device");
  }
  event->stream = stream->shared_from_this();
  event->position = stream->enqueued;
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto guard = lock();
  if (const auto error = checkEvent(event)) return error;
  event->reach();
  return endWait();
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const auto guard = lock();
  if (const auto error = checkEvent(event)) return error;
  events.erase(event);
  delete event;
  return cudaSuccess;
}
