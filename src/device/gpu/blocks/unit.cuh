// One unit of a grid's factorization. GETRF, TSTRF and GESSM are the same elimination: four threads
// hold a row of the block in registers, and subtract multiples of a triangle's rows from it. TSTRF
// and GESSM read that triangle, and GETRF makes it as it goes.
#ifndef ILIUM_DEVICE_GPU_BLOCKS_UNIT_CUH
#define ILIUM_DEVICE_GPU_BLOCKS_UNIT_CUH

#include "device/gpu/blocks/product.cuh"

constexpr int ROW_THREADS = GRID_THREADS / WIDEST_BAND, ROW_SHARE = WIDEST_BAND / ROW_THREADS;

template <class T>
struct BlockUnit {
  static constexpr int PITCH = WIDEST_BAND + ROW_THREADS;
  union {
    SubcolumnStream<T> stream;
    T tile[WIDEST_BAND * PITCH]; // by rows: first the block, then the triangle
  };
  subcolumn own[WIDEST_BAND], triangle[WIDEST_BAND]; // the second is of the other side
  T inverses[WIDEST_BAND];
  factor_report sizes[GRID_WARPS]; // so far; all units' atomics on the one report would queue up
  int ticket;
};

// Where a unit reports.
struct PivotWatch {
  factor_report *report;
  uint8_t *failed;
  double negligible;
};

// The last threads do this while the first look up the sources.
template <class T>
DEVICE void list_subcolumns(const GridTables<T> &tables, const block_job &job, Destination to,
                            BlockUnit<T> &unit) {
  const block_grid &grid = tables.grid;
  const int k = thread_index() % WIDEST_BAND, role = thread_index() / WIDEST_BAND;
  if (role == 3) {
    const subcolumn own = subcolumn_of(&grid, &grid.blocks[to.block], k);
    unit.own[k] = {own.first_value + job.shift, own.rows};
  }
  if (role == 2 && job.kind != SSSSM)
    unit.triangle[k] = subcolumn_of(&grid, tables.triangle(job.band, 1 - to.side), k);
  if (role == 1 && job.kind != SSSSM)
    unit.inverses[k] = job.kind == TSTRF && k < band_width(&grid, job.band)
                           ? tables.inverses[grid.band_starts[job.band] + k]
                           : make_scalar<T>(1);
}

template <class T>
DEVICE void subtract_atomically(T *place, T value) {
  auto *parts = reinterpret_cast<Real<T> *>(place);
  atomicAdd(parts, -real_part(value));
  if constexpr (Traits<T>::is_complex) atomicAdd(parts + 1, -imaginary_part(value));
}

// Turns the sums into the stored entries less them. GETRF's block is both triangles.
template <class T>
DEVICE void subtract_from_stored(const GridTables<T> &tables, bool whole, const BlockUnit<T> &unit,
                                 BlockSums<T> &sums) {
  sums.for_each([&](int row, int column, T &sum) {
    const bool above = whole && row < column;
    sum = tables.entry(above ? unit.triangle[row] : unit.own[column], above ? column : row) - sum;
  });
}

template <class T>
DEVICE void finish_update(const GridTables<T> &tables, const BlockUnit<T> &unit,
                          BlockSums<T> &sums) {
  if (!tables.grid.atomic) subtract_from_stored(tables, false, unit, sums);
  sums.for_each([&](int row, int column, T &sum) {
    if (!has_bit(unit.own[column].rows, row)) return;
    if (!tables.grid.atomic)
      *tables.place(unit.own[column], row) = sum;
    else if (!(sum == T{}))
      subtract_atomically(tables.place(unit.own[column], row), sum);
  });
}

template <class T>
DEVICE void add_copies(const GridTables<T> &tables, const block_job &job, const block &own) {
  const int64_t end = end_of_values(&tables.grid, &own);
  for (int64_t e = own.first_value + thread_index(); e < end; e += GRID_THREADS) {
    const T *copy = tables.factors + e + job.shift;
    T sum = {};
#pragma unroll 8
    for (int c = 0; c < job.copies; ++c) sum += copy[c * job.copy_size];
    tables.factors[e] += sum;
  }
}

// A thread's part of a row: the columns `part`, part + ROW_THREADS, and so on.
template <class T>
struct RowShare {
  int row = thread_index() / ROW_THREADS, part = thread_index() % ROW_THREADS;
  T entries[ROW_SHARE];

  template <class Visit>
  DEVICE void for_each(Visit visit) {
#pragma unroll
    for (int c = 0; c < ROW_SHARE; ++c) visit(c * ROW_THREADS + part, entries[c]);
  }
};

template <class T>
DEVICE T floored_pivot(T pivot, double negligible) {
  if (!(magnitude(pivot) < negligible)) return pivot;
  return make_scalar<T>(real_part(pivot) > 0 ? negligible : -negligible);
}

