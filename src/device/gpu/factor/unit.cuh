// What a thread block holds in shared memory while it runs one unit of the factorization.
//
// Every kind of unit builds its region in registers: minus the products with earlier pivots, plus
// what is stored, plus the children's contributions. The kinds differ only in what happens to it
// before it is written back, which is why one kernel can run any mix of them.
#ifndef ILIUM_DEVICE_GPU_FACTOR_UNIT_CUH
#define ILIUM_DEVICE_GPU_FACTOR_UNIT_CUH

#include "device/gpu/shape.cuh"

// Where a block in global memory meets a region. The region's entry (i, j) of a side is
// columns[side][j].origin[rows[i]], if that row is at least the column's first.
template <class T, int Card = CARD>
struct Source {
  static constexpr int NO_ROW = -1, NO_COLUMN = INT32_MAX / 2;
  struct alignas(16) Column {
    T *origin;
    int first_row;
  };
  Column columns[2][Shape<T, Card>::TILE];
  int rows[Shape<T, Card>::ROWS];
  int row_begin, row_end; // the range of `rows`, which is empty if the two do not meet
};

struct Assignment {
  struct front front;
  struct operation operation;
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

template <class T, int Card = CARD>
struct Unit : Assignment {
  using S = Shape<T, Card>;
  static constexpr int CHILDREN_AT_ONCE = S::IS_COMPACT ? 3 : 7, READ_AHEAD = 8;

  struct Building {
    T slices[S::STAGES][S::DEPTH * S::SLICE_PITCH];
    Source<T, Card> children[CHILDREN_AT_ONCE];
  };
  struct Built {
    T tile[S::TILE * S::PITCH];
    T triangle[S::BANDS * (S::BANDS + 1) / 2 * S::BAND * S::BAND_PITCH];
  };
  static_assert(sizeof(Built::tile) <= sizeof(Building::slices), "the tile spares the children");
  union {
    Building building;
    Built built;
  };
  Source<T, Card> own;
  TilePivots<T, S::TILE> pivots;
  Assignment coming[READ_AHEAD];
  bool is_factored[READ_AHEAD]; // of those: a tiny front that needs nothing more
  bool must_wait;               // for its dependencies, once it has found its sources
  const int *awaited;           // the counter of a GETRF that a panel has started ahead of, or null
  RoughReport report;
  int ticket, stopping;

  portion_time *time; // where the trace wants this unit's phases, or null
  uint64_t phase_start;
};

// Each block also takes 1 KB of its multiprocessor's 100.
template <class T>
constexpr bool FITS_TWICE = sizeof(Unit<T, COMPACT_SHAPES>) <= 49 * 1024;
static_assert(FITS_TWICE<float> && FITS_TWICE<double> && FITS_TWICE<Complex<float>>);
static_assert(sizeof(Unit<double, ROOMY_SHAPES>) <= 99 * 1024 &&
                  sizeof(Unit<Complex<double>, ROOMY_SHAPES>) <= 99 * 1024,
              "compute capability 8.6 grants a block no more");

// A view of a region's place in shared memory, by row and column within the region.
template <class T>
struct TileView {
  int origin, row_step, column_step; // not a pointer, whose address space the compiler loses

  DEVICE T &operator()(int row, int column) const {
    return shared_memory<Unit<T>>().built.tile[origin + row * row_step + column * column_step];
  }
  DEVICE TileView from(int row, int column) const {
    return {origin + row * row_step + column * column_step, row_step, column_step};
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

// A square of the diagonal tile in registers. Its rows and columns are dealt out to the threads in
// turn, so that all of them have a share of a smaller front.
template <class T, int Size>
struct Square {
  static constexpr int DOWN = 16, ACROSS = Shape<T>::ROWS / DOWN; // threads
  static constexpr int ROWS = Size / DOWN, COLUMNS = Size / ACROSS;
  const int first_row = thread_index() % DOWN, first_column = thread_index() / DOWN;
  T values[ROWS][COLUMNS] = {};

  DEVICE int row(int i) const { return first_row + i * DOWN; }
  DEVICE int column(int j) const { return first_column + j * ACROSS; }

  // Whether values[i][j] lies on a side for any thread.
  DEVICE static bool reaches(int side, int i, int j) {
    return side == LOWER ? (i + 1) * DOWN > j * ACROSS : (j + 1) * ACROSS > i * DOWN + 1;
  }

  template <class Visit>
  DEVICE static void for_each(Visit visit) {
#pragma unroll
    for (int j = 0; j < COLUMNS; ++j)
#pragma unroll
      for (int i = 0; i < ROWS; ++i) visit(i, j);
  }

  DEVICE void load() {
    for_each([&](int i, int j) { values[i][j] = diagonal_view<T>()(row(i), column(j)); });
  }
  DEVICE void store() const {
    for_each([&](int i, int j) { diagonal_view<T>()(row(i), column(j)) = values[i][j]; });
  }
};

template <class T>
DEVICE T *panel_of(const plan_tables &plan, const front &front, int side) {
  const bool in_workspace = side == UPPER && method_is_ldlt(plan.factors.method);
  return static_cast<T *>(in_workspace ? plan.workspace : plan.factors.panels) + front.panels[side];
}

// A place in a panel, and the distance between the columns of its tile.
template <class T>
struct Stored {
  T *origin;
  int stride;
};

template <class T>
DEVICE Stored<T> stored_at(const plan_tables &plan, const front &front, int side, int row,
                           int column) {
  constexpr int TILE = Shape<T>::TILE;
  return {panel_of<T>(plan, front, side) + trapezoid_column(front.stride, TILE, column) + row,
          trapezoid_stride(front.stride, TILE, column)};
}

template <class T>
DEVICE unsigned rough_size(T value) {
  const double size = Traits<T>::is_complex ? magnitude(value) : real_part(value);
  return static_cast<unsigned>(size_bits(size) >> 32);
}

// All threads call it. Most warps have nothing new to tell, and skip the atomic.
DEVICE void note_size(unsigned &largest, unsigned size) {
  if (size > static_cast<unsigned>(load_relaxed(reinterpret_cast<int *>(&largest))))
    atomicMax(&largest, size);
}

// Keeps the largest rough sizes that a thread has stored, and marks the pivots that fail. Cholesky
// needs neither.
struct SizeWatch {
  uint8_t *const failed;
  const bool wanted;
  const unsigned limit;
  unsigned multiplier = 0, upper = 0;

  DEVICE explicit SizeWatch(const plan_tables &plan)
      : failed(plan.factors.failed), wanted(plan.factors.method != METHOD_CHOLESKY),
        limit(wanted ? rough_size(plan.rules.multiplier_limit) : ~0U) {}

  DEVICE void see_multiplier(unsigned size, int position) {
    if (size >= limit) failed[position] = 1;
    multiplier = max(multiplier, size);
  }

  DEVICE void see_upper(unsigned size) { upper = max(upper, size); }

  DEVICE void report(RoughReport &report) const {
    if (!wanted) return;
    note_size(report.multiplier, multiplier);
    note_size(report.upper, upper);
  }
};

DEVICE bool has_products(const operation &operation) {
  return operation.depth_begin < operation.depth_end;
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
