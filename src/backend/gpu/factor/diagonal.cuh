// GETRF: eliminates the pivots of a diagonal tile in shared memory. A small front is the same with
// fewer pivots than rows, and what is left of it is its contribution.
//
// Columns stay undivided until they are stored, so a step only reads its pivot's row and column,
// and needs one barrier.
#ifndef ILIUM_BACKEND_GPU_FACTOR_DIAGONAL_CUH
#define ILIUM_BACKEND_GPU_FACTOR_DIAGONAL_CUH

#include "backend/gpu/factor/assembly.cuh"
#include "backend/gpu/factor/pivoting.cuh"

// Subtracts the `Size` pivots at k from the rest of the tile. multipliers(row, out) gives a row of
// L.
template <int Size, class T, class Multipliers>
DEVICE void update_rest(const DiagonalTile<T> &tile, int k, Multipliers multipliers) {
  constexpr int WARPS = Shape<T>::WARPS, AT_ONCE = 4;
  const TileView<T> right = tile.symmetric ? tile.at.transposed() : tile.at;
  for (int row = k + Size + lane_index(); row < tile.rows; row += WARP) {
    T factors[Size];
    multipliers(row, factors);
    const int end = tile.symmetric ? row + 1 : tile.rows;
    for (int first = k + Size + warp_index(); first < end; first += AT_ONCE * WARPS) {
      T values[AT_ONCE] = {};
#pragma unroll
      for (int j = 0; j < AT_ONCE; ++j) {
        const int column = first + j * WARPS;
        if (column >= end) continue;
        values[j] = tile.at(row, column);
#pragma unroll
        for (int p = 0; p < Size; ++p)
          values[j] = multiply_add(-factors[p], conjugate_if(tile.hermitian, right(k + p, column)),
                                   values[j]);
      }
#pragma unroll
      for (int j = 0; j < AT_ONCE; ++j)
        if (first + j * WARPS < end) tile.at(row, first + j * WARPS) = values[j];
    }
  }
}

// The pivot at k, or what replaces it. The first thread reports a replacement.
template <class T>
DEVICE T usable_pivot(const plan_tables &plan, const DiagonalTile<T> &tile, int k, int position) {
  const T pivot = tile.diagonal(k);
  if (plan.method == METHOD_CHOLESKY && !(real_part(pivot) > 0)) {
    if (threadIdx.x == 0) {
      plan.failed[position] = 1;
      atomicMax(&plan.report->indefinite, 1);
    }
    return make_scalar<T>(1);
  }
  if (!(magnitude(pivot) < tile.negligible)) return pivot;
  if (threadIdx.x == 0) atomicAdd(&plan.report->perturbed, 1);
  return make_scalar<T>(real_part(pivot) < 0 ? -tile.negligible : tile.negligible);
}

template <class T>
DEVICE void eliminate_single(const plan_tables &plan, const DiagonalTile<T> &tile, int k,
                             int position) {
  const T inverse = reciprocal(usable_pivot(plan, tile, k, position));
  if (threadIdx.x == 0) tile.pivots.inverse[k] = inverse;
  update_rest<1>(tile, k, [&](int row, T(&out)[1]) { out[0] = tile.at(row, k) * inverse; });
}

template <class T>
DEVICE void eliminate_pair(const DiagonalTile<T> &tile, int k) {
  const PairInverse<T> inverse = tile.invert_pair(k);
  if (threadIdx.x == 0) {
    TilePivots<T> &pivots = tile.pivots;
    pivots.inverse[k] = inverse.first;
    pivots.inverse[k + 1] = inverse.second;
    pivots.cross[k] = inverse.below;
    pivots.cross[k + 1] = inverse.above;
    pivots.mate[k] = static_cast<uint8_t>(k + 1);
    pivots.mate[k + 1] = static_cast<uint8_t>(k);
  }
  update_rest<2>(tile, k, [&](int row, T(&out)[2]) {
    const T first = tile.at(row, k), second = tile.at(row, k + 1);
    out[0] = first * inverse.first + second * inverse.below;
    out[1] = first * inverse.above + second * inverse.second;
  });
}

// Publishes the pivots, and turns Cholesky's into those of L.
template <class T>
DEVICE void store_pivots(const plan_tables &plan, Unit<T> &unit, int count, int first_position) {
  const int k = thread_index(), position = first_position + k;
  TilePivots<T> &pivots = unit.pivots;
  if (k >= count) return;
  note_size(unit.report.inverse,
            max(rough_size(magnitude(pivots.inverse[k])), rough_size(magnitude(pivots.cross[k]))));
  if (plan.method == METHOD_CHOLESKY)
    pivots.inverse[k] = make_scalar<T>(std::sqrt(real_part(pivots.inverse[k])));
  static_cast<T *>(plan.inverse_pivots)[position] = pivots.inverse[k];
  if (method_has_blocks(plan.method))
    static_cast<T *>(plan.inverse_couplings)[position] = pivots.cross[k];
  plan.sources[position] = first_position + pivots.source[k];
  plan.paired[position] = pivots.mate[k] > k;
}

