/* A fill-reducing order for the graph of a matrix. */
#ifndef ILIUM_ORDER_ORDER_H
#define ILIUM_ORDER_ORDER_H

#include "matrix/matrix.h"

enum ordering {
  ORDERING_AUTO,
  ORDERING_DISSECTION,
  ORDERING_METIS,
  ORDERING_AMD,
  ORDERING_NATURAL
};

enum bisection { BISECTION_MULTILEVEL, BISECTION_SPECTRAL };

enum { PROFILE_DEPTHS = 24 };

enum order_step { STEP_LEVELS, STEP_BISECTION, STEP_SPLIT, STEP_LEAVES, STEP_COUNT };

/* The parts at one depth of a dissection. */
struct depth_profile {
  double steps[STEP_COUNT]; /* summed over the parts */
  double finished;          /* when the last was done, from the start of `dissect` */
  int64_t parts, separator_weight;
};

/* Where an ordering's time went, in seconds. It starts zeroed. */
struct order_profile {
  double reduce, label, dissect, sort;         /* one after another */
  struct depth_profile depths[PROFILE_DEPTHS]; /* the last includes all deeper ones */
};

struct order_request {
  enum ordering ordering;
  enum bisection bisection;
  const int32_t *partner;        /* NULL, or for each vertex one that must stand beside it, or -1 */
  struct order_profile *profile; /* NULL, or where to record the time of each step */
  bool wants_short_tree;         /* more than few operations, as a GPU does */
  struct crew *crew;             /* NULL, or processes that help a dissection */
};

/* The graph of B + Bᵀ without its diagonal, where row j of B is row row_of_column[j] of the
 * matrix (or row j, for NULL). A vertex is a column, and its neighbours are sorted. */
ilium_status graph_of_matrix(struct context *context, const struct pattern *rows,
                             const int32_t *row_of_column, struct pattern *graph);

/* order[k] becomes the vertex to eliminate k-th, whatever the number of threads. Dense vertices
 * come last, except in the natural order. *used is the ordering taken, and never ORDERING_AUTO. */
ilium_status order_graph(struct context *context, const struct pattern *graph,
                         const struct order_request *request, int32_t *order, enum ordering *used);

#endif
