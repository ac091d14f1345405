#include "pivot/replay.h"

#include <math.h>
#include <stdlib.h>

/* By rows, in the tree's order. */
static double complex *dense_copy(const struct sample *sample, const struct tree *tree,
                                  const struct pivot_search *rules) {
  const struct pattern *rows = &sample->matrix.rows;
  const int64_t n = tree->n;
  double complex *a = calloc(n * n + 1, sizeof *a);
  int32_t *position = calloc(n + 1, sizeof *position);
  for (int32_t k = 0; k < n; k++) position[tree->columns[k]] = k;
  for (int32_t k = 0; k < n; k++) {
    const int32_t i = tree->rows[k];
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++)
      a[k * n + position[rows->indices[e]]] =
          sample_value(sample, e) * rules->row_scale[i] * rules->column_scale[rows->indices[e]];
  }
  free(position);
  return a;
}

static double larger(double so_far, double complex value) {
  return value == 0 ? so_far : isnan(cabs(value)) ? INFINITY : fmax(so_far, cabs(value));
}

static void subtract_row(double complex *row, double complex multiplier,
                         const double complex *pivot_row, int64_t begin, int64_t n,
                         struct replay *replay) {
  if (multiplier == 0) return;
  replay->largest_l = larger(replay->largest_l, multiplier);
  for (int64_t j = begin; j < n; j++) row[j] -= multiplier * pivot_row[j];
}

static void eliminate_single(double complex *a, int64_t n, int64_t k, double negligible,
                             struct replay *replay) {
  const double complex *row = a + k * n;
  double largest = 0;
  for (int64_t i = k; i < n; i++) largest = larger(largest, a[i * n + k]);
  if (largest <= negligible) {
    replay->null_pivots++;
    return;
  }
  for (int64_t j = k; j < n; j++)
    if (row[j] != 0) replay->largest_u = larger(replay->largest_u, row[j] / row[k]);
  for (int64_t i = k + 1; i < n; i++)
    subtract_row(a + i * n, a[i * n + k] / row[k], row, k + 1, n, replay);
}

static void eliminate_pair(double complex *a, int64_t n, int64_t k, struct replay *replay) {
  const double complex *first = a + k * n, *second = first + n;
  const double complex determinant = first[k] * second[k + 1] - first[k + 1] * second[k];
  for (double complex *row = a + (k + 2) * n; row < a + n * n; row += n) {
    const double complex x = row[k], y = row[k + 1];
    subtract_row(row, (x * second[k + 1] - y * second[k]) / determinant, first, k + 2, n, replay);
    subtract_row(row, (y * first[k] - x * first[k + 1]) / determinant, second, k + 2, n, replay);
  }
}

struct replay replay_sequence(const struct sample *sample, const struct tree *tree,
                              const struct pivot_search *rules) {
  const int64_t n = tree->n;
  double complex *a = dense_copy(sample, tree, rules);
  struct replay replay = {0};
  for (int64_t k = 0; k < n; k++) {
    for (int64_t j = k; j < n; j++) replay.growth = larger(replay.growth, a[k * n + j]);
    if (tree->paired[k])
      eliminate_pair(a, n, k, &replay);
    else if (k == 0 || !tree->paired[k - 1])
      eliminate_single(a, n, k, rules->negligible, &replay);
  }
  free(a);
  return replay;
}
