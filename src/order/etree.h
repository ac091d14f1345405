/* The elimination tree of a graph in a given order. */
#ifndef ILIUM_ORDER_ETREE_H
#define ILIUM_ORDER_ETREE_H

#include "matrix/matrix.h"
#include "order/postorder.h"
#include "support/numbers.h"

struct ordered_graph {
  const struct pattern *graph;
  const int32_t *order, *place_of_vertex;
  const uint8_t
      *twins; /* NULL, or by vertex: it is joined to the one before, and to the same others */
};

/* *twins is NULL for a graph that is too sparse to have many. The caller frees it. */
ilium_status find_twins(struct context *context, const struct pattern *graph, uint8_t **twins);

/* Whether order[k] is the twin of the vertex just before it, and so reaches nothing new. */
static inline bool follows_twin(const uint8_t *twins, const int32_t *order, int32_t k) {
  return twins && k > 0 && order[k] == order[k - 1] + 1 && twins[order[k]];
}

enum { NEIGHBOURS_AT_ONCE = 128 };

/* Copies, without a branch to mispredict, the places below `limit` of the next few neighbours. */
static inline int earlier_neighbours(const struct pattern *graph, const int32_t *place_of_vertex,
                                     int64_t begin, int64_t end, int32_t limit, int32_t *places) {
  int count = 0;
  for (int64_t e = begin; e < MIN(end, begin + NEIGHBOURS_AT_ONCE); e++) {
    places[count] = place_of_vertex[graph->indices[e]];
    count += places[count] < limit;
  }
  return count;
}

/* Fills a forest by places in the order, whose arrays the caller gives, as it does two of n numbers
 * to work in. */
ilium_status grow_etree(struct context *context, struct ordered_graph ordered,
                        int32_t *const scratch[2], struct forest *forest);

#endif
