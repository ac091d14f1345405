/* Every form of view against a dense sum of its entries, and the messages for bad ones. */
#include "matrix/lists.h"
#include "matrix/samples.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ORDER = 12, MOST_ENTRIES = 900 };

/* A view with its arrays, and the dense matrix that it stands for. */
struct given {
  ilium_matrix view;
  union {
    int32_t narrow[MOST_ENTRIES];
    int64_t wide[MOST_ENTRIES];
  } arrays[2]; /* rows, columns */
  double complex values[MOST_ENTRIES], dense[MOST_ORDER][MOST_ORDER];
  bool stored[MOST_ORDER][MOST_ORDER];
};

static void put_index(struct given *given, int array, int64_t place, int64_t index) {
  if (given->view.index == ILIUM_INT64)
    given->arrays[array].wide[place] = index + given->view.base;
  else
    given->arrays[array].narrow[place] = (int32_t)index + given->view.base;
}

static void put_entry(struct given *given, int32_t i, int32_t j, double complex value) {
  ilium_matrix *view = &given->view;
  if (view->format != ILIUM_CSR) put_index(given, 0, view->entries, i);
  if (view->format != ILIUM_CSC) put_index(given, 1, view->entries, j);
  given->values[view->entries++] = value;
  given->dense[i][j] += value;
  given->stored[i][j] = true;
  if (view->symmetry == ILIUM_GENERAL || i == j) return;
  given->dense[j][i] += (double complex[]){0, value, conj(value), -value}[view->symmetry];
  given->stored[j][i] = true;
}

/* A symmetry takes some entries from each triangle. Only a tidy view is sorted, without repeats. */
static void invent_entries(uint64_t *seed, bool tidy, struct given *given) {
  ilium_matrix *view = &given->view;
  const int32_t n = (int32_t)view->n;
  for (int32_t line = 0; line <= n; line++) {
    if (view->format != ILIUM_TRIPLETS) put_index(given, view->format, line, view->entries);
    for (int32_t k = 0, count = tidy ? n : random_below(seed, 70); line < n && k < count; k++) {
      const int32_t other = tidy ? k : random_below(seed, n);
      const bool wrong_side = other != line && (other < line) == ((other + line) % 3 == 0);
      if (random_below(seed, 5) == 0 || (view->symmetry != ILIUM_GENERAL && wrong_side)) continue;
      const bool by_columns = view->format == ILIUM_CSC;
      put_entry(given, by_columns ? other : line, by_columns ? line : other,
                random_between(seed, -1, 1) + random_between(seed, -1, 1) * I);
    }
  }
}

static void assert_imports(struct given *given) {
  struct context context = {.threads = 1};
  struct matrix matrix;
  double complex values[MOST_ORDER * MOST_ORDER];
  assert_int_equal(matrix_import(&context, &given->view, &matrix), ILIUM_OK);
  matrix_gather_z(&context, &matrix, given->values, values);
  int64_t e = 0;
  for (int32_t i = 0; i < given->view.n; i++) {
    assert_int_equal(matrix.rows.starts[i], e);
    for (int32_t j = 0; j < given->view.n; j++) {
      if (!given->stored[i][j]) continue;
      assert_int_equal(matrix.rows.indices[e], j);
      assert_true(values[e++] == given->dense[i][j]);
    }
  }
  assert_int_equal(matrix.rows.starts[given->view.n], e);
  matrix_free(&matrix);
  assert_int_equal(context.bytes, 0);
}

static void every_form_of_view_gives_its_entries_summed_in_order(void **state) {
  (void)state;
  for (uint64_t trial = 0; trial < 3000; trial++) {
    uint64_t seed = trial;
    struct given given = {.view = {.rows = &given.arrays[0],
                                   .columns = &given.arrays[1],
                                   .scalar = ILIUM_COMPLEX_DOUBLE}};
    given.view.n = (int64_t)trial % (MOST_ORDER + 1);
    given.view.format = (ilium_format)(trial % 3);
    given.view.symmetry = (ilium_symmetry)(trial % 4);
    given.view.index = (ilium_index)random_below(&seed, 2);
    given.view.base = random_below(&seed, 2);
    invent_entries(&seed, random_below(&seed, 2), &given);
    assert_imports(&given);
  }
}

