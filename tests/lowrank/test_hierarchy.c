/* HODLR, HSS and HODBF. A format that saves nothing keeps its blocks, so each test also checks that
 * the factors have shrunk. */
#include "allocations.h"
#include "api/handle.h"
#include "driver/state.h"
#include "lowrank/wings.h"

#include <lapacke.h>
#include <stdio.h>

static const char *const FORMATS[] = {"hodlr", "hss", "hodbf"};

/* How far one pass through the factors lands from LAPACK's solution, over its largest entry. */
static double distance_from_lapack(const struct rig *rig) {
  const int n = rig->sample.n;
  const ilium_scalar scalar = rig->sample.recipe.scalar;
  void *b = random_vectors(scalar, n), *x = random_vectors(scalar, n);
  double complex *a = new_array((int64_t)n * n, sizeof *a), *exact = new_array(n, sizeof *exact);
  int *swaps = new_array(n, sizeof *swaps);
  for (int j = 0; j < n; ++j) {
    exact[j] = load(scalar, b, j);
    for (int i = 0; i < n; ++i) a[i + j * n] = AT(&rig->sample, i, j);
  }
  assert_int_equal(LAPACKE_zgesv(LAPACK_COL_MAJOR, n, 1, a, n, swaps, exact, n), 0);
  expect_ok(rig->solver, ilium_apply_factors(rig->solver, ILIUM_PLAIN, 1, b, n, x, n, ILIUM_HOST));
  double distance = 0, size = 0;
  for (int i = 0; i < n; ++i) {
    assert_true(isfinite(cabs(load(scalar, x, i))));
    distance = fmax(distance, cabs(load(scalar, x, i) - exact[i]));
    size = fmax(size, cabs(exact[i]));
  }
  void *const arrays[] = {b, x, a, exact, swaps};
  for (int k = 0; k < COUNT_OF(arrays); ++k) free(arrays[k]);
  return distance / size;
}

/* Frees the rig, and gives the bytes of its factors. */
static double judge_factors(struct rig rig, double tolerance) {
  const double bytes = factor_bytes(&rig), bound = 10 * tolerance;
  assert_true(distance_from_lapack(&rig) < bound);
  assert_true(factor_error(&rig, ILIUM_ADJOINT, scaled_down(11, 3)) < bound);
  if (!is_slow()) {
    assert_true(factor_error(&rig, ILIUM_TRANSPOSE, 1) < bound);
    expect_solves(rig.solver, &rig.sample, ILIUM_PLAIN);
    assert_true(statistic(rig.solver, "compression_tolerance") == tolerance);
  }
  rig_free(&rig);
  return bytes;
}

static void merged_factors_agree_with_lapack(void **state) {
  (void)state;
  static const ilium_scalar SCALARS[] = {ILIUM_DOUBLE, ILIUM_COMPLEX_DOUBLE, ILIUM_FLOAT,
                                         ILIUM_COMPLEX_FLOAT};
  static const enum kind KINDS[] = {UNSYMMETRIC, SADDLE, DEFINITE, SYMMETRIC};
  for (int k = 0; k < scaled_down(4, 2); ++k) {
    const ilium_scalar scalar = SCALARS[k];
    const enum kind kind = KINDS[k];
    const double tolerance = scalar_is_single(scalar) ? 1e-4 : 1e-6;
    struct rig blocks = compressed(wings(kind, scalar, ORDER_OF_WINGS), "blr", tolerance);
    for (int f = 0; f < COUNT_OF(FORMATS); ++f) {
      if (is_slow() && f != k) continue;
      const struct rig rig = compressed(wings(kind, scalar, ORDER_OF_WINGS), FORMATS[f], tolerance);
      assert_true(judge_factors(rig, tolerance) < factor_bytes(&blocks));
    }
    rig_free(&blocks);
  }
}

/* Its lower left quarter is a Fourier kernel, whose ranks go with the areas of its blocks. */
static struct sample waves(void) {
  enum { HALF = 1024, WAVES = 128 };
  const int n = 2 * HALF;
  struct sample sample =
      blank_sample((struct recipe){UNSYMMETRIC, ILIUM_COMPLEX_DOUBLE, n, n, false});
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i)
      AT(&sample, i, j) = i >= HALF && j < HALF
                              ? cexp(2 * M_PI * I * WAVES * (i - HALF) * j / HALF / HALF) / HALF
                              : 1e-12;
    AT(&sample, j, j) = 1.25;
  }
  return sample;
}

