/* Solves with G, where a positive definite A is G Gᴴ. Only Cholesky's factors give a G. */
#include "driver/state.h"

static ilium_status check_method(struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  if (analysis->method == METHOD_CHOLESKY) return ILIUM_OK;
  const char *cause =
      analysis->method_choice != CHOOSE_AUTO
          ? "the option method chose other factors than Cholesky's; use the method cholesky or auto"
      : has_inertia(analysis)
          ? "this one, or an earlier one of its pattern, had a pivot that is not positive; shift "
            "the matrix, or analyze it again if it is definite now"
          : "this one is not Hermitian, or an earlier one of its pattern was not; give one "
            "triangle, or the mean of A and its conjugate transpose";
  return FAIL(&driver->context, ILIUM_INVALID,
              "a half solve needs a positive definite matrix, and %s", cause);
}

ilium_status driver_solve_half(struct driver *driver, const struct solve_request *request) {
  struct context *context = &driver->context;
  const char *obstacle = obstacle_to_reading(driver);
  if (obstacle)
    return FAIL(context, ILIUM_INVALID,
                "a half solve does not work with %s; analyze the matrix without that", obstacle);
  TRY(follow_array(driver, request->memory, request->b, false));
  TRY(follow_array(driver, request->memory, request->x, false));
  TRY(fold_change(driver));
  TRY(check_usable(driver));
  if (driver->analysis.matrix.rows.n == 0) return ILIUM_OK;
  TRY(forgo_single(driver));
  TRY(check_method(driver));
  TRY(make_faithful_fronts(driver));
  TRY(check_method(driver)); /* which factoring again may have changed */
  if (is_singular(driver))
    return FAIL(context, ILIUM_SINGULAR,
                "a half solve needs a positive definite matrix, and this one is singular to "
                "working precision; add a small shift to its diagonal");
  if (!driver->factorization.faithful)
    return FAIL(context, ILIUM_INACCURATE,
                "the factors miss a backward error of %.1e, and a half solve cannot be refined; "
                "raise the tolerance, or use more precision",
                reading_tolerance(driver));
  return solve_in_form(driver, request, (struct solve_form){.halves = true});
}
