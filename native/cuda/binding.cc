// Exposes the GPU's kernels, streams and memory to JavaScript. src/backends/cuda/addon.ts says what each does.
#include <cstdio>

#include "../expose.h"
#include "fill.h"
#include "stream.h"

namespace graphgroup {
namespace {

size_t bytesOf(double floats) { return size_t(floats) * sizeof(float); }

template <typename To, typename From>
size_t bytesToCopy(To to, From from) {
  require(to.size == from.size, "the arrays differ in size");
  return bytesOf(to.size);
}

// As nvidia-smi prints them, but for the dashes.
Napi::Value gpuIds(const Napi::CallbackInfo& info) {
  int count;
  check(cudaGetDeviceCount(&count));
  Napi::Array ids = Napi::Array::New(info.Env());
  for (int gpu = 0; gpu < count; gpu++) {
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, gpu));
    char digits[33];
    for (int i = 0; i < 16; i++) std::snprintf(digits + 2 * i, 3, "%02x", uint8_t(properties.uuid.bytes[i]));
    ids.Set(uint32_t(gpu), std::string("GPU") + digits);
  }
  return ids;
}

Napi::Value enablePeers(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), enablePeerAccess(convert<Index>(info[0]), convert<Index>(info[1])));
}

void synchronize() { Stream::current().synchronize(); }
void* allocate(double floats) { return Stream::current().allocate(bytesOf(floats)); }
void* allocateLasting(double floats) { return Stream::current().allocateLasting(bytesOf(floats)); }
void release(void* memory) { Stream::current().release(memory); }
double takePeakBytes() { return Stream::current().takePeakBytes(); }

double freeBytes() {
  size_t free, total;
  check(cudaMemGetInfo(&free, &total));
  return free;
}

Napi::Value pinnedFloats(const Napi::CallbackInfo& info) {
  const double length = convert<double>(info[0]);
  void* data;
  require(cudaHostAlloc(&data, bytesOf(length), cudaHostAllocPortable) == cudaSuccess,
          "the host has too little memory that can be pinned");
  auto buffer =
      Napi::ArrayBuffer::New(info.Env(), data, bytesOf(length), [](Napi::Env, void* pinned) { cudaFreeHost(pinned); });
  return Napi::Float32Array::New(info.Env(), size_t(length), buffer, 0);
}

void upload(Floats to, HostFloats from) { Stream::current().upload(to.data, from.data, bytesToCopy(to, from)); }
void download(HostFloats to, Floats from) { Stream::current().download(to.data, from.data, bytesToCopy(to, from)); }

void queueUpload(Floats to, HostFloats from) {
  check(cudaMemcpyAsync(to.data, from.data, bytesToCopy(to, from), cudaMemcpyHostToDevice, Stream::current().handle()));
}

void queueDownload(HostFloats to, Floats from) {
  check(cudaMemcpyAsync(to.data, from.data, bytesToCopy(to, from), cudaMemcpyDeviceToHost, Stream::current().handle()));
}

void copyBetween(Floats to, Index toGpu, Floats from, Index fromGpu) {
  const size_t bytes = bytesToCopy(to, from);
  if (toGpu == fromGpu) return copy(to, from);
  check(cudaMemcpyPeerAsync(to.data, int(toGpu), from.data, int(fromGpu), bytes, Stream::current().handle()));
}

cudaEvent_t mark() {
  cudaEvent_t event;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  check(cudaEventRecord(event, Stream::current().handle()));
  return event;
}

void follow(cudaEvent_t event) {
  check(cudaStreamWaitEvent(Stream::current().handle(), event, 0));
  check(cudaEventDestroy(event));
}

void waitFor(cudaEvent_t event) {
  check(cudaEventSynchronize(event));
  check(cudaEventDestroy(event));
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  exposeKernels(exports);
  exposeRaw(exports, "gpuIds", gpuIds);
  exposeRaw(exports, "pinnedFloats", pinnedFloats);
  exposeRaw(exports, "enablePeerAccess", enablePeers);
  expose(exports, "openStream", Stream::open);
  expose(exports, "openLightStream", Stream::openLight);
  expose(exports, "closeStream", Stream::close);
  expose(exports, "useStream", Stream::makeCurrent);
  // clang-format off
  GG_EXPOSE(synchronize) GG_EXPOSE(allocate) GG_EXPOSE(allocateLasting) GG_EXPOSE(release) GG_EXPOSE(takePeakBytes)
  GG_EXPOSE(freeBytes) GG_EXPOSE(fill) GG_EXPOSE(upload) GG_EXPOSE(download) GG_EXPOSE(queueUpload)
  GG_EXPOSE(queueDownload) GG_EXPOSE(copyBetween) GG_EXPOSE(mark) GG_EXPOSE(follow) GG_EXPOSE(waitFor)
  GG_EXPOSE(disablePeerAccess)
  // A worker is stopped from outside, wherever it is.
  env.AddCleanupHook([] { Stream::closeAllOfThisThread(); });
  // clang-format on
  return exports;
}

}  // namespace

NODE_API_MODULE(graphgroup, initialize)

}  // namespace graphgroup
