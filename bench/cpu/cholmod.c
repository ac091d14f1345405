/* CHOLMOD, for real positive definite matrices. The upper triangle's rows are the lower's columns.
 */
#include "solver.h"

#include <suitesparse/cholmod.h>

static cholmod_common common;
static cholmod_sparse matrix;
static cholmod_factor *factors;
static cholmod_dense *solution, *first_work, *second_work;

void analyze(const struct problem *problem) {
  cholmod_start(&common);
  common.nmethods = 1;
  common.method[0].ordering = problem->dissected ? CHOLMOD_METIS : CHOLMOD_AMD;
  matrix = (cholmod_sparse){.nrow = (size_t)problem->n,
                            .ncol = (size_t)problem->n,
                            .nzmax = (size_t)problem->entries,
                            .p = problem->starts,
                            .i = problem->columns,
                            .x = problem->values,
                            .stype = -1,
                            .itype = CHOLMOD_INT,
                            .xtype = CHOLMOD_REAL,
                            .sorted = 1,
                            .packed = 1};
  factors = cholmod_analyze(&matrix, &common);
  require(factors != NULL, "analysis");
}

void factor(const struct problem *problem, bool first) {
  (void)problem, (void)first;
  require(cholmod_factorize(&matrix, factors, &common) && common.status == CHOLMOD_OK,
          "factorization");
}

double solve(const struct problem *problem, int count, number *b, number *x) {
  const size_t n = (size_t)problem->n;
  cholmod_dense given = {
      .nrow = n, .ncol = (size_t)count, .nzmax = n * count, .d = n, .x = b, .xtype = CHOLMOD_REAL};
  const bool first = solution == NULL;
  require(cholmod_solve2(CHOLMOD_A, factors, &given, NULL, &solution, NULL, &first_work,
                         &second_work, &common),
          "solve");
  for (size_t i = 0; first && i < n; ++i) x[i] = ((const number *)solution->x)[i];
  return 0;
}
