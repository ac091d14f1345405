/* Postorders of forests whose parents are later nodes, or -1. */
#ifndef ILIUM_ORDER_POSTORDER_H
#define ILIUM_ORDER_POSTORDER_H

#include "support/context.h"

struct forest {
  int32_t n;
  int32_t *parent;

  /* If threads may work in several equal stretches of the nodes, `shared` is 1 for a root and for a
   * child of any node whose subtree may reach before its stretch, and else 0. */
  int stretches;
  uint8_t *shared;
};

enum largest_child { LARGEST_CHILD_FIRST, LARGEST_CHILD_LAST };

/* Writes each node's place, and the size of its subtree. All children but the largest keep their
 * order. */
ilium_status forest_postorder(struct context *context, struct forest forest,
                              enum largest_child largest_child, int32_t *places, int32_t *sizes);

#endif
