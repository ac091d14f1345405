/* The precision `auto`. Where a card is slow in double, it takes single factors if they end sooner.
 *
 * The caller has not asked for them, so nothing may be withheld or refused on their account. A call
 * that needs exact factors has them computed first, and they stay so until the next analysis. */
#include "driver/state.h"

/* A card is slow in double if a multiply-add takes this many times as long as in single. */
static const double SLOW_IN_DOUBLE = 4;

/* What refinement adds to a solve on such a card, in seconds: once, and for each byte of exact
 * factors. Single ones take three passes over half as many, and two more residuals. */
static const double REFINING = 0.5e-3, REFINING_BYTE = 2e-12;

/* The probe costs as much as this many solves, and single factors must pay for as many more. */
enum { PROBE_SOLVES = 3, FEWEST_SOLVES = 3 };

static bool wants_exact_factors(const struct options *options) {
  return options->singular == SINGULAR_SOLVE || options->rcond == RCOND_ALWAYS ||
         options->forward_error == FORWARD_ERROR_ALWAYS;
}

bool may_choose_single(const struct driver *driver) {
  const struct options *options = &driver->options;
  return options->precision == PRECISION_AUTO && options->compression == COMPRESSION_NONE &&
         driver->analysis.layout_choice != LAYOUT_BLOCKS && !driver->peers &&
         !wants_exact_factors(options);
}

void choose_precision(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  struct approximation *approximation = &analysis->approximation;
  const struct device *device = analysis->runtime.device;
  const ilium_scalar scalar = analysis->matrix.scalar;
  if (!approximation->is_optional || scalar_is_single(scalar)) return;
  approximation->single = false;
  if (device->backend->on_host || !analysis->tree.parent) return;
  struct machine exact, single;
  ON(device, describe, scalar, &exact);
  ON(device, describe, scalar_in_single(scalar), &single);
  if (exact.costs.multiply_add < SLOW_IN_DOUBLE * single.costs.multiply_add) return;
  const double sides = method_sides(analysis->method);
  const double saved = 1e-6 * sides * analysis->tree.column_count_squares / 2 *
                       (exact.costs.multiply_add - single.costs.multiply_add) /
                       single.capacity.slots;
  const double bytes =
      sides * (double)analysis->tree.column_count_sum * (double)scalar_size(scalar);
  approximation->spare_solves = saved / (REFINING + REFINING_BYTE * bytes) - PROBE_SOLVES;
  approximation->single = approximation->spare_solves >= FEWEST_SOLVES;
}

bool is_single_by_choice(const struct analysis *analysis) {
  return analysis->approximation.single && analysis->approximation.is_optional;
}

ilium_status forgo_single(struct driver *driver) {
  if (!is_single_by_choice(&driver->analysis)) return ILIUM_OK;
  const bool has_values = driver->factorization.judged || driver->factorization.interrupted;
  TRY(enter_device(driver));
  const ilium_status status = tighten_factors(driver);
  if (!has_values) return status;
  return note_interruption(driver, status == ILIUM_OK ? settle_factors(driver) : status);
}

/* Changing once refinement has cost as much is never worse than twice the best choice. */
ilium_status forgo_single_if_due(struct driver *driver, int64_t sides) {
  const struct analysis *analysis = &driver->analysis;
  if (!is_single_by_choice(analysis)) return ILIUM_OK;
  driver->factorization.solves += DIVIDE_UP(sides, factors_solve_width(&analysis->factors));
  const bool is_due = (double)driver->factorization.solves > analysis->approximation.spare_solves;
  return is_due || wants_exact_factors(&driver->options) ? forgo_single(driver) : ILIUM_OK;
}
