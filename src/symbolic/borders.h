/* The index lists of a tree whose fronts and pivots are settled. */
#ifndef ILIUM_SYMBOLIC_BORDERS_H
#define ILIUM_SYMBOLIC_BORDERS_H

#include "symbolic/tree.h"

/* Fills border_starts and borders. A vertex of `graph` is a column, and each edge joins a front to
 * itself or to an ancestor. */
ilium_status find_borders(struct context *context, const struct pattern *graph, struct tree *tree);

#endif
