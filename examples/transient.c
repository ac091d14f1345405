/* A circuit simulator in small. A Cockcroft-Walton ladder of diodes and capacitors pumps 100 V of
 * alternating current up to nearly 200 V for each stage. Every Newton step of every implicit Euler
 * step stamps the same pattern of modified nodal analysis, so that is analyzed only once. */
#include <ilium.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

enum { STAGES = 8, CYCLES = 1000, STEPS_PER_CYCLE = 20, MOST_NEWTON_STEPS = 100 };

/* The unknowns are the source's voltage, a node for each rung, and the source's current. Rung k has
 * a diode from node k - 1 and a capacitor to node k - 2, where node -1 is the source. */
enum { RUNGS = 2 * STAGES, SOURCE = 0, CURRENT = RUNGS + 1, N = RUNGS + 2, GROUND = -1 };

static const double PEAK = 100, TIME_STEP = 1e-3 / STEPS_PER_CYCLE, CAPACITANCE = 1e-6;
static const double SATURATION_CURRENT = 1e-9, THERMAL_VOLTAGE = 0.026;

/* Ilium sums the triplets that fall on one place. */
static int entries, rows[8 * RUNGS + 2], columns[8 * RUNGS + 2];
static double values[8 * RUNGS + 2], b[N];
static double x[N], old_x[N], junctions[RUNGS + 1];

static int unknown_of(int node) { return node > 0 ? node : node == 0 ? GROUND : SOURCE; }

static double across(const double *voltages, int plus, int minus) {
  return (plus == GROUND ? 0 : voltages[plus]) - (minus == GROUND ? 0 : voltages[minus]);
}

static void stamp(int row, int column, double value) {
  if (row == GROUND || column == GROUND) return;
  rows[entries] = row;
  columns[entries] = column;
  values[entries++] = value;
}

/* A branch whose current is conductance * voltage + offset. */
static void stamp_branch(int plus, int minus, double conductance, double offset) {
  stamp(plus, plus, conductance);
  stamp(plus, minus, -conductance);
  stamp(minus, plus, -conductance);
  stamp(minus, minus, conductance);
  if (plus != GROUND) b[plus] -= offset;
  if (minus != GROUND) b[minus] += offset;
}

static void stamp_circuit(double source_voltage) {
  entries = 0;
  for (int i = 0; i < N; ++i) b[i] = 0;
  for (int k = 1; k <= RUNGS; ++k) {
    const double forward = SATURATION_CURRENT * exp(junctions[k] / THERMAL_VOLTAGE);
    const double slope = forward / THERMAL_VOLTAGE, charging = CAPACITANCE / TIME_STEP;
    stamp_branch(unknown_of(k - 1), k, slope, forward - SATURATION_CURRENT - slope * junctions[k]);
    stamp_branch(k, unknown_of(k - 2), charging, -charging * across(old_x, k, unknown_of(k - 2)));
  }
  stamp(SOURCE, CURRENT, 1);
  stamp(CURRENT, SOURCE, 1);
  b[CURRENT] = source_voltage;
}

/* Moves each diode's voltage towards the solution, only logarithmically where its current would
 * explode. Says whether all have settled. */
static bool follow_junctions(void) {
  bool settled = true;
  for (int k = 1; k <= RUNGS; ++k) {
    const double wanted = across(x, unknown_of(k - 1), k), knee = fmax(junctions[k], 0.3);
    settled &= fabs(wanted - junctions[k]) < 1e-6;
    junctions[k] =
        wanted <= knee ? wanted : knee + THERMAL_VOLTAGE * log1p((wanted - knee) / THERMAL_VOLTAGE);
  }
  return settled;
}

/* Gives NULL, or what went wrong. */
static const char *take_step(ilium_solver *solver, int step, int *factorizations) {
  for (int i = 0; i < N; ++i) old_x[i] = x[i];
  for (int newton = 0; newton < MOST_NEWTON_STEPS; ++newton) {
    stamp_circuit(PEAK * sin(2 * acos(-1) * step / STEPS_PER_CYCLE));
    ++*factorizations;
    if (ilium_factor(solver, values, ILIUM_HOST) != ILIUM_OK ||
        ilium_solve(solver, ILIUM_PLAIN, 1, b, N, x, N, ILIUM_HOST) != ILIUM_OK)
      return ilium_message(solver);
    if (follow_junctions()) return NULL;
  }
  return "Newton's method did not converge";
}

int main(void) {
  stamp_circuit(0);
  const ilium_matrix matrix = {.n = N,
                               .entries = entries,
                               .rows = rows,
                               .columns = columns,
                               .values = values,
                               .format = ILIUM_TRIPLETS};
  ilium_solver *solver = NULL;
  if (ilium_create(&solver) != ILIUM_OK) return 1;
  const char *failure = NULL;
  if (ilium_set(solver, "layout", "blocks") != ILIUM_OK ||
      ilium_analyze(solver, &matrix) != ILIUM_OK)
    failure = ilium_message(solver);

  int factorizations = 0;
  for (int step = 1; step <= CYCLES * STEPS_PER_CYCLE && !failure; ++step) {
    failure = take_step(solver, step, &factorizations);
    if (!failure && step % (CYCLES / 4 * STEPS_PER_CYCLE) == 0)
      printf("%3.0f ms: %4.0f V after %d factorizations\n", 1e3 * step * TIME_STEP, x[RUNGS],
             factorizations);
  }
  if (failure) fprintf(stderr, "%s\n", failure);
  ilium_destroy(solver);
  return failure != NULL;
}
