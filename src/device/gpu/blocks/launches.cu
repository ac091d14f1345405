#include "device/gpu/blocks/launches.cuh"

#include "device/gpu/baselines.cuh"
#include "device/gpu/blocks/kernel.cuh"
#include "device/gpu/blocks/passes.cuh"
#include "device/gpu/blocks/sweep.cuh"

#include <algorithm>

namespace {

template <class Kernel>
cudaError_t grant_shared(Kernel kernel, int bytes) {
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

} // namespace

template <class T>
cudaError_t GridLaunches<T>::load(executor &gpu, const matrix_tables &matrix,
                                  const plan_tables &plan) {
  int resident = 1;
  CUDA_TRY(reserve(gpu, gpu.counters, (plan.job_count + 1) * int64_t{sizeof(int)}));
  CUDA_TRY(grant_shared(run_grid_batches<T>, sizeof(BlockUnit<T>)));
  CUDA_TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, run_grid_batches<T>,
                                                         GRID_THREADS, sizeof(BlockUnit<T>)));
  gpu.factor_blocks = gpu.multiprocessors * std::max(resident, 1);
  return launch_entries<locate_in_grid<T>>(gpu, matrix, plan, GridTables<T>(plan.factors));
}

template <class T>
cudaError_t GridLaunches<T>::run(executor &gpu, const plan_tables &plan, int32_t first,
                                 int32_t end) {
  CUDA_TRY(reserve(gpu, gpu.counters, (plan.job_count + 1) * int64_t{sizeof(int)}));
  if (plan.is_live) CUDA_TRY(grant_shared(run_grid_batches<T>, sizeof(BlockUnit<T>)));
  int *counters = static_cast<int *>(gpu.counters.block);
  const auto launch_batches = [&](const BatchLaunch &one) {
    return launch<run_grid_batches<T>>(
        one.blocks, GRID_THREADS, sizeof(BlockUnit<T>), one.stream, plan,
        GridTables<T>(plan.factors),
        BatchRange{one.first_portion, one.end_portion, one.tickets_taken, counters + 1});
  };
  if (gpu.baseline.launches && !plan.is_live) return run_baseline(gpu, first, end, launch_batches);
  if (first > 0 || plan.is_live) CUDA_TRY(clear(gpu, counters, sizeof(int)));
  const int blocks = plan.is_live ? 2 * gpu.multiprocessors : gpu.factor_blocks;
  return launch_batches({first, end, counters, blocks, gpu.stream});
}

template <class T>
cudaError_t GridLaunches<T>::substitute(executor &gpu, const factor_tables &factors,
                                        orientation orientation, int32_t count, const void *b,
                                        void *x) {
  const block_grid &grid = factors.blocks->grid;
  const int64_t n = factors.n, bands = int64_t{grid.band_count} * count, each_way = 2 * bands + 1;
  const int64_t slots = int64_t{grid.chunk_count - grid.band_count} * WIDEST_BAND;
  if (count == 0) return cudaSuccess;
  CUDA_TRY(reserve(gpu, gpu.sweep_counters, 2 * each_way * int64_t{sizeof(int)}));
  CUDA_TRY(reserve(gpu, gpu.sweep_values, (n + slots) * count * int64_t{sizeof(T)}));
  int *counters = static_cast<int *>(gpu.sweep_counters.block);
  T *vectors = static_cast<T *>(gpu.sweep_values.block);
  const auto pass = [&](bool inward, const void *from, void *to) {
    const bool by_rows = inward != orientation.transposed;
    return launch_pass<pass_gate<T>>(gpu, n * count,
                                     Gate{by_rows ? factors.row_position : factors.column_position,
                                          by_rows ? factors.row_scale : factors.column_scale, n,
                                          count, orientation.conjugated, inward},
                                     static_cast<const T *>(from), static_cast<T *>(to));
  };
  CUDA_TRY(clear(gpu, counters, 2 * each_way * sizeof(int)));
  // Not in load: clang 15 loses a kernel that is named before its parameters' types are in use.
  CUDA_TRY(grant_shared(sweep_grid<T>, sizeof(BandMemory<T>)));
  CUDA_TRY(pass(true, b, vectors));
  for (const bool down : {true, false}) {
    int *own = counters + (down ? 0 : each_way);
    const int side = down != orientation.transposed ? LOWER : UPPER;
    CUDA_TRY(launch<sweep_grid<T>>(grid.chunk_count * count, GRID_THREADS, sizeof(BandMemory<T>),
                                   gpu.stream, GridTables<T>(factors),
                                   GridSweep<T>{down, side, count, n, vectors, vectors + n * count,
                                                own, own + 1, own + 1 + bands}));
  }
  return pass(false, vectors, x);
}

template struct GridLaunches<double>;
template struct GridLaunches<float>;
template struct GridLaunches<Complex<double>>;
template struct GridLaunches<Complex<float>>;
