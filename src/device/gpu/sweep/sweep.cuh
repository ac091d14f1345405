// What the kernels of substitution share.
//
// They work on `values`, the right-hand sides by position, with the Width values of one position
// side by side. Going forward, a front passes its border's sums to its parent in `updates`, as it
// passed its contribution, so there are no atomics. Going back, it reads its border's solution.
#ifndef ILIUM_DEVICE_GPU_SWEEP_SWEEP_CUH
#define ILIUM_DEVICE_GPU_SWEEP_SWEEP_CUH

#include "device/gpu/shape.cuh"

// The triangular factor of one direction.
struct Triangle {
  int side;
  bool is_unit;    // it is the L of LU or LDLᵀ, and carries the tiles' swaps
  bool conjugated; // Lᴴ, going back
};

template <class T>
struct Sweep {
  Triangle triangle;
  T *values, *updates; // `updates` is by entry of the tree's borders
  T *inputs;           // by position: what steps start from
  int *tickets_taken;
};

template <class T>
struct SweepShape {
  static constexpr int TILE = Shape<T>::TILE, WARPS = TILE / 16, THREADS = WARPS * WARP;
};

// One tile of columns of a front's panel, by front row and column within the tile.
template <class T>
struct PanelTile {
  const T *origin;
  int stride, width, first_position;

  DEVICE PanelTile(const factor_tables &factors, const front &front, int side, int column)
      : origin(static_cast<const T *>(factors.panels) +
               (side == UPPER ? front.panels[UPPER] : front.panels[LOWER]) +
               trapezoid_column(front.stride, Shape<T>::TILE, column)),
        stride(trapezoid_stride(front.stride, Shape<T>::TILE, column)),
        width(min(front.pivots - column, int{Shape<T>::TILE})),
        first_position(front.first_pivot + column) {}

  DEVICE T operator()(int row, int column) const { return origin[row + column * stride]; }
};

// What the back sweep starts from at a position: the forward sweep's result, times D⁻¹ for LDLᵀ.
template <int Width, class T>
DEVICE T divided_value(const factor_tables &factors, const T *values, int position, int vector) {
  const T *own = values + int64_t{position} * Width + vector;
  if (!method_is_ldlt(factors.method)) return *own;
  const T *couplings = static_cast<const T *>(factors.inverse_couplings);
  const T value = *own * static_cast<const T *>(factors.inverse_pivots)[position];
  if (factors.paired[position])
    return value +
           conjugate_if(method_conjugates(factors.method), couplings[position]) * own[Width];
  return position > 0 && factors.paired[position - 1]
             ? value + couplings[position - 1] * own[-Width]
             : value;
}

// The rows of one diagonal tile that a lane holds, for Count vectors: every WARP-th, counted in the
// order in which they are solved.
template <class T, int Count, bool Forward>
struct DiagonalRows {
  static constexpr int SLOTS = Shape<T>::TILE / WARP;
  const int lane = lane_index(), width;
  int source[SLOTS];
  T inverse[SLOTS];

  DEVICE int row_of(int turn) const { return Forward ? turn : width - 1 - turn; }

  DEVICE DiagonalRows(const factor_tables &factors, const Triangle &triangle,
                      const PanelTile<T> &tile)
      : width(tile.width) {
#pragma unroll
    for (int slot = 0; slot < SLOTS; ++slot) {
      const int row = row_of(min(lane + slot * WARP, width - 1));
      const int position = tile.first_position + row;
      source[slot] = triangle.is_unit ? factors.sources[position] - tile.first_position : row;
      inverse[slot] = triangle.is_unit ? make_scalar<T>(1)
                                       : static_cast<const T *>(factors.inverse_pivots)[position];
    }
  }

  template <class Visit>
  DEVICE void for_own(Visit visit) const {
#pragma unroll
    for (int slot = 0; slot < SLOTS; ++slot)
#pragma unroll
      for (int v = 0; v < Count; ++v)
        if (lane + slot * WARP < width) visit(slot, row_of(lane + slot * WARP), v);
  }
};

// A warp's solve with a diagonal tile where it lies.
template <class T, int Count, bool Forward>
struct DiagonalSolve : DiagonalRows<T, Count, Forward> {
  using Rows = DiagonalRows<T, Count, Forward>;
  using Rows::Rows, Rows::lane, Rows::width, Rows::source, Rows::inverse, Rows::row_of,
      Rows::for_own;
  static constexpr int SLOTS = Rows::SLOTS, AT_ONCE = 8;

