// What a thread block holds in shared memory while it runs one unit of an inverse, and its product.
//
// Every operation that computes builds its region in the tile, from the terms of format/inverse.h.
// The kinds differ only in what happens to the tile before it is written back.
#ifndef ILIUM_DEVICE_GPU_INVERSE_UNIT_CUH
#define ILIUM_DEVICE_GPU_INVERSE_UNIT_CUH

#include "device/gpu/factor/product.cuh"
#include "device/gpu/inverse/launches.cuh"

// A thread substitutes this many columns of its row at once, in registers.
constexpr int SWEPT_COLUMNS = 8;

template <class T, int Card = CARD>
struct Inverter {
  using S = Shape<T, Card>;

  // The tile is read along rows as well as columns, which an odd pitch serves.
  static constexpr int PITCH = S::ROWS + 1, STRIPS = S::TILE / SWEPT_COLUMNS;

  struct Built {
    T tile[S::TILE * PITCH];
    alignas(16) T triangle[STRIPS * (STRIPS + 1) / 2 * SWEPT_COLUMNS * SWEPT_COLUMNS];
  };
  union {
    alignas(16) T slices[S::STAGES][S::DEPTH * S::SLICE_PITCH];
    Built built;
  };
  T inverses[S::TILE], couplings[S::TILE];
  int sources[S::TILE]; // of the tile's columns: before their swaps, or in the parent
  bool paired[S::TILE];

  struct operation operation;
  struct front front;
  struct inverse_front own;
  int ticket;

  DEVICE T &at(int row, int column) { return built.tile[row + column * PITCH]; }
};

static_assert(sizeof(Inverter<double, true>) <= 99 * 1024 &&
                  sizeof(Inverter<Complex<double>, true>) <= 99 * 1024 &&
                  sizeof(Inverter<Complex<double>, false>) <= 64 * 1024,
              "compute capabilities 8.6 and 7.5 grant a block no more");

template <class T>
DEVICE T *workspace_at(const inverse_tables &tables, int64_t offset, int stride, int row,
                       int column) {
  return static_cast<T *>(tables.plan.workspace) + offset + row + int64_t{column} * stride;
}

// The row is one of the front's.
template <class T>
DEVICE const T *panel_at(const inverse_tables &tables, const front &front, int side, int row,
                         int column) {
  return static_cast<const T *>(tables.plan.factors.panels) + front.panels[side] + row +
         trapezoid_column(front.stride, Shape<T>::TILE, column);
}

// As OperandStream, for operands with strides of their own, of which only the right may be a panel.
template <class T>
struct TermStream {
  using S = Shape<T>;
  SliceCopy<T, S::ROWS> left;
  SliceCopy<T, S::TILE> right;
  int left_stride, right_stride, depth, depth_end;
  int dropped; // the rows that each tile of the right operand's columns leaves out

  DEVICE void start_next(T *slice) {
    left.start(slice, left_stride, depth_end - depth);
    right.start(slice + S::ROWS, right_stride, depth_end - depth);
    depth += S::DEPTH;
    const int rows_dropped = depth % S::TILE == 0 ? dropped : 0;
    left.from += S::DEPTH * left_stride;
    right.from += S::DEPTH * right_stride - rows_dropped;
    right_stride -= rows_dropped;
    commit_copies();
  }
};

template <class T>
DEVICE TermStream<T> open_term(const inverse_tables &tables, const Inverter<T> &unit,
                               const term &term, const region &region) {
  constexpr int TILE = Shape<T>::TILE;
  const int column = region.column_begin;
  const int row =
      column < unit.own.pivots ? column : column - unit.own.border + unit.front.border_row;
  const T *right = term.reads_panel
                       ? panel_at<T>(tables, unit.front, region.side, row, term.begin)
                       : workspace_at<T>(tables, term.right, term.right_stride, column, term.begin);
  return {{workspace_at<T>(tables, term.left, term.left_stride, region.row_begin, term.begin),
           region.row_end - region.row_begin},
          {right, region.column_end - column},
          term.left_stride,
          term.reads_panel ? trapezoid_stride(unit.front.stride, TILE, term.begin)
                           : term.right_stride,
          term.begin,
          term.end,
          term.reads_panel ? TILE : 0};
}

// Fills the tile with minus the region's terms. It follows a barrier, and ends with one.
template <class T>
DEVICE void build_tile(const inverse_tables &tables, Inverter<T> &unit, const region &region) {
  const int first_row = warp_index() * WARP;
  const bool has_rows = first_row < region.row_end - region.row_begin;
  WarpProduct<T, Shape<T>::TILE> product;
#pragma unroll 1
  for (int which = 0; which < (unit.operation.kind == INVERT_PIVOTS ? 2 : 1); ++which) {
    const term term = inverse_term(&unit.own, &unit.operation, &region, which);
    if (term.begin < term.end)
      multiply_stream(unit.slices, open_term(tables, unit, term, region),
                      method_conjugates(tables.plan.factors.method), has_rows, first_row, 0,
                      product, [] {});
  }
  if (has_rows)
    product.for_each([&](int row, int column, T sum) { unit.at(first_row + row, column) = -sum; });
  __syncthreads();
}

// Copies `count` of the tile's columns from `first` on. Each thread has a row.
template <class T>
DEVICE void store_columns(Inverter<T> &unit, int rows, int first, int count, T *to, int stride,
                          bool negated = false) {
  const int row = thread_index();
  if (row >= rows) return;
#pragma unroll 4
  for (int j = 0; j < count; ++j)
    to[row + j * stride] = negated ? -unit.at(row, first + j) : unit.at(row, first + j);
}

#endif
