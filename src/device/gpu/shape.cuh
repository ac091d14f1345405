// The sizes of the tiles that kernels work on, by scalar type and generation of card.
//
// A thread block of the factorization has a thread for each of ROWS rows, and each warp multiplies
// its 32 rows by TILE columns in 128 registers a thread. Two such blocks share a multiprocessor, so
// that one multiplies while the other assembles or waits. On an H100, 128x64 in double sustains 47
// TFlop/s at depth 1024, where 64x64 gives 41. 128x128 gives 48, but leaves room for one block
// only.
#ifndef ILIUM_DEVICE_GPU_SHAPE_CUH
#define ILIUM_DEVICE_GPU_SHAPE_CUH

#include "device/gpu/scalar.cuh"

extern "C" {
#include "device/backend.h"
}

template <class T, bool Modern = MODERN_CARD>
struct Shape {
  static constexpr int ROWS = Modern ? 128 : 64;
  static constexpr int TILE = Modern && sizeof(T) <= 8 ? 64 : 32;
  static constexpr int WARPS = ROWS / WARP;

  // Operands come through shared memory in STAGES slices, each DEPTH pivots deep.
  static constexpr int DEPTH = sizeof(T) <= 8 ? 16 : 8;
  static constexpr int STAGES = Modern && sizeof(T) > 8 ? 4 : 3;

  // 32 bytes between columns put the four columns that a warp reads at once in different banks.
  static constexpr int PAD = 32 / sizeof(T);
  static constexpr int SLICE_PITCH = ROWS + TILE + PAD;
  static constexpr int PITCH = ROWS + PAD;

  // This spreads a product's results over the banks, and a row of a diagonal tile over half or all.
  static constexpr int DIAGONAL_PITCH = TILE + (sizeof(T) <= 8 ? 2 : 1);

  static constexpr int RUN = TILE / 4; // the most pivots that update a diagonal tile together

  // Triangular solves substitute within bands of this many columns, and multiply between them.
  static constexpr int BAND = 16;
  static constexpr int BAND_PITCH = BAND + PAD;
  static constexpr int BANDS = TILE / BAND;
};

// The right-hand sides that substitution takes at once, when there is more than one.
constexpr int SOLVE_WIDTH = 16;

DEVICE int lane_index() { return thread_index() % WARP; }
DEVICE int warp_index() { return thread_index() / WARP; }
DEVICE int64_t grid_thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// Spins until another block has raised a counter to `target`, and gives its value. Polls are
// relaxed, because each acquiring load empties the multiprocessor's L1 cache.
DEVICE int wait_for_count(const int *counter, int target) {
  int count = load_acquire(counter);
  if (count >= target) return count;
  while (load_relaxed(counter) < target) pause_briefly();
  return load_acquire(counter);
}

#endif
