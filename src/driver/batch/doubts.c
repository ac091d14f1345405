/* Finds the systems that the forest's factors do not serve: by their pivots, by a random solve, and
 * by their own errors. While the forest's one report is clean, the first costs nothing. */
#include "driver/batch/batch.h"
#include "solve/screen.h"

#include <math.h>

static int32_t largest_order(const struct batch *batch) {
  int32_t largest = 0;
  for (int32_t s = 0; s < batch->count; ++s)
    largest = MAX(largest, batch->members[s].matrix.rows.n);
  return largest;
}

/* A system's own report, as far as its pivots tell it. Its entries are near 1 unless the forest has
 * larger ones, and are then taken to be as large as its pivots. */
static bool has_clean_pivots(const struct batch *batch, const struct pivots *pivots,
                             const struct member *member) {
  const struct driver *driver = batch->driver;
  const int32_t n = member->matrix.rows.n;
  const struct pivot_sizes sizes = pivots_measure(pivots, member->first_row, member->first_row + n);
  const struct factor_report report = {
      .largest_entry = is_in_scale(&driver->factorization.report) ? 1 : sizes.largest,
      .largest_multiplier = sizes.failed ? INFINITY : 0,
      .largest_upper = sizes.largest,
      .largest_inverse = sizes.largest_inverse};
  return report_is_clean(driver, &report, n);
}

/* A Cholesky factorization that met a negative pivot has stopped, and serves no member. */
ilium_status choose_doubtful(struct batch *batch, int32_t *new_count) {
  const struct analysis *analysis = &batch->driver->analysis;
  const struct factor_report *report = &batch->driver->factorization.report;
  const bool looks =
      !report->indefinite && !report_is_clean(batch->driver, report, largest_order(batch));
  struct pivots pivots = {0};
  const ilium_status status = looks ? factors_fetch_pivots(&analysis->factors, &pivots) : ILIUM_OK;
  *new_count = 0;
  for (int32_t s = 0; s < batch->count && status == ILIUM_OK; ++s) {
    struct member *member = &batch->members[s];
    member->was_doubtful = member->unfit || (looks && !has_clean_pivots(batch, &pivots, member));
    member->chosen = (report->indefinite || member->was_doubtful) && member->matrix.rows.n > 0;
    *new_count += member->chosen && member->was_doubtful && !member->isolated;
  }
  pivots_free(&pivots);
  return status;
}

/* Chooses, beside those already chosen, the members that exact factors cannot show to be far from
 * singular. Approximate ones have been probed. */
static ilium_status screen_forest(struct batch *batch) {
  struct driver *driver = batch->driver;
  struct factorization *factorization = &driver->factorization;
  const struct system system = oriented_system(driver, ILIUM_PLAIN);
  if (factorization->examined || !factorization->complete || is_approximate(system.factors) ||
      driver->options.singular == SINGULAR_SOLVE || system.matrix->n == 0)
    return ILIUM_OK;
  for (int32_t s = 0; s < batch->count; ++s) batch->marks[s] = batch->members[s].chosen;
  TRY(screen_systems(&system, rounding_doubt(&(struct factor_report){0}, system.matrix->scalar),
                     &driver->analysis.vectors, batch->marks));
  for (int32_t s = 0; s < batch->count; ++s) batch->members[s].chosen = batch->marks[s];
  factorization->singularity.distance = INFINITY; /* of the systems that are left */
  factorization->examined = true;
  return ILIUM_OK;
}

ilium_status isolate_doubtful(struct batch *batch) {
  struct analysis *analysis = &batch->driver->analysis;
  if (!analysis->was_examined) TRY(screen_forest(batch));
  analysis->was_examined = true;
  for (int32_t s = 0; s < batch->count; ++s)
    if (!batch->members[s].chosen) dismiss_isolated(&batch->members[s]);
  TRY(factor_alone(batch));
  reset_verdicts(batch);
  return ILIUM_OK;
}

/* Gives each member its worst errors over the vectors. */
static ilium_status solve_together(struct batch *batch, ilium_operation operation, int32_t count,
                                   struct solve_outcome *outcome) {
  struct driver *driver = batch->driver;
  struct solve_vectors *vectors = &driver->analysis.vectors;
  struct system system;
  for (int32_t s = 0; s < batch->count; ++s) batch->marks[s] = batch->members[s].isolated;
  TRY(find_system(driver, operation, &system));
  TRY(solve_and_refine(&system, solve_tolerance(driver), count, batch->marks, vectors, outcome));
  for (int32_t s = 0; s < batch->count; ++s) {
    struct errors *worst = &batch->members[s].errors;
    *worst = vectors->errors[s];
    for (int64_t k = 1; k < count; ++k)
      *worst = worse_errors(*worst, vectors->errors[k * batch->count + s]);
  }
  return ILIUM_OK;
}

/* Those that missed the tolerance, and those that may be singular. A shared step may inflate any x,
 * so where singular systems are to be solved, a large one is enough. */
static ilium_status choose_unsolved(struct batch *batch) {
  const struct driver *driver = batch->driver;
  const bool solves_singular = driver->options.singular == SINGULAR_SOLVE;
  const double suspect = suspect_amplification(driver->analysis.matrix.scalar);
  const double tolerance = solve_tolerance(driver);
  bool screens = false;
  for (int32_t s = 0; s < batch->count; ++s) {
    struct member *member = &batch->members[s];
    const bool dwarfs = !member->isolated && member->errors.amplification > suspect;
    member->chosen =
        !(errors_excess(member->errors, tolerance) <= 1) || (dwarfs && solves_singular);
    screens |= dwarfs;
  }
  if (screens) TRY(screen_forest(batch));
  for (int32_t s = 0; s < batch->count; ++s)
    batch->members[s].chosen &= !batch->members[s].isolated;
  return ILIUM_OK;
}

static double worse(double earlier, double latest, bool is_first) {
  return is_first || !(latest <= earlier) ? latest : earlier;
}

ilium_status solve_members(struct batch *batch, ilium_operation operation, int64_t first,
                           int32_t count, struct solve_outcome *outcome) {
  if (batch->driver->factorization.complete) TRY(solve_together(batch, operation, count, outcome));
  TRY(choose_unsolved(batch));
  TRY(factor_alone(batch));
  for (int32_t s = 0; s < batch->count; ++s) batch->members[s].chosen = batch->members[s].isolated;
  TRY(solve_alone(batch, operation, first, count));

  struct errors *all = &outcome->errors;
  *all = (struct errors){0};
  for (int32_t s = 0; s < batch->count; ++s) {
    ilium_verdict *verdict = &batch->members[s].verdict;
    const struct errors own = batch->members[s].errors;
    verdict->backward_error = worse(verdict->backward_error, own.normwise, first == 0);
    verdict->componentwise_error =
        worse(verdict->componentwise_error, own.componentwise, first == 0);
    all->normwise = fmax(all->normwise, own.normwise);
    all->componentwise = fmax(all->componentwise, own.componentwise);
  }
  return ILIUM_OK;
}
