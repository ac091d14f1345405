/* Reads a factorization: whether it is stable, and whether its matrix is singular. Sizes are those
 * of the scaled matrix, whose largest entries are near 1. Each limit is a power of the type's
 * epsilon, and the figures in the comments are for double. */
#include "api/blocks.h"
#include "solve/condition.h"
#include "support/memory.h"

#include <math.h>

/* The preparation is out of date when the largest scaled entry is this many times off 1. */
static const double SCALE_DRIFT = 1e3;

/* Within a tile a pivot is this good, where that costs only a swap. */
static const double TILE_THRESHOLD = 0.1;

/* A multiplier may reach 7e5, and growth 7e7. That is lax, since delaying means planning again, and
 * refinement wins back the digits that such a pivot loses. */
static const double MULTIPLIER_POWER = -0.375, GROWTH_POWER = -0.5;

/* A pivot under 1e-6, or under 2e-10 of the largest entry of U, may be a zero lost in rounding. */
static const double SUSPECT_POWER = 0.375, SUSPECT_AFTER_GROWTH_POWER = 0.625;

/* A matrix is singular when rcond is under 1e-15, from factors that grew by little. */
static const double SINGULAR_EPSILONS = 4.5, SMALL_GROWTH = 16;

static double epsilon_of(const ilium_solver *solver) {
  return scalar_epsilon(solver->analysis.matrix.scalar);
}

struct pivot_rules pivot_rules_for(ilium_scalar scalar) {
  return (struct pivot_rules){.threshold = TILE_THRESHOLD,
                              .negligible = scalar_epsilon(scalar),
                              .multiplier_limit = pow(scalar_epsilon(scalar), MULTIPLIER_POWER)};
}

double pivot_growth(const struct factor_report *report) {
  return report->largest_upper <= report->largest_entry || report->largest_entry == 0
             ? 1
             : report->largest_upper / report->largest_entry;
}

bool is_in_scale(const struct factor_report *report) {
  return report->largest_entry < SCALE_DRIFT && report->largest_entry > 1 / SCALE_DRIFT;
}

static bool is_stable(const struct factor_report *report, double epsilon) {
  return report->largest_multiplier < pow(epsilon, MULTIPLIER_POWER) &&
         pivot_growth(report) < pow(epsilon, GROWTH_POWER) && isfinite(report->largest_inverse);
}

static bool has_suspect_pivot(const struct factor_report *report, double epsilon) {
  const double suspect = fmax(report->largest_entry * pow(epsilon, SUSPECT_POWER),
                              report->largest_upper * pow(epsilon, SUSPECT_AFTER_GROWTH_POWER));
  return report->perturbed > 0 || !(report->largest_inverse * suspect < 1);
}

bool factors_are_stable(const ilium_solver *solver) {
  return is_stable(&solver->factorization.report, epsilon_of(solver));
}

bool report_is_clean(const struct factor_report *report, ilium_scalar scalar) {
  return is_in_scale(report) && is_stable(report, scalar_epsilon(scalar)) &&
         !has_suspect_pivot(report, scalar_epsilon(scalar));
}

bool is_singular(const ilium_solver *solver) {
  const struct factorization *factorization = &solver->factorization;
  return (factorization->fresh && solver->analysis.preparation.deficiency > 0) ||
         (factorization->has_rcond &&
          factorization->rcond < SINGULAR_EPSILONS * epsilon_of(solver));
}

bool grew_little(const struct factor_report *report) {
  return pivot_growth(report) <= SMALL_GROWTH;
}

bool has_inertia(const struct analysis *analysis) {
  return method_conjugates(analysis->method) ||
         (analysis->method == METHOD_LDLT && !scalar_is_complex(analysis->matrix.scalar));
}

bool verdict_is_in_doubt(const ilium_solver *solver) {
  const struct factorization *factorization = &solver->factorization;
  const double growth = pivot_growth(&factorization->report);
  return factorization->has_rcond && !grew_little(&factorization->report) &&
         !(factorization->rcond > SINGULAR_EPSILONS * epsilon_of(solver) * growth);
}

struct system oriented_system(ilium_solver *solver, ilium_operation operation) {
  struct analysis *analysis = &solver->analysis;
  const bool transposed = analysis->method == METHOD_LU && operation != ILIUM_PLAIN;
  const bool conjugated =
      scalar_is_complex(analysis->matrix.scalar) &&
      operation == (method_conjugates(analysis->method) ? ILIUM_TRANSPOSE : ILIUM_ADJOINT);
  return (struct system){
      .device = analysis->device,
      .factors = &analysis->resident_plan.tables,
      .matrix = &analysis->resident_matrix.rows,
      .orientation = {.transposed = transposed, .conjugated = conjugated},
      .rounded = analysis->approximation.single ? &analysis->approximation.rounded : NULL,
      .approximate = factors_are_approximate(analysis)};
}

ilium_status estimate_condition(ilium_solver *solver, bool wanted) {
  struct factorization *factorization = &solver->factorization;
  const struct analysis *analysis = &solver->analysis;
  if (factorization->has_rcond || factors_are_approximate(analysis) ||
      !(wanted || has_suspect_pivot(&factorization->report, epsilon_of(solver))))
    return ILIUM_OK;
  const double growth =
      grew_little(&factorization->report) ? 1 : pivot_growth(&factorization->report);
  const double doubtful = SINGULAR_EPSILONS * epsilon_of(solver) * growth;
  if (!wanted && lean_rcond_exceeds(solver, doubtful)) return ILIUM_OK;
  const struct system system = oriented_system(solver, ILIUM_ADJOINT);
  const void *values = NULL;
  void *owned = NULL;
  ilium_status status = fetch_values(solver, &values, &owned);
  if (status == ILIUM_OK)
    status = FOR_SCALAR(analysis->matrix.scalar, estimate_rcond)(
        &system, &analysis->matrix.rows, values, &analysis->preparation, wanted ? 0 : doubtful,
        &factorization->rcond);
  memory_free(owned);
  factorization->has_rcond = status == ILIUM_OK && !isnan(factorization->rcond);
  return status;
}

/* In a singular matrix, the pivots that rounding alone could have left, or else those near the
 * smallest. The rounding in a pivot grows with the number of unknowns that it sums over. */
static double null_pivot_size(const ilium_solver *solver) {
  const struct factor_report *report = &solver->factorization.report;
  if (!is_singular(solver)) return 0;
  const double rounding =
      epsilon_of(solver) * fmax(1, report->largest_upper) * fmax(solver->analysis.tree.n, 64);
  return fmax(fmin(rounding, sqrt(epsilon_of(solver))), 4 / report->largest_inverse);
}

ilium_status summarize_pivots(ilium_solver *solver) {
  struct factorization *factorization = &solver->factorization;
  const struct analysis *analysis = &solver->analysis;
  if (factorization->has_summary) return ILIUM_OK;
  TRY(estimate_condition(solver, false));
  const struct tree order = eliminated_pivots(analysis);
  struct pivots pivots = {0};
  ilium_status status = pivots_fetch(analysis->device, &analysis->resident_plan.tables, &pivots);
  if (status == ILIUM_OK)
    status = pivots_summarize(&solver->context, &pivots, &order, &analysis->preparation,
                              null_pivot_size(solver), &factorization->summary);
  if (status == ILIUM_OK && pivots.n > 0)
    factorization->weakest_column = pivots_column(&pivots, &order, factorization->summary.weakest);
  pivots_free(&pivots);
  factorization->has_summary = status == ILIUM_OK;
  return status;
}
