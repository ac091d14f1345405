/* A card that is slow in double, and whose 64 KB of shared memory hold a tile of blocks in all
 * types but one. */
#include "api/rig.h"

static void blocks_agree_with_lapack(void **state) {
  (void)state;
  static const ilium_scalar scalars[] = {ILIUM_DOUBLE, ILIUM_FLOAT, ILIUM_COMPLEX_FLOAT};
  for (int seed = 0; seed < 6; ++seed) {
    seed_random(seed);
    const struct recipe recipe = {UNSYMMETRIC, scalars[seed % 3], seed < 3 ? 100 : 30, 6, false};
    struct rig rig =
        analyzed(random_sample(recipe),
                 seed < 3 ? "layout=blocks" : "layout=blocks block_size=7 conflicts=atomic");
    check(&rig);
    assert_string_equal(text_statistic(rig.solver, "layout"), "blocks");
    rig_free(&rig);
  }
}

static void blocks_in_complex_double_are_refused(void **state) {
  (void)state;
  const int starts[] = {0, 1}, columns[] = {0};
  const double values[] = {1, 2}, b[] = {1, 2};
  const ilium_matrix a = {
      .n = 1, .rows = starts, .columns = columns, .values = values, .scalar = ILIUM_COMPLEX_DOUBLE};
  double x[2];
  ilium_solver *solver = new_solver("layout=blocks");
  expect_status(solver, ilium_solve_system(solver, &a, b, x), ILIUM_RESOURCES);
  assert_non_null(strstr(ilium_message(solver), "use the layout fronts"));
  expect_ok(solver, ilium_set(solver, "layout", "fronts"));
  expect_ok(solver, ilium_solve_system(solver, &a, b, x));
  ilium_destroy(solver);
}

static void auto_takes_single_factors_for_much_arithmetic(void **state) {
  (void)state;
  if (target() == CARD) skip(); /* SYCL's is not known to be slow */
  static const struct {
    int side;
    const char *options, *factors;
  } cases[] = {{8, "", "exact"},
               {26, "", "single"},
               {26, "precision=full", "exact"},
               {26, "rcond=always", "exact"},
               {26, "device=cpu", "exact"}};
  for (size_t k = 0; k < sizeof cases / sizeof *cases; ++k) {
    struct grid grid = grid_laplacian(cases[k].side, 3, 1);
    ilium_solver *solver = new_solver(cases[k].options);
    expect_ok(solver, ilium_analyze(solver, &grid.view));
    assert_string_equal(text_statistic(solver, "factors"), cases[k].factors);
    ilium_destroy(solver);
    grid_free(&grid);
  }
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(blocks_agree_with_lapack),
      cmocka_unit_test(blocks_in_complex_double_are_refused),
      cmocka_unit_test(auto_takes_single_factors_for_much_arithmetic),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
