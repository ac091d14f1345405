/* A simulator's matrix may have a tiny pivot at every step, and the general examination would cost
 * it ten times what its factors do. The lean form has two cheap tests, which owe nothing to the
 * scales of the columns. They start with the one that served last, under the weights that did. */
#include "driver/blocks.h"

#include "device/cpu/blocks/lean.h"
#include "solve/screen.h"
#include "support/memory.h"

/* A sum of k products is off by at most k ε / 2 of its terms. The factors and each half of a solve
 * add to that, and these are for the entries' own rounding and the inverted pivots'. */
static const double MORE_EPSILONS = 4.5;

enum { MOST_WEIGHINGS = 2, PAUSES = 7 };

/* The δ of device/cpu/blocks/bounds.c. */
static double doubt_in_product(const struct factor_tables *tables) {
  return (MORE_EPSILONS + tables->blocks->lean.longest_row) * scalar_epsilon(tables->scalar) *
         (scalar_is_complex(tables->scalar) ? 2 : 1);
}

static bool passes_bound(const struct driver *driver) {
  const struct factor_tables *tables = &driver->analysis.factors.tables;
  const struct factor_report *report = &driver->factorization.report;
  const double norm = report->largest_entry * (1 + tables->blocks->lean.longest_row);
  const struct bound_limits limits = {STALLED / doubt_in_product(tables),
                                      1 / (rounding_doubt(report, tables->scalar) * norm)};
  return FOR_SCALAR(tables->scalar, lean_bound_is_under)(tables, driver->analysis.clearance.weights,
                                                         limits);
}

static bool passes_sample(const struct analysis *analysis) {
  const struct factor_tables *tables = &analysis->factors.tables;
  const double size = FOR_SCALAR(tables->scalar, lean_sample)(tables, analysis->clearance.weights);
  return chance_of_hiding(1, size, doubt_in_product(tables)) < EACH_OF_TWO_HIDES;
}

/* The best weights are the Perron vector of G |F⁻¹|, and a sample is a step of the power method.
 * False if it has overflowed. */
static bool weigh_by_sample(const struct factor_tables *tables, double *weights) {
  const double *products = tables->scratch, epsilon = scalar_epsilon(tables->scalar);
  double sum = 0;
  for (int32_t k = 0; k < tables->n; ++k) sum += products[k];
  if (!(sum > 0 && isfinite(sum))) return false;
  for (int32_t k = 0; k < tables->n; ++k) weights[k] = products[k] / sum + epsilon * epsilon;
  return true;
}

static ilium_status try_new_weights(struct driver *driver, bool *cleared) {
  struct analysis *analysis = &driver->analysis;
  const struct factor_tables *tables = &analysis->factors.tables;
  double **weights = &analysis->clearance.weights;
  if (!*weights) *weights = NEW(&driver->context, double, tables->n);
  if (!*weights) return OUT_OF_MEMORY(&driver->context);
  for (int round = 0; round < MOST_WEIGHINGS && !*cleared && weigh_by_sample(tables, *weights);
       ++round)
    *cleared = passes_sample(analysis);
  return ILIUM_OK;
}

ilium_status clear_lean_factors(struct driver *driver, bool *cleared) {
  struct analysis *analysis = &driver->analysis;
  struct clearance *last = &analysis->clearance;
  *cleared = false;
  if (!is_lean(&analysis->factors.layout.blocks) || driver->factorization.report.perturbed > 0)
    return ILIUM_OK;
  *cleared = last->by_sample && passes_sample(analysis);
  if (*cleared) return ILIUM_OK;
  *cleared = passes_bound(driver);
  last->by_sample = false;
  if (*cleared) return ILIUM_OK;
  if (last->pauses > 0) {
    --last->pauses;
    return ILIUM_OK;
  }
  *cleared = passes_sample(analysis);
  if (!*cleared) TRY(try_new_weights(driver, cleared));
  if (!*cleared) clearance_free(last);
  last->by_sample = *cleared;
  last->pauses = *cleared ? 0 : PAUSES;
  return ILIUM_OK;
}

void clearance_free(struct clearance *clearance) {
  memory_free(clearance->weights);
  *clearance = (struct clearance){0};
}
