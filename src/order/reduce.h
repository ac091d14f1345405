/* A smaller graph to order in place of the given one. Each of its vertices is a group that stays
 * together: two partners, vertices with the same neighbours, or a block (order/blocks.h). Dense
 * vertices are in no group. */
#ifndef ILIUM_ORDER_REDUCE_H
#define ILIUM_ORDER_REDUCE_H

#include "matrix/matrix.h"

struct reduction {
  struct pattern graph; /* with unsorted lists; the given graph's own arrays if `groups` is NULL */
  int32_t *groups;      /* by given vertex: its group, or -1; NULL if each is its own */
  int32_t *weights;     /* by group: its members */
};

/* The usual number of neighbours above which a vertex is dense. */
int64_t dense_degree(int32_t n);

/* `partner` is as in an order_request. A vertex above `most_neighbours` is dense. Twins, which have
 * the same neighbours, are merged only on request, since not every ordering takes weights. */
ilium_status reduce_graph(struct context *context, const struct pattern *graph,
                          const int32_t *partner, int64_t most_neighbours, bool merge_twins,
                          struct reduction *reduction);

/* Turns an order of the groups, in the first places of `order`, into one of the n vertices. Dense
 * ones come last. This uses up the weights. */
void expand_order(struct reduction *reduction, int32_t n, const int32_t *partner, int32_t *order);

/* Lists from `order` on the vertices whose group is -1, or all for NULL, with partners adjacent. */
void list_ungrouped(int32_t n, const int32_t *partner, const int32_t *groups, int32_t *order);

void reduction_free(struct reduction *reduction);

#endif
