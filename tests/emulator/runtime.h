// The part of CUDA's runtime that the GPU module uses, on host memory, with faults on request.
#ifndef ILIUM_TESTS_EMULATOR_RUNTIME_H
#define ILIUM_TESTS_EMULATOR_RUNTIME_H

#include <cstddef>
#include <cstdint>

// What depends on this is `static`, so that one build of the emulator serves all cards.
#if defined(ILIUM_EMULATE_WAVEFRONTS)
constexpr int ARCHITECTURE = 75;
#elif defined(ILIUM_EMULATE_COMPACT)
constexpr int ARCHITECTURE = 86;
#else
constexpr int ARCHITECTURE = 90;
#endif

constexpr bool splits_floats(int architecture) { return architecture == 90; }
constexpr bool MODERN_CARD = ARCHITECTURE >= 80, SPLITS_FLOATS = splits_floats(ARCHITECTURE);

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInvalidPitchValue = 12,
  cudaErrorInvalidDevice = 101,
  cudaErrorNotReady = 600,
  cudaErrorStreamCaptureImplicit = 906,
  cudaErrorUnknown = 999
};

enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor,
  cudaDevAttrSingleToDoublePrecisionPerfRatio,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrMemoryPoolsSupported
};

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum cudaMemPoolAttr { cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrUsedMemCurrent };
enum cudaMemcpyKind { cudaMemcpyDefault };

enum cudaMemoryType {
  cudaMemoryTypeUnregistered,
  cudaMemoryTypeHost,
  cudaMemoryTypeDevice,
  cudaMemoryTypeManaged
};

struct cudaFuncAttributes {
  int ptxVersion;
};

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};

using cudaStream_t = struct CUstream_st *;
using cudaMemPool_t = struct CUmemPoolHandle_st *;
using cudaEvent_t = struct CUevent_st *;

constexpr unsigned cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2,
                   cudaHostRegisterMapped = 2;

namespace emulator {

constexpr int RESIDENT_BLOCKS = 3;
constexpr int NAN_BYTE = 0xff;

constexpr int shared_limit(int architecture) {
  return (architecture == 90 ? 227 : architecture == 86 ? 99 : 64) * 1024;
}

// Whether a launch may run. If not, cudaGetLastError says why.
bool admit(const void *kernel, int blocks, int threads, int shared_bytes);

cudaError_t answer(int *place, int value);
cudaError_t allow_shared(const void *kernel, int bytes, int limit);
cudaError_t allocate(void **block, size_t bytes, cudaMemoryType type);

} // namespace emulator

extern "C" {

// Lets this many runtime calls succeed and fails the next one, or none if negative. Frees and
// cudaGetLastError neither count nor fail.
__attribute__((visibility("default"))) void ilium_emulator_fail_after(long calls);

__attribute__((visibility("default"))) long ilium_emulator_live_allocations();
__attribute__((visibility("default"))) void ilium_emulator_set_memory(long long bytes);

// Starts anew with this many cards, which share their memory, and with no context. The next two
// give a bit for each card that has had one since, and the thread's card or -1.
__attribute__((visibility("default"))) void ilium_emulator_set_cards(int count);
__attribute__((visibility("default"))) int ilium_emulator_cards_in_use();
__attribute__((visibility("default"))) int ilium_emulator_current_card();

// The calls so far that would have waited for every stream of a card.
__attribute__((visibility("default"))) long ilium_emulator_full_waits();

// Begins or ends the capture of every stream.
__attribute__((visibility("default"))) void ilium_emulator_capture(bool begins);
}

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
void *current_context();
void set_context(void *context);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status);
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
cudaError_t cudaFree(void *block);
cudaError_t cudaFreeHost(void *block);
cudaError_t cudaHostRegister(void *block, size_t bytes, unsigned flags);
cudaError_t cudaHostGetDevicePointer(void **on_card, void *block, unsigned flags);
cudaError_t cudaHostUnregister(void *block);
cudaError_t cudaFreeAsync(void *block, cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t bytes, size_t rows, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream); // every other call finds it busy
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer);

inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *) {
  return cudaSuccess;
}

// An H100, an RTX 3090 or a T4, with few multiprocessors.
static inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  const int values[] = {emulator::RESIDENT_BLOCKS,
                        ARCHITECTURE / 10,
                        ARCHITECTURE % 10,
                        ARCHITECTURE == 90 ? 2 : 32,
                        emulator::shared_limit(ARCHITECTURE),
                        MODERN_CARD};
  return emulator::answer(value, values[attribute]);
}

template <class Kernel>
static cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int bytes) {
  return emulator::allow_shared(reinterpret_cast<const void *>(kernel), bytes,
                                emulator::shared_limit(ARCHITECTURE));
}

template <class Kernel>
static cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *) {
  return emulator::answer(&attributes->ptxVersion, ARCHITECTURE);
}

template <class Kernel>
static cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel *, int,
                                                                 size_t shared_bytes) {
  return emulator::answer(blocks, shared_bytes <= size_t{emulator::shared_limit(ARCHITECTURE)});
}

template <class T>
cudaError_t cudaMalloc(T **block, size_t bytes) {
  return emulator::allocate(reinterpret_cast<void **>(block), bytes, cudaMemoryTypeDevice);
}

template <class T>
cudaError_t cudaMallocHost(T **block, size_t bytes) {
  return emulator::allocate(reinterpret_cast<void **>(block), bytes, cudaMemoryTypeHost);
}

// The pool keeps nothing.
inline cudaError_t cudaMallocAsync(void **block, size_t bytes, cudaStream_t) {
  return cudaMalloc(block, bytes);
}

inline cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *, int) { return cudaSuccess; }

inline cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr, uint64_t *bytes) {
  *bytes = 0;
  return cudaSuccess;
}

// Streams and events order nothing, since all work is done at once. They count as allocations.
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
  return cudaMallocHost(stream, 1);
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
  return cudaMallocHost(event, 1);
}

inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return event ? cudaStreamSynchronize(stream) : cudaErrorInvalidValue;
}

inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return cudaEventRecord(event, stream);
}

#endif
