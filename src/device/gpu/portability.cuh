// Everything that differs between NVIDIA's cards, AMD's, SYCL and the test emulator. The last three
// supply the same names, and the part of CUDA's runtime and built-in functions that is used.
#ifndef ILIUM_DEVICE_GPU_PORTABILITY_CUH
#define ILIUM_DEVICE_GPU_PORTABILITY_CUH

#include <cstdint>

#ifdef ILIUM_EMULATOR
#include "emulator.h"
#elif defined(__HIP__)
#include "device/gpu/hip.cuh"
#elif defined(SYCL_LANGUAGE_VERSION)
#include "device/gpu/sycl.cuh"
#else
#include <atomic>
#include <cuda_runtime.h>
#include <dlfcn.h>

// The calling thread's context, or null. Only the driver can tell, and take one away again. A
// process that has not loaded it has none.
template <class Argument>
int (*driver_function(const char *name))(Argument) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<int (*)(Argument)>(driver ? dlsym(driver, name) : nullptr);
}

inline void *current_context() {
  static std::atomic<int (*)(void **)> found;
  if (!found) found = driver_function<void **>("cuCtxGetCurrent");
  const auto get = found.load();
  void *context = nullptr;
  return get && get(&context) == 0 ? context : nullptr;
}

inline void set_context(void *context) {
  static const auto set = driver_function<void *>("cuCtxSetCurrent");
  if (set) (void)set(context);
}

// The host's pass sees the largest shapes.
#ifdef __CUDA_ARCH__
constexpr int ARCHITECTURE = __CUDA_ARCH__ / 10;
#else
constexpr int ARCHITECTURE = 87;
#endif

// Compute capability 8.0 brought FP64 tensor cores, asynchronous copies and more shared memory.
constexpr bool MODERN_CARD = ARCHITECTURE >= 80;

// In these generations every card's tensor cores take TF32 at over three times the rate of float.
// Elsewhere the same code also runs on cards where the two rates are equal.
constexpr bool splits_floats(int architecture) { return architecture == 90 || architecture == 100; }
constexpr bool SPLITS_FLOATS = splits_floats(ARCHITECTURE);

constexpr int WARP = 32;

// Grids and blocks have one dimension. The kernel is a template argument, since a compiler that
// finds kernels by their launches cannot follow a pointer.
template <auto Kernel, class... Arguments>
cudaError_t launch(int blocks, int threads, int shared_bytes, cudaStream_t stream,
                   Arguments... arguments) {
  Kernel<<<blocks, threads, shared_bytes, stream>>>(arguments...);
  return cudaGetLastError();
}

// All shared memory is the launch's dynamic allocation.
template <class Layout>
__device__ __forceinline__ Layout &shared_memory() {
  extern __shared__ __align__(128) unsigned char shared_bytes[];
  return *reinterpret_cast<Layout *>(shared_bytes);
}

// The compiler cannot move this out of a loop. With threadIdx.x it computes the addresses of every
// phase ahead of a persistent kernel's loop, and holds them in registers that the products need.
__device__ __forceinline__ int thread_index() {
  int index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index >= 0);
  return index;
}

// Reads a counter. What was written before the counter reached this value is visible afterwards.
__device__ __forceinline__ int load_acquire(const int *counter) {
  int value;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
  return value;
}

__device__ __forceinline__ int load_relaxed(const int *counter) {
  return *static_cast<const volatile int *>(counter);
}

// Adds to a counter, after all earlier writes that this thread has made or has seen by a barrier.
__device__ __forceinline__ void add_release(int *counter, int amount) {
  asm volatile("red.release.gpu.global.add.s32 [%0], %1;" ::"l"(counter), "r"(amount) : "memory");
}

// A word that one block writes while others poll it. It orders nothing else.
template <class Word>
__device__ __forceinline__ Word load_word(const Word *word) {
  return *static_cast<const volatile Word *>(word);
}

template <class Word>
__device__ __forceinline__ void store_word(Word *word, Word value) {
  *static_cast<volatile Word *>(word) = value;
}

// Lets other warps run, in a loop that waits for another block.
__device__ __forceinline__ void pause_briefly() { __nanosleep(40); }

__device__ __forceinline__ uint64_t nanoseconds_now() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// 1 / x to 20 bits or more, where both are normal numbers.
__device__ __forceinline__ double rough_reciprocal(double x) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}

