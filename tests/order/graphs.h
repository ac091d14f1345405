/* Seeded graphs for the tests of the orderings. */
#ifndef ILIUM_TESTS_ORDER_GRAPHS_H
#define ILIUM_TESTS_ORDER_GRAPHS_H

#include "order/order.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A graph being built. It starts zeroed, and each shape adds new vertices. */
struct edges {
  int32_t n;
  int64_t count, capacity;
  int64_t *arcs; /* both directions of each edge, as first << 32 | second */
};

int32_t draw(uint64_t *seed, int32_t bound);

void add_edge(struct edges *edges, int32_t u, int32_t v);

/* Joins the points that differ by one step, in one coordinate or, for `box`, in any. */
void add_grid(struct edges *edges, int32_t width, int32_t depth, int32_t height, bool box);
void add_star(struct edges *edges, int32_t leaves);
void add_clique(struct edges *edges, int32_t n);
void add_tree(struct edges *edges, int32_t n, uint64_t seed);
void add_random(struct edges *edges, int32_t n, int32_t edge_count, uint64_t seed);
/* Joins random points of the unit square that lie close together. */
void add_cloud(struct edges *edges, int32_t n, uint64_t seed);

void shuffle(struct edges *edges, uint64_t seed);
/* Vertex v becomes the clique of v, v + n, v + 2n and so on, whose members are twins. */
void multiply(struct edges *edges, int32_t copies);

/* Empties the builder. The graph is freed by pattern_free. */
struct pattern finish(struct edges *edges);

/* Orders a graph, and fails the test unless that gives a permutation and frees all it took. The
 * caller frees the result. */
int32_t *checked_order(const struct pattern *graph, struct order_request request, int threads);

/* The sum of the squared column counts. */
double operations_of(const struct pattern *graph, struct order_request request);

#endif
