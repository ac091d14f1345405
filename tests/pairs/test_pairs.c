/* Every pair of features on one rank, and the options that are refused together. */
#include "api/rig.h"
#include "pairs/pairs.h"

/* AddressSanitizer makes a round eight times as slow, and one reaches every pair. */
#ifdef __SANITIZE_ADDRESS__
enum { CPU_ROUNDS = 1 };
#else
enum { CPU_ROUNDS = 2 };
#endif

static void every_pair_works_or_is_refused_by_name(void **state) {
  (void)state;
  int seed = 0;
  for (int first = BATCH; first < RANKS; first *= 2)
    for (int second = 2 * first; second < RANKS; second *= 2)
      for (int round = 0; round < (target() == CARD ? 4 : scaled_down(CPU_ROUNDS, 1));
           ++round, ++seed) {
        ilium_solver *solver = new_solver("");
        check_features(solver, first | second, scaled_down(seed, seed % 2));
        ilium_destroy(solver);
      }
}

static void no_option_is_ignored(void **state) {
  (void)state;
  static const char *const CLASHES[][2] = {{"compression=blr schedule=level", "schedule"},
                                           {"compression_tolerance=1e-3", "compression_tolerance"},
                                           {"layout=fronts block_size=16", "block_size"},
                                           {"layout=fronts conflicts=atomic", "conflicts"},
                                           {"ordering=amd bisection=spectral", "bisection"}};
  struct grid grid = grid_laplacian(4, 2, 1);
  for (int k = 0; k < COUNT_OF(CLASHES); ++k) {
    ilium_solver *solver = new_solver(CLASHES[k][0]);
    expect_status(solver, ilium_analyze(solver, &grid.view), ILIUM_INVALID);
    expect_message(solver, CLASHES[k][1]);
    ilium_destroy(solver);
  }
  ilium_solver *solver = new_solver("block_size=4");
  expect_ok(solver, ilium_analyze(solver, &grid.view));
  assert_string_equal(text_statistic(solver, "layout"), "blocks");
  ilium_destroy(solver);
  grid_free(&grid);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_pair_works_or_is_refused_by_name),
                                     cmocka_unit_test(no_option_is_ignored)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
