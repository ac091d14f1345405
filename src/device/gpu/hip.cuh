// The names of portability.cuh for an AMD card, and CUDA's runtime in terms of HIP's. Such a card
// takes the shapes and the plain products of an older NVIDIA one, which fit its 64 KB of LDS.
#ifndef ILIUM_DEVICE_GPU_HIP_CUH
#define ILIUM_DEVICE_GPU_HIP_CUH

#include <hip/hip_runtime.h>

constexpr int ARCHITECTURE = 0;
constexpr bool MODERN_CARD = false, SPLITS_FLOATS = false;
constexpr bool splits_floats(int) { return false; }
constexpr int WARP = 32;

#include "device/gpu/wavefront.cuh"

// HIP's own macro counts commas, and gives the second bound another meaning.
constexpr int most_threads(int threads, int /*blocks*/ = 1) { return threads; }
#undef __launch_bounds__
#define __launch_bounds__(...)                                                                     \
  __attribute__((amdgpu_flat_work_group_size(1, most_threads(__VA_ARGS__))))

using cudaError_t = hipError_t;
using cudaEvent_t = hipEvent_t;
using cudaMemPool_t = hipMemPool_t;
using cudaStreamCaptureStatus = hipStreamCaptureStatus;
using cudaStream_t = hipStream_t;

#define cudaDeviceGetMemPool hipDeviceGetMemPool
#define cudaErrorMemoryAllocation hipErrorOutOfMemory
#define cudaErrorNotReady hipErrorNotReady
#define cudaErrorStreamCaptureImplicit hipErrorStreamCaptureImplicit
#define cudaEventCreateWithFlags hipEventCreateWithFlags
#define cudaEventDestroy hipEventDestroy
#define cudaEventDisableTiming hipEventDisableTiming
#define cudaEventRecord hipEventRecord
#define cudaFree hipFree
#define cudaFreeAsync hipFreeAsync
#define cudaFreeHost hipHostFree
#define cudaGetDevice hipGetDevice
#define cudaGetDeviceCount hipGetDeviceCount
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaHostGetDevicePointer hipHostGetDevicePointer
#define cudaHostRegister hipHostRegister
#define cudaHostRegisterMapped hipHostRegisterMapped
#define cudaHostUnregister hipHostUnregister
#define cudaMalloc hipMalloc
#define cudaMallocAsync hipMallocAsync
#define cudaMallocHost hipHostMalloc
#define cudaMemGetInfo hipMemGetInfo
#define cudaMemPoolAttrReservedMemCurrent hipMemPoolAttrReservedMemCurrent
#define cudaMemPoolAttrUsedMemCurrent hipMemPoolAttrUsedMemCurrent
#define cudaMemPoolGetAttribute hipMemPoolGetAttribute
#define cudaMemcpy2DAsync hipMemcpy2DAsync
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaMemsetAsync hipMemsetAsync
#define cudaOccupancyMaxActiveBlocksPerMultiprocessor hipOccupancyMaxActiveBlocksPerMultiprocessor
#define cudaSetDevice hipSetDevice
#define cudaStreamCaptureStatusNone hipStreamCaptureStatusNone
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamDestroy hipStreamDestroy
#define cudaStreamIsCapturing hipStreamIsCapturing
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamQuery hipStreamQuery
#define cudaStreamSynchronize hipStreamSynchronize
#define cudaStreamWaitEvent hipStreamWaitEvent
#define cudaSuccess hipSuccess

// A thread always has a card, whose number stands for its context.
inline void *current_context() {
  int card = 0;
  (void)hipGetDevice(&card);
  return reinterpret_cast<void *>(static_cast<intptr_t>(card) + 1);
}

inline void set_context(void *context) {
  (void)hipSetDevice(static_cast<int>(reinterpret_cast<intptr_t>(context) - 1));
}

// Early versions of HIP have no such modes.
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *) {
  return cudaSuccess;
}

enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrSingleToDoublePrecisionPerfRatio,
  cudaDevAttrMemoryPoolsSupported
};

// HIP does not tell the second, so it is that of an MI50. Its pools are left unused.
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
  if (attribute == cudaDevAttrMultiProcessorCount)
    return hipDeviceGetAttribute(value, hipDeviceAttributeMultiprocessorCount, device);
  *value = attribute == cudaDevAttrMemoryPoolsSupported ? 0 : 2;
  return cudaSuccess;
}

struct cudaFuncAttributes {
  int ptxVersion;
};

// It fails if the module has no code for the card.
template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *kernel) {
  hipFuncAttributes unused;
  attributes->ptxVersion = 0;
  return hipFuncGetAttributes(&unused, reinterpret_cast<const void *>(kernel));
}

// A kernel may take all the shared memory without asking.
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *, cudaFuncAttribute, int) {
  return cudaSuccess;
}

// Any address is taken for the host's, which costs a wait after each copy within the card.
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice };
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};
inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *) {
  attributes->type = cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

template <auto Kernel, class... Arguments>
cudaError_t launch(int blocks, int threads, int shared_bytes, cudaStream_t stream,
                   Arguments... arguments) {
  Kernel<<<blocks, threads, shared_bytes, stream>>>(arguments...);
  return hipGetLastError();
}

template <class Layout>
__device__ __forceinline__ Layout &shared_memory() {
  extern __shared__ __attribute__((aligned(128))) unsigned char shared_bytes[];
  return *reinterpret_cast<Layout *>(shared_bytes);
}

// These give an int in CUDA, and an unsigned one in HIP.
#define __popc(bits) static_cast<int>(__popc(bits))
#define __ffs(bits) static_cast<int>(__ffs(bits))

// A wavefront's lanes run in step, so only the order of their accesses needs keeping.
__device__ __forceinline__ void __syncwarp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__device__ __forceinline__ int thread_index() { return static_cast<int>(threadIdx.x); }

__device__ __forceinline__ int load_acquire(const int *counter) {
  return __hip_atomic_load(counter, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
}

__device__ __forceinline__ int load_relaxed(const int *counter) {
  return __hip_atomic_load(counter, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

__device__ __forceinline__ void add_release(int *counter, int amount) {
  __hip_atomic_fetch_add(counter, amount, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

template <class Word>
__device__ __forceinline__ Word load_word(const Word *word) {
  return __hip_atomic_load(word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

template <class Word>
__device__ __forceinline__ void store_word(Word *word, Word value) {
  __hip_atomic_store(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

__device__ __forceinline__ void pause_briefly() { __builtin_amdgcn_s_sleep(1); }

__device__ __forceinline__ double rough_reciprocal(double x) { return __builtin_amdgcn_rcp(x); }
__device__ __forceinline__ float rough_reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }

// The counter's rate is the card's own, and is taken for 100 MHz. Only traces use it.
__device__ __forceinline__ uint64_t nanoseconds_now() {
  return 10 * __builtin_amdgcn_s_memrealtime();
}

__device__ __forceinline__ void prefetch(const void *) {}

template <class T>
__device__ __forceinline__ T *in_global_memory(T *address) {
  return address;
}

__device__ __forceinline__ void copy_async(void *to, const void *from, bool wanted) {
  *static_cast<int4 *>(to) = wanted ? *static_cast<const int4 *>(from) : int4(0);
}

__device__ __forceinline__ void commit_copies() {}

template <int Pending>
__device__ __forceinline__ void wait_for_copies() {}

// Only a modern card calls it.
template <class Real>
__device__ void tensor_product(Real (&c)[4], const Real (&a)[4], const Real (&b)[2]);

#endif