template <class T>
DEVICE T divided(const TilePivots<T> &pivots, TileView<T> tile, int row, int column) {
  return multiply_add(tile(row, pivots.mate[column]), pivots.cross[column],
                      tile(row, column) * pivots.inverse[column]);
}

// Keeps the largest sizes that a thread has stored, and marks the pivots that fail.
struct SizeWatch {
  unsigned multiplier = 0, upper = 0;

  template <class T>
  DEVICE void see_multiplier(const plan_tables &plan, T value, int position) {
    const double size = magnitude(value);
    if (!(size < plan.rules.multiplier_limit)) plan.failed[position] = 1;
    multiplier = max(multiplier, rough_size(size));
  }

  template <class T>
  DEVICE void see_upper(T value) {
    upper = max(upper, rough_size(magnitude(value)));
  }

  DEVICE void report(RoughReport &report) const {
    note_size(report.multiplier, multiplier);
    note_size(report.upper, upper);
  }
};

template <class T>
DEVICE void store_panels(const plan_tables &plan, Unit<T> &unit, const DiagonalTile<T> &tile,
                         int first_position) {
  const int corner = unit.operation.column_begin;
  const Stored<T> lower = stored_at<T>(plan, unit.front, LOWER, corner, corner);
  T *upper = stored_at<T>(plan, unit.front, UPPER, corner, corner).origin;
  SizeWatch watch;
#pragma unroll 2
  for (int column = warp_index(); column < tile.candidates; column += Shape<T>::WARPS)
    for (int row = column + lane_index(); row < tile.rows; row += WARP) {
      const int place = row + column * lower.stride;
      const T undivided = tile.symmetric ? tile.at(row, column) : tile.at(column, row);
      const bool in_pivot = row <= max(column, int{unit.pivots.mate[column]});
      const T multiplier = in_pivot ? T{} : divided(unit.pivots, tile.at, row, column);
      lower.origin[place] = multiplier;
      if (!tile.symmetric) upper[place] = undivided;
      if (plan.method == METHOD_CHOLESKY) continue;
      watch.see_multiplier(plan, multiplier, first_position + column);
      watch.see_upper(undivided);
    }
  watch.report(unit.report);
}

template <class T>
DEVICE void store_contribution(const plan_tables &plan, const front &front, TileView<T> tile) {
  tile.origin = front.pivots * (tile.row_step + tile.column_step);
  for (int side = 0; side < method_sides(plan.method); ++side, tile = tile.transposed())
    store_region(plan, front, {side, front.pivots, front.rows, front.pivots, front.rows}, tile);
}

// Must precede a barrier that precedes factor_diagonal.
template <class T>
DEVICE void reset_pivots(const plan_tables &plan, Unit<T> &unit) {
  const int k = thread_index(), column = unit.operation.column_begin + k;
  if (column >= unit.operation.column_end) return;
  unit.pivots.mate[k] = unit.pivots.source[k] = static_cast<uint8_t>(k);
  unit.pivots.cross[k] = T{};
  if (method_has_blocks(plan.method))
    unit.pivots.likely_pair[k] = plan.likely_pairs[unit.front.first_pivot + column];
}

template <class T>
DEVICE void factor_diagonal(const plan_tables &plan, Unit<T> &unit, int rows) {
  const int first_position = unit.front.first_pivot + unit.operation.column_begin;
  const DiagonalTile<T> tile = {diagonal_view<T>(),
                                unit.pivots,
                                rows,
                                unit.operation.column_end - unit.operation.column_begin,
                                plan.method != METHOD_LU,
                                method_conjugates(plan.method),
                                static_cast<Real<T>>(plan.rules.threshold),
                                static_cast<Real<T>>(plan.rules.negligible)};
  for (int k = 0; k < tile.candidates;) {
    const int size = tile.choose(k, plan.method);
    if (size == 1)
      eliminate_single(plan, tile, k, first_position + k);
    else
      eliminate_pair(tile, k);
    k += size;
    __syncthreads();
  }
  store_pivots(plan, unit, tile.candidates, first_position);
  __syncthreads();
  store_panels(plan, unit, tile, first_position);
  if (rows > tile.candidates) store_contribution(plan, unit.front, tile.at);
}

#endif
