/* Factors the lean form with the pivots that it was planned for, and measures their growth. */
#include "device/cpu/blocks/lean.h"

#include "device/cpu/blocks/sizes.h"

/* Whether the product of any two is in range. Positive numbers compare as their bits do. */
static bool are_moderate(const double *scales, int32_t n) {
  const uint64_t lowest = with_size(0, 0x1p-500), highest = with_size(0, 0x1p500);
  uint64_t signs = 0;
  for (int32_t k = 0; k < n; ++k) {
    uint64_t bits = 0;
    memcpy(&bits, &scales[k], sizeof bits);
    signs |= (bits - lowest) | (highest - bits);
  }
  return signs <= INT64_MAX;
}

INLINE size_bits place(const struct matrix_tables *matrix, const struct factor_tables *factors,
                       const bool is_plain) {
  const struct arrival *arrivals = factors->blocks->lean.arrivals;
  const double *row_scale = factors->row_scale, *column_scale = factors->column_scale;
  const int32_t *columns = matrix->columns;
  const void *values = matrix->values;
  const ilium_scalar type = matrix->scalar;
  const int64_t count = matrix->entries;
  scalar *entry = factors->panels;
  size_bits largest = 0;
#pragma GCC unroll 2
  for (int64_t e = 0; e < count; ++e) {
    const double first = row_scale[arrivals[e].row], second = column_scale[columns[e]];
    const scalar value = is_plain ? scaled(((const scalar *)values)[e], first * second)
                                  : scaled_element(type, values, e, first, second);
    entry[arrivals[e].target] = value;
    largest = with_size_of(largest, value);
  }
  return largest;
}

double TYPED(lean_place_entries)(const struct matrix_tables *matrix,
                                 const struct plan_tables *tables) {
  const struct factor_tables *factors = &tables->factors;
  const bool is_plain = matrix->scalar == SCALAR_TYPE &&
                        are_moderate(factors->row_scale, factors->n) &&
                        are_moderate(factors->column_scale, factors->n);
  double size = 0;
  memset(factors->panels, 0, sizeof(scalar) * (size_t)factors->size);
  raise_size(&size, is_plain ? place(matrix, factors, true) : place(matrix, factors, false));
  return size;
}

static void trim(int32_t n, const double *largest, double *scales) {
  for (int32_t k = 0; k < n; ++k)
    if (largest[k] > 0) scales[k] = fmax(ldexp(scales[k], -ilogb(largest[k]) / 2), DBL_MIN);
}

void TYPED(lean_trim_scales)(const struct matrix_tables *matrix, const struct lean *lean,
                             double *largest, double *row_scale, double *column_scale) {
  enum { LARGE = 4 };
  const scalar *values = matrix->values;
  double *in_rows = largest, *in_columns = largest + matrix->n;
  for (int64_t e = 0; e < matrix->entries; ++e) {
    const int32_t i = lean->arrivals[e].row, j = matrix->columns[e];
    const double size = magnitude(scaled_twice(values[e], row_scale[i], column_scale[j]));
    if (!(size >= LARGE)) continue;
    in_rows[i] = MAX(in_rows[i], size);
    in_columns[j] = MAX(in_columns[j], size);
  }
  trim(matrix->n, in_rows, row_scale);
  trim(matrix->n, in_columns, column_scale);
}

bool TYPED(lean_is_hermitian)(const struct matrix_tables *matrix, const struct lean *lean) {
  const scalar *values = matrix->values;
  bool holds = true;
  for (const struct mirror *own = lean->mirrors; own < lean->mirrors + lean->mirror_count; ++own)
    holds &= values[own->above] == conjugate(values[own->below]);
  return holds;
}

INLINE void eliminate_light_pivots(const struct lean *lean, scalar *entry, scalar *inverses,
                                   real negligible, struct growth *growth) {
  const scalar *diagonal = entry + lean->entries;
  for (const struct stage *stage = lean->stages; stage < lean->stages + lean->stage_count;
       ++stage) {
    for (int32_t p = stage[0].pivot; p < stage[1].pivot; ++p)
      inverses[lean->pivots[p]] = invert_pivot(diagonal[lean->pivots[p]], negligible, growth);
    for (int32_t m = stage[0].multiplier; m < stage[1].multiplier; ++m) {
      const int32_t e = lean->multipliers[m];
      entry[e] *= inverses[lean->columns[e]];
      growth->multiplier = with_size_of(growth->multiplier, entry[e]);
    }
    const struct multiply_add *end = lean->multiply_adds + stage[1].multiply_add;
    for (const struct multiply_add *own = lean->multiply_adds + stage->multiply_add; own < end;
         ++own)
      entry[own->target] -= entry[own->lower] * entry[own->upper];
  }
}

