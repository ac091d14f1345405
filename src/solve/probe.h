/* Whether approximate factors are fit for their matrix. Their pivots cannot tell: the approximation
 * of a singular matrix is seldom singular. So the probe solves for a random right-hand side, which
 * a singular matrix does not have in its range. */
#ifndef ILIUM_SOLVE_PROBE_H
#define ILIUM_SOLVE_PROBE_H

#include "solve/refine.h"

/* The right-hand side and the weights of its rows, on the device. They follow from the scaling. */
struct probe {
  void *b;
  double *weights;
  bool ready;
  struct holding blocks;
};

struct probe_result {
  bool converged;    /* and so the matrix is not singular */
  bool same_inertia; /* the way in which it did shows that the factors have the matrix's inertia */
  int32_t steps;     /* passes through the factors */
};

/* `row_scale` is on the host. Of the vectors, only b is left as it was. */
ilium_status probe_run(const struct system *system, const double *row_scale, struct probe *probe,
                       struct solve_vectors *vectors, struct probe_result *result);

void probe_free(struct probe *probe);

#endif
