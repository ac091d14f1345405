/* Approximate factors: in single precision, compressed, or both. They only precondition. When they
 * fail the probe or a solve, they are tightened and computed again, and in the end are exact. Only
 * exact factors call a matrix singular, indefinite or beyond the tolerance. */
#include "driver/state.h"
#include "plan/ranks/mapping.h"

#include <math.h>

/* Compression tightens by this factor, and ends below this power of epsilon: 1e-11 in double. */
static const double TIGHTENING = 1e-3, TIGHTEST_POWER = 0.7;

static const double COMPRESSION_TOLERANCE = 1e-4;

/* Blocks that keep this part of their dense size do not repay their slower products. */
static const double FUTILE_SHARE = 0.97;

static const double SPARING_FRONT_COST = 3000, SPARING_CONTRIBUTION_COST = 10;

void choose_approximation(struct driver *driver) {
  const double tolerance = driver->options.compression_tolerance;
  driver->analysis.approximation.format = (enum compression)driver->options.compression;
  driver->analysis.approximation.packing_room = 1;
  if (driver->options.compression != COMPRESSION_NONE)
    driver->analysis.approximation.compression = tolerance > 0 ? tolerance : COMPRESSION_TOLERANCE;
  driver->analysis.approximation.single = driver->options.precision == PRECISION_MIXED &&
                                          !scalar_is_single(driver->analysis.matrix.scalar);
}

/* Small fronts are half of compressed factors. A GPU's usual merges would add a quarter to those of
 * a 3D problem, and save it no time. */
struct amalgamation amalgamation_for(const struct analysis *analysis) {
  const struct amalgamation usual = analysis->machine.amalgamation;
  if (analysis->approximation.compression == 0) return usual;
  return (struct amalgamation){.front_cost = MIN(usual.front_cost, SPARING_FRONT_COST),
                               .contribution_cost =
                                   MIN(usual.contribution_cost, SPARING_CONTRIBUTION_COST),
                               .sparing = true,
                               .ranks = usual.ranks};
}

bool factors_are_approximate(const struct analysis *analysis) {
  return analysis->approximation.single || analysis->approximation.compression > 0;
}

ilium_scalar factor_scalar(const struct analysis *analysis) {
  const ilium_scalar scalar = analysis->matrix.scalar;
  return analysis->approximation.single ? scalar_in_single(scalar) : scalar;
}

const char *factors_name(const struct analysis *analysis) {
  static const char *const NAMES[2][2] = {{"exact", "compressed"}, {"single", "single compressed"}};
  return NAMES[analysis->approximation.single][analysis->approximation.compression > 0];
}

ilium_status tighten_factors(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  struct approximation *approximation = &analysis->approximation;
  const bool hopeless = driver->factorization.fresh && analysis->preparation.deficiency > 0;
  const double tighter = hopeless ? 0 : approximation->compression * TIGHTENING;
  const double tightest = pow(scalar_epsilon(analysis->matrix.scalar), TIGHTEST_POWER);
  drop_plan(driver);
  approximation->is_optional = false;
  approximation->compression = tighter < tightest ? 0 : tighter;
  approximation->single &= approximation->compression > FLT_EPSILON;
  describe_machine(runtime_holder(&analysis->runtime), factor_scalar(analysis),
                   analysis->machine.capacity, &analysis->machine);
  if (analysis->runtime.peers)
    amalgamate_for_ranks(analysis->runtime.peers->count, &analysis->machine.amalgamation);
  driver->factorization.delays = 0;
  if (!approximation->left_cholesky) return ILIUM_OK;
  approximation->left_cholesky = false;
  return refresh_preparation(driver, true);
}

void end_futile_compression(struct driver *driver) {
  const struct factors *factors = &driver->analysis.factors;
  const double dense = (double)factors->layout.lowrank.dense_bytes;
  if (dense == 0 || (double)store_bytes(&factors->store) < FUTILE_SHARE * dense) return;
  drop_plan(driver);
  driver->analysis.approximation.compression = 0;
}

ilium_status probe_factors(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  struct factorization *factorization = &driver->factorization;
  if (factorization->has_probe) return ILIUM_OK;
  const struct system system = oriented_system(driver, ILIUM_PLAIN);
  TRY(probe_run(&system, analysis->preparation.row_scale, &analysis->approximation.probe,
                &analysis->vectors, &factorization->probe));
  factorization->has_probe = true;
  return ILIUM_OK;
}

/* If stable factors that are only rounded leave the inertia in doubt, the matrix has an eigenvalue
 * that single precision cannot tell from zero. Then it needs double, though GMRES could do without.
 */
bool passed_probe(const struct driver *driver) {
  const struct factorization *factorization = &driver->factorization;
  const bool owes_inertia = has_inertia(&driver->analysis) && grew_little(&factorization->report) &&
                            driver->analysis.approximation.compression == 0;
  return owes_inertia ? factorization->probe.same_inertia : factorization->probe.converged;
}

ilium_status tighten_unless_regular(struct driver *driver) {
  while (factors_are_approximate(&driver->analysis)) {
    TRY(probe_factors(driver));
    if (driver->factorization.probe.converged) break;
    TRY(tighten_factors(driver));
    TRY(settle_factors(driver));
  }
  return ILIUM_OK;
}
