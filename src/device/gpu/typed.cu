// Launches the kernels for one scalar type, which the build names as ILIUM_SCALAR.
#include "device/gpu/baselines.cuh"
#include "device/gpu/blr/launches.cuh"
#include "device/gpu/factor/tiny.cuh"
#include "device/gpu/sweep/stages.cuh"
#include "device/gpu/systems.cuh"
#include "device/gpu/tuning.cuh"

#include <algorithm>

namespace {

// The blocks for each system of a block-diagonal matrix: enough that a few systems fill the card.
int share_of_blocks(const executor &gpu, const matrix_tables &matrix) {
  const int blocks = std::min(DIVIDE_UP(matrix.n, PASS_THREADS), 8 * gpu.multiprocessors);
  return std::max(blocks / matrix.system_count, 1);
}

struct BlockShape {
  int threads, shared_bytes;
};

template <class T>
BlockShape factor_block(const executor &gpu) {
  return for_card(gpu, [](auto card) {
    return BlockShape{Shape<T, card>::ROWS, sizeof(Unit<T, card>)};
  });
}

// If the query fails, one block is right in any case, and the launch will report the cause.
template <class T>
int resident_blocks(const executor &gpu) {
  const BlockShape block = factor_block<T>(gpu);
  int blocks = 1;
  (void)cudaFuncSetAttribute(run_batches<T>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             block.shared_bytes);
  (void)cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, run_batches<T>, block.threads,
                                                      block.shared_bytes);
  (void)cudaGetLastError();
  return std::max(blocks, 1);
}

Triangle triangle_of(int method, bool transposed, bool forward) {
  if (method != METHOD_LU)
    return {LOWER, method != METHOD_CHOLESKY, !forward && method_conjugates(method)};
  return forward != transposed ? Triangle{LOWER, true, false} : Triangle{UPPER, false, false};
}

template <class T, int Width, bool Forward>
cudaError_t launch_sweep(const executor &gpu, const factor_tables &factors, const Sweep<T> &sweep) {
  using LeafSubtrees = LeafSubtreeMemory<T, Width>;
  const auto leaf_subtrees = [&] {
    const int64_t warps =
        int64_t{factors.sweeps.leaf_subtree_count} * LeafSubtrees::WARPS_PER_LEAF_SUBTREE;
    return launch_blocks<sweep_leaf_subtrees<T, Width, Forward>>(
        gpu, DIVIDE_UP(warps, LeafSubtrees::WARPS), LeafSubtrees::WARPS * WARP,
        sizeof(LeafSubtrees), factors, sweep);
  };
  const BlockShape block = for_card(gpu, [](auto card) {
    return BlockShape{2 * Shape<T, card>::TILE, sizeof(StepMemory<T, Width, card>)};
  });
  if (Forward) CUDA_TRY(leaf_subtrees());
  const int steps = Forward ? factors.sweeps.forward_count : factors.sweeps.backward_count;
  CUDA_TRY(launch_blocks<open_steps<T, Width, Forward>>(gpu, DIVIDE_UP(steps, PASS_THREADS / WARP),
                                                        PASS_THREADS, 0, factors, sweep));
  CUDA_TRY(launch_blocks<sweep_steps<T, Width, Forward>>(gpu, steps, block.threads,
                                                         block.shared_bytes, factors, sweep));
  return Forward ? cudaSuccess : leaf_subtrees();
}

// The counters go on from one launch to the next, which spares clearing them.
template <class T>
cudaError_t launch_stages(executor &gpu, const factor_tables &factors, Stages<T> stages) {
  const BlockShape block = for_card(gpu, [](auto card) {
    return BlockShape{2 * Shape<T, card>::TILE, sizeof(StagesMemory<T, card>)};
  });
  const int first = gpu.stage_tickets < INT32_MAX / 2 ? gpu.stage_tickets : 0;
  gpu.stage_tickets = 0;
  if (first == 0) CUDA_TRY(clear(gpu, stages.counters, 2 * sizeof(int)));
  count_tickets(factors.sweeps, block.threads, first, stages);
  CUDA_TRY(launch_blocks<sweep_in_stages<T>>(gpu, stages.starts[STAGES] - first, block.threads,
                                             block.shared_bytes, factors, stages));
  gpu.stage_tickets = stages.starts[STAGES];
  return cudaSuccess;
}

