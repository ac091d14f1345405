/* Runs the manual's fragments of C, each among the variables that it names. */
#include "ilium.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const int STARTS[] = {0, 2, 4}, COLUMNS[] = {0, 1, 0, 1};
static const double VALUES[] = {4, 1, 2, 5, 8, 2, 4, 10}; /* a matrix, and then twice that */
static const ilium_matrix MATRIX = {.n = 2, .rows = STARTS, .columns = COLUMNS, .values = VALUES};

static int create(void **state) { return ilium_create((ilium_solver **)state); }

static int destroy(void **state) {
  ilium_destroy(*state);
  return 0;
}

static void a_batch_is_solved(void **state) {
  enum { count = 2, n = 4 };
  ilium_solver *solver = *state;
  const ilium_matrix matrices[count] = {MATRIX, MATRIX};
  const double *values = VALUES, b[n] = {6, 12, 6, 12}, expected[n] = {1, 2, 0.5, 1};
  double x[n] = {0};
  ilium_verdict verdicts[count] = {{.status = ILIUM_INVALID}, {.status = ILIUM_INVALID}};
#include "batches.inc"
  for (int k = 0; k < count; ++k) assert_int_equal(verdicts[k].status, ILIUM_OK);
  for (int i = 0; i < n; ++i) assert_float_equal(x[i], expected[i], 1e-6);
}

static void single_precision_factors_precondition(void **state) {
  enum { n = 2 };
  ilium_solver *solver = *state;
  const ilium_matrix a = MATRIX;
  const double r[n] = {6, 12};
  double z[n] = {0};
#include "precision.inc"
  for (int i = 0; i < n; ++i) assert_float_equal(z[i], i + 1, 1e-5);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(a_batch_is_solved, create, destroy),
      cmocka_unit_test_setup_teardown(single_precision_factors_precondition, create, destroy),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
