/* Times the linear solver over a whole transient simulation, on one thread, beside KLU.
 *
 *     bench_transient [converters|logic|rectifiers CELLS STEPS [OPTION=VALUE]...]
 *
 * KLU runs as simulators run it: it refactors, and pivots again when that fails or its estimate of
 * rcond collapses. The solvers take turns, and each one's best run counts. Rounding decides
 * how long Newton's method stalls on the rectifiers, so the gain is that of a Newton step. */
#include "circuit.h"

#include <ilium.h>
#include <klu.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS_PER_PERIOD = 100, MOST_NEWTON_STEPS = 100, ROUNDS = 3 };

/* The stamps summed into compressed columns, and a solver for them. */
struct system {
  int n, *starts, *rows, *places;
  double *values;
  ilium_solver *ilium; /* NULL for KLU */
  klu_common common;
  klu_symbolic *symbolic;
  klu_numeric *numeric;
  double rcond, seconds;
  int solves;
};

_Noreturn static void stop(const char *cause) {
  (void)fprintf(stderr, "%s\n", cause);
  exit(EXIT_FAILURE);
}

static void *zeros(size_t count, size_t size) {
  void *block = calloc(count + 1, size);
  if (!block) stop("out of memory");
  return block;
}

static double processor_seconds(void) {
  struct timespec now;
  (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int by_column_and_row(const void *first, const void *second, void *opaque) {
  const struct equations *stamps = opaque;
  const int a = *(const int *)first, b = *(const int *)second;
  const int across = stamps->columns[a] - stamps->columns[b];
  return across ? across : stamps->rows[a] - stamps->rows[b];
}

static void find_pattern(struct equations *stamps, struct system *system) {
  int *order = zeros(stamps->stamps, sizeof *order), entries = 0;
  system->starts = zeros(system->n + 1, sizeof(int));
  system->rows = zeros(stamps->stamps, sizeof(int));
  system->places = zeros(stamps->stamps, sizeof(int));
  system->values = zeros(stamps->stamps, sizeof(double));
  for (int k = 0; k < stamps->stamps; ++k) order[k] = k;
  qsort_r(order, stamps->stamps, sizeof *order, by_column_and_row, stamps);
  for (int k = 0; k < stamps->stamps; ++k) {
    entries += k == 0 || by_column_and_row(order + k, order + k - 1, stamps) != 0;
    system->places[order[k]] = entries - 1;
    system->rows[entries - 1] = stamps->rows[order[k]];
    system->starts[stamps->columns[order[k]] + 1] = entries;
  }
  free(order);
}

static void solve_by_klu(struct system *s, double *x) {
  if (!s->symbolic) s->symbolic = klu_analyze(s->n, s->starts, s->rows, &s->common);
  const bool holds =
      s->numeric &&
      klu_refactor(s->starts, s->rows, s->values, s->symbolic, s->numeric, &s->common) &&
      klu_rcond(s->symbolic, s->numeric, &s->common) && s->common.rcond >= 1e-8 * s->rcond;
  if (!holds) {
    (void)klu_free_numeric(&s->numeric, &s->common);
    s->numeric = klu_factor(s->starts, s->rows, s->values, s->symbolic, &s->common);
    if (!s->numeric || !klu_rcond(s->symbolic, s->numeric, &s->common)) stop("KLU has failed");
    s->rcond = s->common.rcond;
  }
  (void)klu_solve(s->symbolic, s->numeric, s->n, 1, x, &s->common);
}

static void solve_by_ilium(const struct system *s, double *x) {
  const ilium_matrix view = {s->n, .rows = s->rows, .columns = s->starts, .values = s->values,
                             .format = ILIUM_CSC};
  if ((s->solves == 0 && ilium_analyze(s->ilium, &view) != ILIUM_OK) ||
      ilium_factor(s->ilium, s->values, ILIUM_HOST) != ILIUM_OK ||
      ilium_solve(s->ilium, ILIUM_PLAIN, 1, x, s->n, x, s->n, ILIUM_HOST) != ILIUM_OK)
    stop(ilium_message(s->ilium));
}

/* Returns whether x has settled. */
static bool newton_step(const struct circuit *circuit, struct equations *equations,
                        struct system *system, double *x) {
  bool settled = circuit_stamp(circuit, equations);
  if (!system->starts) find_pattern(equations, system);
  memset(system->values, 0, sizeof(double) * system->starts[system->n]);
  for (int k = 0; k < equations->stamps; ++k)
    system->values[system->places[k]] += equations->values[k];
  const double start = processor_seconds();
  if (system->ilium)
    solve_by_ilium(system, equations->b + 1);
  else
    solve_by_klu(system, equations->b + 1);
  system->seconds += processor_seconds() - start;
  ++system->solves;
  for (int k = 1; k <= system->n; ++k) {
    const double move = equations->b[k] - x[k];
    settled &= fabs(move) <= 1e-6 + 1e-3 * fabs(equations->b[k]);
    x[k] += fmax(-circuit->longest_move, fmin(circuit->longest_move, move));
  }
  return settled;
}

struct problem {
  const char *name;
  int cells, steps;
};

struct outcome {
  int n, solves;
  double seconds, norm; /* of the last x */
};

static struct outcome simulate(struct problem problem, ilium_solver *ilium) {
  const struct circuit circuit = circuit_named(problem.name, problem.cells);
  if (circuit.count == 0) stop("name converters, logic or rectifiers, and their cells and steps");
  const size_t n = circuit.unknowns, most = (size_t)MOST_STAMPS_OF_A_PART * circuit.count;
  double *x = zeros(3 * n + most, sizeof *x), *earlier = x + n, square = 0;
  int *indices = zeros(2 * most, sizeof *indices);
  struct equations equations = {.step = circuit.period / STEPS_PER_PERIOD,
                                .x = x,
                                .earlier = earlier,
                                .b = x + 2 * n,
                                .rows = indices,
                                .columns = indices + most,
                                .values = x + 3 * n};
  struct system system = {circuit.unknowns - 1, .ilium = ilium};
  (void)klu_defaults(&system.common);
  for (int step = 1; step <= problem.steps; ++step) {
    equations.time = step * equations.step;
    memcpy(earlier, x, n * sizeof *x);
    for (int k = 0; k < MOST_NEWTON_STEPS; ++k)
      if (newton_step(&circuit, &equations, &system, x)) break;
  }
  for (size_t k = 1; k < n; ++k) square += x[k] * x[k];
  (void)klu_free_numeric(&system.numeric, &system.common);
  (void)klu_free_symbolic(&system.symbolic, &system.common);
  void *const blocks[] = {circuit.parts, x, indices, system.starts, system.rows, system.places,
                          system.values};
  for (size_t k = 0; k < sizeof blocks / sizeof *blocks; ++k) free(blocks[k]);
  return (struct outcome){system.n, system.solves, system.seconds, sqrt(square)};
}

static double compare(struct problem problem, ilium_solver *ilium) {
  struct outcome best[2] = {{.seconds = INFINITY}, {.seconds = INFINITY}};
  for (int run = 0; run < 2 * ROUNDS; ++run) {
    const struct outcome outcome = simulate(problem, run % 2 ? NULL : ilium);
    if (outcome.seconds < best[run % 2].seconds) best[run % 2] = outcome;
  }
  const double gain = (best[1].seconds / best[1].solves) / (best[0].seconds / best[0].solves);
  printf("| %s | %d | %d, %d | %.3f | %.3f | %.2f | %.0e |\n", problem.name, best[0].n,
         best[0].solves, best[1].solves, best[0].seconds, best[1].seconds, gain,
         fabs(best[0].norm / best[1].norm - 1));
  return gain;
}

int main(int count, char **arguments) {
  static const struct problem usual[] = {{"converters", 250, 200}, {"converters", 2500, 30},
                                         {"logic", 500, 200},      {"logic", 5000, 40},
                                         {"rectifiers", 250, 40},  {"rectifiers", 2000, 8}};
  ilium_solver *ilium = NULL;
  if (ilium_create(&ilium) != ILIUM_OK) stop("out of memory");
  (void)ilium_set(ilium, "threads", "1");
  for (int k = 4; k < count; ++k) {
    const char *name = strsep(&arguments[k], "=");
    if (ilium_set(ilium, name, arguments[k]) != ILIUM_OK) stop(ilium_message(ilium));
  }
  puts("| Circuit | n | Newton steps | Ilium, s | KLU, s | Gain | Difference in ‖x‖ |");
  puts("|---|---|---|---|---|---|---|");
  const int problems = count > 1 ? 0 : sizeof usual / sizeof *usual;
  double gains = 1;
  for (int k = 0; k < problems; ++k) gains *= compare(usual[k], ilium);
  if (problems > 0)
    printf("Geometric mean: %.2f\n", pow(gains, 1. / problems));
  else
    (void)compare((struct problem){arguments[1], count > 3 ? atoi(arguments[2]) : 0,
                                   count > 3 ? atoi(arguments[3]) : 0},
                  ilium);
  ilium_destroy(ilium);
  return 0;
}
