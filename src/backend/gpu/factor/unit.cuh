// What a thread block holds in shared memory while it runs one unit of the factorization.
//
// Every kind of unit builds its region in `tile`: minus the products with earlier pivots, plus what
// is stored, plus the children's contributions. The kinds differ only in what happens to the tile
// before it is written back, which is why one kernel can run any mix of them.
#ifndef ILIUM_BACKEND_GPU_FACTOR_UNIT_CUH
#define ILIUM_BACKEND_GPU_FACTOR_UNIT_CUH

#include "backend/gpu/shape.cuh"

// The rows and columns of a child's contribution that fall in a region.
struct ChildPart {
  int64_t contributions[2], border;
  int32_t size;
  int32_t bounds[4]; // first row, end of rows, first column, end of columns
};

// The pivots of one diagonal tile. Column j of L is W(j) * inverse[j] + W(mate[j]) * cross[j],
// where W is the column before its division and a 1x1 pivot is its own mate.
template <class T, int Tile = Shape<T>::TILE>
struct TilePivots {
  T inverse[Tile], cross[Tile];
  uint8_t mate[Tile], source[Tile], likely_pair[Tile];
};

// The upper halves of the report's sizes, which is precision enough and compares in one step.
struct RoughReport {
  unsigned multiplier, upper, inverse;
};

template <class T, bool Modern = MODERN_CARD>
struct Unit {
  using S = Shape<T, Modern>;
  static constexpr int CHILDREN_AT_ONCE = S::ROWS / 4;

  struct Built {
    T tile[S::TILE * S::PITCH];
    T triangle[S::BANDS * (S::BANDS + 1) / 2 * S::BAND * S::BAND_PITCH];
  };
  union {
    T slices[S::STAGES][S::DEPTH * S::SLICE_PITCH];
    Built built;
  };
  TilePivots<T, S::TILE> pivots;
  ChildPart children[CHILDREN_AT_ONCE];
  struct front front;
  struct operation operation;
  RoughReport report;
  int ticket;

  portion_time *time; // where the trace wants this unit's phases, or null
  uint64_t phase_start;
};

// A view of a region's place in shared memory, by row and column within the region.
template <class T>
struct TileView {
  int origin, row_step, column_step; // not a pointer, whose address space the compiler loses

  DEVICE T &operator()(int row, int column) const {
    return shared_memory<Unit<T>>().built.tile[origin + row * row_step + column * column_step];
  }
  DEVICE TileView transposed() const { return {origin, column_step, row_step}; }
};

template <class T>
DEVICE TileView<T> wide_view() {
  return {0, 1, Shape<T>::PITCH};
}

template <class T>
DEVICE TileView<T> diagonal_view() {
  return {0, 1, Shape<T>::DIAGONAL_PITCH};
}

template <class T>
DEVICE T *panel_of(const plan_tables &plan, const front &front, int side) {
  const bool in_workspace = side == UPPER && method_has_blocks(plan.method);
  return static_cast<T *>(in_workspace ? plan.workspace : plan.factors) + front.panels[side];
}

// Where a region lies in global memory: its first entry, and the distance between its columns.
template <class T>
struct Stored {
  T *origin;
  int stride;
};

template <class T>
DEVICE Stored<T> stored_at(const plan_tables &plan, const front &front, int side, int row,
                           int column) {
  constexpr int TILE = Shape<T>::TILE;
  if (column < front.pivots)
    return {panel_of<T>(plan, front, side) + trapezoid_column(front.stride, TILE, column) + row,
            trapezoid_stride(front.stride, TILE, column)};
  const int size = border_size(&front), own_column = column - front.border_row;
  return {static_cast<T *>(plan.workspace) + front.contributions[side] +
              trapezoid_column(size, TILE, own_column) + (row - front.border_row),
          trapezoid_stride(size, TILE, own_column)};
}

DEVICE unsigned rough_size(double size) { return static_cast<unsigned>(size_bits(size) >> 32); }

// All threads call it. Most warps have nothing new to tell, and skip the atomic.
DEVICE void note_size(unsigned &largest, unsigned size) {
  if (size > static_cast<unsigned>(load_relaxed(reinterpret_cast<int *>(&largest))))
    atomicMax(&largest, size);
}

// Charges the time since the last call to a phase of the trace.
template <class T>
DEVICE void end_phase(Unit<T> &unit, int phase) {
  if (threadIdx.x != 0 || !unit.time) return;
  const uint64_t now = nanoseconds_now();
  atomicAdd(reinterpret_cast<SizeBits *>(&unit.time->spent[phase]),
            SizeBits{now - unit.phase_start});
  unit.phase_start = now;
}

#endif
