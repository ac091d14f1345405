/* Separators from distances to a few landmark vertices.
 *
 * Neighbours differ by at most one in their distance from a landmark, so the vertices at any one
 * distance separate the nearer from the farther, in the graph and in each of its subgraphs. The
 * distances are measured once, and a histogram then prices every such level of a subgraph without
 * reading an edge. On meshes with few neighbours a vertex, levels run obliquely to the edges and
 * are thinner than what coarsening finds; elsewhere they lose the comparison and are dropped. */
#ifndef ILIUM_ORDER_DISSECTION_LANDMARKS_H
#define ILIUM_ORDER_DISSECTION_LANDMARKS_H

#include "order/dissection/separator.h"

/* Distances stop growing at INT16_MAX, which keeps neighbours within one of each other. */
struct distances {
  int16_t from[LANDMARKS];
};

/* Fills distances[v] for each vertex of a connected graph that is numbered breadth first. */
bool measure_distances(struct workspace *workspace, const struct graph *graph, int pieces,
                       struct distances *distances);

/* The cheapest level, unrefined. Vertex v's distances are distances[labels[v]]. */
bool separate_by_level(struct workspace *workspace, const struct graph *graph,
                       const struct distances *distances, const int32_t *labels,
                       struct separator *separator);

#endif
