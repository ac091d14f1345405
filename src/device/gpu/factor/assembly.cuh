// Adds what is stored of a region, and the children's contributions to it, into registers. This is
// the extend-add, fused into the first unit that needs the region: a contribution is written once
// and read once. Each thread fetches its own entries, child after child, so sums have a fixed
// order.
//
// Few warps are resident, so instructions count: indices are worked out once for the block, and an
// entry then costs a comparison, an address, a load and an addition, without a branch.
#ifndef ILIUM_DEVICE_GPU_FACTOR_ASSEMBLY_CUH
#define ILIUM_DEVICE_GPU_FACTOR_ASSEMBLY_CUH

#include "device/gpu/child_maps.cuh"
#include "device/gpu/factor/product.cuh"

// A warp describes the region's own storage. Of a small front's, only the panel holds anything yet.
template <class T>
DEVICE void describe_own(const plan_tables &plan, Unit<T> &unit, const region &region) {
  Source<T> &own = unit.own;
  const int lane = lane_index(), column_end = min(region.column_end, unit.operation.column_end);
#pragma unroll
  for (int i = 0; i < Shape<T>::ROWS; i += WARP) {
    const int row = region.row_begin + i + lane;
    own.rows[i + lane] = row < region.row_end ? row : own.NO_ROW;
  }
  const front &front = unit.front;
  T *const workspace = static_cast<T *>(plan.workspace);
#pragma unroll
  for (int j = 0; j < Shape<T>::TILE; j += WARP) {
    const int column = region.column_begin + j + lane;
    const bool in_panel = column < front.pivots;
    const int corner = in_panel ? 0 : front.border_row;
    const int stride = in_panel ? front.stride : border_size(&front);
    const int64_t offset = trapezoid_column(stride, Shape<T>::TILE, column - corner) - corner;
#pragma unroll
    for (int side = 0; side < 2; ++side)
      own.columns[side][j + lane] = {
          (in_panel ? panel_of<T>(plan, front, side) : workspace + front.contributions[side]) +
              offset,
          column < column_end ? column + side : own.NO_COLUMN};
  }
  if (lane != 0) return;
  const bool is_rubbish = unit.operation.depth_begin == 0 && region.column_begin >= front.pivots;
  own.row_begin = region.row_begin;
  own.row_end = is_rubbish ? region.row_begin : region.row_end;
}

// A warp describes a child's contribution.
template <class T>
DEVICE void describe_child(const plan_tables &plan, ChildMap map, const region &region,
                           Source<T> &source) {
  constexpr int DOWN = Shape<T>::ROWS / WARP, ACROSS = Shape<T>::TILE / WARP;
  const int lane = lane_index(), size = map.size();
  const int64_t sides[2] = {map.contribution(LOWER), map.contribution(UPPER)};
  MappedRow rows[DOWN], columns[ACROSS];
#pragma unroll
  for (int i = 0; i < DOWN; ++i)
    rows[i] = map.find(min(region.row_begin + i * WARP + lane, region.row_end - 1));
#pragma unroll
  for (int j = 0; j < ACROSS; ++j)
    columns[j] = map.find(min(region.column_begin + j * WARP + lane, region.column_end - 1));

#pragma unroll
  for (int i = 0; i < DOWN; ++i) {
    const bool exists = rows[i].exists && region.row_begin + i * WARP + lane < region.row_end;
    source.rows[i * WARP + lane] = exists ? rows[i].row : source.NO_ROW;
  }
  bool has_columns = false;
#pragma unroll
  for (int j = 0; j < ACROSS; ++j) {
    const bool exists =
        columns[j].exists && region.column_begin + j * WARP + lane < region.column_end;
    const int column = exists ? columns[j].row : 0;
    T *origin = static_cast<T *>(plan.workspace) + trapezoid_column(size, Shape<T>::TILE, column);
#pragma unroll
    for (int side = 0; side < 2; ++side)
      source.columns[side][j * WARP + lane] = {origin + sides[side],
                                               exists ? column + side : source.NO_COLUMN};
    has_columns |= exists;
  }
  has_columns = __any_sync(ALL_LANES, has_columns);
  if (lane == 0) source.row_begin = rows[0].row;
  if (lane == WARP - 1)
    source.row_end = has_columns ? rows[DOWN - 1].row + rows[DOWN - 1].exists : 0;
}

DEVICE int children_to_add(const Assignment &unit) {
  return unit.operation.depth_begin == 0 ? unit.front.child_count : 0;
}

// Describes the children from `first_child` on, as many as there is room for, and with the first of
// them the region's own storage. A barrier must follow.
template <class T>
DEVICE void find_sources(const plan_tables &plan, Unit<T> &unit, const region &region,
                         int first_child) {
  const int count = min(children_to_add(unit) - first_child, int{unit.CHILDREN_AT_ONCE});
  const int warp = warp_index();
  if (first_child == 0 && warp == Shape<T>::WARPS - 1) describe_own(plan, unit, region);
  for (int slot = warp; slot < count; slot += Shape<T>::WARPS)
    describe_child(plan, child_map(plan.factors, unit.front, first_child + slot), region,
                   unit.building.children[slot]);
}

