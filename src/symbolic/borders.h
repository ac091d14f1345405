/* The index lists of a tree whose fronts and pivots are settled. */
#ifndef ILIUM_SYMBOLIC_BORDERS_H
#define ILIUM_SYMBOLIC_BORDERS_H

#include "symbolic/tree.h"

/* Fills border_starts and borders. A vertex of `graph` is a column, and each edge joins a front to
 * itself or to an ancestor. `twins` are as in order/etree.h, and only save time. */
ilium_status find_borders_of_twins(struct context *context, const struct pattern *graph,
                                   const uint8_t *twins, struct tree *tree);

static inline ilium_status find_borders(struct context *context, const struct pattern *graph,
                                        struct tree *tree) {
  return find_borders_of_twins(context, graph, NULL, tree);
}

#endif
