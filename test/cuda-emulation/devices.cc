// The devices, as the environment describes them when they are first used.
#include <cstdio>
#include <cstdlib>
#include <set>

#include "emulation.h"

namespace emulation {
namespace {

thread_local int current = 0;
auto& enabledPeers = *new std::set<std::pair<int, int>>;

std::string textSetting(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

int deviceCount() {
  static const int count = static_cast<int>(setting("EMULATED_GPUS", 2));
  return count;
}

}  // namespace

std::unique_lock<std::mutex> lock() {
  static auto& mutex = *new std::mutex;
  return std::unique_lock(mutex);
}

long setting(const char* name, long fallback) {
  const std::string text = textSetting(name);
  return text.empty() ? fallback : std::stol(text);
}

bool hasMemoryPools() { return setting("EMULATED_MEMORY_POOLS", 1) != 0; }

bool losesBytes(int toDevice, int fromDevice, int copier) {
  static const auto& broken = *new std::string(textSetting("EMULATED_PEER_COPIES"));
  if (broken == "all") return true;
  if (!enabledPeers.count({toDevice, fromDevice}) && !enabledPeers.count({fromDevice, toDevice})) return false;
  return broken == "direct" || broken == (copier == toDevice ? "pulled" : "pushed");
}

// The name of a lambda's type has that of the function around it.
bool isBroken(const std::function<void()>& thread) {
  static const auto& broken = *new std::string(textSetting("EMULATED_BROKEN_KERNEL"));
  return !broken.empty() && current == 0 && std::strstr(thread.target_type().name(), broken.c_str());
}

size_t deviceBytes() {
  static const size_t bytes = static_cast<size_t>(setting("EMULATED_GPU_MEGABYTES", 1024)) << 20;
  return bytes;
}

int currentDevice() { return current; }

cudaError_t checkDevice(int device) {
  if (deviceCount() <= 0) return fail(cudaErrorNoDevice);
  return device >= 0 && device < deviceCount() ? cudaSuccess : fail(cudaErrorInvalidDevice);
}

void trace(const std::string& line) {
  static const char* const setting = std::getenv("EMULATED_CUDA_TRACE");
  if (!setting || !*setting) return;
  // Opened for each line, so that a test may read, empty or remove the file between calls.
  std::FILE* file = std::fopen(setting, "a");
  if (!file) return explain(std::string("cannot append to ") + setting);
  std::fprintf(file, "%s\n", line.c_str());
  std::fclose(file);
}

}  // namespace emulation

using namespace emulation;

cudaError_t cudaGetDeviceCount(int* count) {
  *count = deviceCount();
  return checkDevice(0);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (const auto error = checkDevice(device)) return error;
  *properties = {"Emulated GPU", {}, 9, 0};
  properties->uuid.bytes[15] = static_cast<char>(device);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int device) {
  if (const auto error = checkDevice(device)) return error;
  *value = hasMemoryPools();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (const auto error = checkDevice(device)) return error;
  current = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  if (const auto error = checkDevice(device)) return error;
  if (const auto error = checkDevice(peerDevice)) return error;
  *canAccessPeer = device != peerDevice && textSetting("EMULATED_PEER_COPIES") != "absent";
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
  const auto guard = lock();
  if (const auto error = checkDevice(peerDevice)) return error;
  if (flags != 0) return refuse(cudaErrorInvalidValue, "peer access takes no flags");
  if (peerDevice == current) return refuse(cudaErrorInvalidDevice, "a device is not its own peer");
  return enabledPeers.emplace(current, peerDevice).second ? cudaSuccess : fail(cudaErrorPeerAccessAlreadyEnabled);
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
  const auto guard = lock();
  if (const auto error = checkDevice(peerDevice)) return error;
  return enabledPeers.erase({current, peerDevice}) ? cudaSuccess : fail(cudaErrorPeerAccessNotEnabled);
}
