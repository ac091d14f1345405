#include "batch/systems.h"

#include "support/convert.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

int open_problems(void **state) {
  struct problems *problems = *state = calloc(1, sizeof *problems);
  const char *device = getenv("ILIUM_DEVICE"); /* NOLINT(concurrency-mt-unsafe) */
  return !problems || ilium_create(&problems->solver) != ILIUM_OK ||
         ilium_set(problems->solver, "threads", "3") != ILIUM_OK ||
         ilium_set(problems->solver, "device", device ? device : "cpu") != ILIUM_OK;
}

int close_problems(void **state) {
  ilium_destroy(((struct problems *)*state)->solver);
  free(*state);
  return 0;
}

bool device_is_missing(void) {
  void *state = NULL;
  if (open_problems(&state) != 0) abort();
  ilium_solver *solver = ((struct problems *)state)->solver;
  const ilium_status status = ilium_analyze(solver, &(ilium_matrix){.format = ILIUM_TRIPLETS});
  close_problems(&state);
  return status == ILIUM_RESOURCES;
}

double complex element(const struct problems *problems, const void *array, int64_t place) {
  return FOR_SCALAR(problems->scalar, scalar_read)(array, place);
}

void set_element(const struct problems *problems, void *array, int64_t place,
                 double complex value) {
  FOR_SCALAR(problems->scalar, scalar_write)(array, place, value);
}

static int neighbours(int side, int i) {
  const int x = i % side, y = i / side;
  return (1 + (x > 0) + (x < side - 1)) * (1 + (y > 0) + (y < side - 1)) - 1;
}

static double complex value_of(enum kind kind, int side, int i, int j) {
  if (kind == CONVECTION)
    return i == j ? 9 + sin(i) : -1 + 0.4 * sin(3 * i + j) + 0.2 * I * (i < j);
  if (kind == HOSTILE) return i == j ? 0 : (i ^ 1) == j ? 1 : 1e-9 * sin(i + 2 * j);
  if (i != j) return -1;
  return kind == FLOATING ? neighbours(side, i) : kind == DEFINITE ? 8.5 : 5.3;
}

void set_values(struct problems *problems, int system, enum kind kind, double scale) {
  for (int e = problems->first_entry[system]; e < problems->first_entry[system + 1]; ++e)
    set_element(
        problems, problems->values, e,
        scale * value_of(kind, problems->sides[system], problems->rows[e], problems->columns[e]));
}

void add_grid(struct problems *problems, int side, enum kind kind, ilium_symmetry symmetry) {
  const int system = problems->count++, first = problems->first_entry[system], n = side * side;
  int e = first;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < (symmetry == ILIUM_GENERAL ? n : i + 1); ++j)
      if (abs(i % side - j % side) <= 1 && abs(i / side - j / side) <= 1) {
        assert_true(e < MOST_ENTRIES);
        problems->rows[e] = i;
        problems->columns[e++] = j;
      }
  problems->sides[system] = side;
  problems->first_entry[system + 1] = e;
  problems->first_row[system + 1] = problems->first_row[system] + n;
  problems->views[system] = (ilium_matrix){.n = n,
                                           .entries = e - first,
                                           .rows = problems->rows + first,
                                           .columns = problems->columns + first,
                                           .values = (char *)problems->values +
                                                     (size_t)first * scalar_size(problems->scalar),
                                           .format = ILIUM_TRIPLETS,
                                           .scalar = problems->scalar,
                                           .symmetry = symmetry};
  set_values(problems, system, kind, 1);
}

static ilium_status with_verdicts(struct problems *problems, ilium_status status) {
  assert_int_equal(ilium_get_verdicts(problems->solver, problems->verdicts), ILIUM_OK);
  return status;
}

ilium_status analyze(struct problems *problems) {
  for (int k = 0; k < MOST_SIDES * problems->first_row[problems->count]; ++k)
    set_element(problems, problems->b, k, cos(k) + I * sin(2 * k));
  return with_verdicts(problems,
                       ilium_analyze_batch(problems->solver, problems->count, problems->views));
}

ilium_status factor(struct problems *problems) {
  return with_verdicts(problems, ilium_factor(problems->solver, problems->values, ILIUM_HOST));
}

ilium_status solve(struct problems *problems, ilium_operation operation, int count) {
  const int n = problems->first_row[problems->count];
  return with_verdicts(problems, ilium_solve(problems->solver, operation, count, problems->b, n,
                                             problems->x, n, ILIUM_HOST));
}

static double backward_error(const struct problems *problems, int system, ilium_operation operation,
                             int top) {
  double complex products[MOST_UNKNOWNS] = {0};
  double sums[MOST_UNKNOWNS] = {0}, residual = 0, matrix = 0, x = 0, b = 0;
  for (int e = problems->first_entry[system]; e < problems->first_entry[system + 1]; ++e) {
    const int ends[2] = {problems->rows[e], problems->columns[e]};
    const bool mirrored = problems->views[system].symmetry != ILIUM_GENERAL && ends[0] != ends[1];
    const double complex value = element(problems, problems->values, e);
    for (int k = 0; k <= mirrored; ++k) {
      const int row = k != (operation != ILIUM_PLAIN);
      products[ends[row]] += (operation == ILIUM_ADJOINT ? conj(value) : value) *
                             element(problems, problems->x, top + ends[!row]);
      sums[ends[row]] += cabs(value);
    }
  }
  for (int i = 0; i < problems->views[system].n; ++i) {
    assert_true(isfinite(cabs(products[i])));
    residual = fmax(residual, cabs(element(problems, problems->b, top + i) - products[i]));
    matrix = fmax(matrix, sums[i]);
    x = fmax(x, cabs(element(problems, problems->x, top + i)));
    b = fmax(b, cabs(element(problems, problems->b, top + i)));
  }
  return residual > 0 ? residual / (matrix * x + b) : 0;
}

void assert_solved(const struct problems *problems, int system, ilium_operation operation,
                   int count) {
  const ilium_verdict *verdict = &problems->verdicts[system];
  assert_string_equal(verdict->message, "");
  assert_int_equal(verdict->status, ILIUM_OK);
  double worst = 0;
  for (int k = 0; k < count; ++k) {
    const int top = k * problems->first_row[problems->count] + problems->first_row[system];
    worst = fmax(worst, backward_error(problems, system, operation, top));
  }
  assert_true(worst <= (scalar_is_single(problems->scalar) ? 5e-6 : 1e-14));
  assert_true(fabs(worst - verdict->backward_error) <= 2 * DBL_EPSILON);
}

void assert_all_solve(struct problems *problems) {
  assert_int_equal(factor(problems), ILIUM_OK);
  assert_int_equal(solve(problems, ILIUM_PLAIN, 1), ILIUM_OK);
  for (int system = 0; system < problems->count; ++system)
    assert_solved(problems, system, ILIUM_PLAIN, 1);
}

double statistic(const struct problems *problems, const char *name) {
  double value = NAN;
  assert_int_equal(ilium_get(problems->solver, name, &value), ILIUM_OK);
  return value;
}
