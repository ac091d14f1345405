/* Solvers on several threads at once, and one solver under several. Run under ThreadSanitizer too.
 */
#include "api/rig.h"

#include <pthread.h>

enum { THREADS = 4 };

/* Assertions belong to the main thread, so a worker only counts. */
struct worker {
  pthread_t thread;
  ilium_solver *solver;
  const struct grid *grid;
  int number, solved;
};

static int run_workers(struct worker workers[THREADS], void *(*work)(void *)) {
  int solved = 0;
  for (int t = 0; t < THREADS; ++t) {
    workers[t].number = t;
    assert_int_equal(pthread_create(&workers[t].thread, NULL, work, &workers[t]), 0);
  }
  for (int t = 0; t < THREADS; ++t) {
    assert_int_equal(pthread_join(workers[t].thread, NULL), 0);
    solved += workers[t].solved;
  }
  return solved;
}

static void *solve_three_times(void *argument) {
  struct worker *worker = argument;
  const int64_t n = worker->grid->view.n;
  seed_random(worker->number);
  for (int round = 0; round < 3; ++round) {
    double *b = random_vectors(ILIUM_DOUBLE, n), *x = new_array(n, sizeof *x);
    if (round == worker->number &&
        ilium_factor(worker->solver, worker->grid->values, ILIUM_HOST) != ILIUM_OK)
      worker->solved = -THREADS;
    const ilium_operation operation = (ilium_operation)round;
    worker->solved +=
        ilium_solve(worker->solver, operation, 1, b, n, x, n, ILIUM_HOST) == ILIUM_OK &&
        grid_error(worker->grid, b, x) <= 1e-14;
    free(b);
    free(x);
  }
  return NULL;
}

static void *analyze_and_solve(void *argument) {
  struct worker *worker = argument;
  const bool factored = ilium_analyze(worker->solver, &worker->grid->view) == ILIUM_OK &&
                        ilium_factor(worker->solver, worker->grid->values, ILIUM_HOST) == ILIUM_OK;
  return factored ? solve_three_times(worker) : NULL;
}

/* The shift makes the matrix indefinite, so that the last solver leaves Cholesky on its way. */
static void separate_solvers_work_at_once(void **state) {
  (void)state;
  static const char *const options[THREADS] = {"threads=2 ordering=metis method=lu",
                                               "threads=3 ordering=dissection method=lu",
                                               "threads=1 ordering=metis method=ldlt", "threads=2"};
  struct grid grid = grid_laplacian(scaled_down(20, 4), 3, -0.3);
  struct worker workers[THREADS];
  for (int t = 0; t < THREADS; ++t)
    workers[t] = (struct worker){.solver = new_solver(options[t]), .grid = &grid};
  assert_int_equal(run_workers(workers, analyze_and_solve), 3 * THREADS);
  for (int t = 0; t < THREADS; ++t) ilium_destroy(workers[t].solver);
  grid_free(&grid);
}

static void one_solver_serves_several_threads(void **state) {
  (void)state;
  struct grid grid = grid_laplacian(scaled_down(150, 8), 2, 0.1);
  ilium_solver *solver = new_solver("threads=2");
  expect_ok(solver, ilium_analyze(solver, &grid.view));
  expect_ok(solver, ilium_factor(solver, grid.values, ILIUM_HOST));
  struct worker workers[THREADS];
  for (int t = 0; t < THREADS; ++t) workers[t] = (struct worker){.solver = solver, .grid = &grid};
  assert_int_equal(run_workers(workers, solve_three_times), 3 * THREADS);
  ilium_destroy(solver);
  grid_free(&grid);
}

static void threaded_runs_give_the_same_bits(void **state) {
  (void)state;
  static const char *const options[] = {"threads=4", "threads=3 method=lu"};
  struct grid grid = grid_laplacian(scaled_down(22, 4), 3, -0.3);
  const int64_t n = grid.view.n;
  double *b = random_vectors(ILIUM_DOUBLE, n), *x = new_array(2 * n, sizeof *x);
  for (int run = 0; run < 2 * COUNT_OF(options); ++run) {
    ilium_solver *solver = new_solver(options[run / 2]);
    expect_ok(solver, ilium_solve_system(solver, &grid.view, b, x + run % 2 * n));
    if (run % 2) assert_memory_equal(x, x + n, n * sizeof *x);
    ilium_destroy(solver);
  }
  free(b);
  free(x);
  grid_free(&grid);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(separate_solvers_work_at_once),
      cmocka_unit_test(one_solver_serves_several_threads),
      cmocka_unit_test(threaded_runs_give_the_same_bits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
