/* What an elimination order costs: the tree and the column counts of the Cholesky factor of a
 * graph, found without forming the factor. */
#ifndef ILIUM_ORDER_COUNTS_H
#define ILIUM_ORDER_COUNTS_H

#include "matrix/matrix.h"

/* A "rank" is a place in a postorder of the elimination tree, which has the same fill as the order
 * that gave the tree. A node's largest child is the rank before it. */
struct elimination {
  int32_t n;
  int32_t *rank;   /* by vertex */
  int32_t *parent; /* by rank: a later rank, or -1 for a root */
  int32_t *sizes;  /* by rank: the nodes of the subtree, which are the ranks that end here */
  int32_t *counts; /* by rank: the entries of the factor's column, with its diagonal */
  uint8_t *twins;  /* as in struct ordered_graph */
  int64_t count_sum;
  double count_squares;
};

/* `graph` is symmetric, and order[k] is the vertex eliminated k-th. Diagonal entries are ignored,
 * and neighbours need not be sorted. */
ilium_status elimination_analyze(struct context *context, const struct pattern *graph,
                                 const int32_t *order, struct elimination *elimination);

void elimination_free(struct elimination *elimination);

/* The sum of the squared column counts: about the operations of a Cholesky factorization. */
ilium_status order_cost(struct context *context, const struct pattern *graph, const int32_t *order,
                        double *count_squares);

#endif