// Calls visit(source) for each that holds a part of the region, after find_sources and a barrier.
template <class T, class Visit>
DEVICE void for_sources(const plan_tables &plan, Unit<T> &unit, const region &region, Visit visit) {
  const int count = children_to_add(unit);
#pragma unroll 1
  for (int child = -1, slot = -1; child < count; ++child, ++slot) {
    if (slot == unit.CHILDREN_AT_ONCE) {
      __syncthreads();
      find_sources(plan, unit, region, child);
      __syncthreads();
      slot = 0;
    }
    const Source<T> &source = slot < 0 ? unit.own : unit.building.children[slot];
    if (source.row_begin < source.row_end) visit(source);
  }
}

// Brings the first sources to the L2 cache.
template <class T>
DEVICE void prefetch_sources(const Unit<T> &unit, const region &region) {
  constexpr int SHARE = Shape<T>::ROWS / Shape<T>::TILE, STEP = 128 / sizeof(T);
  const int count = min(children_to_add(unit), int{unit.CHILDREN_AT_ONCE}), thread = thread_index();
#pragma unroll 1
  for (int slot = -1; slot < count; ++slot) {
    const Source<T> &source = slot < 0 ? unit.own : unit.building.children[slot];
    const auto column = source.columns[region.side][thread / SHARE];
    const int end = source.row_end;
#pragma unroll 1
    for (int row = max(source.row_begin, column.first_row) + thread % SHARE * STEP; row < end;
         row += SHARE * STEP)
      prefetch(column.origin + row);
  }
}

// Calls visit(i, j, address, whether the source has it) for entry (row(i), column(j)) of a side.
template <int Rows, int Columns, class T, class Row, class Column, class Visit>
DEVICE void for_entries(const Source<T> &source, int side, Row row, Column column, Visit visit) {
  int rows[Rows];
#pragma unroll
  for (int i = 0; i < Rows; ++i) rows[i] = source.rows[row(i)];
#pragma unroll
  for (int j = 0; j < Columns; ++j) {
    const auto own = source.columns[side][column(j)];
    T *origin = in_global_memory(own.origin);
#pragma unroll
    for (int i = 0; i < Rows; ++i) visit(i, j, origin + rows[i], rows[i] >= own.first_row);
  }
}

// To a warp's part of a rectangle. The registers hold the loads of half a tile's columns at a time.
template <class T, int Columns>
DEVICE void add_source(const Source<T> &source, const region &region, int first_row,
                       int first_column, WarpProduct<T, Columns> &product) {
  using Product = WarpProduct<T, Columns>;
  constexpr int ROWS = Product::ROWS, AT_ONCE = WarpProduct<T, Shape<T>::TILE / 2>::COLUMNS;
  if (!__any_sync(ALL_LANES, source.rows[first_row + product.lane] != source.NO_ROW)) return;
#pragma unroll
  for (int first = 0; first < Product::COLUMNS; first += AT_ONCE) {
    T loaded[ROWS][AT_ONCE];
    for_entries<ROWS, AT_ONCE>(
        source, region.side, [&](int i) { return first_row + product.row(i); },
        [&](int j) { return first_column + product.column(first + j); },
        [&](int i, int j, const T *entry, bool exists) { loaded[i][j] = exists ? *entry : T{}; });
#pragma unroll
    for (int k = 0; k < ROWS * AT_ONCE; ++k)
      product.at(k % ROWS, first + k / ROWS) += loaded[k % ROWS][k / ROWS];
  }
}

// To a diagonal tile, whose upper side is stored transposed.
template <class T, int Size>
DEVICE void add_source(const Source<T> &source, bool both_sides, Square<T, Size> &square) {
  using Own = Square<T, Size>;
  const auto row = [&](int i) { return square.row(i); };
  const auto column = [&](int j) { return square.column(j); };
  T loaded[2][Own::ROWS][Own::COLUMNS];
  const auto load = [&](int side, int i, int j, const T *entry, bool exists) {
    if (Own::reaches(side, i, j)) loaded[side][i][j] = exists ? *entry : T{};
  };
  const auto add = [&](int side) {
    Own::for_each([&](int i, int j) {
      if (Own::reaches(side, i, j)) square.values[i][j] += loaded[side][i][j];
    });
  };
  for_entries<Own::ROWS, Own::COLUMNS>(
      source, LOWER, row, column,
      [&](int i, int j, const T *entry, bool exists) { load(LOWER, i, j, entry, exists); });
  if (both_sides) {
    for_entries<Own::COLUMNS, Own::ROWS>(
        source, UPPER, column, row,
        [&](int j, int i, const T *entry, bool exists) { load(UPPER, i, j, entry, exists); });
    add(UPPER);
  }
  add(LOWER);
}

template <class T, int Columns>
DEVICE void store_region(const Source<T> &own, const region &region, int first_row,
                         int first_column, WarpProduct<T, Columns> &product) {
  using Product = WarpProduct<T, Columns>;
  if (first_row >= region.row_end - region.row_begin) return;
  for_entries<Product::ROWS, Product::COLUMNS>(
      own, region.side, [&](int i) { return first_row + product.row(i); },
      [&](int j) { return first_column + product.column(j); },
      [&](int i, int j, T *entry, bool exists) {
        if (exists) *entry = product.at(i, j);
      });
}

#endif
