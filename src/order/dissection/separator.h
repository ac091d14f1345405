/* Weighted graphs, their vertex separators, and the ways to find and improve one.
 *
 * A function that returns bool gives false when memory ran out. None depends on timing or on the
 * number of threads: work is cut into pieces by the graph's size alone. */
#ifndef ILIUM_ORDER_DISSECTION_SEPARATOR_H
#define ILIUM_ORDER_DISSECTION_SEPARATOR_H

#include "matrix/lists.h"
#include "order/dissection/team.h"
#include "order/dissection/tuning.h"

/* Lists may have gaps between them, which lets threads write theirs without counting first. */
struct vertex {
  int64_t start;
  int32_t degree, weight;
};

struct graph {
  int32_t n;
  int32_t weight;  /* of all vertices */
  int64_t entries; /* the sum of the degrees */
  struct vertex *vertices;
  int32_t *neighbours;
  uint16_t *strengths; /* beside neighbours: the fine edges that each stands for; NULL for ones */
};

enum side { LEFT, RIGHT, MIDDLE };

/* No edge joins LEFT and RIGHT. Both arrays have room for every vertex. */
struct separator {
  uint8_t *sides;
  int32_t *middle; /* the vertices of that side */
  int32_t middle_count;
  int32_t weights[3];
};

/* How hard to look for one separator. */
struct effort {
  int pieces;         /* that a pass over the graph is cut into, for threads to share */
  int trials;         /* independent coarse separators, of which the best is kept */
  int32_t trial_size; /* the trials part ways at the first level with no more vertices */
  int cuts;           /* the most minimum cuts that refine it */
};

/* What every method minimizes: the separator's weight, raised as the sides grow unequal. */
static inline double separator_cost(const int32_t weights[3]) {
  const double left = weights[LEFT], right = weights[RIGHT];
  const double imbalance = (left - right) * (left - right) / (4 * left * right + 1e-9);
  if (left == 0 || right == 0) return 1e30;
  return (weights[MIDDLE] + 0.5) * (1 + IMBALANCE_PENALTY * imbalance);
}

/* Steele, Lea and Flood's SplitMix64, reduced to a number below `bound`. */
static inline int32_t random_below(uint64_t *state, int32_t bound) {
  uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
  z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
  return (int32_t)(((z >> 32) * (uint64_t)bound) >> 32);
}

static inline const int32_t *neighbours_of(const struct graph *graph, int32_t v) {
  return graph->neighbours + graph->vertices[v].start;
}

/* As prefetch_lists. */
__attribute__((always_inline)) static inline void
prefetch_neighbours(const struct graph *graph, const int32_t *list, int32_t k, int32_t count) {
  if (k + PREFETCH_DISTANCE >= count) return;
  __builtin_prefetch(&graph->vertices[list[k + PREFETCH_DISTANCE]]);
  const int32_t soon = list[k + PREFETCH_DISTANCE / 2];
  __builtin_prefetch(neighbours_of(graph, soon));
  __builtin_prefetch(neighbours_of(graph, soon) + graph->vertices[soon].degree);
}

/* separator.c */
bool separator_take(struct workspace *workspace, int32_t n, struct separator *separator);
/* Derives the list and the weights from the sides. */
void separator_tally(const struct graph *graph, struct separator *separator);
void separator_copy(int32_t n, const struct separator *from, struct separator *to);
void separator_keep_better(int32_t n, const struct separator *candidate, struct separator *best);

/* coarsen.c. Vertex v becomes part of coarse vertex (*clusters)[v]. The results stay in the
 * workspace. A seed of zero visits the vertices in order. */
bool coarsen(struct workspace *workspace, const struct graph *fine, int pieces, int cluster_size,
             uint64_t seed, struct graph *coarse, int32_t **clusters);

/* moves.c and band.c. Neither raises the cost. */
bool refine_by_moves(struct workspace *workspace, const struct graph *graph,
                     struct separator *separator);
bool refine_by_flow(struct workspace *workspace, const struct graph *graph, int cuts,
                    struct separator *separator);

/* multilevel.c and spectral.c */
bool separate_multilevel(struct workspace *workspace, const struct graph *graph,
                         struct effort effort, uint64_t seed, struct separator *separator);
bool separate_spectral(struct workspace *workspace, const struct graph *graph, struct effort effort,
                       uint64_t seed, struct separator *separator);

#endif
