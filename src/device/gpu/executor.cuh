// The GPU executor's state, and the launches that each scalar type supplies.
#ifndef ILIUM_DEVICE_GPU_EXECUTOR_CUH
#define ILIUM_DEVICE_GPU_EXECUTOR_CUH

#include "device/gpu/shape.cuh"

#define CUDA_TRY(...)                                                                              \
  do {                                                                                             \
    const cudaError_t tried = (__VA_ARGS__);                                                       \
    if (tried != cudaSuccess) return tried;                                                        \
  } while (0)

struct Buffer {
  void *block;
  int64_t bytes;
  memory_space space = ON_DEVICE;
  bool is_mapped = false; // by map_pinned
};

// Where reductions leave their results: on the GPU, and then on the host. That is not pinned, since
// freeing pinned memory waits for all of the card's streams.
constexpr int DOT_BLOCKS = 64, DOT_WARPS = DOT_BLOCKS * 8;
struct WarpSum {
  Complex<double> sum;
  double largest;
};
union Results {
  int flaws;
  residual_norms norms[SOLVE_WIDTH];
  WarpSum sums[DOT_WARPS];
};

// What the launches of a baseline need.
struct Baseline {
  static constexpr int EVENTS = 32; // for each stream, used in turn
  const schedule *launches;         // the loaded plan's, on the host, or null if it is no baseline
  Buffer tickets;                   // by batch
  cudaStream_t streams[STREAM_COUNT];
  cudaEvent_t events[STREAM_COUNT][EVENTS];
};

// The stream of deferred copies, with the work before the latest one and its end.
struct Deferred {
  cudaStream_t stream;
  cudaEvent_t computed, sent;
};

struct executor {
  struct context *context;
  int device, card_count, multiprocessors;
  int factor_blocks;  // that are resident at once, for the loaded plan
  int double_penalty; // how many times slower than float its double arithmetic is
  int architecture;   // that the kernels which it runs were compiled for, such as 90
  cudaStream_t stream;
  void *callers_context; // between `enter` and `leave`

  cudaStream_t pool_stream; // orders allocations and frees, or null where they are not pooled

  Results *results, host_results[1];
  Buffer counters;     // the factorization's tickets, then its jobs' finished units
  Buffer system_norms; // as the results', for a matrix of several systems
  Buffer sweep_counters, sweep_values;
  int *stage_counters; // two, for a substitution through fronts
  int stage_tickets;   // at which those counters stand, or 0 if they need clearing
  Baseline baseline;
  Deferred deferred;

  static constexpr int MOST_ALLOCATIONS = 256;
  Buffer allocations[MOST_ALLOCATIONS];
  int64_t bytes, peak_bytes, refused_bytes;
};

// Makes the pool's stream, if the pool can be used.
cudaError_t open_pool(executor &gpu);

// What is free, in the pool too.
cudaError_t find_free_bytes(const executor &gpu, int64_t &bytes);

cudaError_t allocate_counted(executor &gpu, memory_space space, int64_t bytes, void **block);
void release_counted(executor &gpu, void *block);

// Replaces the buffer by a larger one if it must.
cudaError_t reserve(executor &gpu, Buffer &buffer, int64_t bytes);

// Waits for the copy unless it is deferred, or within the GPU.
cudaError_t copy_memory(executor &gpu, const transfer &transfer);

// Brings the first `bytes` of the results to the host, and waits for them.
cudaError_t fetch_results(executor &gpu, size_t bytes);

void close_deferred(const Deferred &deferred);

// Calls visit with the generation of the card's code, as a constant.
template <class Visit>
auto for_card(const executor &gpu, Visit visit) {
  const Generation own = generation_of(gpu.architecture);
  return own == OLD_SHAPES        ? visit(std::integral_constant<int, OLD_SHAPES>{})
         : own == ROOMY_SHAPES    ? visit(std::integral_constant<int, ROOMY_SHAPES>{})
         : own == COMPACT_SINGLES ? visit(std::integral_constant<int, COMPACT_SINGLES>{})
                                  : visit(std::integral_constant<int, COMPACT_SHAPES>{});
}

template <auto Kernel, class... Arguments>
cudaError_t launch_blocks(const executor &gpu, int64_t blocks, int threads, size_t shared_bytes,
                          Arguments... arguments) {
  constexpr size_t GRANTED_BY_DEFAULT = size_t{48} * 1024;
  if (blocks == 0) return cudaSuccess;
  if (shared_bytes > GRANTED_BY_DEFAULT)
    CUDA_TRY(cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(shared_bytes)));
  return launch<Kernel>(static_cast<int>(blocks), threads, static_cast<int>(shared_bytes),
                        gpu.stream, arguments...);
}

inline cudaError_t clear(const executor &gpu, void *block, size_t bytes) {
  return bytes == 0 ? cudaSuccess : cudaMemsetAsync(block, 0, bytes, gpu.stream);
}

// Each is as its namesake in struct backend. typed.cu defines them, once for each scalar type.
template <class T>
struct Launches {
  static void describe(const executor &gpu, machine &machine);
  static cudaError_t gather(executor &gpu, const matrix_tables &matrix, const void *given);
  static cudaError_t add_flaws(executor &gpu, const matrix_tables &matrix, int *flaws);
  static cudaError_t inspect(executor &gpu, const matrix_tables &matrix, value_facts &facts);
  static cudaError_t load(executor &gpu, const matrix_tables &matrix, const plan_tables &plan);
  static cudaError_t start(executor &gpu, const matrix_tables &matrix, const plan_tables &plan);
  static cudaError_t run(executor &gpu, const plan_tables &plan, int32_t first, int32_t end);
  static cudaError_t substitute(executor &gpu, const factor_tables &factors,
                                orientation orientation, int32_t count, const void *b, void *x);
  static cudaError_t residual(executor &gpu, const matrix_tables &matrix, bool conjugated,
                              int32_t count, const void *b, const void *x, void *r, double *weights,
                              residual_norms *norms);
  static cudaError_t dot(executor &gpu, inner_product &product);
  static cudaError_t combine(executor &gpu, const combination &combination);
  static cudaError_t draw(executor &gpu, const random_vector &vector);
};

#endif
