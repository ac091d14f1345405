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

// What the code for a compute capability counts on. The multiprocessors of 8.6, 8.9 and 12.0 have
// 100 KB of shared memory, so two blocks fit only in compact shapes. Code for 8.0 runs on those
// cards too, and there single precision counts, while an A100 wants room for double.
enum Generation { OLD_SHAPES, ROOMY_SHAPES, COMPACT_SINGLES, COMPACT_SHAPES };

constexpr Generation generation_of(int architecture) {
  if (architecture <= 80) return architecture < 80 ? OLD_SHAPES : COMPACT_SINGLES;
  const bool has_little = architecture == 86 || architecture == 89 || architecture >= 120;
  return has_little ? COMPACT_SHAPES : ROOMY_SHAPES;
}

constexpr int CARD = generation_of(ARCHITECTURE);

template <class T, int Card = CARD>
struct Shape {
  // A tile in complex double is too large in any case.
  static constexpr bool IS_COMPACT =
      Card == COMPACT_SHAPES ? sizeof(T) <= 8
                             : Card == COMPACT_SINGLES && std::is_same_v<Real<T>, float>;
  static constexpr bool IS_WIDE = sizeof(T) <= (IS_COMPACT ? 4 : 8);

  static constexpr int ROWS = Card != OLD_SHAPES ? 128 : 64;
  static constexpr int TILE = Card != OLD_SHAPES && IS_WIDE ? 64 : 32;
  static constexpr int WARPS = ROWS / WARP;

  // Operands come through shared memory in STAGES slices, each DEPTH pivots deep.
  static constexpr int DEPTH = IS_WIDE ? 16 : 8;
  static constexpr int STAGES = Card != OLD_SHAPES && !IS_WIDE ? 4 : 3;

  // 32 bytes between columns put the four columns that a warp reads at once in different banks.
  // Compact floats are not for tensor cores, and are read a column at a time.
  static constexpr bool IS_TIGHT = IS_COMPACT && IS_WIDE;
  static constexpr int PAD = (IS_TIGHT ? 16 : 32) / sizeof(T);
  static constexpr int SLICE_PITCH = ROWS + TILE + PAD;
  static constexpr int PITCH = ROWS + PAD;

  // This spreads a product's results over the banks, and a row of a diagonal tile over half or all.
  static constexpr int DIAGONAL_PITCH = TILE + (sizeof(T) <= 8 ? 2 : 1);

  static constexpr int RUN = TILE / 4; // the most pivots that update a diagonal tile together

  // Triangular solves substitute within bands of this many columns, and multiply between them.
  static constexpr int BAND = 16;
  static constexpr int BAND_PITCH = BAND + (IS_TIGHT ? 0 : PAD);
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
