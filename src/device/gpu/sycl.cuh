// The names of portability.cuh, and CUDA's built-in functions, in SYCL with oneAPI's extensions. A
// thread block is a work-group, and a warp is a sub-group of 32. The shapes and the plain products
// are those of an older NVIDIA card, which fit 64 KB of local memory.
#ifndef ILIUM_DEVICE_GPU_SYCL_CUH
#define ILIUM_DEVICE_GPU_SYCL_CUH

#include "device/gpu/sycl_runtime.cuh"

#include <type_traits>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

constexpr int ARCHITECTURE = 0;
constexpr bool MODERN_CARD = false, SPLITS_FLOATS = false;
constexpr bool splits_floats(int) { return false; }

namespace experimental = sycl::ext::oneapi::experimental;
namespace this_work_item = sycl::ext::oneapi::this_work_item;

inline sycl::nd_item<1> this_thread() { return this_work_item::get_nd_item<1>(); }
inline sycl::group<1> this_block() { return this_thread().get_group(); }
inline sycl::sub_group this_warp() { return this_work_item::get_sub_group(); }

struct GridIndex {
  unsigned x;
};

#define threadIdx (GridIndex{static_cast<unsigned>(this_thread().get_local_id(0))})
#define blockIdx (GridIndex{static_cast<unsigned>(this_thread().get_group(0))})
#define blockDim (GridIndex{static_cast<unsigned>(this_thread().get_local_range(0))})
#define gridDim (GridIndex{static_cast<unsigned>(this_thread().get_group_range(0))})

// A kernel that asks for sub-groups of 32.
template <class Body>
struct InWarps {
  Body body;
  void operator()(sycl::nd_item<1>) const { body(); }
  auto get(experimental::properties_tag) const {
    return experimental::properties{experimental::sub_group_size<WARP>};
  }
};

template <auto Kernel, class... Arguments>
cudaError_t launch(int blocks, int threads, int shared_bytes, cudaStream_t stream,
                   Arguments... arguments) {
  const sycl::nd_range<1> grid(static_cast<size_t>(blocks) * threads, threads);
  const size_t bytes = std::max(shared_bytes, 1); // OpenCL refuses none
  const experimental::properties shared{experimental::work_group_scratch_size(bytes)};
  const auto body = [=] { Kernel(arguments...); };
  return attempt([&] {
    experimental::nd_launch(queue_of(stream), experimental::launch_config(grid, shared),
                            InWarps<decltype(body)>{body});
  });
}

template <class Layout>
Layout &shared_memory() {
  return *static_cast<Layout *>(experimental::get_work_group_scratch_memory());
}

inline int thread_index() { return static_cast<int>(threadIdx.x); }

// Intel's runtime for CPUs crashes while it compiles a call whose argument waits at a barrier, so
// kernels name such a value first.
inline void __syncthreads() { sycl::group_barrier(this_block()); }
inline void __syncwarp() { sycl::group_barrier(this_warp()); }

// SYCL's reductions need not order memory, while CUDA's are barriers.
inline int __syncthreads_count(int predicate) {
  __syncthreads();
  return sycl::reduce_over_group(this_block(), predicate ? 1 : 0, sycl::plus<int>());
}

inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }

template <class T>
T __shfl_sync(unsigned /*all lanes*/, T value, int lane) {
  return sycl::select_from_group(this_warp(), value, lane & (WARP - 1));
}

template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int flipped) {
  return __shfl_sync(lanes, value, thread_index() ^ flipped);
}

inline unsigned __ballot_sync(unsigned /*all lanes*/, int predicate) {
  const unsigned own = predicate ? 1U << thread_index() % WARP : 0;
  return sycl::reduce_over_group(this_warp(), own, sycl::plus<unsigned>());
}

inline int __any_sync(unsigned /*all lanes*/, int predicate) {
  return sycl::any_of_group(this_warp(), predicate != 0);
}

inline int __popc(unsigned bits) { return static_cast<int>(sycl::popcount(bits)); }
inline int __ffs(unsigned bits) { return bits ? static_cast<int>(sycl::ctz(bits)) + 1 : 0; }
inline long long __double_as_longlong(double x) { return sycl::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return sycl::bit_cast<double>(x); }

// As in CUDA, a NaN loses to any number.
template <class T>
T min(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return sycl::fmin(a, b);
  return a < b ? a : b;
}

template <class T>
T max(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return sycl::fmax(a, b);
  return a > b ? a : b;
}

// A word of global or shared memory, as the whole device sees it.
template <class T>
auto atomic_at(const T *address) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>(
      *const_cast<T *>(address));
}

template <class T>
T atomicAdd(T *address, std::common_type_t<T> value) {
  return atomic_at(address).fetch_add(value);
}

template <class T>
T atomicMax(T *address, std::common_type_t<T> value) {
  return atomic_at(address).fetch_max(value);
}

inline int atomicOr(int *address, int bits) { return atomic_at(address).fetch_or(bits); }

inline int load_acquire(const int *counter) {
  return atomic_at(counter).load(sycl::memory_order::acquire);
}

inline int load_relaxed(const int *counter) { return atomic_at(counter).load(); }

inline void add_release(int *counter, int amount) {
  atomic_at(counter).fetch_add(amount, sycl::memory_order::release);
}

template <class Word>
Word load_word(const Word *word) {
  return atomic_at(word).load();
}

template <class Word>
void store_word(Word *word, Word value) {
  atomic_at(word).store(value);
}

inline void pause_briefly() {}

// SYCL has no clock for kernels, so a trace's times mean nothing.
inline uint64_t nanoseconds_now() { return 0; }

template <class Real>
Real rough_reciprocal(Real x) {
  return 1 / x;
}

// Outside a namespace, the device's compiler would take these for OpenCL's built-in functions.
inline namespace own {
inline void prefetch(const void *) {}
inline double rsqrt(double x) { return sycl::rsqrt(x); }
inline float rsqrt(float x) { return sycl::rsqrt(x); }
} // namespace own

template <class T>
T *in_global_memory(T *address) {
  return address;
}

inline void copy_async(void *to, const void *from, bool wanted) {
  struct alignas(16) Bytes {
    uint64_t low, high;
  };
  *static_cast<Bytes *>(to) = wanted ? *static_cast<const Bytes *>(from) : Bytes{};
}

inline void commit_copies() {}

template <int Pending>
void wait_for_copies() {}

// Only a modern card calls it.
template <class Real>
void tensor_product(Real (&c)[4], const Real (&a)[4], const Real (&b)[2]);

#endif
