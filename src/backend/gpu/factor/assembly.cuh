// Adds what is stored of a region, and the children's contributions to it, into the tile. This is
// the extend-add, fused into the first unit that needs the region: a contribution is written once
// and read once. Each thread starts many loads before it uses any, since few threads are resident.
#ifndef ILIUM_BACKEND_GPU_FACTOR_ASSEMBLY_CUH
#define ILIUM_BACKEND_GPU_FACTOR_ASSEMBLY_CUH

#include "backend/gpu/factor/unit.cuh"

// A rectangle is shared out so that a warp has every WARPS-th column and a lane every WARP-th row.
// This is a lane's part of 2 * WARP rows.
template <class T>
struct Patch {
  static constexpr int ROWS = 2, COLUMNS = Shape<T>::TILE / Shape<T>::WARPS;
  static constexpr int HEIGHT = ROWS * WARP;
  T values[COLUMNS][ROWS] = {}; // left unset, they would hold registers through every phase

  DEVICE static int row(int i) { return lane_index() + i * WARP; }
  DEVICE static int column(int j) { return warp_index() + j * Shape<T>::WARPS; }

  // Calls visit(i, j) for the lane's entries within `rows` and `columns` whose row exceeds their
  // column by at least `offset`.
  template <class Visit>
  DEVICE static void for_each(int rows, int columns, int offset, Visit visit) {
#pragma unroll
    for (int j = 0; j < COLUMNS; ++j) {
      if (column(j) >= columns) break;
#pragma unroll
      for (int i = 0; i < ROWS; ++i)
        if (row(i) < rows && row(i) - column(j) >= offset) visit(i, j);
    }
  }
};

// The least that an entry's row exceeds its column by, within a region, if it is on the side.
DEVICE int side_offset(int side, int row_begin, int column_begin) {
  return column_begin - row_begin + (side == UPPER ? 1 : 0);
}

// A small front's region spans panel and contribution, and only the panel holds anything yet.
template <class T>
DEVICE void add_stored(const plan_tables &plan, const Unit<T> &unit, const region &region,
                       TileView<T> tile) {
  const Stored<T> stored =
      stored_at<T>(plan, unit.front, region.side, region.row_begin, region.column_begin);
  const int rows = region.row_end - region.row_begin;
  const int columns = min(region.column_end, unit.operation.column_end) - region.column_begin;
  const int offset = side_offset(region.side, region.row_begin, region.column_begin);
  for (int top = 0; top < rows; top += Patch<T>::HEIGHT) {
    Patch<T> patch;
    patch.for_each(rows - top, columns, offset - top, [&](int i, int j) {
      patch.values[j][i] = stored.origin[top + patch.row(i) + patch.column(j) * stored.stride];
    });
    patch.for_each(rows - top, columns, offset - top, [&](int i, int j) {
      tile(top + patch.row(i), patch.column(j)) += patch.values[j][i];
    });
  }
}

// Four threads for each child search its ascending rows for the region's four bounds.
template <class T>
DEVICE void find_child_parts(const plan_tables &plan, Unit<T> &unit, const region &region,
                             int first, int count) {
  const int slot = thread_index() / 4, which = thread_index() % 4;
  if (slot >= count) return;
  const front &child = plan.fronts[plan.children[unit.front.first_child + first + slot]];
  const int size = border_size(&child);
  const int bound = which < 2 ? (which == 0 ? region.row_begin : region.row_end)
                              : (which == 2 ? region.column_begin : region.column_end);
  ChildPart &part = unit.children[slot];
  part.bounds[which] = bound == 0 ? 0
                       : bound >= unit.front.rows
                           ? size
                           : count_below(plan.parent_rows + child.border, size, bound);
  if (which != 0) return;
  part.contributions[LOWER] = child.contributions[LOWER];
  part.contributions[UPPER] = child.contributions[UPPER];
  part.border = child.border;
  part.size = size;
}

