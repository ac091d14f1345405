/* Factors in single precision: refined to double, given up when they must be, and never trusted to
 * say whether a matrix is singular. */
#include "api/rig.h"

static struct sample drawn_in_double(enum kind kind, int seed, int n) {
  seed_random(seed);
  return random_sample(
      (struct recipe){kind, seed % 2 ? ILIUM_COMPLEX_DOUBLE : ILIUM_DOUBLE, n, 6, false});
}

static void expect_factors_are(ilium_solver *solver, const char *name) {
  assert_string_equal(text_statistic(solver, "factors"), name);
}

static bool is_withheld(ilium_solver *solver, const char *name) {
  double unused = 0;
  return ilium_get(solver, name, &unused) == ILIUM_INVALID;
}

static void single_factors_solve_to_double_and_tell_only_the_inertia(void **state) {
  (void)state;
  for (int seed = 0; seed < scaled_down(96, 6); ++seed) {
    const enum kind kind = (enum kind)((seed + seed / KIND_COUNT) % KIND_COUNT);
    const int n = 2 + 2 * (seed * 37 % scaled_down(90, 40));
    struct rig mixed = analyzed(drawn_in_double(kind, seed, n), "precision=mixed rcond=always");
    struct rig exact = analyzed(drawn_in_double(kind, seed, n), "");
    expect_ok(mixed.solver, factor(&mixed));
    expect_ok(exact.solver, factor(&exact));
    for (int operation = 0; operation < 3; ++operation)
      expect_solves(mixed.solver, &mixed.sample, (ilium_operation)operation);
    expect_factors_are(mixed.solver, "single");
    assert_true(is_withheld(mixed.solver, "log_determinant") && is_withheld(mixed.solver, "rcond"));
    expect_message(mixed.solver, "the factors are single");
    if (is_hermitian(&mixed.sample.recipe))
      assert_true(statistic(mixed.solver, "inertia_negative") ==
                  statistic(exact.solver, "inertia_negative"));
    rig_free(&mixed);
    rig_free(&exact);
  }
}

static void a_matrix_of_floats_has_exact_factors(void **state) {
  (void)state;
  struct rig rig = analyzed(drawn(UNSYMMETRIC, ILIUM_FLOAT, 30), "precision=mixed");
  check(&rig);
  expect_factors_are(rig.solver, "exact");
  rig_free(&rig);
}

static void values_and_vectors_may_lie_outside_the_range_of_a_float(void **state) {
  (void)state;
  enum { N = 40, COUNT = 5 };
  struct rig rig = analyzed(drawn_in_double(UNSYMMETRIC, 0, N), "precision=mixed");
  for (int k = 0; k < N * N; ++k) rig.sample.a[k] *= k % N % 2 ? 0x1p-200 : 0x1p200;
  double *b = random_vectors(ILIUM_DOUBLE, (int64_t)N * COUNT), x[N * COUNT];
  for (int k = 0; k < N * COUNT; ++k)
    b[k] *= k < N ? 0 : ldexp(k % 2 ? 0x1p-200 : 0x1p200, 300 * (k / N) - 750);
  expect_ok(rig.solver, factor(&rig));
  expect_ok(rig.solver, ilium_solve(rig.solver, ILIUM_PLAIN, COUNT, b, N, x, N, ILIUM_HOST));
  for (int64_t k = 0; k < N; ++k) assert_true(x[k] == 0);
  for (int64_t k = 1; k < COUNT; ++k)
    assert_true(solves(&rig.sample, ILIUM_PLAIN, b + k * N, x + k * N));
  expect_factors_are(rig.solver, "single");
  free(b);
  rig_free(&rig);
}

/* Solves a grid, and gives the solver to be asked about it. */
static ilium_solver *solved_grid(const char *options, int side, double shift, ilium_status status) {
  struct grid grid = grid_laplacian(side, 2, shift);
  const int64_t n = grid.view.n;
  double *b = new_array(n, sizeof *b), *x = new_array(n, sizeof *x);
  b[0] = 1; /* in the range of the floating grid too */
  b[n - 1] = -1;
  ilium_solver *solver = new_solver(options);
  expect_status(solver, ilium_solve_system(solver, &grid.view, b, x), status);
  if (status == ILIUM_OK) assert_true(grid_error(&grid, b, x) <= 1e-14);
  free(b);
  free(x);
  grid_free(&grid);
  return solver;
}

static const char *const METHODS[] = {"precision=mixed", "precision=mixed method=ldlt",
                                      "precision=mixed method=lu"};

