/* Shows from the lean form's factors F = L U that no matrix within δ G of F is singular, where G is
 * |L| |U|. With a δ that covers the rounding of the factors, that includes the matrix and all that
 * rounding its entries can make of it. Any positive weights w of the rows will do:
 *
 * - If δ G |F⁻¹| w < w / 2, then F⁻¹ E has a spectral radius under a half for every |E| ≤ δ G. A
 *   solve in which nothing cancels bounds |F⁻¹| w, and closely where the diagonal nearly dominates.
 * - If F + E has the left null vector u, and F x = b, then |uᴴ b| ≤ δ ‖w u‖₂ ‖G |x| / w‖₂. As in
 *   solve/screen.h, a random b / w makes the left side that small only by a known chance.
 *
 * The form holds U over its pivots, which cancel in both. A solve is a product of elementary steps,
 * so those steps in reverse order, with magnitudes and without signs, multiply by G. */
#include "device/cpu/blocks/lean.h"

#include "support/numbers.h"
#include "support/scalar.h"
#include "support/uniform.h"

#include <string.h>

/* In double precision, whatever the factors have. */
typedef __typeof__((scalar)0 * 1.0) widened;

enum { DRAWS = 2 };

static void multiply_by_magnitudes(const struct lean *lean, const scalar *entry, double *y) {
  const int32_t *rows = lean->rows, *columns = lean->columns;
#pragma GCC unroll 4
  for (int64_t e = lean->entries - 1; e >= 0; --e)
    y[rows[e]] += magnitude(entry[e]) * y[columns[e]];
}

bool TYPED(lean_bound_is_under)(const struct factor_tables *tables, const double *weights,
                                struct bound_limits limits) {
  const struct lean lean = tables->blocks->lean;
  const scalar *entry = tables->panels, *inverses = tables->inverse_pivots;
  double *y = tables->scratch;
  int32_t passed = 0;
  for (int32_t k = 0; k < lean.n; ++k) y[k] = weights ? weights[k] : 1;
#pragma GCC unroll 4
  for (int64_t e = 0; e < lean.entries; ++e)
    y[lean.rows[e]] += magnitude(entry[e]) * y[lean.columns[e]];
  while (!weights && passed < lean.n && y[passed] * magnitude(inverses[passed]) < limits.inverse)
    ++passed;
  if (passed == lean.n) return true;
  multiply_by_magnitudes(&lean, entry, y);
  for (passed = 0; passed < lean.n && y[passed] < limits.product * (weights ? weights[passed] : 1);)
    ++passed;
  return passed == lean.n;
}

static inline double size_of(widened x) {
  return IS_COMPLEX ? fabs(creal(x)) + fabs(cimag(x)) : fabs(creal(x));
}

double TYPED(lean_sample)(const struct factor_tables *tables, const double *weights) {
  const struct lean lean = tables->blocks->lean;
  const scalar *entry = tables->panels;
  double *y = tables->scratch, squares = 0;
  widened(*x)[DRAWS] = (void *)(y + ROUND_UP(lean.n, 2));
  uint64_t states[DRAWS] = {1, 2};
  for (int32_t k = 0; k < lean.n; ++k)
    for (int v = 0; v < DRAWS; ++v) x[k][v] = next_uniform(&states[v]) * (weights ? weights[k] : 1);
#pragma GCC unroll 2
  for (int64_t e = 0; e < lean.entries; ++e) {
    const widened *from = x[lean.columns[e]];
    widened *to = x[lean.rows[e]];
    const widened results[DRAWS] = {to[0] - entry[e] * from[0], to[1] - entry[e] * from[1]};
    memcpy(to, results, sizeof results);
  }
  for (int32_t k = 0; k < lean.n; ++k) y[k] = size_of(x[k][0]) + size_of(x[k][1]);
  multiply_by_magnitudes(&lean, entry, y);
#pragma omp simd reduction(+ : squares)
  for (int32_t k = 0; k < lean.n; ++k) {
    const double ratio = weights ? y[k] / weights[k] : y[k];
    squares += ratio * ratio;
  }
  return sqrt(squares);
}
