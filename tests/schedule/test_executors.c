/* The task runtime that ILIUM_EXECUTOR names, on the device that ILIUM_DEVICE names. */
#include "api/rig.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static struct grid new_grid(void) { return grid_laplacian(scaled_down(24, 11), 3, 0.1); }

static ilium_solver *under_runtime(const char *options) {
  ilium_solver *solver = new_solver(options);
  expect_ok(solver, ilium_set(solver, "executor", getenv("ILIUM_EXECUTOR")));
  return solver;
}

static double *solution(ilium_solver *solver, const struct grid *grid) {
  seed_random(1);
  double *b = random_vectors(ILIUM_DOUBLE, grid->view.n), *x = new_array(grid->view.n, sizeof *x);
  expect_ok(solver, ilium_solve_system(solver, &grid->view, b, x));
  assert_true(grid_error(grid, b, x) < 1e-14);
  free(b);
  return x;
}

/* Gives one statistic of the runtime's solver. */
static double expect_the_native_bits(const char *options, const char *name) {
  struct grid grid = new_grid();
  ilium_solver *native = new_solver(options), *other = under_runtime(options);
  double *expected = solution(native, &grid), *x = solution(other, &grid);
  const double figure = statistic(other, name);
  assert_memory_equal(expected, x, sizeof *x * grid.view.n);
  free(expected);
  free(x);
  ilium_destroy(native);
  ilium_destroy(other);
  grid_free(&grid);
  return figure;
}

static void both_layouts_have_the_native_bits(void **state) {
  (void)state;
  expect_the_native_bits("threads=2 layout=fronts", "tasks");
  expect_the_native_bits("threads=2 layout=blocks block_size=48 method=lu", "tasks");
}

static void a_gpu_gets_tasks_in_batches_but_under_a_baseline(void **state) {
  (void)state;
  if (target() == CPU) skip();
  const double batched = expect_the_native_bits("layout=fronts", "launches");
  const double alone = expect_the_native_bits("layout=fronts schedule=single", "launches");
  assert_true(batched >= 1 && alone > 10 * batched);
}

static void factors_may_overflow_a_gpu(void **state) {
  (void)state;
  if (target() == CPU) skip();
  char options[64];
  const double peak = expect_the_native_bits("layout=fronts", "peak_device_bytes");
  const double factors = expect_the_native_bits("layout=fronts", "factor_bytes");
  (void)snprintf(options, sizeof options, "layout=fronts device_memory=%.0f", peak - factors);
  assert_true(expect_the_native_bits(options, "overflow_bytes") > 0);
}

static void a_trace_has_every_batch(void **state) {
  (void)state;
  char path[] = "/tmp/ilium-trace-XXXXXX", options[64], line[4096];
  FILE *file = fdopen(mkstemp(path), "r");
  assert_non_null(file);
  (void)snprintf(options, sizeof options, "threads=2 layout=fronts trace=%s", path);
  const double batches = expect_the_native_bits(options, "batches");
  assert_non_null(freopen(path, "r", file));
  int timed = 0;
  while (fgets(line, sizeof line, file)) {
    const char *duration = strstr(line, "\"dur\":");
    const double microseconds = duration ? strtod(duration + strlen("\"dur\":"), NULL) : 0;
    timed += microseconds > 0 && microseconds < 1e9;
  }
  assert_int_equal(timed, (int)batches);
  (void)fclose(file);
  (void)unlink(path);
}

static void the_caller_keeps_its_cores(void **state) {
  (void)state;
  cpu_set_t before, after;
  assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
  expect_the_native_bits("threads=2", "tasks");
  assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
  assert_true(CPU_EQUAL(&before, &after));
}

static int cancel_once_begun(void *caller, const char *phase, double fraction) {
  assert_true(pthread_equal(pthread_self(), *(pthread_t *)caller));
  return strcmp(phase, "factor") == 0 && fraction > 0.05;
}

static void a_cancel_stops_it_and_leaves_the_solver_usable(void **state) {
  (void)state;
  pthread_t caller = pthread_self();
  struct grid grid = new_grid();
  ilium_solver *solver = under_runtime("threads=2");
  expect_ok(solver, ilium_analyze(solver, &grid.view));
  expect_ok(solver, ilium_set_progress(solver, cancel_once_begun, &caller));
  expect_status(solver, ilium_factor(solver, grid.values, ILIUM_HOST), ILIUM_CANCELLED);
  expect_ok(solver, ilium_set_progress(solver, NULL, NULL));
  expect_ok(solver, ilium_factor(solver, grid.values, ILIUM_HOST));
  ilium_destroy(solver);
  grid_free(&grid);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_caller_keeps_its_cores),
      cmocka_unit_test(both_layouts_have_the_native_bits),
      cmocka_unit_test(a_gpu_gets_tasks_in_batches_but_under_a_baseline),
      cmocka_unit_test(factors_may_overflow_a_gpu),
      cmocka_unit_test(a_trace_has_every_batch),
      cmocka_unit_test(a_cancel_stops_it_and_leaves_the_solver_usable),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
