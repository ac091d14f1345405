// TSTRF and GESSM: solve X Tᵀ = tile for the triangle T of a finished diagonal tile. That is
// L₂₁ = A₂₁ U₁₁⁻¹ on the lower side, and U₁₂ᵀ = (P A₁₂)ᵀ L₁₁⁻ᵀ on the upper.
//
// It is substitution throughout, so as stable as LAPACK's: nothing is inverted. Within a band of
// columns each thread solves its own row in registers, and what the earlier bands subtract from it
// is a product on the tensor cores. Warps own their rows, and need no barriers.
#ifndef ILIUM_DEVICE_GPU_FACTOR_PANEL_CUH
#define ILIUM_DEVICE_GPU_FACTOR_PANEL_CUH

#include "device/gpu/factor/diagonal.cuh"

// The rows of T in one band, column-major, as far as their diagonal.
template <class T>
DEVICE T *band_rows(Unit<T> &unit, int band) {
  using S = Shape<T>;
  return unit.built.triangle + band * (band + 1) / 2 * S::BAND * S::BAND_PITCH;
}

// Whether this thread's pivot was swapped.
template <class T>
DEVICE bool load_pivots(const plan_tables &plan, Unit<T> &unit, int width) {
  const int k = thread_index(), first = unit.front.first_pivot + unit.operation.column_begin;
  if (k >= Shape<T>::TILE) return false;
  TilePivots<T> &pivots = unit.pivots;
  const int source = k < width ? plan.factors.sources[first + k] - first : k;
  pivots.source[k] = static_cast<uint8_t>(source);
  pivots.inverse[k] =
      k < width ? static_cast<const T *>(plan.factors.inverse_pivots)[first + k] : T{};
  if (k < width && method_is_ldlt(plan.factors.method)) {
    const int mate = plan.factors.paired[first + k]                ? k + 1
                     : k > 0 && plan.factors.paired[first + k - 1] ? k - 1
                                                                   : k;
    const T coupling = static_cast<const T *>(plan.factors.inverse_couplings)[first + min(k, mate)];
    pivots.mate[k] = static_cast<uint8_t>(mate);
    pivots.cross[k] = conjugate_if(mate < k && method_conjugates(plan.factors.method), coupling);
  }
  return source != k;
}

// LU solves each side with the other's triangle. Past `width`, T is zero. Ends with a barrier, and
// says whether any pivot was swapped.
template <class T>
DEVICE bool load_triangle(const plan_tables &plan, Unit<T> &unit, int side, int width) {
  using S = Shape<T>;
  const int corner = unit.operation.column_begin;
  const int triangle_side = plan.factors.method == METHOD_LU ? 1 - side : LOWER;
  const Stored<T> stored = stored_at<T>(plan, unit.front, triangle_side, corner, corner);
  Square<T, S::TILE> square;
  static_assert(square.DOWN == S::BAND);
  square.for_each([&](int i, int j) {
    const int row = square.row(i), column = square.column(j);
    if (square.reaches(LOWER, i, j) && column < row && row < width)
      square.values[i][j] = stored.origin[row + column * stored.stride];
  });
  const bool swapped = load_pivots(plan, unit, width);
  square.for_each([&](int i, int j) {
    if (square.reaches(LOWER, i, j))
      band_rows(unit, i)[square.first_row + square.column(j) * S::BAND_PITCH] =
          conjugate_if(method_conjugates(plan.factors.method), square.values[i][j]);
  });
  return __syncthreads_or(swapped);
}

// Columns past the width stay where they are, whatever they hold.
template <class T>
DEVICE void swap_columns(const TilePivots<T> &pivots, TileView<T> tile) {
  const int own = thread_index();
  T row[Shape<T>::TILE];
#pragma unroll
  for (int j = 0; j < Shape<T>::TILE; ++j) row[j] = tile(own, pivots.source[j]);
#pragma unroll
  for (int j = 0; j < Shape<T>::TILE; ++j) tile(own, j) = row[j];
}

