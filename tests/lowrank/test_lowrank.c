/* Compressed factors. Solves would hide a wrong block by iterating or by falling back, so these
 * tests apply the factors alone, and check that they are still the ones asked for. */
#include "allocations.h"
#include "api/handle.h"
#include "api/rig.h"
#include "driver/state.h"

#include <stdio.h>

/* Two wings that each meet all of a core and not each other. No size is a multiple of a cluster. */
enum { FIRST_WING = 141, SECOND_WING = 38, CORE = 357, ORDER_OF_WINGS = 536, NOISY = 100 };

/* Entries fall off smoothly, so blocks have low rank, but for a noisy one that must stay dense. */
static double complex wing_entry(ilium_scalar scalar, int i, int j) {
  const double complex turn = scalar_is_complex(scalar) ? cexp(0.02 * I * (i + 2 * j)) : 1;
  if (MIN(i, j) < FIRST_WING && MAX(i, j) >= FIRST_WING && MAX(i, j) < FIRST_WING + SECOND_WING)
    return 0;
  const bool noisy = MAX(i, j) >= ORDER_OF_WINGS - NOISY && MIN(i, j) < FIRST_WING;
  const double complex noise = noisy ? random_value(scalar) / 1024 : 0;
  return noise + turn * (i > j ? 0.1 : -0.07) / (4 + abs(i - j));
}

/* SADDLE has no diagonal in most rows, and so needs 2x2 pivots. */
static struct sample wings(enum kind kind, ilium_scalar scalar) {
  const int n = ORDER_OF_WINGS;
  struct sample sample = blank_sample((struct recipe){kind, scalar, n, n, false});
  seed_random(kind + 1);
  for (int j = 0; j < n; ++j) {
    for (int i = j + 1; i < n; ++i) {
      const bool paired = kind == SADDLE && i == j + 1 && j % 3 == 1;
      const double complex value = wing_entry(scalar, i, j) * (paired ? 128 : 1);
      AT(&sample, i, j) = value;
      AT(&sample, j, i) = kind == UNSYMMETRIC ? wing_entry(scalar, j, i)
                          : kind == SYMMETRIC ? value
                                              : conj(value);
    }
    AT(&sample, j, j) = kind == SADDLE && j % 3 != 0 && j + 1 < n ? 0
                        : kind != DEFINITE && j % 5 == 0          ? -1.5
                                                                  : 1.25;
  }
  return sample;
}

/* The largest residual that the factors alone leave, over the largest entry of b. */
static double factor_error(struct rig *rig, ilium_operation operation, int count) {
  const int64_t n = rig->sample.n;
  const ilium_scalar scalar = rig->sample.recipe.scalar;
  void *b = random_vectors(scalar, n * count), *x = random_vectors(scalar, n * count);
  expect_ok(rig->solver,
            ilium_apply_factors(rig->solver, operation, count, b, n, x, n, ILIUM_HOST));
  double residual = 0, size = 0;
  for (int64_t v = 0; v < count; ++v)
    for (int i = 0; i < n; ++i) {
      double complex sum = load(scalar, b, v * n + i);
      size = fmax(size, cabs(sum));
      for (int j = 0; j < n; ++j) {
        const double complex a =
            operation == ILIUM_PLAIN ? AT(&rig->sample, i, j) : AT(&rig->sample, j, i);
        sum -= (operation == ILIUM_ADJOINT ? conj(a) : a) * load(scalar, x, v * n + j);
      }
      assert_true(isfinite(cabs(sum)));
      residual = fmax(residual, cabs(sum));
    }
  free(b);
  free(x);
  return residual / size;
}

static double factor_wings(struct rig *rig, enum kind kind, ilium_scalar scalar, double tolerance) {
  char options[100];
  (void)snprintf(options, sizeof options, "compression=blr compression_tolerance=%g", tolerance);
  *rig = analyzed(wings(kind, scalar), options);
  expect_ok(rig->solver, factor(rig));
  assert_true(statistic(rig->solver, "compression_tolerance") == tolerance);
  return statistic(rig->solver, "factor_bytes");
}

