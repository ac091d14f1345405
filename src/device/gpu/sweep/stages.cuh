// A small substitution would spend most of its time between launches, so here the same stages are
// one launch. Thread blocks take their shares by ticket, and a count of the finished ones stands in
// for the end of each launch. A block waits only for earlier tickets, which running blocks hold.
#ifndef ILIUM_DEVICE_GPU_SWEEP_STAGES_CUH
#define ILIUM_DEVICE_GPU_SWEEP_STAGES_CUH

#include "device/gpu/sweep/leaf_subtrees.cuh"
#include "device/gpu/sweep/steps.cuh"

enum Stage {
  ENTERING,
  LEAVES_UP,
  OPENING_UP,
  STEPS_UP,
  OPENING_DOWN,
  STEPS_DOWN,
  LEAVES_DOWN,
  LEAVING,
  STAGES
};

constexpr int ROWS_PER_THREAD = 4; // of those that enter and leave

template <class T>
struct Stages {
  Sweep<T> forward, backward;
  SweepEnd entry, exit;
  const T *b;
  T *x;
  int starts[STAGES + 1]; // of each stage's tickets
  int *counters;          // of tickets taken and finished, which both begin at starts[0]
};

template <class T, int Card = CARD>
struct StagesMemory {
  union {
    StepMemory<T, 1, Card> step;
    LeafSubtreeMemory<T, 1> leaves;
  };
  int ticket;
};

// Numbers the tickets from `first` on, for blocks of so many threads.
template <class T>
void count_tickets(const sweeps &sweeps, int threads, int first, Stages<T> &stages) {
  const int warps = threads / WARP, rows = threads * ROWS_PER_THREAD;
  const int leaves = DIVIDE_UP(sweeps.leaf_subtree_count, warps);
  const int blocks[STAGES] = {DIVIDE_UP(stages.entry.n, rows),
                              leaves,
                              DIVIDE_UP(sweeps.forward_count, warps),
                              sweeps.forward_count,
                              DIVIDE_UP(sweeps.backward_count, warps),
                              sweeps.backward_count,
                              leaves,
                              DIVIDE_UP(stages.exit.n, rows)};
  stages.starts[0] = first;
  for (int stage = 0; stage < STAGES; ++stage)
    stages.starts[stage + 1] = stages.starts[stage] + blocks[stage];
}

template <class T>
__global__ void __launch_bounds__(SweepShape<T>::THREADS, 16 / SweepShape<T>::WARPS)
    sweep_in_stages(const factor_tables factors, const Stages<T> stages) {
  auto &memory = shared_memory<StagesMemory<T>>();
  if (threadIdx.x == 0) memory.ticket = atomicAdd(stages.counters, 1);
  __syncthreads();
  int stage = 0, first = stages.starts[0];
#pragma unroll
  for (int later = 1; later < STAGES; ++later) {
    if (memory.ticket < stages.starts[later]) continue;
    stage = later;
    first = stages.starts[later];
  }
  const auto await = [&] {
    // Opening touches nothing of the leaves.
    if (threadIdx.x == 0)
      wait_for_count(stages.counters + 1, stage == OPENING_UP ? stages.starts[LEAVES_UP] : first);
    __syncthreads();
  };
  const int block = memory.ticket - first, warp = block * SweepShape<T>::WARPS + warp_index();
  const auto for_rows = [&](auto visit) {
#pragma unroll
    for (int k = 0; k < ROWS_PER_THREAD; ++k)
      visit((block * ROWS_PER_THREAD + k) * SweepShape<T>::THREADS + thread_index());
  };
  if (stage != ENTERING && stage != STEPS_UP && stage != STEPS_DOWN) await();
  switch (stage) {
  case ENTERING:
    for_rows([&](int i) { enter_value<1>(stages.entry, stages.b, stages.forward.values, i); });
    break;
  case LEAVES_UP:
    sweep_leaf_subtree<1, true>(factors, stages.forward, memory.leaves, warp);
    break;
  case OPENING_UP:
    open_step<1, true>(factors, stages.forward, warp);
    break;
  case STEPS_UP:
    run_step<1, true>(factors, stages.forward, memory.step, block, await);
    break;
  case OPENING_DOWN:
    open_step<1, false>(factors, stages.backward, warp);
    break;
  case STEPS_DOWN:
    run_step<1, false>(factors, stages.backward, memory.step, block, await);
    break;
  case LEAVES_DOWN:
    sweep_leaf_subtree<1, false>(factors, stages.backward, memory.leaves, warp);
    break;
  default:
    for_rows([&](int i) { leave_row<1>(stages.exit, stages.backward.values, stages.x, i); });
  }
  __syncthreads();
  if (threadIdx.x == 0) add_release(stages.counters + 1, 1);
}

#endif
