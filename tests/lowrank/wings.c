#include "lowrank/wings.h"

#include <stdio.h>

enum { NOISY = 100 };

/* Entries fall off smoothly, so blocks have low rank, but for a noisy one that must stay dense. */
static double complex wing_entry(const struct sample *sample, int i, int j) {
  const ilium_scalar scalar = sample->recipe.scalar;
  const double complex turn = scalar_is_complex(scalar) ? cexp(0.02 * I * (i + 2 * j)) : 1;
  if (MIN(i, j) < FIRST_WING && MAX(i, j) >= FIRST_WING && MAX(i, j) < FIRST_WING + SECOND_WING)
    return 0;
  const bool noisy = MAX(i, j) >= sample->n - NOISY && MIN(i, j) < FIRST_WING;
  const double complex noise = noisy ? random_value(scalar) / 1024 : 0;
  return noise + turn * (i > j ? 0.1 : -0.07) / (4 + abs(i - j));
}

struct sample wings(enum kind kind, ilium_scalar scalar, int n) {
  struct sample sample = blank_sample((struct recipe){kind, scalar, n, n, false});
  seed_random(kind + 1);
  for (int j = 0; j < n; ++j) {
    for (int i = j + 1; i < n; ++i) {
      const bool paired = kind == SADDLE && i == j + 1 && j % 3 == 1;
      const double complex value = wing_entry(&sample, i, j) * (paired ? 128 : 1);
      AT(&sample, i, j) = value;
      AT(&sample, j, i) = kind == UNSYMMETRIC ? wing_entry(&sample, j, i)
                          : kind == SYMMETRIC ? value
                                              : conj(value);
    }
    AT(&sample, j, j) = kind == SADDLE && j % 3 != 0 && j + 1 < n ? 0
                        : kind != DEFINITE && j % 5 == 0          ? -1.5
                                                                  : 1.25;
  }
  return sample;
}

double factor_error(struct rig *rig, ilium_operation operation, int count) {
  const int64_t n = rig->sample.n;
  const ilium_scalar scalar = rig->sample.recipe.scalar;
  void *b = random_vectors(scalar, n * count), *x = random_vectors(scalar, n * count);
  expect_ok(rig->solver,
            ilium_apply_factors(rig->solver, operation, count, b, n, x, n, ILIUM_HOST));
  double residual = 0, size = 0;
  for (int64_t v = 0; v < count; ++v)
    for (int i = 0; i < n; ++i) {
      double complex sum = load(scalar, b, v * n + i);
      size = fmax(size, cabs(sum));
      for (int j = 0; j < n; ++j) {
        const double complex a =
            operation == ILIUM_PLAIN ? AT(&rig->sample, i, j) : AT(&rig->sample, j, i);
        sum -= (operation == ILIUM_ADJOINT ? conj(a) : a) * load(scalar, x, v * n + j);
      }
      assert_true(isfinite(cabs(sum)));
      residual = fmax(residual, cabs(sum));
    }
  free(b);
  free(x);
  return residual / size;
}

struct rig compressed(struct sample sample, const char *format, double tolerance) {
  char options[100];
  (void)snprintf(options, sizeof options, "compression=%s compression_tolerance=%g", format,
                 tolerance);
  struct rig rig = analyzed(sample, options);
  expect_ok(rig.solver, factor(&rig));
  assert_true(statistic(rig.solver, "compression_tolerance") == tolerance);
  return rig;
}

ilium_solver *solved_grid(const struct grid *grid, const char *options, double *x) {
  const int64_t n = grid->view.n;
  ilium_solver *solver = new_solver(options);
  seed_random(1);
  double *b = random_vectors(ILIUM_DOUBLE, n);
  expect_ok(solver, ilium_analyze(solver, &grid->view));
  expect_ok(solver, ilium_factor(solver, grid->values, ILIUM_HOST));
  expect_ok(solver, ilium_solve(solver, ILIUM_PLAIN, 1, b, n, x, n, ILIUM_HOST));
  assert_true(grid_error(grid, b, x) <= 1e-14);
  free(b);
  return solver;
}
