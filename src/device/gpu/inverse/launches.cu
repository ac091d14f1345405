#include "device/gpu/inverse/kernel.cuh"

// Blocks beyond those that are resident start late, find no ticket, and end.
template <class T>
cudaError_t InverseLaunches<T>::run(executor &gpu, const inverse_tables &tables, int32_t first,
                                    int32_t end) {
  const int64_t bytes = (tables.plan.job_count + 1) * int64_t{sizeof(int)};
  CUDA_TRY(reserve(gpu, gpu.counters, bytes));
  int *counters = static_cast<int *>(gpu.counters.block);
  CUDA_TRY(clear(gpu, counters, first == 0 ? bytes : sizeof(int)));
  return for_card(gpu, [&](auto card) {
    return launch_blocks<invert_batches<T>>(gpu, INVERTING_BLOCKS * gpu.multiprocessors,
                                            Shape<T, card>::ROWS, sizeof(Inverter<T, card>), tables,
                                            BatchRange{first, end, counters, counters + 1});
  });
}

template struct InverseLaunches<double>;
template struct InverseLaunches<float>;
template struct InverseLaunches<Complex<double>>;
template struct InverseLaunches<Complex<float>>;
