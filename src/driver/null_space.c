/* A basis of the null space, with as many vectors as the verdict counts null pivots. */
#include "driver/update/update.h"
#include "solve/nullity.h"
#include "support/convert.h"
#include "support/memory.h"

/* The times the tolerance that a vector's residual may be, as for the componentwise error. */
static const double ALLOWANCE = 100;

/* Factors that are fit to solve a singular system also show its rank. So the steps of recovery are
 * those of singular=solve, and then the caller's verdict stands again. */
static ilium_status reveal_rank(struct driver *driver, bool missed, bool *retried) {
  const int choice = driver->options.singular;
  *retried = false;
  if (has_pending_change(driver)) return missed ? doubt_change(driver, true, retried) : ILIUM_OK;
  driver->options.singular = SINGULAR_SOLVE;
  ilium_status status = driver->factorization.complete ? ILIUM_OK : settle_factors(driver);
  if (status == ILIUM_OK) status = tighten_unless_regular(driver);
  driver->factorization.doubted = false;
  if (status == ILIUM_OK) status = doubt_factors(driver, missed, retried);
  driver->options.singular = choice;
  driver->factorization.usable &= choice == SINGULAR_SOLVE || !is_singular(driver);
  driver->factorization.judged = true;
  return status;
}

static ilium_status write_basis(struct driver *driver, const struct null_space_request *request,
                                struct null_basis *basis) {
  const struct matrix *matrix = &driver->analysis.matrix;
  const int64_t size = (int64_t)scalar_size(matrix->scalar), bytes = matrix->rows.n * size;
  if (request->operation == ILIUM_TRANSPOSE)
    FOR_SCALAR(matrix->scalar, conjugate_all)(basis->vectors, basis->count * matrix->rows.n);
  return driver_carry(driver, request->basis, request->memory,
                      &(struct transfer){request->basis, basis->vectors, bytes, basis->count,
                                         MAX(request->stride * size, bytes), bytes, false});
}

/* Writes the vectors if their residuals are small, and gives the largest in units of what it may
 * be. */
static ilium_status try_basis(struct driver *driver, const struct null_space_request *request,
                              int64_t count, double *excess) {
  const struct matrix *matrix = &driver->analysis.matrix;
  struct null_basis basis = {.count = count,
                             .vectors = memory_allocate(&driver->context, count * matrix->rows.n,
                                                        scalar_size(matrix->scalar))};
  struct factored factored;
  void *owned = NULL;
  ilium_status status =
      basis.vectors ? bring_to_host(driver, request->operation != ILIUM_PLAIN, &factored, &owned)
                    : OUT_OF_MEMORY(&driver->context);
  if (status == ILIUM_OK) status = FOR_SCALAR(matrix->scalar, find_null_basis)(&factored, &basis);
  *excess = basis.residual / (ALLOWANCE * solve_tolerance(driver));
  if (status == ILIUM_OK && *excess <= 1) status = write_basis(driver, request, &basis);
  memory_free(owned);
  memory_free(basis.vectors);
  return status;
}

static ilium_status check_verdict(struct driver *driver) {
  const char *obstacle = whole_matrix_obstacle(driver);
  if (obstacle)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the null space cannot be found with %s; give the matrix to ilium_analyze",
                obstacle);
  TRY(enter_device(driver));
  const ilium_status status = fold_if_due(driver, 0);
  if (status != ILIUM_SINGULAR) TRY(status);
  if (driver->factorization.judged) return ILIUM_OK;
  return FAIL(&driver->context, ILIUM_INVALID,
              "there are no factors to find a null space with; call ilium_factor first");
}

ilium_status driver_get_null_space(struct driver *driver, const struct null_space_request *request,
                                   int64_t *dimension) {
  double excess = 0;
  *dimension = 0;
  TRY(check_verdict(driver));
  for (bool missed = false, retried = false;; missed = true) {
    const ilium_status status = reveal_rank(driver, missed, &retried);
    if (status != ILIUM_SINGULAR) TRY(status);
    if (missed && !retried) break;
    TRY(examine_factors(driver));
    if (is_singular(driver)) TRY(summarize_pivots(driver));
    *dimension = is_singular(driver) ? driver->factorization.null_pivots : 0;
    if (*dimension == 0 || request->room == 0) return ILIUM_OK;
    TRY(try_basis(driver, request, MIN(*dimension, request->room), &excess));
    if (excess <= 1) return ILIUM_OK;
  }
  const double tolerance = solve_tolerance(driver);
  return FAIL(&driver->context, ILIUM_INACCURATE,
              "a null vector's residual is %.1e, where %.0f times the tolerance is %.1e; raise the "
              "tolerance, or use more precision",
              excess * ALLOWANCE * tolerance, ALLOWANCE, ALLOWANCE * tolerance);
}