__device__ __forceinline__ float rough_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Asks for a line of global memory to be brought to the L2 cache.
__device__ __forceinline__ void prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// A pointer read from memory has lost its address space, and would be followed by slower loads.
template <class T>
__device__ __forceinline__ T *in_global_memory(T *address) {
  __builtin_assume(__isGlobal(address));
  return address;
}

// Starts copying 16 aligned bytes from global to shared memory. If not `wanted`, it writes zeros
// and reads nothing. The bytes arrive by the wait_for_copies that covers their commit_copies.
__device__ __forceinline__ void copy_async(void *to, const void *from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  asm volatile("{ .reg .pred skip; setp.eq.s32 skip, %2, 0; cp.async.cg.shared.global [%0], [%1], "
               "16, skip; }" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
               "l"(from), "r"(int{wanted}));
#else
  *static_cast<int4 *>(to) = wanted ? *static_cast<const int4 *>(from) : int4{};
#endif
}

__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most `Pending` of this thread's committed groups are in flight.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// C(16x8) += A(16x8) B(8x8) by a whole warp, on a modern card. With g = lane / 4 and t = lane % 4,
// a lane holds A(g, t), A(g + 8, t), A(g, t + 4), A(g + 8, t + 4); B(t, g), B(t + 4, g); and
// C(g, 2t), C(g, 2t + 1), C(g + 8, 2t), C(g + 8, 2t + 1).
__device__ __forceinline__ void tensor_product(double (&c)[4], const double (&a)[4],
                                               const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int part = 0; part < 4; ++part)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c[part % 2 * 2]), "+d"(c[part % 2 * 2 + 1])
        : "d"(a[part]), "d"(b[part / 2]));
#endif
}

// A float is the sum of two numbers in TF32, which has 11 bits, to within 2⁻²² of it.
__device__ __forceinline__ unsigned tf32_part(float x, bool is_low) {
  const unsigned high = (__float_as_uint(x) + 0x1000) & 0xffffe000;
  return is_low ? __float_as_uint(x - __uint_as_float(high)) : high;
}

// The same in float, where SPLITS_FLOATS, as three products of such parts. Tensor cores round their
// sums towards zero, so C is added outside them (Ootomo and Yokota, 2022).
__device__ __forceinline__ void tensor_product(float (&c)[4], const float (&a)[4],
                                               const float (&b)[2]) {
#if __CUDA_ARCH__ >= 800
  float sum[4] = {};
#pragma unroll
  for (int term = 0; term < 3; ++term)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(tf32_part(a[0], term == 0)), "r"(tf32_part(a[1], term == 0)),
          "r"(tf32_part(a[2], term == 0)), "r"(tf32_part(a[3], term == 0)),
          "r"(tf32_part(b[0], term == 1)), "r"(tf32_part(b[1], term == 1)));
#pragma unroll
  for (int k = 0; k < 4; ++k) c[k] += sum[k];
#endif
}

// Two such products of floats, in two thirds of the time. The terms with one low part are 2⁻¹¹ of
// the whole, and so need only bfloat16, which goes twice as deep: (low a, a) times (b, low b). A
// product's error is then about 2⁻²¹, as is its share of the rounding in a sum of some hundred
// floats.
__device__ __forceinline__ void deep_tensor_product(float (&c)[4], const float (&a)[2][4],
                                                    const float (&b)[2][2]) {
#if __CUDA_ARCH__ >= 800
  const auto halves = [](float x, bool is_left) {
    const float low = __uint_as_float(tf32_part(x, true));
    unsigned both;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
        : "=r"(both)
        : "f"(is_left ? low : x), "f"(is_left ? x : low));
    return both;
  };
  float sum[4] = {};
#pragma unroll
  for (int s = 0; s < 2; ++s)
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(halves(a[s][0], true)), "r"(halves(a[s][1], true)), "r"(halves(a[s][2], true)),
          "r"(halves(a[s][3], true)), "r"(halves(b[s][0], false)), "r"(halves(b[s][1], false)));
#pragma unroll
  for (int s = 0; s < 2; ++s)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(tf32_part(a[s][0], false)), "r"(tf32_part(a[s][1], false)),
          "r"(tf32_part(a[s][2], false)), "r"(tf32_part(a[s][3], false)),
          "r"(tf32_part(b[s][0], false)), "r"(tf32_part(b[s][1], false)));
#pragma unroll
  for (int k = 0; k < 4; ++k) c[k] += sum[k];
#endif
}

#endif
#endif