// Takes pivot k, whose column is in entries[slot] of some thread. Off the diagonal only some warps
// come here, so this and its caller are inlined even in an unoptimized build: Intel's compiler for
// CPUs puts barriers around each call of a function that contains one.
template <class T>
__attribute__((always_inline)) DEVICE void eliminate_pivot(int slot, int k, bool on_diagonal,
                                                           double negligible, BlockUnit<T> &unit,
                                                           RowShare<T> &share) {
  T *pivot_row = &unit.tile[k * unit.PITCH];
  T inverse = unit.inverses[k];
  if (on_diagonal) {
#pragma unroll
    for (int c = 0; c < ROW_SHARE; ++c)
      if (c >= slot && share.row == k) pivot_row[c * ROW_THREADS + share.part] = share.entries[c];
    __syncthreads();
    inverse = reciprocal(floored_pivot(pivot_row[k], negligible));
  }
  const int holder = k % ROW_THREADS;
  const T multiplier = shuffle(share.entries[slot], lane_index() - share.part + holder) * inverse;
  if (on_diagonal && share.row <= k) return;
  if (share.part == holder) share.entries[slot] = multiplier;
#pragma unroll
  for (int c = 0; c < ROW_SHARE; ++c)
    if (c > slot || (c == slot && share.part > holder))
      share.entries[c] =
          multiply_add(-multiplier, pivot_row[c * ROW_THREADS + share.part], share.entries[c]);
}

template <class T>
__attribute__((always_inline)) DEVICE void eliminate_rows(uint64_t pivots, bool on_diagonal,
                                                          double negligible, BlockUnit<T> &unit,
                                                          RowShare<T> &share) {
#pragma unroll
  for (int slot = 0; slot < ROW_SHARE; ++slot)
#pragma unroll 1
    for (int k = slot * ROW_THREADS; k < (slot + 1) * ROW_THREADS; ++k)
      if (has_bit(pivots, k)) eliminate_pivot(slot, k, on_diagonal, negligible, unit, share);
}

// The pivots lie on the tile's diagonal.
template <class T>
DEVICE void store_pivots(const GridTables<T> &tables, int band, const PivotWatch &watch,
                         BlockUnit<T> &unit) {
  const int k = thread_index(), position = tables.grid.band_starts[band] + k;
  if (k >= WIDEST_BAND) return;
  T inverse = {};
  if (k < band_width(&tables.grid, band)) {
    const T pivot = unit.tile[k * unit.PITCH + k];
    inverse = tables.inverses[position] = reciprocal(floored_pivot(pivot, watch.negligible));
    if (magnitude(pivot) < watch.negligible) atomicAdd(&watch.report->perturbed, 1);
    if (tables.definite && !(real_part(inverse) > 0)) {
      watch.failed[position] = 1;
      atomicOr(&watch.report->indefinite, 1);
    }
  }
  raise_to(&unit.sizes[warp_index()].largest_inverse, magnitude(inverse));
}

// A definite matrix's factors cannot grow.
template <class T>
DEVICE void store_rows(const GridTables<T> &tables, int kind, BlockUnit<T> &unit,
                       RowShare<T> &share) {
  factor_report *report = &unit.sizes[warp_index()];
  double multiplier = 0, upper = 0;
  share.for_each([&](int column, T entry) {
    const bool above = kind == GETRF && share.row < column;
    const subcolumn to = above ? unit.triangle[share.row] : unit.own[column];
    if (!has_bit(to.rows, above ? column : share.row)) return;
    *tables.place(to, above ? column : share.row) = entry;
    if (kind == GESSM || (kind == GETRF && share.row <= column))
      upper = larger_size(upper, magnitude(entry));
    else
      multiplier = larger_size(multiplier, magnitude(entry));
  });
  if (tables.definite) return;
  if (kind != GESSM) raise_to(&report->largest_multiplier, multiplier);
  if (kind != TSTRF) raise_to(&report->largest_upper, upper);
}

template <class T>
DEVICE void finish_panel(const GridTables<T> &tables, const block_job &job, Destination to,
                         const PivotWatch &watch, BlockUnit<T> &unit, BlockSums<T> &sums) {
  const bool on_diagonal = job.kind == GETRF;
  const block own = tables.grid.blocks[to.block];
  RowShare<T> share;
  subtract_from_stored(tables, on_diagonal, unit, sums);
  sums.for_each([&](int row, int column, T sum) { unit.tile[row * unit.PITCH + column] = sum; });
  __syncthreads();
  share.for_each([&](int column, T &entry) { entry = unit.tile[share.row * unit.PITCH + column]; });
  if (!on_diagonal) {
    const subcolumn row = unit.triangle[share.row];
#pragma unroll
    for (int column = 0; column < WIDEST_BAND; column += ROW_THREADS)
      unit.tile[share.row * unit.PITCH + column + share.part] =
          tables.entry(row, column + share.part);
    __syncthreads();
  }
  constexpr int WARP_ROWS = WARP / ROW_THREADS;
  if (!on_diagonal && (own.rows >> warp_index() * WARP_ROWS) % (1 << WARP_ROWS) == 0) return;
  eliminate_rows(own.columns, on_diagonal, watch.negligible, unit, share);
  store_rows(tables, job.kind, unit, share);
  if (on_diagonal) store_pivots(tables, job.band, watch, unit);
}

template <class T>
DEVICE void run_block_unit(const GridTables<T> &tables, const block_job &job, int number,
                           const PivotWatch &watch, BlockUnit<T> &unit) {
  const int block = job.first_block + number;
  const Destination to = {block, block >= tables.grid.block_starts[2 * job.band + UPPER],
                          tables.grid.row_bands[block]};
  if (job.copies > 0) return add_copies(tables, job, tables.grid.blocks[block]);
  BlockSums<T> sums;
  list_subcolumns(tables, job, to, unit);
  const bool updated = add_products(tables, job, to, unit.stream, sums);
  __syncthreads();
  if (job.kind != SSSSM)
    finish_panel(tables, job, to, watch, unit, sums);
  else if (updated)
    finish_update(tables, unit, sums);
}

#endif
