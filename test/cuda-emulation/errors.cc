// Errors of a call, and faults of queued work.
#include <cstdio>

#include "emulation.h"

namespace emulation {
namespace {

thread_local cudaError_t lastError = cudaSuccess;
cudaError_t stickyError = cudaSuccess;

}  // namespace

void explain(const std::string& why) { std::fprintf(stderr, "CUDA emulation: %s\n", why.c_str()); }

cudaError_t fail(cudaError_t error) {
  if (error != cudaSuccess) lastError = error;
  return error;
}

cudaError_t refuse(cudaError_t error, const std::string& why) {
  explain(why);
  return fail(error);
}

void fault(cudaError_t error, const std::string& why) {
  if (stickyError != cudaSuccess) return;
  explain(why);
  stickyError = error;
}

cudaError_t firstFault() { return stickyError; }

}  // namespace emulation

cudaError_t cudaGetLastError() { return std::exchange(emulation::lastError, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidMemcpyDirection:
      return "invalid copy direction for memcpy";
    case cudaErrorInsufficientDriver:
      return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorNoDevice:
      return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorNoKernelImageForDevice:
      return "no kernel image is available for execution on the device";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    case cudaErrorPeerAccessAlreadyEnabled:
      return "peer access is already enabled";
    case cudaErrorPeerAccessNotEnabled:
      return "peer access has not been enabled";
    case cudaErrorNotSupported:
      return "operation not supported";
    case cudaErrorLaunchFailure:
      return "unspecified launch failure";
  }
  return "unrecognized error code";
}
