/* One pattern, many matrices: heat leaves a rod through its cold ends, by implicit Euler steps that
 * double in length. The pattern is analyzed once, and each step only factors and solves. */
#include <ilium.h>
#include <math.h>
#include <stdio.h>

enum { N = 999, ENTRIES = 2 * N - 1, STEPS = 8 };

/* The lower triangle of I + dt L as triplets: the diagonal, and then what lies below it. */
static int rows[ENTRIES], columns[ENTRIES];
static double values[ENTRIES], temperature[N];

static ilium_status take_step(ilium_solver *solver, double dt) {
  const double coupling = dt * (N + 1) * (N + 1);
  for (int k = 0; k < ENTRIES; ++k) values[k] = k < N ? 1 + 2 * coupling : -coupling;
  const ilium_status status = ilium_factor(solver, values, ILIUM_HOST);
  if (status != ILIUM_OK) return status;
  return ilium_solve(solver, ILIUM_PLAIN, 1, temperature, N, temperature, N, ILIUM_HOST);
}

int main(void) {
  for (int k = 0; k < ENTRIES; ++k) {
    columns[k] = k % N;
    rows[k] = k % N + k / N;
  }
  for (int i = 0; i < N; ++i) temperature[i] = sin(acos(-1) * (i + 1) / (N + 1));
  const ilium_matrix pattern = {.n = N,
                                .entries = ENTRIES,
                                .rows = rows,
                                .columns = columns,
                                .format = ILIUM_TRIPLETS,
                                .symmetry = ILIUM_SYMMETRIC};

  ilium_solver *solver = NULL;
  if (ilium_create(&solver) != ILIUM_OK) return ILIUM_RESOURCES;
  ilium_status status = ilium_analyze(solver, &pattern);
  for (int step = 0; step < STEPS && status == ILIUM_OK; ++step) {
    double error = 0;
    status = take_step(solver, 0.001 * (1 << step));
    if (status == ILIUM_OK) status = ilium_get(solver, "backward_error", &error);
    if (status == ILIUM_OK)
      printf("step %d: %.4f in the middle, backward error %.0e\n", step, temperature[N / 2], error);
  }
  if (status != ILIUM_OK) fprintf(stderr, "%s\n", ilium_message(solver));
  ilium_destroy(solver);
  return status;
}
