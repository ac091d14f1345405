/* What a quick look at a graph tells of the ordering that will suit it. */
#ifndef ILIUM_ORDER_SHAPE_H
#define ILIUM_ORDER_SHAPE_H

#include "matrix/matrix.h"

static inline int64_t graph_size(const struct pattern *graph) {
  return graph->n + graph->starts[graph->n];
}

/* Vertices with many times the mean degree. Dense ones do not count, since every ordering leaves
 * them to the end. */
struct hubs {
  int64_t entries;
  int64_t affordable_degree; /* above it they would make minimum degree slow */
};

struct hubs survey_hubs(const struct context *context, const struct pattern *graph);

/* Whether the degrees are even and the graph is broad, as in two or more dimensions. `queue` is
 * scratch for n vertices. */
ilium_status looks_like_a_mesh(struct context *context, const struct pattern *graph, int32_t *queue,
                               bool *mesh);

/* The same from a matrix's own rows, where even ones as long as a plane grid's count too. */
ilium_status may_be_a_mesh(struct context *context, const struct pattern *rows, bool *mesh);

/* Whether eliminating the vertices as they are numbered adds no edge, as in a full band. */
bool has_no_fill(const struct pattern *graph);

#endif
