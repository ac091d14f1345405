// A step's solve with its diagonal tile, which is a link in the chain of a whole sweep. So the tile
// is laid out while the step still waits, and each turn is then only a shuffle and a multiply-add.
//
// Turns are the rows in the order in which they are solved. With the pivots D, the forward sweep
// solves (D⁻¹ L) x = D⁻¹ b, and the backward one (U D⁻¹) (D x) = b. Either way the triangle has a
// unit diagonal, and each of its stored rows is divided by one pivot.
#ifndef ILIUM_DEVICE_GPU_SWEEP_TILE_CUH
#define ILIUM_DEVICE_GPU_SWEEP_TILE_CUH

#include "device/gpu/sweep/sweep.cuh"

// What a stored row is multiplied by.
template <class T>
DEVICE T turn_scale(const factor_tables &factors, const Triangle &triangle,
                    const PanelTile<T> &panel, int row) {
  const T *inverses = static_cast<const T *>(factors.inverse_pivots) + panel.first_position;
  return triangle.is_unit || row >= panel.width ? make_scalar<T>(-1) : -inverses[row];
}

template <class T, int Count, bool Forward>
struct TileSolve : DiagonalRows<T, Count, Forward> {
  using Rows = DiagonalRows<T, Count, Forward>;
  using Rows::Rows;
  static constexpr int TILE = Shape<T>::TILE, SLOTS = Rows::SLOTS, AT_ONCE = 128 / sizeof(Wide<T>);

  // By solved turn and later turn: what one adds to the other. Otherwise zero.
  using Turns = T[TILE][TILE + 1];

  // For a block of 2 * TILE threads. `corner` is the tile's first row in its front.
  DEVICE void lay_out(const factor_tables &factors, const Triangle &triangle,
                      const PanelTile<T> &panel, int corner, Turns &turns) const {
    const int row = thread_index() % TILE, first = thread_index() / TILE;
    const int end = row < panel.width ? row : 0;
    const T scale = turn_scale(factors, triangle, panel, row);
    T entries[TILE / 2] = {};
#pragma unroll
    for (int k = 0; k < TILE / 2; ++k)
      if (first + 2 * k < end) entries[k] = panel(corner + row, first + 2 * k);
#pragma unroll
    for (int k = 0; k < TILE / 2; ++k) {
      const int i = this->row_of(row) & (TILE - 1), j = this->row_of(first + 2 * k) & (TILE - 1);
      (Forward ? turns[j][i] : turns[i][j]) = conjugate_if(triangle.conjugated, entries[k]) * scale;
    }
  }

  // A warp's work, as DiagonalSolve's. turns(solved, later) reads as from Turns.
  template <class Table, class Read, class Write>
  DEVICE void run(Table turns, Read read, Write write) const {
    T x[SLOTS][Count] = {};
    this->for_own([&](int slot, int row, int v) {
      x[slot][v] = Forward ? read(this->source[slot], v) * this->inverse[slot] : read(row, v);
    });
    eliminate<0>(turns, x);
    if constexpr (SLOTS > 1) eliminate<1>(turns, x);
    this->for_own([&](int slot, int row, int v) {
      write(Forward ? row : this->source[slot], v,
            Forward ? x[slot][v] : x[slot][v] * this->inverse[slot]);
    });
  }

private:
  // Two turns share the wait for a shuffle, since every lane can finish the second for itself.
  template <int First, class Table>
  DEVICE void eliminate(Table turns, T (&x)[SLOTS][Count]) const {
#pragma unroll 1
    for (int top = First * WARP; top < min(this->width - 1, (First + 1) * WARP); top += AT_ONCE)
#pragma unroll
      for (int pair = 0; pair < AT_ONCE; pair += 2) {
        const int k = top + pair;
#pragma unroll
        for (int v = 0; v < Count; ++v) {
          const T first = shuffle(x[First][v], k % WARP);
          const T second =
              multiply_add(turns(k, k + 1), first, shuffle(x[First][v], (k + 1) % WARP));
#pragma unroll
          for (int slot = First; slot < SLOTS; ++slot) {
            const int own = this->lane + slot * WARP;
            x[slot][v] = multiply_add(turns(k + 1, own), second,
                                      multiply_add(turns(k, own), first, x[slot][v]));
          }
        }
      }
  }
};

#endif
