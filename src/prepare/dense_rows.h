/* Scales for an unknown that is tied to very many others, such as the multiplier of a mean-value
 * constraint. */
#ifndef ILIUM_PREPARE_DENSE_ROWS_H
#define ILIUM_PREPARE_DENSE_ROWS_H

#include "matrix/matrix.h"

/* Its pivot is a sum over all of them. With each of its entries scaled to 1, that sum would pass
 * for growth, though it harms nothing. So its row and column are scaled to a 1-norm of 1. */
DECLARE_TYPED(void, shrink_dense_rows, const struct context *context, const struct pattern *rows,
              const void *values, double *row_scale, double *column_scale);

#endif
