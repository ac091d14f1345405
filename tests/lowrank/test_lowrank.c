/* Block low-rank factors, and packed contributions. */
#include "api/handle.h"
#include "driver/state.h"
#include "lowrank/wings.h"
#include "runtime/advice.h"

#include <stdio.h>
#include <string.h>

static double factor_wings(struct rig *rig, enum kind kind, ilium_scalar scalar, double tolerance) {
  *rig = compressed(wings(kind, scalar, ORDER_OF_WINGS), "blr", tolerance);
  return factor_bytes(rig);
}

static void expect_faithful(enum kind kind, ilium_scalar scalar, double tolerance) {
  struct rig rig;
  const double bytes = factor_wings(&rig, kind, scalar, tolerance);
  const char *method = kind == UNSYMMETRIC ? "lu" : kind == DEFINITE ? "cholesky" : "ldlt";
  assert_string_equal(text_statistic(rig.solver, "method"), method);
  struct rig exact = analyzed(wings(kind, scalar, ORDER_OF_WINGS), "");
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

/* Only borders of thousands of rows get room to be packed in, unless the room is made scarce. */
static struct rig with_packing_room(enum kind kind, ilium_scalar scalar, int n, double room) {
  struct rig rig = analyzed(wings(kind, scalar, n),
                            "compression=blr compression_tolerance=1e-5 ordering=natural");
  struct driver *driver = rig.solver->driver;
  driver->analysis.approximation.packing_room = room;
  expect_ok(rig.solver, enter_device(driver));
  drop_plan(driver);
  expect_ok(rig.solver, driver_end_call(driver, ILIUM_OK));
  expect_ok(rig.solver, factor(&rig));
  assert_true(statistic(rig.solver, "compression_tolerance") == 1e-5);
  assert_true(factor_error(&rig, ILIUM_PLAIN, 1) < 1e-4);
  return rig;
}

static bool is_packed(const struct rig *rig) {
  return rig->solver->driver->analysis.factors.layout.lowrank.clusterings[0].packed_bytes > 0;
}

static void contributions_are_packed(void **state) {
  (void)state;
  static const enum kind KINDS[] = {DEFINITE, SADDLE, UNSYMMETRIC};
  for (int k = 0; k < scaled_down(COUNT_OF(KINDS), 1); ++k) {
    struct rig rig =
        with_packing_room(KINDS[k], k == 1 ? ILIUM_COMPLEX_DOUBLE : ILIUM_DOUBLE, 1100, 0.21);
    assert_true(is_packed(&rig));
    rig_free(&rig);
  }
}

static void a_crowded_contribution_ends_dense(void **state) {
  (void)state;
  struct rig rig = with_packing_room(UNSYMMETRIC, ILIUM_DOUBLE, ORDER_OF_WINGS, 0.05);
  assert_true(rig.solver->driver->analysis.approximation.packing_room > 0.05);
  assert_false(is_packed(&rig));
  rig_free(&rig);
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

/* With few slots, a GPU has enough tiny fronts to factor them apart. */
static void tiny_fronts_lie_under_compressed_ones(void **state) {
  (void)state;
  if (target() == CPU) skip();
  struct grid grid = grid_laplacian(18, 3, 0.01);
  ilium_solver *solver = new_solver("compression=blr ordering=amd");
  struct driver *driver = solver->driver;
  expect_ok(solver, ilium_analyze(solver, &grid.view));
  driver->analysis.machine.capacity.slots = 1;
  expect_ok(solver, enter_device(driver));
  drop_plan(driver);
  expect_ok(solver, driver_end_call(driver, ILIUM_OK));
  expect_ok(solver, ilium_factor(solver, grid.values, ILIUM_HOST));
  assert_true(driver->analysis.plan.plan.tiny.count > 0);
  assert_true(statistic(solver, "compression_tolerance") == 1e-4);
  ilium_destroy(solver);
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

static void fronts_that_do_not_compress_become_exact(void **state) {
  (void)state;
  if (is_slow()) skip();
  struct sample sample = wings(DEFINITE, ILIUM_DOUBLE, ORDER_OF_WINGS);
  for (int j = 0; j < sample.n; ++j)
    for (int i = j + 1; i < sample.n; ++i)
      AT(&sample, j, i) = AT(&sample, i, j) = random_value(ILIUM_DOUBLE) / 1024;
  struct rig rig = compressed(sample, "hodbf", 1e-6);
  assert_true(factor_error(&rig, ILIUM_PLAIN, 1) < 1e-12);
  check(&rig);
  assert_string_equal(text_statistic(rig.solver, "factors"), "exact");
  rig_free(&rig);
}

/* The limit leaves no room even for the table of the blocks. */
static void a_full_gpu_is_reported_and_survived(void **state) {
  (void)state;
  if (target() == CPU) skip();
  struct rig rig =
      analyzed(wings(DEFINITE, ILIUM_DOUBLE, ORDER_OF_WINGS), "compression=blr singular=solve");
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

static const char *advice(ilium_solver *solver, double room) {
  struct driver *driver = solver->driver;
  driver->context.message[0] = 0;
  assert_int_equal(
      advise_on_memory(&driver->context, &driver->analysis.plan.request, (int64_t)room),
      ILIUM_RESOURCES);
  return strstr(driver->context.message, "or use");
}

static double arena_bytes(ilium_solver *solver) {
  return statistic(solver, "factor_bytes") + statistic(solver, "workspace_bytes");
}

static void a_refusal_names_a_setting_that_fits(void **state) {
  (void)state;
  if (target() != CPU) skip();
  struct grid grid = grid_laplacian(30, 3, 0.01);
  double *x = new_array(grid.view.n, sizeof *x);
  ilium_solver *exact = new_solver("threads=1");
  ilium_solver *blocks = solved_grid(&grid, "threads=1 compression=blr", x);
  expect_ok(exact, ilium_analyze(exact, &grid.view));
  const double needed = arena_bytes(blocks);
  assert_string_equal(advice(exact, 1.15 * needed),
                      "or use the compression blr, which is likely to fit");
  assert_string_equal(advice(exact, 0.85 * needed),
                      "or use the precision mixed, which is likely to fit");
  assert_string_equal(advice(exact, needed / 4), "or use a larger machine or more ranks");
  ilium_destroy(exact);
  ilium_destroy(blocks);
  free(x);
  grid_free(&grid);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(factors_are_as_good_as_the_tolerance),
      cmocka_unit_test(a_tight_tolerance_is_met),
      cmocka_unit_test(a_loose_tolerance_saves_more_and_refactors),
      cmocka_unit_test(contributions_are_packed),
      cmocka_unit_test(a_crowded_contribution_ends_dense),
      cmocka_unit_test(a_grid_shrinks_and_repeats),
      cmocka_unit_test(compression_hides_no_singular_matrix),
      cmocka_unit_test(small_fronts_stay_exact),
      cmocka_unit_test(tiny_fronts_lie_under_compressed_ones),
      cmocka_unit_test(fronts_that_do_not_compress_become_exact),
      cmocka_unit_test(a_refusal_names_a_setting_that_fits),
      cmocka_unit_test(a_full_gpu_is_reported_and_survived),
  };
  choose_target(argc, argv);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