  // entry(i, j) reads the tile below its diagonal. read(row, vector) gives the right-hand side, and
  // write(row, vector, value) takes the solution. The swaps come first going forward, and last
  // going back. Each row is divided by its pivot in advance, which keeps that out of the serial
  // chain.
  template <class Entry, class Read, class Write>
  DEVICE void run(Entry entry, Read read, Write write) const {
    T x[SLOTS][Count] = {};
    __syncwarp();
    for_own([&](int slot, int row, int v) {
      x[slot][v] = read(Forward ? source[slot] : row, v) * inverse[slot];
    });
    __syncwarp();
    if (SLOTS == 1 || width <= WARP) {
      eliminate<0, 1>(entry, x);
    } else {
      eliminate<0, SLOTS>(entry, x);
      eliminate<SLOTS - 1, SLOTS>(entry, x);
    }
    for_own([&](int slot, int row, int v) { write(Forward ? row : source[slot], v, x[slot][v]); });
  }

private:
  // Subtracts the rows of slot First, as they are solved, from the later rows of slots up to End.
  template <int First, int End, class Entry>
  DEVICE void eliminate(Entry entry, T (&x)[SLOTS][Count]) const {
    int turns[SLOTS]; // before any, for a row that does not exist
#pragma unroll
    for (int slot = First; slot < End; ++slot)
      turns[slot] = lane + slot * WARP < width ? lane + slot * WARP : -1;
#pragma unroll 1
    for (int top = First * WARP; top < min(width - 1, (First + 1) * WARP); top += AT_ONCE) {
      T entries[AT_ONCE][SLOTS] = {};
#pragma unroll
      for (int k = 0; k < AT_ONCE; ++k)
#pragma unroll
        for (int slot = First; slot < End; ++slot) {
          const int own = row_of(turns[slot]), solved = row_of(top + k);
          if (turns[slot] > top + k)
            entries[k][slot] = Forward ? entry(own, solved) : entry(solved, own);
        }
#pragma unroll
      for (int k = 0; k < AT_ONCE; ++k)
#pragma unroll
        for (int v = 0; v < Count; ++v) {
          const T solved = shuffle(x[First][v], (top + k) % WARP);
#pragma unroll
          for (int slot = First; slot < End; ++slot)
            x[slot][v] = multiply_add(-(entries[k][slot] * inverse[slot]), solved, x[slot][v]);
        }
    }
  }
};

// The permutation and scale between the caller's numbering and positions, at one end of a solve.
struct SweepEnd {
  const int32_t *positions;
  const double *scale;
  int n, count;
  bool conjugated;
};

template <int Width, class T>
DEVICE void enter_value(const SweepEnd &end, const T *b, T *values, int64_t index) {
  const int64_t i = index / Width, v = index % Width;
  if (i >= end.n) return;
  values[int64_t{end.positions[i]} * Width + v] =
      v < end.count ? scaled(conjugate_if(end.conjugated, b[i + v * end.n]), end.scale[i]) : T{};
}

template <class T, int Width>
__global__ void enter_sweeps(const SweepEnd end, const T *b, T *values) {
  enter_value<Width>(end, b, values, grid_thread());
}

// Puts the roots' updates at their borders' positions. A warp looks at each front.
template <class T, int Width>
__global__ void pass_on_updates(const factor_tables factors, const Sweep<T> sweep) {
  for (int64_t f = grid_thread() / WARP; f < factors.front_count;
       f += gridDim.x * blockDim.x / WARP) {
    const front &root = factors.fronts[f];
    for (int k = lane_index(); root.parent < 0 && k < border_size(&root) * Width; k += WARP)
      sweep.values[int64_t{factors.borders[root.border + k / Width]} * Width + k % Width] =
          sweep.updates[root.border * Width + k];
  }
}

template <int Width, class T>
DEVICE void leave_row(const SweepEnd &end, const T *values, T *x, int64_t i) {
  if (i >= end.n) return;
  const T *own = values + int64_t{end.positions[i]} * Width;
#pragma unroll
  for (int v = 0; v < Width; ++v)
    if (v < end.count)
      x[i + int64_t{v} * end.n] = scaled(conjugate_if(end.conjugated, own[v]), end.scale[i]);
}

template <class T, int Width>
__global__ void leave_sweeps(const SweepEnd end, const T *values, T *x) {
  leave_row<Width>(end, values, x, grid_thread());
}

#endif
