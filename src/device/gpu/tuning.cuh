// How fronts are cut and merged for a GPU, and what their work should cost there.
#ifndef ILIUM_DEVICE_GPU_TUNING_CUH
#define ILIUM_DEVICE_GPU_TUNING_CUH

#include "device/gpu/executor.cuh"

// Scalars of the factors: for each multiprocessor, under which a substitution is one launch, and in
// all, under which clearing them is not worth a call of its own.
constexpr int64_t SMALL_SUBSTITUTION = 40000, SMALL_CLEARING = 1 << 21;

template <class T, int Card>
machine tuned_machine(const executor &gpu, int blocks_per_multiprocessor) {
  using S = Shape<T, Card>;
  constexpr double REAL_PRODUCTS = Traits<T>::is_complex ? 4 : 1;
  machine tuned = {};

  // A task's columns share their rows' operand through the L2 cache. On an H100, groups of 512
  // pivots are 5% faster on large 3D problems than groups of 256, and as fast on small ones.
  tuned.tiling.tile = tuned.tiling.unit_columns = tuned.tiling.small_front = S::TILE;
  tuned.tiling.unit_rows = S::ROWS;
  tuned.tiling.group = 8 * S::TILE;
  tuned.tiling.strip = 8 * S::TILE;

  // Depth 128 runs at 28 TFlop/s, 512 at 44 and 2048 at 49.
  tuned.capacity.slots = gpu.multiprocessors * blocks_per_multiprocessor;
  tuned.capacity.max_depth = 32 * S::TILE;

  // An H100's, which has double at half the rate of float before its tensor cores. Latencies are
  // set high: a task issued early holds slots idle, and one issued late only runs after more
  // filler.
  const double slowdown = std::is_same_v<Real<T>, double>   ? gpu.double_penalty / 2.0
                          : splits_floats(gpu.architecture) ? 0.8
                                                            : 2;
  tuned.costs.unit = 5;
  tuned.costs.multiply_add = 1.15e-5 * REAL_PRODUCTS * slowdown;
  tuned.costs.entry = 0.7e-4 * sizeof(T);
  tuned.costs.pivot = 0.2;
  tuned.longest_subtree = 600;
  tuned.tiny_front = WARP; // fronts of up to 64 rows gained nothing from two warps

  // Fitted to 76 matrices from applications, on an H200.
  tuned.latencies = {130e-6, 0.1e-9, 8e-6, 1.5e-6, 1e-10};

  // More zeros give a 2000² grid fewer fronts, and save a tenth of its factorization and solve.
  tuned.amalgamation = {60000 / REAL_PRODUCTS, 40, 0.25, false, 0, {}};
  chain_costs &chain = tuned.amalgamation.chain;
  chain = {S::TILE, 8, 12, 6, Traits<T>::is_complex ? 0.5 : 0.25, 0.7, 0, 0};
  chain.unknown = 0.4 / tuned.capacity.slots;
  chain.multiply_add = tuned.costs.multiply_add / tuned.capacity.slots;

  // Each panel is a link of a front's chain, and wider ones spend more on dense products.
  tuned.panel_clusters = 4;
  tuned.workspace_share = 0.45;
  tuned.workspace_bytes = int64_t{640} << 20;
  return tuned;
}

#endif