static void expect_faithful(enum kind kind, ilium_scalar scalar, double tolerance) {
  struct rig rig;
  const double bytes = factor_wings(&rig, kind, scalar, tolerance);
  const char *method = kind == UNSYMMETRIC ? "lu" : kind == DEFINITE ? "cholesky" : "ldlt";
  assert_string_equal(text_statistic(rig.solver, "method"), method);
  struct rig exact = analyzed(wings(kind, scalar), "");
  assert_true(bytes < statistic(exact.solver, "factor_bytes"));
  rig_free(&exact);
  const double bound = 5 * tolerance; /* a row crosses five blocks */
  assert_true(factor_error(&rig, ILIUM_PLAIN, 1) < bound);
  assert_true(factor_error(&rig, ILIUM_ADJOINT, 3) < bound);
  if (!is_slow()) {
    assert_true(factor_error(&rig, ILIUM_TRANSPOSE, 1) < bound);
    expect_solves(rig.solver, &rig.sample, ILIUM_PLAIN);
    assert_true(statistic(rig.solver, "compression_tolerance") == tolerance);
  }
  rig_free(&rig);
}

static void factors_are_as_good_as_the_tolerance(void **state) {
  (void)state;
  static const ilium_scalar SCALARS[] = {ILIUM_DOUBLE, ILIUM_COMPLEX_DOUBLE, ILIUM_FLOAT,
                                         ILIUM_COMPLEX_FLOAT};
  static const enum kind KINDS[] = {DEFINITE, SADDLE, UNSYMMETRIC, SYMMETRIC};
  for (int s = 0; s < COUNT_OF(SCALARS); ++s)
    for (int k = 0; k < COUNT_OF(KINDS); ++k)
      if (!is_slow() || s == k)
        expect_faithful(KINDS[k], SCALARS[s], scalar_is_single(SCALARS[s]) ? 1e-4 : 1e-6);
}

/* This one is below the square root of epsilon, where differences of norms mean nothing. */
static void a_tight_tolerance_is_met(void **state) {
  (void)state;
  expect_faithful(DEFINITE, ILIUM_DOUBLE, 1e-12);
}

static void a_loose_tolerance_saves_more_and_refactors(void **state) {
  (void)state;
  struct rig tight, loose;
  assert_true(factor_wings(&loose, INDEFINITE, ILIUM_DOUBLE, 1e-2) <
              factor_wings(&tight, INDEFINITE, ILIUM_DOUBLE, 1e-8));
  assert_true(statistic(loose.solver, "performed_flops") <
              statistic(tight.solver, "performed_flops"));
  assert_true(factor_error(&loose, ILIUM_PLAIN, 1) > 1e-6);

  /* New values with more noise, so that ranks grow. */
  const double before = statistic(tight.solver, "factor_bytes");
  for (int j = 0; j < FIRST_WING; ++j)
    for (int i = FIRST_WING + SECOND_WING; i < ORDER_OF_WINGS; ++i)
      AT(&tight.sample, j, i) = AT(&tight.sample, i, j) += random_value(ILIUM_DOUBLE) / 1024;
  expect_ok(tight.solver, factor(&tight));
  assert_true(statistic(tight.solver, "factor_bytes") > before);
  assert_true(factor_error(&tight, ILIUM_PLAIN, 1) < 1e-8);
  rig_free(&tight);
  rig_free(&loose);
}

static ilium_solver *solved_grid(const struct grid *grid, const char *options, double *x) {
  const int64_t n = grid->view.n;
  ilium_solver *solver = new_solver(options);
  seed_random(1);
  double *b = random_vectors(ILIUM_DOUBLE, n);
  expect_ok(solver, ilium_analyze(solver, &grid->view));
  expect_ok(solver, ilium_factor(solver, grid->values, ILIUM_HOST));
  expect_ok(solver, ilium_solve(solver, ILIUM_PLAIN, 1, b, n, x, n, ILIUM_HOST));
  assert_true(grid_error(grid, b, x) <= 1e-14);
  free(b);
  return solver;
}

