// The part of CUDA's runtime that the module uses, in terms of SYCL's. The one card is SYCL's
// default device, a stream is an in-order queue in its default context, and memory is USM.
#ifndef ILIUM_DEVICE_GPU_SYCL_RUNTIME_CUH
#define ILIUM_DEVICE_GPU_SYCL_RUNTIME_CUH

#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

constexpr int WARP = 32;

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorNotReady,
  cudaErrorNotSupported,
  cudaErrorStreamCaptureImplicit,
  cudaErrorUnknown // an exception, whose text is in last_exception
};

using cudaStream_t = sycl::queue *;
using cudaEvent_t = sycl::event *;

inline thread_local char last_exception[128];

// No exception may reach the callers, which are in C.
template <class Work>
cudaError_t attempt(Work work) {
  try {
    work();
    return cudaSuccess;
  } catch (const std::bad_alloc &) {
    return cudaErrorMemoryAllocation;
  } catch (const std::exception &exception) {
    (void)snprintf(last_exception, sizeof last_exception, "%s", exception.what());
    return cudaErrorUnknown;
  }
}

inline const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorUnknown ? last_exception : "SYCL has no such operation";
}

// Each call has returned its own.
inline cudaError_t cudaGetLastError() { return cudaSuccess; }

inline sycl::queue *new_queue(const sycl::device &device) {
  const auto throw_first = [](const sycl::exception_list &errors) {
    for (const std::exception_ptr &error : errors) std::rethrow_exception(error);
  };
  return new sycl::queue(device, throw_first, sycl::property::queue::in_order());
}

// It is never destroyed, since SYCL's runtime may end before this module does.
inline sycl::queue &default_queue() {
  static sycl::queue *const queue = new_queue(sycl::device());
  return *queue;
}

inline sycl::queue &queue_of(cudaStream_t stream) { return stream ? *stream : default_queue(); }

template <class Property>
auto device_info() {
  return default_queue().get_device().get_info<Property>();
}

// Cards.

inline cudaError_t cudaGetDeviceCount(int *count) {
  *count = 1;
  return attempt([] {
    const auto sizes = device_info<sycl::info::device::sub_group_sizes>();
    if (std::find(sizes.begin(), sizes.end(), size_t{WARP}) == sizes.end())
      throw std::runtime_error("SYCL's device has no sub-groups of 32");
    for (const sycl::aspect needed :
         {sycl::aspect::fp64, sycl::aspect::atomic64, sycl::aspect::usm_device_allocations})
      if (!default_queue().get_device().has(needed))
        throw std::runtime_error("SYCL's device lacks double, 64-bit atomics or USM");
  });
}

inline cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline void *current_context() { return nullptr; }
inline void set_context(void *) {}

enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrSingleToDoublePrecisionPerfRatio,
  cudaDevAttrMemoryPoolsSupported
};

// SYCL does not tell the second, so it is taken for 2.
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  return attempt([&] {
    if (attribute == cudaDevAttrMultiProcessorCount)
      *value = static_cast<int>(device_info<sycl::info::device::max_compute_units>());
    else
      *value = attribute == cudaDevAttrMemoryPoolsSupported ? 0 : 2;
  });
}

// Kernels.

struct cudaFuncAttributes {
  int ptxVersion;
};

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *) {
  return attributes->ptxVersion = 0, cudaSuccess;
}

// A kernel may take all the local memory without asking.
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *, cudaFuncAttribute, int) {
  return cudaSuccess;
}

// Any number is safe, since a block waits only for blocks that have started.
template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel *, int, size_t) {
  return *blocks = 1, cudaSuccess;
}

// Streams and events.

constexpr unsigned cudaStreamNonBlocking = 0, cudaEventDisableTiming = 0;

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
  return attempt([&] { *stream = new_queue(default_queue().get_device()); });
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return attempt([&] { queue_of(stream).wait_and_throw(); });
}