static void order_zero_needs_no_arrays(void **state) {
  (void)state;
  for (int format = ILIUM_CSR; format <= ILIUM_TRIPLETS; format++)
    assert_imports(&(struct given){.view = {.format = (ilium_format)format}});
}

static void assert_refused(ilium_matrix view, const char *words) {
  struct context context = {.threads = 1, .base = view.base};
  struct matrix matrix;
  ilium_status status = matrix_import(&context, &view, &matrix);
  if (status == ILIUM_OK) {
    double complex values[8];
    FOR_SCALAR(view.scalar, matrix_gather)(&context, &matrix, view.values, values);
    status = FOR_SCALAR(view.scalar, matrix_check_values)(&context, &matrix, values);
    matrix_free(&matrix);
  }
  assert_int_equal(status, ILIUM_INVALID);
  if (!strstr(context.message, words)) fail_msg("\"%s\" lacks \"%s\"", context.message, words);
  assert_int_equal(context.bytes, 0);
}

#define INDICES(...) ((int32_t[]){__VA_ARGS__})
#define CSR(order, starts, ...) ((ilium_matrix){.n = (order), .rows = (starts), __VA_ARGS__})

static void bad_fields_are_named(void **state) {
  (void)state;
  assert_refused((ilium_matrix){.format = (ilium_format)3}, "`format` is 3");
  assert_refused((ilium_matrix){.base = -1}, "`base` is -1");
  assert_refused((ilium_matrix){.n = -1}, "order is -1");
  assert_refused((ilium_matrix){.n = MAX_ORDER + 1}, "limit of 1000000000");
  assert_refused((ilium_matrix){.n = 1, .entries = MAX_ENTRIES + 1}, "number of entries");
  assert_refused((ilium_matrix){.entries = 1, .format = ILIUM_TRIPLETS}, "order 0");
  assert_refused((ilium_matrix){.n = 2}, "`rows` is NULL");
  assert_refused(CSR(1, INDICES(0, 1), .columns = NULL), "`columns` is NULL");
}

static void bad_starts_and_indices_are_placed_in_the_callers_numbering(void **state) {
  (void)state;
  assert_refused(CSR(1, INDICES(1, 2), .columns = INDICES(1)), "starts at 1, not at the base 0");
  assert_refused(CSR(2, INDICES(1, 3, 2), .base = 1), "row 2 starts at 3 but ends at 2");
  assert_refused(CSR(1, INDICES(0, 1), .entries = 2), "`entries` is 2");
  assert_refused(CSR(2, INDICES(0, 1, 2), .columns = INDICES(0, 2)), "row 1, column 2");
  assert_refused(CSR(2, INDICES(1, 1, 2), .columns = INDICES(0), .base = 1), "row 2, column 0");
  assert_refused(
      CSR(1, ((int64_t[]){0, 1}), .columns = (int64_t[]){INT64_C(1) << 32}, .index = ILIUM_INT64),
      "column 4294967296");
  assert_refused(CSR(2, INDICES(-1), .columns = INDICES(0, 0, 1), .format = ILIUM_CSC),
                 "row -1, column 1");
  assert_refused(CSR(2, INDICES(0, 1, 2), .columns = INDICES(1, 0), .symmetry = ILIUM_SYMMETRIC),
                 "both row 0, column 1 and row 1, column 0");
}

static void bad_values_are_placed_where_they_were_given(void **state) {
  (void)state;
  assert_refused(CSR(2, INDICES(1, 1, 2), .columns = INDICES(1), .values = (double[]){NAN},
                     .base = 1, .symmetry = ILIUM_SYMMETRIC),
                 "row 2, column 1 is NaN");
  assert_refused(
      CSR(1, INDICES(0, 2), .columns = INDICES(0, 0), .values = (double[]){1e308, 1e308}),
      "infinite");
  assert_refused(CSR(1, INDICES(0, 1), .columns = INDICES(0), .values = (double complex[]){I},
                     .scalar = ILIUM_COMPLEX_DOUBLE, .symmetry = ILIUM_HERMITIAN),
                 "row 0 is not real");
  assert_refused(CSR(1, INDICES(0, 1), .columns = INDICES(0), .values = (double[]){1},
                     .symmetry = ILIUM_SKEW_SYMMETRIC),
                 "row 0 is not zero");
}