template <class T>
DEVICE void subtract_earlier_bands(Unit<T> &unit, int band) {
  using S = Shape<T>;
  const TileView<T> tile = wide_view<T>();
  const int first_row = warp_index() * WARP;
  WarpProduct<T, S::BAND> product;
  __syncwarp();
#pragma unroll 2
  for (int k = 0; k < band * S::BAND; k += product.STEP)
    product.add(&tile(first_row, k), S::PITCH, band_rows(unit, band) + k * S::BAND_PITCH,
                S::BAND_PITCH, false);
  product.for_each(
      [&](int row, int column, T sum) { tile(first_row + row, band * S::BAND + column) -= sum; });
  __syncwarp();
}

template <class T>
DEVICE void substitute_band(Unit<T> &unit, int band, bool unit_diagonal) {
  using S = Shape<T>;
  const TileView<T> tile = wide_view<T>();
  const int own = thread_index(), first = band * S::BAND;
  const T *triangle = band_rows(unit, band) + first * S::BAND_PITCH;
  T x[S::BAND];
#pragma unroll
  for (int j = 0; j < S::BAND; ++j) x[j] = tile(own, first + j);
#pragma unroll
  for (int k = 0; k < S::BAND; ++k) {
    if (!unit_diagonal) x[k] = x[k] * unit.pivots.inverse[first + k];
#pragma unroll
    for (int j = k + 1; j < S::BAND; ++j)
      x[j] = multiply_add(-x[k], triangle[j + k * S::BAND_PITCH], x[j]);
  }
#pragma unroll
  for (int j = 0; j < S::BAND; ++j) tile(own, first + j) = x[j];
}

// Each thread stores its row. For LDLᵀ the row is one of L D, and gives that of L as well.
template <class T>
DEVICE void store_solved(const plan_tables &plan, Unit<T> &unit, const region &region) {
  const TileView<T> tile = wide_view<T>();
  const int own = thread_index(), row = region.row_begin + own;
  if (row >= region.row_end) return;
  const int width = region.column_end - region.column_begin;
  const int first_position = unit.front.first_pivot + region.column_begin;
  const Stored<T> stored = stored_at<T>(plan, unit.front, region.side, row, region.column_begin);
  const auto for_columns = [&](auto visit) {
#pragma unroll 8
    for (int j = 0; j < width; ++j) visit(j, tile(own, j));
  };
  SizeWatch watch(plan);
  if (method_is_ldlt(plan.factors.method)) {
    T *undivided = stored_at<T>(plan, unit.front, UPPER, row, region.column_begin).origin;
    for_columns([&](int j, T value) {
      const T multiplier = divided(unit.pivots, tile, own, j);
      undivided[j * stored.stride] = value;
      stored.origin[j * stored.stride] = multiplier;
      watch.see_upper(rough_size(value));
      watch.see_multiplier(rough_size(multiplier), first_position + j);
    });
  } else if (region.side == UPPER) {
    for_columns([&](int j, T value) {
      stored.origin[j * stored.stride] = value;
      watch.see_upper(rough_size(value));
    });
  } else {
    for_columns([&](int j, T value) {
      stored.origin[j * stored.stride] = value;
      watch.see_multiplier(rough_size(value), first_position + j);
    });
  }
  watch.report(unit.report);
}

// The tile holds the region, and the children's places are free.
template <class T>
DEVICE void solve_panel(const plan_tables &plan, Unit<T> &unit, const region &region) {
  const int width = region.column_end - region.column_begin;
  const bool with_lower = region.side == UPPER || method_is_ldlt(plan.factors.method); // T is L
  const bool swapped = load_triangle(plan, unit, region.side, width);
  if (warp_index() * WARP >= region.row_end - region.row_begin) return;

  if (swapped && with_lower) swap_columns(unit.pivots, wide_view<T>());
  for (int band = 0; band * Shape<T>::BAND < width; ++band) {
    if (band > 0) subtract_earlier_bands(unit, band);
    substitute_band(unit, band, with_lower);
  }
  store_solved(plan, unit, region);
}

#endif
