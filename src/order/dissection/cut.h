/* The lightest set of vertices that parts a graph's sources from its sinks. */
#ifndef ILIUM_ORDER_DISSECTION_CUT_H
#define ILIUM_ORDER_DISSECTION_CUT_H

#include "order/dissection/separator.h"

enum terminal { TOUCHES_SOURCE = 1, TOUCHES_SINK = 2 };

/* `terminals` holds those flags for each vertex. `sides` becomes LEFT towards the source, RIGHT
 * towards the sink and MIDDLE for the cut: of all the lightest, the one nearest the sink. */
bool minimum_vertex_cut(struct workspace *workspace, const struct graph *graph,
                        const uint8_t *terminals, uint8_t *sides);

#endif