/* Digits for finite, symmetric, Hermitian and a positive diagonal. */
static int facts_of(struct sample *sample) {
  const struct value_facts facts = FOR_SCALAR(sample->matrix.scalar, matrix_inspect)(
      &sample->context, &sample->matrix.rows, sample->values);
  return 1000 * facts.finite + 100 * facts.symmetric + 10 * facts.hermitian +
         facts.positive_diagonal;
}

/* NaN stands for an entry that is not stored. */
static int facts_of_2x2(double complex a, double complex b, double complex c, double complex d) {
  struct sample *sample = sample_create(2);
  const double complex values[] = {a, b, c, d};
  for (int k = 0; k < 4; k++)
    if (!isnan(creal(values[k]))) sample_add(sample, k / 2, k % 2, values[k]);
  sample_finish(sample, ILIUM_COMPLEX_DOUBLE, ILIUM_GENERAL);
  const int facts = facts_of(sample);
  sample_free(sample);
  return facts;
}

static void facts_count_missing_entries_as_zeros(void **state) {
  (void)state;
  assert_int_equal(facts_of_2x2(1, 0, NAN, 1), 1111);
  assert_int_equal(facts_of_2x2(1, NAN, 0, NAN), 1110);
  assert_int_equal(facts_of_2x2(1, 2, NAN, 1), 1001);
  assert_int_equal(facts_of_2x2(1, NAN, 2, -1), 1000);
  assert_int_equal(facts_of_2x2(1, I, -I, 1), 1011);
  assert_int_equal(facts_of_2x2(1, I, I, 1), 1101);
  assert_int_equal(facts_of_2x2(1 + I, 2, 2, 1), 1100);
  assert_int_equal(facts_of_2x2(1, 2, 2, INFINITY) / 1000, 0);
}

static void threads_notice_one_unsymmetric_entry(void **state) {
  (void)state;
  struct sample *sample = sample_grid(30, 30, 30, 6);
  assert_int_equal(facts_of(sample), 1111);
  for (int32_t row = 1; row < sample->n; row += sample->n / 5) {
    double *value = (double *)sample->values + sample->matrix.rows.starts[row];
    *value = nextafter(-1, 0);
    assert_int_equal(facts_of(sample), 1001);
    *value = -1;
  }
  sample_free(sample);
}

static void a_transpose_is_sorted_and_knows_its_origins(void **state) {
  (void)state;
  enum { N = 5000 };
  uint64_t seed = 1;
  struct sample *sample = sample_create(N);
  for (int32_t e = 0; e < 40 * N; e++) sample_add(sample, e % N, random_below(&seed, N), 1);
  sample_finish(sample, ILIUM_FLOAT, ILIUM_GENERAL);
  const struct pattern *rows = &sample->matrix.rows;
  struct pattern columns;
  int64_t *origins = NULL;
  assert_int_equal(pattern_transpose(&sample->context, rows, &columns, &origins), ILIUM_OK);
  assert_int_equal(columns.starts[N], rows->starts[N]);
  for (int32_t e = 0; e < 40 * N; e++) {
    const int32_t i = sample->rows[e], j = sample->columns[e];
    assert_true(pattern_find(&columns, j, i) >= 0);
    assert_int_equal(origins[pattern_find(&columns, j, i)], pattern_find(rows, i, j));
  }
  memory_free(origins);
  pattern_free(&columns);
  sample_free(sample);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_form_of_view_gives_its_entries_summed_in_order),
      cmocka_unit_test(order_zero_needs_no_arrays),
      cmocka_unit_test(bad_fields_are_named),
      cmocka_unit_test(bad_starts_and_indices_are_placed_in_the_callers_numbering),
      cmocka_unit_test(bad_values_are_placed_where_they_were_given),
      cmocka_unit_test(facts_count_missing_entries_as_zeros),
      cmocka_unit_test(threads_notice_one_unsymmetric_entry),
      cmocka_unit_test(a_transpose_is_sorted_and_knows_its_origins)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
