// Included ahead of native/cuda's sources. It sends the calls that cost something on a GPU to runtime.cc, and leaves
// all others to the emulation.
#pragma once

#define cudaMalloc countedMalloc
#define cudaFree countedFree
#define cudaMallocFromPoolAsync countedMallocFromPoolAsync
#define cudaFreeAsync countedFreeAsync
#define cudaMemcpyAsync countedMemcpyAsync
#define cudaMemsetAsync countedMemsetAsync
#define cudaStreamSynchronize countedStreamSynchronize
#define cudaEventSynchronize countedEventSynchronize
#define cublasGemmEx countedGemmEx
// control.cc has the addon's entry point, and calls this one.
#define napi_register_module_v1 registerProduct
#define napi_create_function createNamedFunction

// native/cuda has a `launch` of its own, so only the emulation's header may see this.
#define launch countedLaunch
#include <cuda_runtime.h>
#undef launch
