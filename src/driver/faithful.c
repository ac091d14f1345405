/* Some results are read from the factors, and have no residual by which to check them. So the
 * factors are checked instead: they are faithful if one pass through them, with no refinement,
 * solves a random system almost to the tolerance. Those that are not get stricter pivots. */
#include "driver/blocks.h"
#include "solve/screen.h"

/* The times the tolerance that such a pass may miss by, in double and in single, and the error that
 * this comes to at the default tolerance. */
static const double ALLOWANCE[] = {100, 10}, MOST_ALLOWED[] = {1e-12, 5e-5};

const char *obstacle_to_reading(const struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  if (analysis->batch) return "a batch";
  if (analysis->schur) return "a Schur complement";
  if (analysis->runtime.peers) return "several ranks";
  if (analysis->layout_choice == LAYOUT_BLOCKS) return "the layout blocks";
  if (analysis->approximation.compression > 0) return "compression";
  return analysis->approximation.single && !is_single_by_choice(analysis) ? "mixed precision"
                                                                          : NULL;
}

/* No factors do better than rounding, and a tolerance that is loose already gets no allowance. */
double reading_tolerance(const struct driver *driver) {
  const ilium_scalar scalar = driver->analysis.matrix.scalar;
  const bool single = scalar_is_single(scalar);
  const double tolerance = fmax(solve_tolerance(driver), scalar_epsilon(scalar));
  return fmax(tolerance, fmin(ALLOWANCE[single] * tolerance, MOST_ALLOWED[single]));
}

/* Growth may put all of the error in one column, which a single x can miss by chance. */
static int draws_for(const struct driver *driver) {
  enum { DRAWS_AFTER_GROWTH = 4 };
  return grew_little(&driver->factorization.report) ? 1 : DRAWS_AFTER_GROWTH;
}

/* Raises the errors to those for b. */
static ilium_status add_one_pass(const struct system *system, const void *b,
                                 struct solve_vectors *vectors, struct errors *errors) {
  TRY(system_substitute(system, 1, b, vectors->x));
  TRY(system_measure(system, 1, b, vectors->x, vectors->residual, NULL, vectors->norms));
  *errors = worse_errors(*errors, errors_of(vectors->norms));
  return ILIUM_OK;
}

static ilium_status measure_random_passes(struct driver *driver, int draws, struct errors *errors) {
  struct solve_vectors *vectors = &driver->analysis.vectors;
  const struct system system = oriented_system(driver, ILIUM_PLAIN);
  *errors = (struct errors){0};
  TRY(solve_vectors_reserve(&system, 1, vectors));
  for (int draw = 0; draw < draws; ++draw) {
    TRY(draw_side(&system, true, draw, vectors->trial));
    TRY(add_one_pass(&system, vectors->trial, vectors, errors));
  }
  return ILIUM_OK;
}

ilium_status measure_pass_error(struct driver *driver, double *error) {
  struct errors errors;
  TRY(measure_random_passes(driver, 1, &errors));
  *error = fmax(errors.normwise, errors.componentwise);
  return ILIUM_OK;
}

/* The x of a singular matrix is so large that its backward error is small whatever the factors. So
 * an x that dwarfs b has the matrix examined, as in a solve. */
static ilium_status judge_factors(struct driver *driver, bool *retried) {
  struct errors errors;
  TRY(measure_random_passes(driver, draws_for(driver), &errors));
  const bool missed = errors_excess(errors, reading_tolerance(driver)) > 1;
  *retried = false;
  if (missed || errors.amplification > suspect_amplification(driver->analysis.matrix.scalar))
    TRY(doubt_factors(driver, missed, retried));
  driver->factorization.faithful = !missed && !*retried && !is_singular(driver);
  return ILIUM_OK;
}

/* Out of the lean form, an annex or single precision, or from several devices. */
static ilium_status gather_in_fronts(struct driver *driver) {
  driver->analysis.layout_choice = LAYOUT_FRONTS;
  TRY(forgo_single(driver));
  TRY(forgo_annex(driver));
  if (stop_sharing(driver)) return settle_factors(driver);
  if (!uses_blocks(&driver->analysis)) return ILIUM_OK;
  if (is_lean_indefinite(&driver->analysis)) take_fronts(driver);
  drop_plan(driver);
  sequence_free(&driver->analysis.sequence);
  TRY(build_whole_tree(driver));
  return settle_factors(driver);
}

ilium_status note_interruption(struct driver *driver, ilium_status status) {
  driver->factorization.interrupted =
      !driver->factorization.usable && (status == ILIUM_RESOURCES || status == ILIUM_CANCELLED);
  return status;
}

ilium_status resume_factors(struct driver *driver) {
  if (!driver->factorization.interrupted) return ILIUM_OK;
  TRY(enter_device(driver));
  return note_interruption(driver, settle_factors(driver));
}

static ilium_status find_faithful_fronts(struct driver *driver) {
  struct factorization *factorization = &driver->factorization;
  TRY(gather_in_fronts(driver));
  factorization->faithful |= driver->analysis.matrix.rows.n == 0;
  factorization->faithful &= !is_singular(driver); /* as a solve may have found since */
  for (bool retried = true; retried && !factorization->faithful;)
    TRY(judge_factors(driver, &retried));
  return ILIUM_OK;
}

ilium_status make_faithful_fronts(struct driver *driver) {
  TRY(check_usable(driver));
  TRY(enter_device(driver));
  return note_interruption(driver, find_faithful_fronts(driver));
}

/* L and U leave Ilium's refinement behind, so they get every swap that costs no fill. A caller who
 * names the order would rather have few. */
static ilium_status swap_freely(struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  struct factorization *factorization = &driver->factorization;
  if (analysis->method != METHOD_LU || factorization->swaps_freely || analysis->given_order ||
      analysis->request.ordering == ORDERING_NATURAL ||
      factorization->report.largest_multiplier <= 1)
    return ILIUM_OK;
  factorization->swaps_freely = true;
  factorization->complete = false;
  return settle_factors(driver);
}

/* For a random b, a few large entries of x can hide what is wrong with the factors' other columns.
 * For b = A v, x is near a v that has none, and the residual (L U - A) x weighs all columns alike.
 */
static ilium_status measure_product(struct driver *driver, double *error) {
  struct solve_vectors *vectors = &driver->analysis.vectors;
  const struct system system = oriented_system(driver, ILIUM_PLAIN);
  struct errors errors = {0};
  TRY(solve_vectors_reserve(&system, 1, vectors));
  for (int draw = 0; draw < draws_for(driver); ++draw) {
    TRY(draw_side(&system, false, draw, vectors->x));
    TRY(system_residual(&system, NULL, vectors->x, vectors->trial));
    TRY(add_one_pass(&system, vectors->trial, vectors, &errors));
  }
  *error = errors.normwise;
  return ILIUM_OK;
}

static ilium_status find_faithful_product(struct driver *driver, double *error) {
  TRY(gather_in_fronts(driver));
  TRY(swap_freely(driver));
  *error = 0;
  for (bool retried = driver->analysis.matrix.rows.n > 0; retried;) {
    TRY(measure_product(driver, error));
    if (*error <= reading_tolerance(driver)) break;
    TRY(doubt_factors(driver, true, &retried));
  }
  return ILIUM_OK;
}

ilium_status make_faithful_product(struct driver *driver, double *error) {
  TRY(check_usable(driver));
  TRY(enter_device(driver));
  return note_interruption(driver, find_faithful_product(driver, error));
}