template <class T, int Width>
cudaError_t launch_each_stage(executor &gpu, const factor_tables &factors, sweep_part part,
                              const Stages<T> &stages) {
  gpu.stage_tickets = 0;
  CUDA_TRY(clear(gpu, stages.counters, 2 * sizeof(int)));
  CUDA_TRY(launch_blocks<enter_sweeps<T, Width>>(
      gpu, DIVIDE_UP(int64_t{stages.entry.n}, PASS_THREADS) * Width, PASS_THREADS, 0, stages.entry,
      stages.b, stages.forward.values));
  if (part != BACKWARD_ONLY) CUDA_TRY(launch_sweep<T, Width, true>(gpu, factors, stages.forward));
  T *slots = stages.forward.updates + factors.border_count * Width;
  if (factors.lowrank.clusterings && part != BACKWARD_ONLY)
    CUDA_TRY(
        CompressedLaunches<T>::sweep(gpu, factors, stages.forward, GOING_FORWARD, slots, Width));
  if (factors.lowrank.clusterings && part != FORWARD_ONLY)
    CUDA_TRY(CompressedLaunches<T>::sweep(gpu, factors, stages.backward, GOING_BACK, slots, Width));
  CUDA_TRY(part == FORWARD_ONLY
               ? launch_pass<pass_on_updates<T, Width>>(gpu, int64_t{factors.front_count} * WARP,
                                                        factors, stages.forward)
               : launch_sweep<T, Width, false>(gpu, factors, stages.backward));
  return launch_blocks<leave_sweeps<T, Width>>(gpu, DIVIDE_UP(int64_t{stages.exit.n}, PASS_THREADS),
                                               PASS_THREADS, 0, stages.exit, stages.backward.values,
                                               stages.x);
}

template <class T, int Width>
cudaError_t substitute_with(executor &gpu, const factor_tables &factors, orientation orientation,
                            int count, const T *b, T *x) {
  const int64_t size = int64_t{factors.n} * Width;
  CUDA_TRY(reserve(gpu, gpu.sweep_values,
                   (2 * size + (factors.border_count + factors.lowrank.network.slots) * Width) *
                       int64_t{sizeof(T)}));
  T *values = static_cast<T *>(gpu.sweep_values.block);
  int *counters = gpu.stage_counters;
  const auto sweep = [&](bool forward) {
    return Sweep<T>{triangle_of(factors.method, orientation.transposed, forward), values,
                    values + 2 * size, values + size, counters + forward};
  };
  const auto end = [&](bool enters) {
    const sweep_end own = end_of_sweeps(&factors, orientation.transposed, enters);
    return SweepEnd{own.positions, own.scales, own.rows, count, orientation.conjugated};
  };
  const Stages<T> stages = {sweep(true), sweep(false), end(true), end(false), b, x, {}, counters};
  if (factors.reach.is_packed) CUDA_TRY(clear(gpu, values, size * sizeof(T)));
  if (factors.reach.visits) // a front that is skipped passes zeros on to its parent
    CUDA_TRY(clear(gpu, stages.forward.updates, factors.border_count * Width * sizeof(T)));
  const bool is_small = Width == 1 && orientation.part == BOTH_SWEEPS &&
                        !factors.lowrank.clusterings &&
                        factors.size < SMALL_SUBSTITUTION * gpu.multiprocessors;
  return is_small ? launch_stages(gpu, factors, stages)
                  : launch_each_stage<T, Width>(gpu, factors, orientation.part, stages);
}

template <class T>
cudaError_t residuals_by_system(executor &gpu, const matrix_tables &matrix, int32_t count,
                                ResidualVectors<T> vectors, residual_norms *norms) {
  const int64_t bytes = int64_t{count} * matrix.system_count * int64_t{sizeof *norms};
  const RowLanes rows(gpu, matrix, share_of_blocks(gpu, matrix));
  const int64_t blocks = int64_t{rows.share} * matrix.system_count;
  CUDA_TRY(reserve(gpu, gpu.system_norms, bytes));
  CUDA_TRY(clear(gpu, gpu.system_norms.block, bytes));
  vectors.norms = static_cast<residual_norms *>(gpu.system_norms.block);
  for (int32_t v = 0; v < count; ++v) {
    CUDA_TRY(launch_blocks<measure_system_solutions<T>>(gpu, blocks, PASS_THREADS, 0, matrix,
                                                        rows.share, vectors));
    CUDA_TRY(launch_blocks<find_system_residuals<T>>(gpu, blocks, PASS_THREADS,
                                                     sizeof(ResidualMemory<T, 1>), matrix, rows,
                                                     vectors, scalar_epsilon(matrix.scalar)));
    vectors = {vectors.b + matrix.n,
               vectors.x + matrix.n,
               vectors.r + matrix.n,
               nullptr,
               vectors.norms + matrix.system_count,
               vectors.conjugated};
  }
  return copy_memory(gpu, {norms, gpu.system_norms.block, bytes, 1, bytes, bytes, false});
}

} // namespace

