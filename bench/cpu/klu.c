/* KLU, whose refactorization keeps the first one's pivots. It takes columns, as UMFPACK does. */
#include "solver.h"

#include <suitesparse/klu.h>

#define KLU(name) BY_TYPE(klu_##name, klu_z_##name)

static klu_common common;
static klu_symbolic *symbolic;
static klu_numeric *numeric;

void analyze(const struct problem *problem) {
  klu_defaults(&common);
  symbolic = klu_analyze(problem->n, problem->starts, problem->columns, &common);
  require(symbolic != NULL, "analysis");
}

void factor(const struct problem *problem, bool first) {
  double *values = (double *)problem->values;
  if (first)
    numeric = KLU(factor)(problem->starts, problem->columns, values, symbolic, &common);
  else
    KLU(refactor)(problem->starts, problem->columns, values, symbolic, numeric, &common);
  require(numeric && common.status == KLU_OK, "factorization");
}

double solve(const struct problem *problem, int count, number *b, number *x) {
  (void)b;
  require(KLU(solve)(symbolic, numeric, problem->n, count, (double *)x, &common), "solve");
  return 0;
}

const char *kernel_name(void) { return "none"; }
