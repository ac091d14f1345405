/* Factors of every format serve solves once the plan that made them has been freed, and by every
 * route through a GPU's sweeps. */
#include "api/handle.h"
#include "api/rig.h"
#include "driver/state.h"

static void factors_outlive_their_plan(void **state) {
  (void)state;
  static const char *const OPTIONS[] = {"layout=fronts", "layout=blocks", "block_size=16",
                                        "layout=fronts precision=mixed", "compression=blr"};
  for (int k = 0; k < COUNT_OF(OPTIONS); ++k) {
    const bool compresses = k + 1 == COUNT_OF(OPTIONS);
    const int n = compresses ? 400 : 90;
    struct sample sample = blank_sample((struct recipe){UNSYMMETRIC, ILIUM_DOUBLE, n, n, false});
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < n; ++i)
        AT(&sample, i, j) = i == j ? 2 : (i > j ? 0.1 : -0.07) / (4 + abs(i - j));
    struct rig rig = analyzed(sample, OPTIONS[k]);
    struct analysis *analysis = &rig.solver->driver->analysis;
    expect_ok(rig.solver, factor(&rig));
    assert_int_equal(analysis->factors.compresses, compresses);
    resident_plan_free(&analysis->plan);
    expect_solves(rig.solver, &rig.sample, ILIUM_PLAIN);
    expect_solves(rig.solver, &rig.sample, ILIUM_TRANSPOSE);
    assert_false(analysis->plan.is_loaded);
    rig_free(&rig);
  }
}

/* The scalars of factors under which the emulator's three multiprocessors take one vector through
 * both sweeps in one launch. See SMALL_SUBSTITUTION. */
enum { ONE_LAUNCH = 3 * 40000 };

/* Only a tree of many fronts has leaf subtrees, and it is too large for one launch. So the same
 * factors are applied again with a size that passes for small. Refinement could hide a fault. */
static void leaf_subtrees_are_swept_in_several_launches_and_in_one(void **state) {
  (void)state;
  if (target() != EMULATOR) skip();
  struct grid grid = grid_laplacian(90, 2, 0.01);
  const int64_t n = grid.view.n;
  ilium_solver *solver = new_solver("layout=fronts");
  expect_ok(solver, ilium_analyze(solver, &grid.view));
  expect_ok(solver, ilium_factor(solver, grid.values, ILIUM_HOST));
  struct factor_tables *tables = &solver->driver->analysis.factors.tables;
  const int64_t size = tables->size;
  assert_true(size >= ONE_LAUNCH);
  assert_true(tables->sweeps.leaf_subtree_count > 0 && tables->sweeps.forward_count > 0);
  for (int is_small = 0; is_small < 2; ++is_small) {
    double *b = random_vectors(ILIUM_DOUBLE, n), *x = new_array(n, sizeof *x);
    tables->size = is_small ? ONE_LAUNCH - 1 : size;
    expect_ok(solver, ilium_apply_factors(solver, ILIUM_PLAIN, 1, b, n, x, n, ILIUM_HOST));
    assert_true(grid_error(&grid, b, x) <= 1e-14);
    free(b);
    free(x);
  }
  tables->size = size;
  ilium_destroy(solver);
  grid_free(&grid);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(factors_outlive_their_plan),
      cmocka_unit_test(leaf_subtrees_are_swept_in_several_launches_and_in_one)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