template <class T>
void Launches<T>::describe(const executor &gpu, machine &machine) {
  machine = for_card(
      gpu, [&](auto card) { return tuned_machine<T, card>(gpu, resident_blocks<T>(gpu)); });
}

template <class T>
cudaError_t Launches<T>::gather(executor &gpu, const matrix_tables &matrix, const void *given) {
  return launch_pass<gather_values<T>>(gpu, matrix.entries, matrix, static_cast<const T *>(given));
}

template <class T>
cudaError_t Launches<T>::add_flaws(executor &gpu, const matrix_tables &matrix, int *flaws) {
  return launch_entries<find_flaws<T>>(gpu, matrix, ROUNDING_APART * scalar_epsilon(matrix.scalar),
                                       flaws);
}

template <class T>
cudaError_t Launches<T>::inspect(executor &gpu, const matrix_tables &matrix, value_facts &facts) {
  CUDA_TRY(clear(gpu, gpu.results, sizeof(int)));
  CUDA_TRY(add_flaws(gpu, matrix, &gpu.results->flaws));
  CUDA_TRY(fetch_results(gpu, sizeof(int)));
  facts = facts_of_flaws(gpu.host_results->flaws);
  return cudaSuccess;
}

template <class T>
cudaError_t Launches<T>::load(executor &gpu, const matrix_tables &matrix, const plan_tables &plan) {
  CUDA_TRY(reserve(gpu, gpu.counters, (plan.job_count + 1) * int64_t{sizeof(int)}));
  gpu.factor_blocks = gpu.multiprocessors * resident_blocks<T>(gpu);
  CUDA_TRY(launch_pass<map_children<T>>(gpu, int64_t{plan.factors.front_count} * MAPPING_LANES,
                                        plan.factors));
  return launch_entries<locate_entries<T>>(gpu, matrix, plan);
}

template <class T>
cudaError_t Launches<T>::start(executor &gpu, const matrix_tables &matrix,
                               const plan_tables &plan) {
  const factor_tables &factors = plan.factors;
  const bool is_first = plan.segment_begin == 0,
             is_small = is_first && factors.size < SMALL_CLEARING;
  if (is_first)
    CUDA_TRY(launch_pass<clear_for_replay<T>>(
        gpu, std::max<int64_t>(is_small * factors.size, factors.n) / 4 + 1, plan,
        is_small * factors.size, static_cast<int *>(gpu.counters.block)));
  if (is_first && plan.times)
    CUDA_TRY(clear(gpu, plan.times, plan.portion_count * sizeof *plan.times));
  if (!is_small)
    CUDA_TRY(clear(gpu, static_cast<T *>(factors.panels) + plan.segment_begin,
                   factors.size * sizeof(T)));
  CUDA_TRY(launch_entries<scatter_entries<T>>(gpu, matrix, plan));
  const int blocks = std::min(plan.tiny.count, 4 * TINY_BLOCKS<T> * gpu.multiprocessors);
  return launch_blocks<factor_tiny_subtrees<T>>(gpu, blocks, WARP, sizeof(TinyMemory<T>), plan);
}

