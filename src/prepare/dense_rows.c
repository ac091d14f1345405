#include "prepare/dense_rows.h"

#include "matrix/lists.h"
#include "support/numbers.h"
#include "support/scalar.h"

/* A row is dense above this many times the mean length. It is left alone if the sum of its
 * |bᵢⱼ bⱼᵢ| stays small, as it does beside a dominant diagonal. */
static const double TIMES_THE_MEAN = 16, HARMLESS_SUM = 64;

/* Divides a scale by the power of two just under a norm, and keeps it a normal number. */
static double shrunk(double scale, double norm) {
  return fmax(ldexp(scale, -MAX(ilogb(norm), 0)), DBL_MIN);
}

void TYPED(shrink_dense_rows)(const struct context *context, const struct pattern *rows,
                              const void *values, double *row_scale, double *column_scale) {
  const scalar *a = values;
  const double dense = TIMES_THE_MEAN * (double)rows->starts[rows->n] / MAX(rows->n, 1);
  int32_t first = rows->n;
#pragma omp parallel for reduction(min : first) num_threads(context_threads_for(context, rows->n))
  for (int32_t i = 0; i < rows->n; i++)
    if ((double)(rows->starts[i + 1] - rows->starts[i]) > dense) first = MIN(first, i);
  for (int32_t i = first; i < rows->n; i++) {
    if ((double)(rows->starts[i + 1] - rows->starts[i]) <= dense) continue;
    double row_norm = 0, column_norm = 0, products = 0;
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++) {
      const int32_t j = rows->indices[e];
      const int64_t mirror = pattern_find(rows, j, i);
      if (mirror < 0) continue;
      const double across = modulus(scaled_twice(a[e], row_scale[i], column_scale[j]));
      const double down = modulus(scaled_twice(a[mirror], row_scale[j], column_scale[i]));
      row_norm += across;
      column_norm += down;
      products += across * down;
    }
    if (products <= HARMLESS_SUM) continue;
    row_scale[i] = shrunk(row_scale[i], row_norm);
    column_scale[i] = shrunk(column_scale[i], column_norm);
  }
}
