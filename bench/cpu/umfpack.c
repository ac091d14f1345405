/* UMFPACK. It takes columns, so compare.py gives it the rows of the transpose. */
#include "solver.h"

#include <suitesparse/umfpack.h>

#define UMFPACK(name) BY_TYPE(umfpack_di_##name, umfpack_zi_##name)

/* The complex calls take the imaginary parts apart, or NULL if they are interleaved. */
#ifdef COMPLEX_VALUES
#define PARTS(array) (double *)(array), NULL
#else
#define PARTS(array) (array)
#endif

static double control[UMFPACK_CONTROL];
static void *symbolic, *numeric;

void analyze(const struct problem *problem) {
  UMFPACK(defaults)(control);
  control[UMFPACK_ORDERING] = problem->dissected ? UMFPACK_ORDERING_METIS : UMFPACK_ORDERING_AMD;
  control[UMFPACK_IRSTEP] = 0;
  require(UMFPACK(symbolic)(problem->n, problem->n, problem->starts, problem->columns,
                            PARTS(problem->values), &symbolic, control, NULL) == UMFPACK_OK,
          "analysis");
}

void factor(const struct problem *problem, bool first) {
  if (!first) UMFPACK(free_numeric)(&numeric);
  require(UMFPACK(numeric)(problem->starts, problem->columns, PARTS(problem->values), symbolic,
                           &numeric, control, NULL) == UMFPACK_OK,
          "factorization");
}

double solve(const struct problem *problem, int count, number *b, number *x) {
  for (size_t k = 0; k < (size_t)count * problem->n; k += (size_t)problem->n)
    require(UMFPACK(solve)(UMFPACK_A, problem->starts, problem->columns, PARTS(problem->values),
                           PARTS(x + k), PARTS(b + k), numeric, control, NULL) == UMFPACK_OK,
            "solve");
  return 0;
}