template <class T>
DEVICE void add_child(const plan_tables &plan, const ChildPart &part, const region &region,
                      int side, TileView<T> tile) {
  constexpr int TILE = Shape<T>::TILE;
  const int first_row = part.bounds[0], rows = part.bounds[1] - first_row;
  const int first_column = part.bounds[2], columns = part.bounds[3] - first_column;
  const int32_t *parent_rows = plan.parent_rows + part.border;
  const T *origin = static_cast<const T *>(plan.workspace) + part.contributions[side] +
                    trapezoid_column(part.size, TILE, first_column) + first_row;
  // The columns may run on into the child's next tile, whose columns are shorter.
  const int stride = trapezoid_stride(part.size, TILE, first_column);
  const int last_long = TILE - 1 - first_column % TILE;
  const int offset = side_offset(side, first_row, first_column);

  for (int top = 0; top < rows; top += Patch<T>::HEIGHT) {
    Patch<T> patch;
    int to_row[patch.ROWS] = {}, to_column[patch.COLUMNS] = {};
#pragma unroll
    for (int i = 0; i < patch.ROWS; ++i)
      if (top + patch.row(i) < rows) to_row[i] = parent_rows[first_row + top + patch.row(i)];
    patch.for_each(rows - top, columns, offset - top, [&](int i, int j) {
      const int column = patch.column(j);
      to_column[j] = parent_rows[first_column + column];
      patch.values[j][i] =
          origin[top + patch.row(i) + column * stride - max(column - last_long, 0) * TILE];
    });
    patch.for_each(rows - top, columns, offset - top, [&](int i, int j) {
      tile(to_row[i] - region.row_begin, to_column[j] - region.column_begin) += patch.values[j][i];
    });
  }
}

// Adds the sides from region.side up to `side_end`, the second of them transposed. Children are
// added one after another, so every sum has a fixed order. Ends with a barrier.
template <class T>
DEVICE void assemble(const plan_tables &plan, Unit<T> &unit, const region &region, int side_end,
                     TileView<T> tile) {
  const bool first_touch = unit.operation.depth_begin == 0;
  const int child_count = first_touch ? unit.front.child_count : 0;
  const auto view_of = [&](int side) { return side == region.side ? tile : tile.transposed(); };

  find_child_parts(plan, unit, region, 0, min(child_count, int{unit.CHILDREN_AT_ONCE}));
  if (!first_touch || region.column_begin < unit.front.pivots)
    for (struct region part = region; part.side < side_end; ++part.side)
      add_stored(plan, unit, part, view_of(part.side));
  __syncthreads();

  for (int child = 0; child < child_count; ++child) {
    const int slot = child % unit.CHILDREN_AT_ONCE;
    if (slot == 0 && child > 0) {
      __syncthreads();
      find_child_parts(plan, unit, region, child,
                       min(child_count - child, int{unit.CHILDREN_AT_ONCE}));
      __syncthreads();
    }
    const ChildPart &part = unit.children[slot];
    if (part.bounds[0] == part.bounds[1] || part.bounds[2] == part.bounds[3]) continue;
    for (int side = region.side; side < side_end; ++side)
      add_child(plan, part, region, side, view_of(side));
    __syncthreads();
  }
}

// Writes the region's entries of its side back, from the tile.
template <class T>
DEVICE void store_region(const plan_tables &plan, const front &front, const region &region,
                         TileView<T> tile) {
  const Stored<T> stored =
      stored_at<T>(plan, front, region.side, region.row_begin, region.column_begin);
  const int rows = region.row_end - region.row_begin;
  const int offset = side_offset(region.side, region.row_begin, region.column_begin);
  for (int top = 0; top < rows; top += Patch<T>::HEIGHT)
    Patch<T>::for_each(rows - top, region.column_end - region.column_begin, offset - top,
                       [&](int i, int j) {
                         const int row = top + Patch<T>::row(i), column = Patch<T>::column(j);
                         stored.origin[row + column * stored.stride] = tile(row, column);
                       });
}

#endif