static void a_grid_shrinks_and_repeats(void **state) {
  (void)state;
#ifdef __SANITIZE_ADDRESS__
  skip(); /* the next test takes a smaller grid through the same code */
#endif
  if (is_slow()) skip();
  struct grid grid = grid_laplacian(36, 3, 0.01);
  double *x = new_array(grid.view.n, sizeof *x), *again = new_array(grid.view.n, sizeof *x);
  static const char OPTIONS[] = "compression=blr compression_tolerance=1e-4 threads=3";
  ilium_solver *exact = solved_grid(&grid, "threads=3", x);
  ilium_solver *mixed = solved_grid(&grid, "compression=blr precision=mixed", x);
  ilium_solver *first = solved_grid(&grid, OPTIONS, x),
               *second = solved_grid(&grid, OPTIONS, again);
  assert_memory_equal(x, again, sizeof *x * (size_t)grid.view.n);
  assert_string_equal(text_statistic(first, "factors"), "compressed");
  assert_string_equal(text_statistic(mixed, "factors"), "single compressed");
  assert_true(statistic(first, "factor_bytes") < 0.8 * statistic(exact, "factor_bytes"));
  assert_true(statistic(first, "performed_flops") < 0.6 * statistic(exact, "flops"));
  ilium_solver *solvers[] = {exact, mixed, first, second};
  for (int k = 0; k < COUNT_OF(solvers); ++k) ilium_destroy(solvers[k]);
  free(x);
  free(again);
  grid_free(&grid);
}

static void compression_hides_no_singular_matrix(void **state) {
  (void)state;
  if (is_slow()) skip();
  struct grid grid = grid_laplacian(26, 3, 0);
  ilium_solver *solver = new_solver("compression=blr compression_tolerance=1e-3");
  expect_ok(solver, ilium_analyze(solver, &grid.view));
  assert_string_equal(text_statistic(solver, "factors"), "compressed");
  expect_status(solver, ilium_factor(solver, grid.values, ILIUM_HOST), ILIUM_SINGULAR);
  ilium_destroy(solver);
  grid_free(&grid);
}

static void small_fronts_stay_exact(void **state) {
  (void)state;
  struct rig rig = analyzed(drawn(UNSYMMETRIC, 0, 60), "compression=blr");
  check(&rig);
  assert_string_equal(text_statistic(rig.solver, "factors"), "exact");
  rig_free(&rig);
}

/* The limit leaves no room even for the table of the blocks. */
static void a_full_gpu_is_reported_and_survived(void **state) {
  (void)state;
  if (target() == CPU) skip();
  struct rig rig = analyzed(wings(DEFINITE, ILIUM_DOUBLE), "compression=blr singular=solve");
  char limit[32];
  (void)snprintf(limit, sizeof limit, "%.0f",
                 statistic(rig.solver, "peak_device_bytes") +
                     statistic(rig.solver, "forecast_bytes"));
  expect_ok(rig.solver, ilium_set(rig.solver, "device_memory", limit));
  expect_status(rig.solver, factor(&rig), ILIUM_RESOURCES);
  expect_ok(rig.solver, ilium_set(rig.solver, "device_memory", "auto"));
  expect_ok(rig.solver, factor(&rig));
  assert_true(statistic(rig.solver, "overflow_bytes") == 0);
  assert_true(factor_error(&rig, ILIUM_PLAIN, 1) < 5e-4);
  rig_free(&rig);
}

/* The last allocations of a factorization are the store's pages, which threads make. */
static void a_refused_page_is_reported_and_survived(void **state) {
  (void)state;
  if (target() != CPU) skip();
  int failures = 0;
  for (bool failed = true; failed; failures += failed) {
    struct rig rig = analyzed(wings(DEFINITE, ILIUM_DOUBLE), "compression=blr singular=solve");
    allocations_left = failures;
    const ilium_status status = factor(&rig);
    failed = allocations_left < 0;
    allocations_left = -1;
    expect_status(rig.solver, status, failed ? ILIUM_RESOURCES : ILIUM_OK);
    if (failed) expect_ok(rig.solver, factor(&rig));
    assert_true(factor_error(&rig, ILIUM_PLAIN, 1) < 5e-4);
    drop_analysis(rig.solver->driver);
    device_close(&rig.solver->driver->cpu);
    assert_int_equal(rig.solver->driver->context.bytes, 0);
    rig_free(&rig);
  }
  assert_true(failures > 5);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(factors_are_as_good_as_the_tolerance),
      cmocka_unit_test(a_tight_tolerance_is_met),
      cmocka_unit_test(a_loose_tolerance_saves_more_and_refactors),
      cmocka_unit_test(a_grid_shrinks_and_repeats),
      cmocka_unit_test(compression_hides_no_singular_matrix),
      cmocka_unit_test(small_fronts_stay_exact),
      cmocka_unit_test(a_full_gpu_is_reported_and_survived),
      cmocka_unit_test(a_refused_page_is_reported_and_survived),
  };
  choose_target(argc, argv);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
