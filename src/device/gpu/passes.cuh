// How a kernel shares a matrix's entries or a range of indices among its threads, and its launch.
#ifndef ILIUM_DEVICE_GPU_PASSES_CUH
#define ILIUM_DEVICE_GPU_PASSES_CUH

#include "device/gpu/executor.cuh"

#include <algorithm>

constexpr int PASS_THREADS = 256;

// Enough lanes to share a row that each has about eight entries of an average one.
EVERYWHERE int lanes_for_rows(int64_t rows, int64_t entries) {
  int lanes = 2;
  while (lanes < WARP && 8 * rows * lanes < entries) lanes *= 2;
  return lanes;
}

DEVICE int rows_starting_before(const matrix_tables &matrix, int64_t entry) {
  int low = 0;
  for (int high = matrix.n; low < high;) {
    const int middle = low + (high - low) / 2;
    if (matrix.starts[middle] < entry)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// Calls visit(row, column, entry). Warps take equal runs of entries, so many share a dense row.
template <class Visit>
DEVICE void for_entries(const matrix_tables &matrix, Visit visit) {
  const int64_t warps = int64_t{gridDim.x} * (PASS_THREADS / WARP), warp = grid_thread() / WARP;
  const int64_t run = DIVIDE_UP(matrix.entries, warps), begin = warp * run,
                end = MIN(begin + run, matrix.entries);
  const int lane = lane_index(), found = rows_starting_before(matrix, lane % 2 ? end : begin + 1);
  const int first_row = shuffle(found, 0) - 1, end_row = shuffle(found, 1);
  const int lanes = lanes_for_rows(end_row - first_row, run);
  for (int row = first_row + lane / lanes; row < end_row; row += WARP / lanes) {
    const int64_t stop = MIN(matrix.starts[row + 1], end);
    for (int64_t e = MAX(matrix.starts[row], begin) + lane % lanes; e < stop; e += lanes)
      visit(row, matrix.columns[e], e);
  }
}

template <class Visit>
DEVICE void for_indices(int64_t count, Visit visit) {
  for (int64_t k = grid_thread(); k < count; k += int64_t{gridDim.x} * blockDim.x) visit(k);
}

// The blocks that stride over this many threads' work.
inline int64_t pass_blocks(const executor &gpu, int64_t work) {
  return std::min<int64_t>(DIVIDE_UP(work, PASS_THREADS), int64_t{8} * gpu.multiprocessors);
}

template <auto Kernel, class... Arguments>
cudaError_t launch_pass(const executor &gpu, int64_t work, Arguments... arguments) {
  return launch_blocks<Kernel>(gpu, pass_blocks(gpu, work), PASS_THREADS, 0, arguments...);
}

inline int lanes_for(const matrix_tables &matrix) {
  return lanes_for_rows(matrix.n, matrix.entries);
}

template <auto Kernel, class... Arguments>
cudaError_t launch_entries(const executor &gpu, const matrix_tables &matrix,
                           Arguments... arguments) {
  return launch_pass<Kernel>(gpu, int64_t{matrix.n} * lanes_for(matrix), matrix, arguments...);
}

#endif
