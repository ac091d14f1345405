/* All that matching and scaling read from the values: how large they are. */
#ifndef ILIUM_PREPARE_SIZES_H
#define ILIUM_PREPARE_SIZES_H

#include "matrix/matrix.h"

/* A weight is log₂ of a modulus in fixed point, so that sums and ties are exact. */
enum { WEIGHT_OF_TWO = 1 << 16, WEIGHT_OF_ZERO = INT32_MIN };

/* A matrix by rows, or its transpose, with a weight for each entry. */
struct weighted {
  struct pattern lists;
  int32_t *weights;
};

DECLARE_TYPED(void, sizes_weigh, const struct context *context, const struct pattern *rows,
              const void *values, int32_t *weights);

/* The same to a tenth of a bit, and several times as fast. */
DECLARE_TYPED(void, sizes_weigh_roughly, const struct pattern *rows, const void *values,
              int32_t *weights);

/* The column of each row's largest entry, the diagonal's in a tie, or -1 for a row of zeros. */
DECLARE_TYPED(void, sizes_largest, const struct context *context, const struct pattern *rows,
              const void *values, int32_t *column_of_row);

/* The size of each column's pivot. A NULL permutation, here and below, is the identity. */
DECLARE_TYPED(void, sizes_of_pivots, const struct context *context, const struct pattern *rows,
              const void *values, const int32_t *column_of_row, double *pivots);

/* The ways to scale pivots to 1: each divides its row, its column, or both by its square root. */
enum division { DIVIDE_BOTH, DIVIDE_ROWS, DIVIDE_COLUMNS, DIVISIONS };

/* The entries that each division leaves: the sum of their squares, and the largest square. */
struct survey {
  double squares[DIVISIONS], largest_square[DIVISIONS];
};

/* The same bits on any number of threads. A zero pivot makes the sums infinite. */
DECLARE_TYPED(struct survey, sizes_survey, const struct context *context,
              const struct pattern *rows, const void *values, const int32_t *column_of_row,
              const double *pivots);

#endif
