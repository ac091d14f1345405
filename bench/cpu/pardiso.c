/* MKL PARDISO with its defaults and its threaded METIS. Matching is on for a general matrix, and
 * for a symmetric one with zeros on its diagonal. */
#include "solver.h"

#include <mkl.h>

static void *handle[64];
static MKL_INT settings[64], type;

static void run_phase(const struct problem *problem, MKL_INT phase, MKL_INT count, number *b,
                      number *x) {
  const MKL_INT one = 1, quiet = 0;
  MKL_INT error = 0;
  pardiso(handle, &one, &one, &type, &phase, &problem->n, problem->values, problem->starts,
          problem->columns, NULL, &count, settings, &quiet, b, x, &error);
  require(error == 0, "pardiso");
}

void analyze(const struct problem *problem) {
  const MKL_INT types[] = {
      [GENERAL] = BY_TYPE(11, 13), [DEFINITE] = BY_TYPE(2, 6), [INDEFINITE] = BY_TYPE(-2, 6)};
  type = types[problem->kind];
  pardisoinit(handle, &type, settings);
  settings[1] = problem->dissected ? 3 : 0;
  settings[7] = 0;  /* refine only after perturbed pivots */
  settings[34] = 1; /* indices from 0 */
  for (int i = 0; problem->kind == INDEFINITE && i < problem->n; ++i)
    if (problem->values[problem->starts[i]] == 0) settings[10] = settings[12] = 1;
  run_phase(problem, 11, 1, NULL, NULL);
}

void factor(const struct problem *problem, bool first) {
  (void)first;
  run_phase(problem, 22, 1, NULL, NULL);
}

double solve(const struct problem *problem, int count, number *b, number *x) {
  run_phase(problem, 33, count, b, x);
  return 0;
}

const char *kernel_name(void) {
  MKLVersion version;
  double one = 1, product = 0;
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 1, 1, 1, &one, 1, &one, 1, 0, &product,
              1);
  mkl_get_version(&version);
  return version.Processor;
}