template <class T>
cudaError_t Launches<T>::run(executor &gpu, const plan_tables &plan, int32_t first, int32_t end) {
  CUDA_TRY(reserve(gpu, gpu.counters, (plan.job_count + 1) * int64_t{sizeof(int)}));
  int *counters = static_cast<int *>(gpu.counters.block);
  const BlockShape block = factor_block<T>(gpu);
  if (gpu.baseline.launches && !plan.is_live)
    return run_baseline(
        gpu, first, end,
        [&, threads = block.threads, bytes = block.shared_bytes](const BatchLaunch &one) {
          return launch<run_batches<T>>(
              one.blocks, threads, bytes, one.stream, plan,
              BatchRange{one.first_portion, one.end_portion, one.tickets_taken, counters + 1});
        });
  if (first > 0 || plan.is_live) CUDA_TRY(clear(gpu, counters, sizeof(int)));
  if (plan.factors.lowrank.clusterings)
    return CompressedLaunches<T>::run(gpu, plan, {first, end, counters, counters + 1});
  const int blocks =
      plan.is_live ? gpu.multiprocessors * resident_blocks<T>(gpu) : gpu.factor_blocks;
  return launch_blocks<run_batches<T>>(gpu, blocks, block.threads, block.shared_bytes, plan,
                                       BatchRange{first, end, counters, counters + 1});
}

template <class T>
cudaError_t Launches<T>::substitute(executor &gpu, const factor_tables &factors,
                                    orientation orientation, int32_t count, const void *b,
                                    void *x) {
  return (count == 1 ? substitute_with<T, 1>
                     : substitute_with<T, SOLVE_WIDTH>)(gpu, factors, orientation, count,
                                                        static_cast<const T *>(b),
                                                        static_cast<T *>(x));
}

template <class T>
cudaError_t Launches<T>::residual(executor &gpu, const matrix_tables &matrix, bool conjugated,
                                  int32_t count, const void *b, const void *x, void *r,
                                  double *weights, residual_norms *norms) {
  const ResidualVectors<T> vectors = {static_cast<const T *>(b), static_cast<const T *>(x),
                                      static_cast<T *>(r),       weights,
                                      gpu.results->norms,        conjugated};
  if (matrix.system_count > 1) return residuals_by_system(gpu, matrix, count, vectors, norms);
  CUDA_TRY(clear(gpu, gpu.results, count * sizeof *norms));
  CUDA_TRY(
      launch_pass<measure_solutions<T>>(gpu, DIVIDE_UP(matrix.n, 8), matrix.n, count, vectors));
  const RowLanes rows(gpu, matrix, 0);
  const auto find = [&](auto width) {
    return launch_blocks<find_residuals<T, width>>(
        gpu, pass_blocks(gpu, int64_t{matrix.n} * rows.lanes), PASS_THREADS,
        sizeof(ResidualMemory<T, width>), matrix, rows, count, vectors,
        scalar_epsilon(matrix.scalar));
  };
  CUDA_TRY(count == 1 ? find(std::integral_constant<int, 1>{})
                      : find(std::integral_constant<int, 4>{}));
  CUDA_TRY(fetch_results(gpu, count * sizeof *norms));
  std::copy_n(gpu.host_results->norms, count, norms);
  return cudaSuccess;
}

template <class T>
cudaError_t Launches<T>::dot(executor &gpu, inner_product &product) {
  static_assert(DOT_WARPS * WARP == DOT_BLOCKS * PASS_THREADS);
  const int blocks = std::min(DIVIDE_UP(product.n, PASS_THREADS), DOT_BLOCKS),
            warps = blocks * PASS_THREADS / WARP;
  CUDA_TRY(
      launch_blocks<sum_products<T>>(gpu, blocks, PASS_THREADS, 0, product, &gpu.results->sums[0]));
  CUDA_TRY(fetch_results(gpu, warps * sizeof(WarpSum)));
  product.sum[0] = product.sum[1] = product.largest = 0;
  for (int warp = 0; warp < warps; ++warp) {
    const WarpSum &own = gpu.host_results->sums[warp];
    product.sum[0] += own.sum.re;
    product.sum[1] += own.sum.im;
    product.largest = std::max(product.largest, own.largest);
  }
  return cudaSuccess;
}

template <class T>
cudaError_t Launches<T>::combine(executor &gpu, const combination &combination) {
  return launch_pass<combine_vectors<T>>(gpu, combination.n, combination,
                                         scalar_is_single(combination.x_scalar));
}

template <class T>
cudaError_t Launches<T>::draw(executor &gpu, const random_vector &vector) {
  return launch_pass<draw_entries<T>>(gpu, vector.n, vector);
}

template struct Launches<ILIUM_SCALAR>;
