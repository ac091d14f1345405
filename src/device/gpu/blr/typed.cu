// The kernels for compressed fronts, for the scalar type that the build names as ILIUM_SCALAR. The
// Executor's kernel is compiled again here with two more kinds of unit, so that they run in the
// same batches as the others and cost an exact factorization no registers.
#include "device/gpu/blr/assemble.cuh"
#include "device/gpu/blr/build.cuh"
#include "device/gpu/blr/compress.cuh"
#include "device/gpu/blr/launches.cuh"
#include "device/gpu/blr/skeleton.cuh"
#include "device/gpu/blr/sweep.cuh"
#include "device/gpu/factor/kernel.cuh"
#include "device/gpu/passes.cuh"

template <class T>
struct BlockUnits {
  DEVICE static int64_t build(const Target<T> &target, Unit<T> &unit) {
    const clustering &clustering = target.clustering;
    if (threadIdx.x == 0 && target.run.row_begin == 0 && target.run.side == LOWER &&
        clustering.packed_bytes > 0)
      *reinterpret_cast<int64_t *>(packed_start<T>(target.plan, target.front)) =
          packed_table_bytes(&clustering, target.plan.factors.method);
    const int64_t work = Builder<T>{target}.subtract_products(unit.operation.depth_end);
    end_phase(unit, PHASE_UPDATE);
    assemble_block(target);
    end_phase(unit, PHASE_ASSEMBLY);
    return work;
  }

  DEVICE static void run(const plan_tables &plan, Unit<T> &unit, int index) {
    const clustering &clustering = plan.factors.lowrank.clusterings[unit.operation.front];
    const block_run run = unit_blocks(&clustering, &unit.operation, index);
    if (run.row_begin >= run.row_end) return;
    const Target<T> target = {plan, unit.front, clustering, run};
    const bool builds = unit.operation.kind == BUILD;
    const bool reads_product =
        !builds && run.row_begin > run.column && method_is_ldlt(plan.factors.method);
    target.find_columns(reads_product ? UPPER : run.side);
    int64_t work = builds ? build(target, unit) : 0;
    if (!builds || target.is_packed) work += Compressor<T>{target}.compress();
    if (threadIdx.x == 0)
      atomicAdd(reinterpret_cast<SizeBits *>(&plan.factors.lowrank.store->operations),
                static_cast<SizeBits>(work));
    __syncthreads();
    end_phase(unit, PHASE_PANEL);
  }
};

template <class T>
cudaError_t CompressedLaunches<T>::run(const executor &gpu, const plan_tables &plan,
                                       const BatchRange &range) {
  return for_card(gpu, [&](auto card) {
    static_assert(int{Shape<T, card>::ROWS} <= CLUSTER, "a unit of BUILD must be one block");
    return launch_blocks<run_batches<T, BlockUnits<T>>>(
        gpu, plan.factors.lowrank.slots, Shape<T, card>::ROWS, sizeof(Unit<T, card>), plan, range);
  });
}

// Substitution has no other use for the scratch space, so its counters are there.
template <class T>
cudaError_t CompressedLaunches<T>::sweep(const executor &gpu, const factor_tables &factors,
                                         const Sweep<T> &sweep, direction way, T *slots,
                                         int width) {
  const network_tables &network = factors.lowrank.network;
  const int64_t values = int64_t{network.slots} * width;
  int *counters = static_cast<int *>(factors.lowrank.scratch);
  CUDA_TRY(launch_pass<open_network<T>>(gpu, MAX(values, 1 + factors.front_count), slots, values,
                                        counters, 1 + factors.front_count));
  return launch_blocks<sweep_network<T>>(gpu, network.step_count[sweep.triangle.side], CLUSTER,
                                         sizeof(ClusterMemory<T>), factors, sweep, int{way}, slots,
                                         width, counters);
}

template <class T>
cudaError_t CompressedLaunches<T>::skeletonize(const executor &gpu, const skeleton_tables &tables) {
  return tables.step == FIND_SKELETONS
             ? launch_blocks<find_skeletons<T>>(gpu, tables.workers, SKELETON_THREADS,
                                                sizeof(SkeletonMemory<T>), tables)
             : launch_blocks<gather_cores<T>>(gpu, tables.piece_count, SKELETON_THREADS, 0, tables);
}

template struct CompressedLaunches<ILIUM_SCALAR>;
