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

/* The searches from the landmarks of a connected graph. */
struct survey {
  struct pattern graph;
  int32_t landmarks[LANDMARKS];
  int16_t *columns; /* the n distances of each search in turn, so that threads share no lines */
};

bool choose_landmarks(struct workspace *workspace, int pieces, struct survey *survey);

/* A job for each landmark, whose argument is the survey. */
team_job search_from_landmark;

/* distances[k] becomes those of vertices[k] or, for NULL, of vertex k. */
bool gather_distances(struct workspace *workspace, const struct survey *survey,
                      const int32_t *vertices, int pieces, struct distances *distances);

/* The cheapest level, unrefined. Vertex v's distances are distances[labels[v]]. */
bool separate_by_level(struct workspace *workspace, const struct graph *graph, int pieces,
                       const struct distances *distances, const int32_t *labels,
                       struct separator *separator);

#endif