inline cudaError_t cudaStreamQuery(cudaStream_t stream) {
  bool is_idle = true;
  const cudaError_t error = attempt([&] { is_idle = queue_of(stream).ext_oneapi_empty(); });
  if (error != cudaSuccess) return error;
  return is_idle ? cudaStreamSynchronize(stream) : cudaErrorNotReady;
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const cudaError_t error = cudaStreamSynchronize(stream);
  delete stream;
  return error;
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
  return attempt([&] { *event = new sycl::event; });
}

inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }

inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return attempt([&] { *event = queue_of(stream).ext_oneapi_submit_barrier(); });
}

inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return attempt([&] { queue_of(stream).ext_oneapi_submit_barrier({*event}); });
}

enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *) {
  return cudaSuccess;
}

// This is the first call on a caller's queue, so it also refuses one that cannot be a stream.
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
inline cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
  return attempt([&] {
    const sycl::queue &queue = queue_of(stream);
    if (!queue.is_in_order() || queue.get_context() != default_queue().get_context() ||
        queue.get_device() != default_queue().get_device())
      throw std::runtime_error("the queue must be in order, on SYCL's default device and context");
    const bool records =
        queue.ext_oneapi_get_state() == sycl::ext::oneapi::experimental::queue_state::recording;
    *status = records ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  });
}

// Memory.

inline cudaError_t allocate_usm(void **block, size_t bytes, sycl::usm::alloc kind) {
  constexpr size_t ALIGNMENT = 256; // CUDA's
  return attempt([&] {
    *block = sycl::aligned_alloc(ALIGNMENT, bytes, default_queue(), kind);
    if (!*block) throw std::bad_alloc();
  });
}

inline cudaError_t cudaMalloc(void **block, size_t bytes) {
  return allocate_usm(block, bytes, sycl::usm::alloc::device);
}

inline cudaError_t cudaMallocHost(void **block, size_t bytes) {
  return allocate_usm(block, bytes, sycl::usm::alloc::host);
}

// Unlike CUDA's, it waits for no stream.
inline cudaError_t cudaFree(void *block) {
  return attempt([&] { sycl::free(block, default_queue()); });
}

inline cudaError_t cudaFreeHost(void *block) { return cudaFree(block); }

// SYCL tells only the size, so the allocations themselves find what is free.
inline cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  return attempt(
      [&] { *free_bytes = *total_bytes = device_info<sycl::info::device::global_mem_size>(); });
}

enum cudaMemcpyKind { cudaMemcpyDefault };

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                                   cudaStream_t stream) {
  return attempt([&] { queue_of(stream).memcpy(to, from, bytes); });
}

inline cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                     size_t bytes, size_t rows, cudaMemcpyKind,
                                     cudaStream_t stream) {
  return attempt([&] {
    for (size_t row = 0; row < rows; ++row)
      queue_of(stream).memcpy(static_cast<char *>(to) + row * to_pitch,
                              static_cast<const char *>(from) + row * from_pitch, bytes);
  });
}

inline cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
  return attempt([&] { queue_of(stream).memset(to, byte, bytes); });
}

enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice };
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes,
                                            const void *address) {
  return attempt([&] {
    const bool on_device =
        sycl::get_pointer_type(address, default_queue().get_context()) == sycl::usm::alloc::device;
    *attributes = {on_device ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered, 0};
  });
}

// There are no pools, and the host's own pages cannot be pinned. The module does without both.

using cudaMemPool_t = void *;
enum cudaMemPoolAttr { cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrUsedMemCurrent };
constexpr unsigned cudaHostRegisterMapped = 0;
constexpr auto unsupported = [](auto...) { return cudaErrorNotSupported; };
constexpr auto cudaDeviceGetMemPool = unsupported, cudaMemPoolGetAttribute = unsupported,
               cudaMallocAsync = unsupported, cudaFreeAsync = unsupported,
               cudaHostRegister = unsupported, cudaHostUnregister = unsupported,
               cudaHostGetDevicePointer = unsupported;

#endif
