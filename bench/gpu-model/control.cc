// Names and times the calls of the cuda addon, and adds the functions that counter.ts describes.
#include <napi.h>
#include <unistd.h>

#include <chrono>
#include <unordered_map>

#include "ledger.h"

using namespace counting;

extern "C" napi_value registerProduct(napi_env env, napi_value exports);

namespace {

struct Function {
  const char* name;
  napi_callback body;
};

// By the data that each function was created with.
thread_local std::unordered_map<void*, Function> functions;

// One address for each name, whichever thread asks.
const char* interned(const char* name) {
  static auto& names = *new std::set<std::string>;
  const std::lock_guard<std::mutex> lock(ledger.mutex);
  return names.insert(name).first->c_str();
}

napi_value callByName(napi_env env, napi_callback_info info) {
  static thread_local const int thread = gettid();
  void* data;
  napi_get_cb_info(env, info, nullptr, nullptr, nullptr, &data);
  const Function function = functions.at(data);
  currentCall = function.name;
  const auto began = std::chrono::steady_clock::now();
  const napi_value result = function.body(env, info);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  const std::lock_guard<std::mutex> lock(ledger.mutex);
  Calls& calls = ledger.calls[function.name];
  calls.count++;
  calls.seconds += taken.count();
  ledger.threads.insert(thread);
  return result;
}

void beginCounting(const Napi::CallbackInfo& info) {
  const std::lock_guard<std::mutex> lock(ledger.mutex);
  ledger.sampleSize = info[0].As<Napi::Number>().Int64Value();
  ledger.mode = ledger.sampleSize > 0 ? Mode::kTracing : Mode::kIdle;
}

template <typename Items, typename Describe>
Napi::Array listOf(Napi::Env env, const Items& items, Describe describe) {
  Napi::Array list = Napi::Array::New(env);
  for (const auto& item : items) {
    Napi::Object object = Napi::Object::New(env);
    describe(object, item);
    list.Set(list.Length(), object);
  }
  return list;
}

Napi::Value takeCounts(const Napi::CallbackInfo& info) {
  const std::lock_guard<std::mutex> lock(ledger.mutex);
  Napi::Object counts = Napi::Object::New(info.Env());
  counts.Set("launches", listOf(info.Env(), ledger.launches, [](Napi::Object object, const Launch& launch) {
               object.Set("name", launch.call);
               object.Set("kind", launch.kind);
               object.Set("bytes", launch.bytes);
               object.Set("flop", launch.flop);
             }));
  counts.Set("calls", listOf(info.Env(), ledger.calls, [](Napi::Object object, const auto& entry) {
               object.Set("name", entry.first);
               object.Set("count", entry.second.count);
               object.Set("waits", entry.second.waits);
               object.Set("seconds", entry.second.seconds);
             }));
  counts.Set("threads", listOf(info.Env(), ledger.threads, [](Napi::Object object, int id) { object.Set("id", id); }));
  ledger.launches.clear();
  ledger.calls.clear();
  ledger.threads.clear();
  return counts;
}

}  // namespace

extern "C" napi_status createNamedFunction(napi_env env, const char* name, size_t length, napi_callback body,
                                           void* data, napi_value* result) {
  functions[data] = {interned(name ? name : ""), body};
  return napi_create_function(env, name, length, callByName, data, result);
}

// Napi::Function would count these too, since the linker shares its code with the product's functions.
extern "C" NAPI_MODULE_EXPORT napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  const napi_callback begin = [](napi_env env, napi_callback_info info) -> napi_value {
    beginCounting(Napi::CallbackInfo(env, info));
    return nullptr;
  };
  const napi_callback take = [](napi_env env, napi_callback_info info) -> napi_value {
    return takeCounts(Napi::CallbackInfo(env, info));
  };
  const napi_property_descriptor added[] = {
      {"beginCounting", nullptr, begin, nullptr, nullptr, nullptr, napi_default, nullptr},
      {"takeCounts", nullptr, take, nullptr, nullptr, nullptr, napi_default, nullptr},
  };
  napi_define_properties(env, exports, std::size(added), added);
  return registerProduct(env, exports);
}