static void a_singular_matrix_is_not_hidden(void **state) {
  (void)state;
  for (int k = 0; k < scaled_down(30, 3); ++k) {
    ilium_solver *solver = solved_grid(METHODS[k % 3], 4 + 3 * k, 0, ILIUM_SINGULAR);
    expect_factors_are(solver, "exact");
    assert_int_equal(statistic(solver, "null_pivots"), 1);
    ilium_destroy(solver);
  }
}

/* Rounding to single loses these shifts, so the factors may take either sign for the last pivot. */
static void an_inertia_is_right_or_withheld(void **state) {
  (void)state;
  static const char *const options[] = {"precision=mixed", "precision=mixed method=ldlt",
                                        "precision=mixed method=ldlt singular=solve"};
  int withheld = 0;
  for (int k = 0; k < scaled_down(24, 15); ++k) {
    const double shift = k % 2 ? 1e-8 : -1e-8;
    ilium_solver *solver = solved_grid(options[k % 3], 5 + k, shift, ILIUM_OK);
    if (k % 3 == 2 && is_withheld(solver, "inertia_negative"))
      ++withheld;
    else
      assert_int_equal(statistic(solver, "inertia_negative"), shift < 0);
    ilium_destroy(solver);
  }
  assert_true(withheld > 0);
}

static void a_matrix_that_needs_double_gets_it_and_keeps_cholesky(void **state) {
  (void)state;
  for (int k = 0; k < scaled_down(12, 2); ++k) {
    const char *options = k % 2 ? "precision=mixed" : "precision=mixed method=cholesky";
    ilium_solver *solver = solved_grid(options, 6 + k, 1e-13, ILIUM_OK);
    expect_factors_are(solver, "exact");
    assert_string_equal(text_statistic(solver, "method"), "cholesky");
    assert_false(is_withheld(solver, "log_determinant"));
    ilium_destroy(solver);
  }
}

/* Without the verdict there is no probe, so it is the solve that finds the factors too poor. The
 * matrix is a tenth of a unit in a float's last place away from one of rank 1. */
static void a_solve_that_fails_factors_again_in_double(void **state) {
  (void)state;
  enum { N = 80 };
  struct sample sample = drawn_in_double(UNSYMMETRIC, 0, N);
  for (int k = 0; k < N * N; ++k) sample.a[k] = 1 + 0x1p-32 * sample.a[k];
  struct rig rig = analyzed(sample, "precision=mixed singular=solve");
  expect_ok(rig.solver, factor(&rig));
  expect_factors_are(rig.solver, "single");
  expect_solves(rig.solver, &rig.sample, ILIUM_PLAIN);
  expect_factors_are(rig.solver, "exact");
  rig_free(&rig);
}

static void the_factors_can_be_applied_alone(void **state) {
  (void)state;
  struct grid grid = grid_laplacian(scaled_down(40, 8), 2, 0.3);
  const int64_t n = grid.view.n, count = scaled_down(70, 2);
  double *b = random_vectors(ILIUM_DOUBLE, n * count), *x = new_array(n * count, sizeof *x);
  double bytes[2];
  for (int mixed = 0; mixed < 2; ++mixed) {
    ilium_solver *solver = new_solver(mixed ? "precision=mixed" : "");
    expect_ok(solver, ilium_analyze(solver, &grid.view));
    expect_status(solver, ilium_apply_factors(solver, ILIUM_PLAIN, 1, b, n, x, n, ILIUM_HOST),
                  ILIUM_INVALID);
    expect_ok(solver, ilium_factor(solver, grid.values, ILIUM_HOST));
    expect_ok(solver, ilium_apply_factors(solver, ILIUM_PLAIN, count, b, n, x, n, ILIUM_HOST));
    for (int64_t k = 0; k < count; ++k) {
      const double error = grid_error(&grid, b + k * n, x + k * n);
      assert_true(mixed ? error > 1e-10 && error < 1e-6 : error < 1e-14);
    }
    assert_true(is_withheld(solver, "backward_error"));
    bytes[mixed] = statistic(solver, "factor_bytes");
    ilium_destroy(solver);
  }
  assert_true(bytes[1] < 0.6 * bytes[0]);
  free(b);
  free(x);
  grid_free(&grid);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(single_factors_solve_to_double_and_tell_only_the_inertia),
      cmocka_unit_test(a_matrix_of_floats_has_exact_factors),
      cmocka_unit_test(values_and_vectors_may_lie_outside_the_range_of_a_float),
      cmocka_unit_test(a_singular_matrix_is_not_hidden),
      cmocka_unit_test(an_inertia_is_right_or_withheld),
      cmocka_unit_test(a_matrix_that_needs_double_gets_it_and_keeps_cholesky),
      cmocka_unit_test(a_solve_that_fails_factors_again_in_double),
      cmocka_unit_test(the_factors_can_be_applied_alone),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
