/* What an elimination order costs: the tree and the column counts of the Cholesky factor of a
 * graph, found without forming the factor. A "position" is a place in the order. */
#ifndef ILIUM_ORDER_COUNTS_H
#define ILIUM_ORDER_COUNTS_H

#include "matrix/matrix.h"

struct elimination {
  int32_t n;
  int32_t *position; /* by vertex */
  int32_t *parent;   /* by position: a later position, or -1 for a root */
  int32_t *counts;   /* by position: the entries of the factor's column, with its diagonal */
  int64_t count_sum;
  double count_squares;
};

/* `graph` is symmetric, and order[k] is the vertex eliminated k-th. Diagonal entries are ignored,
 * and neighbours need not be sorted. */
ilium_status elimination_analyze(struct context *context, const struct pattern *graph,
                                 const int32_t *order, struct elimination *elimination);

void elimination_free(struct elimination *elimination);

/* The sum of the squared column counts, which is about the operations of a Cholesky factorization.
 */
ilium_status order_cost(struct context *context, const struct pattern *graph, const int32_t *order,
                        double *count_squares);

#endif
