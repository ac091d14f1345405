/* The executor starpu, by itself and inside an application that runs StarPU. */
#include "api/rig.h"

#include <starpu.h>
#include <starpu_profiling.h>

static double *solution(const char *options) {
  struct grid grid = grid_laplacian(24, 3, 0.1);
  ilium_solver *solver = new_solver(options);
  seed_random(1);
  double *b = random_vectors(ILIUM_DOUBLE, grid.view.n), *x = new_array(grid.view.n, sizeof *x);
  expect_ok(solver, ilium_solve_system(solver, &grid.view, b, x));
  assert_true(grid_error(&grid, b, x) < 1e-14);
  ilium_destroy(solver);
  free(b);
  grid_free(&grid);
  return x;
}

static void expect_the_native_bits(void) {
  double *native = solution("threads=2"), *other = solution("threads=2 executor=starpu");
  assert_memory_equal(native, other, sizeof *native * 24 * 24 * 24);
  free(native);
  free(other);
}

static void by_itself_it_leaves_no_runtime_behind(void **state) {
  (void)state;
  expect_the_native_bits();
  assert_false(starpu_is_initialized());
}

static void it_joins_the_applications_runtime(void **state) {
  (void)state;
  assert_int_equal(starpu_init(NULL), 0);
  (void)starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
  expect_the_native_bits();
  assert_true(starpu_is_initialized());
  int tasks = 0;
  for (int worker = 0; worker < (int)starpu_worker_get_count(); ++worker) {
    struct starpu_profiling_worker_info work;
    assert_int_equal(starpu_profiling_worker_get_info(worker, &work), 0);
    tasks += work.executed_tasks;
  }
  assert_true(tasks > 10);
  starpu_shutdown();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(by_itself_it_leaves_no_runtime_behind),
      cmocka_unit_test(it_joins_the_applications_runtime),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
