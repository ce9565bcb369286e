// Makes C++ functions callable from JavaScript, by their parameters' types.
#pragma once

#include <napi.h>

#include <tuple>
#include <type_traits>
#include <utility>

#include "checks.h"
#include "denormals.h"

#if defined(GG_CUDA)
#include "cuda/gpu-checks.h"
#endif

namespace graphgroup {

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
  if constexpr (std::is_same_v<T, HostFloats>) {
    return toSpan<float>(value, napi_float32_array, "expected a Float32Array");
  } else if constexpr (std::is_same_v<T, Ints>) {
    return toSpan<int32_t>(value, napi_int32_array, "expected an Int32Array");
#if defined(GG_CUDA)
  } else if constexpr (std::is_same_v<T, Floats>) {
    const Values values = convert<Values>(value);
    require(!values.isBfloat16, "expected an array of float32, not of bfloat16");
    return {static_cast<float*>(values.data), values.size};
  } else if constexpr (std::is_same_v<T, Values>) {
    // A GpuArray of src/backends/cuda/gpu-array.ts.
    if (value.IsUndefined()) return {};
    require(value.IsObject() && !value.IsTypedArray(), "expected an array on the GPU");
    const Napi::Object array = value.As<Napi::Object>();
    return {convert<void*>(array.Get("address")), array.Get("length").As<Napi::Number>().Int64Value(),
            convert<bool>(array.Get("isBfloat16"))};
#endif
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(value.As<Napi::Number>().Int64Value());
  } else if constexpr (std::is_same_v<T, bool>) {
    return value.As<Napi::Boolean>().Value();
  } else if constexpr (std::is_same_v<T, uint32_t>) {
    return value.As<Napi::Number>().Uint32Value();
  } else if constexpr (std::is_same_v<T, Index>) {
    const double number = value.As<Napi::Number>().DoubleValue();
    require(number >= 0 && number <= INT32_MAX && number == Index(number), "expected a count");
    return Index(number);
  } else {
    return T(value.As<Napi::Number>().DoubleValue());
  }
}

template <typename Returned, typename... Parameters, size_t... Position>
Napi::Value call(Returned (*function)(Parameters...), void (*check)(Parameters...), const Napi::CallbackInfo& info,
                 std::index_sequence<Position...>) {
  const std::tuple<Parameters...> arguments{convert<Parameters>(info[Position])...};
  if (check) std::apply(check, arguments);
  auto run = [&] {
    FlushDenormals flush;
    return std::apply(function, arguments);
  };
  if constexpr (std::is_void_v<Returned>) {
    run();
    return info.Env().Undefined();
  } else if constexpr (std::is_pointer_v<Returned>) {
    // Addresses are below 2^53, so a number holds one exactly.
    return Napi::Number::New(info.Env(), reinterpret_cast<uintptr_t>(run()));
  } else {
    return Napi::Number::New(info.Env(), run());
  }
}

// Exports `body(info)`. What it throws reaches JavaScript as an error that begins with the name.
template <typename Body>
void exposeRaw(Napi::Object exports, const char* name, Body body) {
  auto wrapper = [name, body](const Napi::CallbackInfo& info) -> Napi::Value {
    try {
      return body(info);
    } catch (const std::exception& error) {
      throw Napi::Error::New(info.Env(), std::string(name) + ": " + error.what());
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), wrapper, name));
}

template <typename Returned, typename... Parameters>
void expose(Napi::Object exports, const char* name, Returned (*function)(Parameters...),
            std::common_type_t<void (*)(Parameters...)> check = nullptr) {
  exposeRaw(exports, name, [function, check](const Napi::CallbackInfo& info) {
    return call(function, check, info, std::index_sequence_for<Parameters...>{});
  });
}

#define GG_EXPOSE(function) expose(exports, #function, function);

inline void exposeKernels(Napi::Object exports) {
#define GG_EXPOSE_CHECKED(kernel) expose(exports, #kernel, kernel, checks::kernel);
  GG_EACH_KERNEL(GG_EXPOSE_CHECKED)
#if defined(GG_CUDA)
  GG_EACH_GPU_KERNEL(GG_EXPOSE_CHECKED)
#else
  GG_EACH_CPU_KERNEL(GG_EXPOSE_CHECKED)
#endif
}

}  // namespace graphgroup
