// Exposes the kernels to JavaScript. It is compiled for the baseline CPU, and linked once per instruction set.
#include <napi.h>

#include <cerrno>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "kernels.h"
#include "pages.h"

#if defined(__linux__)
#include <unistd.h>
#endif
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace graphgroup {
namespace {

// Denormal floats are many times slower. JavaScript needs them, so they are flushed only while a kernel runs.
class FlushDenormals {
 public:
#if defined(__x86_64__)
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#elif defined(__aarch64__)
  FlushDenormals() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_));
    asm volatile("msr fpcr, %0" : : "r"(saved_ | 1 << 24));
  }
  ~FlushDenormals() { asm volatile("msr fpcr, %0" : : "r"(saved_)); }

 private:
  uint64_t saved_;
#else
  ~FlushDenormals() {}
#endif
};

template <typename T>
Span<T> toSpan(Napi::Value value, napi_typedarray_type expected, const char* complaint) {
  if (value.IsUndefined()) return {};
  napi_typedarray_type type;
  size_t length;
  void* data;
  const napi_status status = napi_get_typedarray_info(value.Env(), value, &type, &length, &data, nullptr, nullptr);
  require(status == napi_ok && type == expected, complaint);
  return {static_cast<T*>(data), Index(length)};
}

template <typename T>
T convert(Napi::Value value) {
  if constexpr (std::is_same_v<T, Floats>) {
    return toSpan<float>(value, napi_float32_array, "expected a Float32Array");
  } else if constexpr (std::is_same_v<T, Ints>) {
    return toSpan<int32_t>(value, napi_int32_array, "expected an Int32Array");
  } else if constexpr (std::is_same_v<T, bool>) {
    return value.As<Napi::Boolean>().Value();
  } else if constexpr (std::is_same_v<T, uint32_t>) {
    return value.As<Napi::Number>().Uint32Value();
  } else if constexpr (std::is_same_v<T, Index>) {
    const double number = value.As<Napi::Number>().DoubleValue();
    require(number >= 0 && number <= INT32_MAX && number == Index(number), "expected a count");
    return Index(number);
  } else {
    return value.As<Napi::Number>().FloatValue();
  }
}

template <typename Returned, typename... Parameters, size_t... Position>
Napi::Value call(Returned (*kernel)(Parameters...), const Napi::CallbackInfo& info, std::index_sequence<Position...>) {
  const std::tuple<Parameters...> arguments{convert<Parameters>(info[Position])...};
  auto run = [&] {
    FlushDenormals flush;
    return std::apply(kernel, arguments);
  };
  if constexpr (std::is_void_v<Returned>) {
    run();
    return info.Env().Undefined();
  } else {
    return Napi::Number::New(info.Env(), run());
  }
}

template <typename Returned, typename... Parameters>
void expose(Napi::Object exports, const char* name, Returned (*kernel)(Parameters...)) {
  auto wrapper = [name, kernel](const Napi::CallbackInfo& info) {
    try {
      return call(kernel, info, std::index_sequence_for<Parameters...>{});
    } catch (const std::exception& error) {
      throw Napi::Error::New(info.Env(), std::string(name) + ": " + error.what());
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), wrapper, name));
}

// How many floats lie between the start of an array and the next cache line.
double floatsToCacheLine(Floats array) { return (-reinterpret_cast<uintptr_t>(array.data) % 64) / sizeof(float); }

#if defined(__linux__)

// A file in memory that has no name, so that nothing is left behind however its processes end.
double createSharedFile() {
  const int descriptor = memfd_create("graphgroup", MFD_CLOEXEC);
  require(descriptor >= 0, std::strerror(errno));
  return descriptor;
}

// Makes the file so many floats long, and returns a view of them.
Napi::Value mapSharedFile(const Napi::CallbackInfo& info) {
  const int descriptor = info[0].As<Napi::Number>().Int32Value();
  const size_t length = info[1].As<Napi::Number>().Int64Value(), bytes = length * sizeof(float);
  void* data = ftruncate(descriptor, bytes) ? MAP_FAILED
                                            : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (data == MAP_FAILED) throw Napi::Error::New(info.Env(), std::string("mapSharedFile: ") + std::strerror(errno));
  auto buffer =
      Napi::ArrayBuffer::New(info.Env(), data, bytes, [bytes](Napi::Env, void* mapped) { munmap(mapped, bytes); });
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
#define EXPOSE(kernel) expose(exports, #kernel, kernel);
  GG_EACH_KERNEL(EXPOSE)
  EXPOSE(preferLargePages)
  EXPOSE(floatsToCacheLine)
#if defined(__linux__)
  EXPOSE(createSharedFile)
  exports.Set("mapSharedFile", Napi::Function::New(env, mapSharedFile));
#endif
  exports.Set("instructionSets", instructionSets(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(graphgroup, initialize)

}  // namespace graphgroup
