// The addon that src/mpi/addon.ts describes.
#include <napi.h>

#include <climits>

#include "courier.h"

namespace graphgroup {
namespace {

// MPI can be started only once in a process, so this is never freed.
Courier* courier = nullptr;
Napi::ThreadSafeFunction events;

void tell(Napi::Env env, Napi::Function listener, Transfer* ended) {
  const Transfer transfer = std::move(*ended);
  delete ended;
  Napi::Value message = env.Undefined();
  if (transfer.kind == Transfer::kReceiveMessage) {
    message = Napi::Buffer<char>::Copy(env, transfer.bytes.data(), transfer.bytes.size());
  }
  listener.Call({Napi::Number::New(env, transfer.id), Napi::Number::New(env, transfer.rank), message});
}

Napi::Value start(const Napi::CallbackInfo& info) {
  if (courier) throw Napi::Error::New(info.Env(), "Another thread of this process has started MPI");
  events = Napi::ThreadSafeFunction::New(info.Env(), info[0].As<Napi::Function>(), "MPI", 0, 1);
  courier = new Courier([](Transfer ended) { events.NonBlockingCall(new Transfer(std::move(ended)), tell); });
  auto place = Napi::Object::New(info.Env());
  place["rank"] = courier->rank;
  place["size"] = courier->size;
  return place;
}

template <Transfer::Kind kind>
void ask(const Napi::CallbackInfo& info) {
  size_t count;
  void* data;
  NAPI_THROW_IF_FAILED_VOID(info.Env(),
                            napi_get_typedarray_info(info.Env(), info[2], nullptr, &count, &data, nullptr, nullptr));
  if (count > INT_MAX) throw Napi::Error::New(info.Env(), "MPI cannot move more than 2^31 values at once");
  Transfer transfer{kind, info[0].As<Napi::Number>(), info[1].As<Napi::Number>(), int(count), nullptr, {}};
  if (kind == Transfer::kSendMessage) {
    transfer.bytes.assign(static_cast<char*>(data), static_cast<char*>(data) + count);
  } else {
    transfer.floats = static_cast<float*>(data);
  }
  courier->ask(std::move(transfer));
}

Napi::Value heartbeats(const Napi::CallbackInfo& info) { return Napi::Number::New(info.Env(), courier->heartbeats); }

void keepAlive(const Napi::CallbackInfo& info) {
  info[0].As<Napi::Boolean>() ? events.Ref(info.Env()) : events.Unref(info.Env());
}

void stop(const Napi::CallbackInfo& info) { courier->stop(info[0].As<Napi::Boolean>()); }

Napi::Object init(Napi::Env env, Napi::Object exports) {
  exports["start"] = Napi::Function::New<start>(env);
  exports["sendMessage"] = Napi::Function::New<ask<Transfer::kSendMessage>>(env);
  exports["sendFloats"] = Napi::Function::New<ask<Transfer::kSendFloats>>(env);
  exports["receiveFloats"] = Napi::Function::New<ask<Transfer::kReceiveFloats>>(env);
  exports["heartbeats"] = Napi::Function::New<heartbeats>(env);
  exports["keepAlive"] = Napi::Function::New<keepAlive>(env);
  exports["stop"] = Napi::Function::New<stop>(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(mpi, init)

}  // namespace graphgroup