static void butterflies_win_on_waves(void **state) {
  (void)state;
#ifdef __SANITIZE_ADDRESS__
  skip(); /* the grid's sheets are cut too */
#endif
  if (is_slow()) skip();
  struct rig blocks = compressed(waves(), "blr", 1e-6), flat = compressed(waves(), "hodlr", 1e-6);
  struct rig butterfly = compressed(waves(), "hodbf", 1e-6);
  assert_true(factor_bytes(&butterfly) < factor_bytes(&flat));
  assert_true(factor_bytes(&butterfly) < factor_bytes(&blocks));
  assert_true(factor_error(&butterfly, ILIUM_PLAIN, 1) < 1e-5);
  assert_true(factor_error(&butterfly, ILIUM_ADJOINT, 1) < 1e-5);
  rig_free(&blocks);
  rig_free(&flat);
  rig_free(&butterfly);
}

static double grid_bytes(const struct grid *grid, const char *format, double *x) {
  char options[100];
  (void)snprintf(options, sizeof options, "threads=3 compression=%s", format);
  ilium_solver *solver = solved_grid(grid, options, x);
  assert_true(statistic(solver, "compression_tolerance") == 1e-4);
  assert_true(statistic(solver, "refinement_steps") <= 6);
  const double bytes = statistic(solver, "factor_bytes");
  ilium_destroy(solver);
  return bytes;
}

static void a_grid_shrinks_further_and_repeats(void **state) {
  (void)state;
  if (is_slow()) skip();
  struct grid grid = grid_laplacian(27, 3, 0.01);
  double *x = new_array(grid.view.n, sizeof *x), *again = new_array(grid.view.n, sizeof *x);
  const double blocks = grid_bytes(&grid, "blr", x);
  assert_true(grid_bytes(&grid, "hss", x) < blocks);
  assert_true(grid_bytes(&grid, "hodbf", x) < blocks);
  grid_bytes(&grid, "hodbf", again);
  assert_memory_equal(x, again, sizeof *x * (size_t)grid.view.n);
  free(x);
  free(again);
  grid_free(&grid);
}

static void merging_overflows_a_gpu_that_blocks_fill(void **state) {
  (void)state;
  if (target() == CPU) skip();
  struct rig blocks = compressed(wings(DEFINITE, ILIUM_DOUBLE, ORDER_OF_WINGS), "blr", 1e-4);
  char options[100];
  (void)snprintf(options, sizeof options, "compression=hss device_memory=%.0f",
                 statistic(blocks.solver, "peak_device_bytes"));
  struct rig rig = analyzed(wings(DEFINITE, ILIUM_DOUBLE, ORDER_OF_WINGS), options);
  expect_ok(rig.solver, factor(&rig));
  assert_true(statistic(rig.solver, "overflow_bytes") > 0);
  assert_true(judge_factors(rig, 1e-4) < factor_bytes(&blocks));
  rig_free(&blocks);
}

/* Allocations fail in turn, or every few where they are many. Threads make the store's pages. */
static void survive_refusals(const char *options, int step) {
  struct sample sample = wings(DEFINITE, ILIUM_DOUBLE, ORDER_OF_WINGS);
  struct rig rig = analyzed(sample, options);
  int failures = 0;
  for (bool failed = true; failed; failures += failed) {
    expect_ok(rig.solver, ilium_analyze(rig.solver, &rig.arrays.view));
    allocations_left = failures * step;
    const ilium_status status = factor(&rig);
    failed = allocations_left < 0;
    allocations_left = -1;
    expect_status(rig.solver, status, failed ? ILIUM_RESOURCES : ILIUM_OK);
    if (failed) expect_ok(rig.solver, factor(&rig));
    assert_true(factor_error(&rig, ILIUM_PLAIN, 1) < 1e-3);
    drop_analysis(rig.solver->driver);
    device_close(&rig.solver->driver->cpu);
    assert_int_equal(rig.solver->driver->context.bytes, 0);
  }
  assert_true(failures > 5);
  rig_free(&rig);
}

static void refused_memory_is_reported_and_survived(void **state) {
  (void)state;
  if (target() != CPU) skip();
  survive_refusals("compression=blr singular=solve", 1);
  survive_refusals("compression=hss singular=solve", 13);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(merged_factors_agree_with_lapack),
      cmocka_unit_test(butterflies_win_on_waves),
      cmocka_unit_test(a_grid_shrinks_further_and_repeats),
      cmocka_unit_test(merging_overflows_a_gpu_that_blocks_fill),
      cmocka_unit_test(refused_memory_is_reported_and_survived),
  };
  choose_target(argc, argv);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
