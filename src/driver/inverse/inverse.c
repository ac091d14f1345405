/* Entries of A⁻¹. Takahashi's recurrence gives those in the fronts, if the factors can be read and
 * trusted and the device has room. Checked solves give all others. */
#include "driver/inverse/inverse.h"

#include "support/memory.h"

#include <string.h>

struct inversion {
  struct places places;
  int64_t *missed; /* NULL for all places */
  int64_t missed_count;
  void *staged; /* the entries on the host, for a caller on the GPU */
};

/* The option singular lets a factorization succeed without a verdict, but there is no inverse. */
static ilium_status check_regular(struct driver *driver) {
  const bool has_no_verdict = driver->options.singular == SINGULAR_SOLVE;
  if (driver->analysis.batch && has_no_verdict)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the inverses of a batch need each system's verdict; set the option singular to "
                "report, and factor again");
  if (driver->analysis.batch) return check_usable(driver);
  if (has_no_verdict && driver->factorization.complete) TRY(examine_factors(driver));
  if (!is_singular(driver)) return check_usable(driver);
  const struct preparation *preparation = &driver->analysis.preparation;
  const int32_t column = preparation->deficiency > 0 ? preparation->unmatched_column
                                                     : driver->factorization.singularity.column;
  return FAIL(&driver->context, ILIUM_SINGULAR,
              "the matrix is singular, so it has no inverse: column %d depends on others; look for "
              "a missing equation or boundary condition",
              column + driver->context.base);
}

/* Takes stricter pivots until the recurrence can be trusted, or there are none. */
static ilium_status trust_factors(struct driver *driver, bool *trusted) {
  *trusted = false;
  for (bool retried = true; retried && !obstacle_to_reading(driver);) {
    TRY(make_faithful_fronts(driver));
    TRY(check_regular(driver));
    if (!driver->factorization.faithful) break;
    TRY(check_recurrence(driver, trusted));
    if (*trusted) break;
    TRY(doubt_factors(driver, true, &retried));
  }
  return ILIUM_OK;
}

/* Solves may replace the factors, and the plan with them. So what they need of it is copied. */
static ilium_status keep_missed(struct context *context, const struct resident_inverse *inverse,
                                struct inversion *inversion) {
  const struct places *kept = &inverse->places;
  if (inversion->places.count == 0 && kept->rows) {
    TRY(places_allocate(context, kept->count, &inversion->places));
    memcpy(inversion->places.rows, kept->rows, sizeof *kept->rows * (size_t)kept->count);
    memcpy(inversion->places.columns, kept->columns, sizeof *kept->rows * (size_t)kept->count);
  }
  inversion->places.count = kept->count;
  if (inversion->missed_count == kept->count) return ILIUM_OK;
  inversion->missed = NEW(context, int64_t, inversion->missed_count);
  if (!inversion->missed) return OUT_OF_MEMORY(context);
  memcpy(inversion->missed, inverse->plan.missed,
         sizeof *inversion->missed * (size_t)inversion->missed_count);
  return ILIUM_OK;
}

static ilium_status find_entries(struct driver *driver, struct inversion *inversion, void *values,
                                 ilium_memory memory) {
  struct context *context = &driver->context;
  struct factors *factors = &driver->analysis.factors;
  const int64_t count = inversion->missed_count = inversion->places.count;
  const int64_t bytes = count * (int64_t)scalar_size(driver->analysis.matrix.scalar);
  const struct device *carrier = NULL;
  bool recurs = false;
  TRY(trust_factors(driver, &recurs));
  TRY(find_carrier(driver, memory, &carrier));
  if (recurs) {
    TRY(resident_inverse_prepare(factors, &inversion->places, &factors->inverse));
    recurs = resident_inverse_fits(factors->inverse, factors);
    if (recurs) inversion->missed_count = factors->inverse->plan.missed_count;
    if (inversion->missed_count == 0)
      return resident_inverse_replay(factors->inverse, factors, carrier, values);
    TRY(keep_missed(context, factors->inverse, inversion));
  }
  void *on_host = memory == ILIUM_HOST ? values : (inversion->staged = NEW(context, char, bytes));
  if (!on_host) return OUT_OF_MEMORY(context);
  if (recurs)
    TRY(resident_inverse_replay(factors->inverse, factors, factors->runtime.device, on_host));
  const ilium_status status = solve_for_entries(driver, &inversion->places, inversion->missed_count,
                                                inversion->missed, on_host);
  if (status == ILIUM_OK || status == ILIUM_INACCURATE) TRY(check_regular(driver));
  TRY(status);
  if (memory == ILIUM_HOST) return ILIUM_OK;
  TRY(device_copy(carrier, values, on_host, bytes));
  return device_finish(carrier);
}

static ilium_status invert(struct driver *driver, bool diagonal, const ilium_matrix *pattern,
                           struct inversion *inversion, void *values, ilium_memory memory) {
  TRY(follow_array(driver, memory, values, false));
  TRY(enter_device(driver));
  TRY(fold_change(driver));
  TRY(check_regular(driver));
  inversion->places.count = driver->analysis.matrix.rows.n;
  if (!diagonal) TRY(list_places(driver, pattern, &inversion->places));
  if (inversion->places.count == 0) return ILIUM_OK;
  if (!values) return FAIL(&driver->context, ILIUM_INVALID, "the place for the entries is NULL");
  return find_entries(driver, inversion, values, memory);
}

ilium_status driver_get_inverse(struct driver *driver, bool diagonal, const ilium_matrix *pattern,
                                void *values, ilium_memory memory) {
  struct inversion inversion = {0};
  const ilium_status status = invert(driver, diagonal, pattern, &inversion, values, memory);
  places_free(&inversion.places);
  memory_free(inversion.missed);
  memory_free(inversion.staged);
  return status;
}
