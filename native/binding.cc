// Exposes the kernels to JavaScript. It is compiled for the baseline CPU, and linked once per instruction set.
#include <sys/file.h>

#include <cerrno>
#include <cstring>

#include "affinity.h"
#include "expose.h"
#include "layer-checks.h"
#include "pages.h"
#include "prepared-checks.h"
#include "recurrent-checks.h"

#if defined(__linux__)
#include <unistd.h>
#endif

namespace graphgroup {
namespace {

// How many floats lie between the start of an array and the next cache line.
double floatsToCacheLine(Floats array) { return (-reinterpret_cast<uintptr_t>(array.data) % 64) / sizeof(float); }

// Takes an open file's exclusive lock, or returns false if another descriptor has it.
Napi::Value tryLockFile(const Napi::CallbackInfo& info) {
  const bool isTaken = flock(info[0].As<Napi::Number>().Int32Value(), LOCK_EX | LOCK_NB) == 0;
  require(isTaken || errno == EWOULDBLOCK, std::strerror(errno));
  return Napi::Boolean::New(info.Env(), isTaken);
}

#if defined(__linux__)

// A file in memory that has no name, so that nothing is left behind however its processes end.
double createSharedFile() {
  const int descriptor = memfd_create("graphgroup", MFD_CLOEXEC);
  require(descriptor >= 0, std::strerror(errno));
  return descriptor;
}

// Makes the file so many floats long, and returns a view of them, which closes the descriptor when it goes.
Napi::Value mapSharedFile(const Napi::CallbackInfo& info) {
  const int descriptor = info[0].As<Napi::Number>().Int32Value();
  const size_t length = info[1].As<Napi::Number>().Int64Value(), bytes = length * sizeof(float);
  void* data = ftruncate(descriptor, bytes) ? MAP_FAILED
                                            : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  require(data != MAP_FAILED, std::strerror(errno));
  auto buffer = Napi::ArrayBuffer::New(info.Env(), data, bytes, [=](Napi::Env, void* mapped) {
    munmap(mapped, bytes);
    close(descriptor);
  });
  return Napi::Float32Array::New(info.Env(), length, buffer, 0);
}

#endif

// The instruction sets that this CPU runs, fastest first.
Napi::Array instructionSets(Napi::Env env) {
  Napi::Array names = Napi::Array::New(env);
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
    names.Set(names.Length(), "avx512");
  if (avx2) names.Set(names.Length(), "avx2");
#elif defined(__aarch64__)
  names.Set(names.Length(), "neon");
#endif
  names.Set(names.Length(), "portable");
  return names;
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  exposeKernels(exports);
  GG_EACH_LAYER_KERNEL(GG_EXPOSE_CHECKED)
  GG_EACH_RECURRENT_KERNEL(GG_EXPOSE_CHECKED)
  GG_EACH_PREPARED_KERNEL(GG_EXPOSE_CHECKED)
  GG_EXPOSE(hasProductUnit)
  GG_EXPOSE(preparedSize)
  GG_EXPOSE(hasBfloat16Unit)
  GG_EXPOSE(useBfloat16Unit)
  GG_EXPOSE(getAffinity)
  GG_EXPOSE(setAffinity)
  GG_EXPOSE(preferLargePages)
  GG_EXPOSE(releasePages)
  GG_EXPOSE(floatsToCacheLine)
  exposeRaw(exports, "tryLockFile", tryLockFile);
#if defined(__linux__)
  GG_EXPOSE(createSharedFile)
  exposeRaw(exports, "mapSharedFile", mapSharedFile);
#endif
  exports.Set("instructionSets", instructionSets(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(graphgroup, initialize)

}  // namespace graphgroup
