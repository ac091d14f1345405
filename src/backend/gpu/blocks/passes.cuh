// The grid's kernels that pass once over the matrix's entries or over vectors, a thread for each.
#ifndef ILIUM_BACKEND_GPU_BLOCKS_PASSES_CUH
#define ILIUM_BACKEND_GPU_BLOCKS_PASSES_CUH

#include "backend/gpu/blocks/tables.cuh"

template <class Visit>
DEVICE void for_own_places(int64_t count, Visit visit) {
  for (int64_t k = int64_t{blockIdx.x} * GRID_THREADS + threadIdx.x; k < count;
       k += int64_t{gridDim.x} * GRID_THREADS)
    visit(k);
}

// A search, since a circuit's supply rows are too long to leave to a few threads.
DEVICE int row_of_entry(const matrix_tables &matrix, int64_t entry) {
  int row = 0;
  for (int end = matrix.n; end - row > 1;) {
    const int middle = row + (end - row) / 2;
    (matrix.starts[middle] <= entry ? row : end) = middle;
  }
  return row;
}

template <class T>
__global__ void locate_in_grid(const matrix_tables matrix, const plan_tables plan,
                               const GridTables<T> tables) {
  for_own_places(matrix.entries, [&](int64_t e) {
    plan.destinations[e] =
        grid_destination(&tables.grid, plan.row_position[row_of_entry(matrix, e)],
                         plan.column_position[matrix.columns[e]]);
  });
  for_own_places(plan.n, [&](int64_t k) {
    plan.sources[k] = static_cast<int32_t>(k);
    plan.paired[k] = 0;
  });
}

template <class T>
__global__ void place_in_grid(const matrix_tables matrix, const plan_tables plan) {
  double largest = 0;
  for_own_places(matrix.entries, [&](int64_t e) {
    const Wide<T> given = convert<Wide<T>>(static_cast<const T *>(matrix.values)[e]);
    const T value = convert<T>(given * plan.row_scale[row_of_entry(matrix, e)] *
                               plan.column_scale[matrix.columns[e]]);
    static_cast<T *>(plan.factors)[plan.destinations[e]] = value;
    largest = larger_size(largest, magnitude(value));
  });
  raise_to(&plan.report->largest_entry, largest);
}

// One end of a solve: into the positions' order, or out of it.
struct Gate {
  const int32_t *positions;
  const double *scales;
  int64_t n;
  int count;
  bool conjugated, inward;
};

template <class T>
__global__ void pass_gate(const Gate gate, const T *from, T *to) {
  for_own_places(gate.n * gate.count, [&](int64_t own) {
    const int64_t i = own % gate.n, moved = own - i + gate.positions[i];
    to[gate.inward ? moved : own] =
        scaled(conjugate_if(gate.conjugated, from[gate.inward ? own : moved]), gate.scales[i]);
  });
}

#endif
