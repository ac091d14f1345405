// The kernels for compressed fronts, for the scalar type that the build names as ILIUM_SCALAR. The
// Executor's kernel is compiled again here with two more kinds of unit, so that they run in the
// same batches as the others and cost an exact factorization no registers.
#include "device/gpu/blr/build.cuh"
#include "device/gpu/blr/compress.cuh"
#include "device/gpu/blr/launches.cuh"
#include "device/gpu/blr/sweep.cuh"
#include "device/gpu/factor/kernel.cuh"

template <class T, bool Modern = MODERN_CARD>
struct CompressedUnit {
  Unit<T, Modern> unit;
  union {
    BuildMemory<T> build;
    CompressMemory<T> compress;
  };
};

template <class T>
struct BlockUnits {
  DEVICE static void run(const plan_tables &plan, Unit<T> &unit, int index) {
    CompressedUnit<T> &memory = shared_memory<CompressedUnit<T>>();
    const clustering &clustering = plan.factors.lowrank.clusterings[unit.operation.front];
    const block_run run = unit_blocks(&clustering, &unit.operation, index);
    if (run.row_begin >= run.row_end) return;
    T *scratch =
        static_cast<T *>(plan.factors.lowrank.scratch) + int64_t{blockIdx.x} * BLOCK_SCRATCH;
    const bool builds = unit.operation.kind == BUILD;
    const int64_t work =
        builds
            ? Builder<T>{plan, unit.front, clustering, memory.build, scratch, run}.build(
                  unit.operation.depth_end)
            : Compressor<T>{plan, unit.front, clustering, memory.compress, scratch, run}.compress();
    if (threadIdx.x == 0)
      atomicAdd(reinterpret_cast<SizeBits *>(&plan.factors.lowrank.store->operations),
                static_cast<SizeBits>(work));
    __syncthreads();
    end_phase(unit, builds ? PHASE_UPDATE : PHASE_PANEL);
  }
};

template <class T>
cudaError_t CompressedLaunches<T>::run(const executor &gpu, const plan_tables &plan,
                                       const BatchRange &range) {
  static_assert(int{Shape<T, true>::ROWS} <= CLUSTER, "a unit of BUILD must be one block");
  constexpr void (*KERNEL)(plan_tables, BatchRange) = run_batches<T, BlockUnits<T>>;
  const int threads = gpu.modern ? Shape<T, true>::ROWS : Shape<T, false>::ROWS;
  const int bytes = gpu.modern ? sizeof(CompressedUnit<T, true>) : sizeof(CompressedUnit<T, false>);
  CUDA_TRY(cudaFuncSetAttribute(KERNEL, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  return launch<KERNEL>(plan.factors.lowrank.slots, threads, bytes, gpu.stream, plan, range);
}

// Substitution has no other use for the scratch space, so its counters are there.
template <class T>
cudaError_t CompressedLaunches<T>::sweep(const executor &gpu, const factor_tables &factors,
                                         const Sweep<T> &forward, const Sweep<T> &backward,
                                         sweep_part part, int width) {
  int *counters = static_cast<int *>(factors.lowrank.scratch);
  CUDA_TRY(
      cudaMemsetAsync(counters, 0, (1 + 2 * factors.lowrank.step_count) * sizeof(int), gpu.stream));
  return launch<sweep_clusters<T>>((part == BOTH_SWEEPS ? 2 : 1) * factors.lowrank.step_count,
                                   CLUSTER, sizeof(ClusterMemory<T>), gpu.stream, factors, forward,
                                   backward, part, width, counters);
}

template struct CompressedLaunches<ILIUM_SCALAR>;