/* Subtracts from x the multiples of `width` nested columns from pivot k on, in one pass over the
 * rows that they share. Their entries of U go to `upper`. */
INLINE void subtract_nested(const struct lean *lean, const scalar *entry, int32_t k,
                            const int width, scalar *upper, scalar *restrict x) {
  enum { WIDEST = 8 };
  const scalar *shared[WIDEST];
  scalar u[WIDEST];
  const struct span last = lean->by_pivot[k + width - 1].lower;
  for (int c = 0; c < width; ++c) u[c] = x[k + c];
  for (int c = 0; c < width; ++c) {
    const scalar *column = entry + lean->by_pivot[k + c].lower.begin;
    for (int r = c + 1; r < width; ++r) u[r] -= *column++ * u[c];
    shared[c] = column;
    upper[c] = u[c];
  }
  const int32_t *rows = lean->rows + last.begin;
  const int32_t count = last.end - last.begin;
  int32_t i = 0;
  for (; i + 2 <= count; i += 2) { /* in pairs, which the compiler multiplies as vectors */
    scalar sums[2] = {shared[0][i] * u[0], shared[0][i + 1] * u[0]};
    for (int c = 1; c < width; ++c)
      for (int r = 0; r < 2; ++r) sums[r] += shared[c][i + r] * u[c];
    for (int r = 0; r < 2; ++r) x[rows[i + r]] -= sums[r];
  }
  for (int c = 0; i < count && c < width; ++c) x[rows[i]] -= shared[c][i] * u[c];
}

/* Only the rows of column j's own pattern are ever read, so x needs no clearing. */
INLINE void update_heavy_column(const struct lean *lean, scalar *entry, int32_t j, scalar *x) {
  const struct span lower = lean->by_pivot[j].lower, upper = lean->by_pivot[j].upper;
  for (int32_t e = upper.begin; e < upper.end; ++e) x[lean->rows[e]] = entry[e];
  for (int32_t e = lower.begin; e < lower.end; ++e) x[lean->rows[e]] = entry[e];
  x[j] = entry[lean->entries + j];
  for (int32_t e = upper.begin, width; e < upper.end; e += width) {
    const int32_t k = lean->rows[e], nested = MIN(lean->by_pivot[k].nested, j - k);
    if (nested >= 8)
      subtract_nested(lean, entry, k, width = 8, entry + e, x);
    else if (nested >= 4)
      subtract_nested(lean, entry, k, width = 4, entry + e, x);
    else if (nested >= 2)
      subtract_nested(lean, entry, k, width = 2, entry + e, x);
    else
      subtract_nested(lean, entry, k, width = 1, entry + e, x);
  }
}

void TYPED(lean_factor)(const struct plan_tables *tables, struct factor_report *report) {
  const struct lean own = tables->factors.blocks->lean, *lean = &own;
  const real negligible = (real)tables->rules.negligible;
  scalar *entry = tables->factors.panels, *inverses = tables->factors.inverse_pivots,
         *x = tables->workspace;
  struct growth growth = {0};
  eliminate_light_pivots(lean, entry, inverses, negligible, &growth);
  for (int32_t p = lean->light_count; p < lean->n; ++p) {
    const int32_t j = lean->pivots[p];
    update_heavy_column(lean, entry, j, x);
    const scalar inverse = inverses[j] = invert_pivot(x[j], negligible, &growth);
    for (int32_t e = lean->by_pivot[j].lower.begin; e < lean->by_pivot[j].lower.end; ++e) {
      entry[e] = x[lean->rows[e]] * inverse;
      growth.multiplier = with_size_of(growth.multiplier, entry[e]);
    }
  }
  for (int32_t s = 0; s < lean->upper_span_count; ++s)
    for (int32_t e = lean->upper_spans[s].begin; e < lean->upper_spans[s].end; ++e) {
      growth.upper = with_size_of(growth.upper, entry[e]);
      entry[e] *= inverses[lean->columns[e]];
    }
  report_pivots(tables, 0, lean->n, growth, report);
}
