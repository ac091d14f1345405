/* Factors that have no room on the GPU go to the host, and give the same answers. */
#include "api/rig.h"

#include <stdio.h>

static void limit_memory(ilium_solver *solver, double bytes) {
  char value[32];
  (void)snprintf(value, sizeof value, "%.0f", bytes);
  expect_ok(solver, ilium_set(solver, "device_memory", value));
}

static ilium_solver *solved_within(const struct grid *grid, const char *options, double limit,
                                   const double *b, double *x) {
  ilium_solver *solver = new_solver(options);
  if (limit > 0) limit_memory(solver, limit);
  expect_ok(solver, ilium_solve_system(solver, &grid->view, b, x));
  assert_true(grid_error(grid, b, x) <= 1e-14);
  return solver;
}

static void overflowing_factors_solve_and_refactor(void **state) {
  (void)state;
  if (target() == CPU) skip();
  static const char *const options[] = {"layout=fronts method=lu", "layout=fronts method=cholesky",
                                        "layout=fronts method=ldlt",
                                        "layout=fronts method=lu schedule=streams"};
  for (int k = 0; k < 4; ++k) {
    struct grid grid = grid_laplacian(scaled_down(300, 50), 2, k == 2 ? -0.3 : 0.1);
    const int64_t n = grid.view.n;
    double *b = random_vectors(ILIUM_DOUBLE, n), *x = random_vectors(ILIUM_DOUBLE, n);
    ilium_solver *unlimited = solved_within(&grid, options[k], 0, b, x);
    const double factors = statistic(unlimited, "factor_bytes");
    const double limit = statistic(unlimited, "peak_device_bytes") -
                         statistic(unlimited, "workspace_bytes") * 0.7 - factors / 3;
    assert_true(statistic(unlimited, "overflow_bytes") == 0);

    ilium_solver *solver = solved_within(&grid, options[k], limit, b, x);
    assert_true(statistic(solver, "overflow_bytes") >= factors);
    assert_true(
        fabs(statistic(solver, "log_determinant") / statistic(unlimited, "log_determinant") - 1) <
        1e-12);
    for (int e = 0; e < grid.starts[n]; ++e) grid.values[e] *= 3;
    expect_ok(solver, ilium_factor(solver, grid.values, ILIUM_HOST));
    expect_ok(solver, ilium_solve(solver, ILIUM_PLAIN, 1, b, n, x, n, ILIUM_HOST));
    assert_true(grid_error(&grid, b, x) <= 1e-14);
    assert_true(k == 2 || statistic(solver, "refinement_steps") <= 1);
    assert_true(statistic(solver, "peak_device_bytes") <= limit);

    ilium_destroy(solver);
    ilium_destroy(unlimited);
    grid_free(&grid);
    free(b);
    free(x);
  }
  if (target() != EMULATOR) return;
  long (*live_allocations)(void) = NULL;
  *(void **)&live_allocations = emulator_function("ilium_emulator_live_allocations");
  assert_int_equal(live_allocations(), 0);
}

static void too_little_memory_is_refused_and_more_can_be_given(void **state) {
  (void)state;
  if (target() == CPU) skip();
  struct grid grid = grid_laplacian(10, 3, 0.1);
  ilium_solver *solver = new_solver("layout=fronts");
  expect_ok(solver, ilium_analyze(solver, &grid.view));
  limit_memory(solver,
               statistic(solver, "peak_device_bytes") + statistic(solver, "factor_bytes") / 4);
  expect_status(solver, ilium_factor(solver, grid.values, ILIUM_HOST), ILIUM_RESOURCES);
  expect_message(solver, "the factorization needs");
  expect_ok(solver, ilium_set(solver, "device_memory", "auto"));
  expect_ok(solver, ilium_factor(solver, grid.values, ILIUM_HOST));
  ilium_destroy(solver);
  grid_free(&grid);
}

static void a_size_may_have_a_unit(void **state) {
  (void)state;
  static const char *const good[] = {"8G", "8 GiB", "1.5gb", "500MB", "1k", "1KB", "4096", "2e9 B"};
  static const char *const bad[] = {"8", "G", "8X", "8GBs", "-1G", "0.999KB", "1001TB", "8,5G"};
  ilium_solver *solver = new_solver("");
  for (int k = 0; k < 8; ++k) {
    expect_ok(solver, ilium_set(solver, "device-memory", good[k]));
    expect_status(solver, ilium_set(solver, "device-memory", bad[k]), ILIUM_INVALID);
    expect_message(solver, "such as 8G");
  }
  ilium_destroy(solver);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(overflowing_factors_solve_and_refactor),
      cmocka_unit_test(too_little_memory_is_refused_and_more_can_be_given),
      cmocka_unit_test(a_size_may_have_a_unit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
