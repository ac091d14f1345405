/* Dense fronts that compress. Solves would hide a wrong block by iterating or by falling back, so
 * tests apply the factors alone, and check that they are still the ones asked for. */
#ifndef ILIUM_TESTS_LOWRANK_WINGS_H
#define ILIUM_TESTS_LOWRANK_WINGS_H

#include "api/rig.h"

/* Two wings that each meet all of a core and not each other. No size is a multiple of a cluster. */
enum { FIRST_WING = 141, SECOND_WING = 38, ORDER_OF_WINGS = 536 };

/* SADDLE has no diagonal in most rows, and so needs 2x2 pivots. */
struct sample wings(enum kind kind, ilium_scalar scalar, int n);

/* Takes the sample, and factors it. */
struct rig compressed(struct sample sample, const char *format, double tolerance);

/* The largest residual that the factors alone leave, over the largest entry of b. */
double factor_error(struct rig *rig, ilium_operation operation, int count);

/* Solves for a fixed right-hand side, and checks x. The caller destroys the solver. */
ilium_solver *solved_grid(const struct grid *grid, const char *options, double *x);

static inline double factor_bytes(const struct rig *rig) {
  return statistic(rig->solver, "factor_bytes");
}

#endif
