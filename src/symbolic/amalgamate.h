/* Groups the nodes of an elimination tree into fronts. */
#ifndef ILIUM_SYMBOLIC_AMALGAMATE_H
#define ILIUM_SYMBOLIC_AMALGAMATE_H

#include "order/counts.h"
#include "symbolic/tree.h"

/* Fronts in an order that has children before parents, but need not be a postorder. */
struct grouping {
  int32_t front_count;
  int32_t *front_of_rank;
  int32_t *parent; /* by front; -1 for a root */
};

/* `tied` is NULL, or nonzero for each rank that must share a front with its parent. */
ilium_status amalgamate(struct context *context, const struct elimination *elimination,
                        const uint8_t *tied, const struct amalgamation *costs,
                        struct grouping *grouping);

void grouping_free(struct grouping *grouping);

#endif
