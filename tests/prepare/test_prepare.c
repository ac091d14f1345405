/* Matchings against exhaustive search, and scalings against the bounds that define them. */
#include "matrix/lists.h"
#include "matrix/samples.h"
#include "prepare/prepare.h"
#include "support/numbers.h"

#include <math.h>
#include <stdlib.h>

static struct preparation prepared(struct sample *sample, enum method method) {
  struct preparation result;
  assert_int_equal(prepare_matrix(&sample->context, &sample->matrix, sample->values,
                                  (struct preparation_request){method, false, true, false},
                                  &result),
                   ILIUM_OK);
  for (int32_t k = 0; k < sample->n; k++) {
    int exponent = 0;
    assert_true(frexp(result.row_scale[k], &exponent) == 0.5);
    assert_true(frexp(result.column_scale[k], &exponent) == 0.5);
    if (method != METHOD_LU) assert_true(result.row_scale[k] == result.column_scale[k]);
  }
  return result;
}

/* Sizes are in bits throughout, where nothing overflows. */
static double bits_at(const struct sample *sample, int32_t i, int32_t j) {
  const int64_t e = pattern_find(&sample->matrix.rows, i, j);
  return e < 0 ? -INFINITY : log2(cabs(sample_value(sample, e)));
}

static double scaled_bits(const struct sample *sample, const struct preparation *result, int32_t i,
                          int32_t j) {
  return bits_at(sample, i, j) + log2(result->row_scale[i]) + log2(result->column_scale[j]);
}

static double largest_scaled_bits(const struct sample *sample, const struct preparation *result) {
  const struct pattern *rows = &sample->matrix.rows;
  double largest = -INFINITY;
  for (int32_t i = 0; i < rows->n; i++)
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++)
      largest = fmax(largest, scaled_bits(sample, result, i, rows->indices[e]));
  return largest;
}

static int32_t row_of(const struct preparation *result, int32_t column) {
  return result->row_of_column ? result->row_of_column[column] : column;
}

/* Rounding scales to powers of two moves an entry by up to one bit. */
static const double ROUNDING = 1.01;

static void assert_scaled_to_its_matching(const struct sample *sample,
                                          const struct preparation *result) {
  assert_int_equal(result->deficiency, 0);
  assert_true(largest_scaled_bits(sample, result) <= ROUNDING);
  for (int32_t j = 0; j < sample->n; j++)
    assert_true(scaled_bits(sample, result, row_of(result, j), j) >= -ROUNDING);
}

enum { MOST_ORDER = 9 };

/* A missing entry costs more than any product, so the best permutation has the fewest. */
static const double MISSING = -1e6;

/* The best sum of bits over all permutations, by dynamic programming on sets of rows. */
static double best_sum_of_bits(const struct sample *sample) {
  double best[1 << MOST_ORDER] = {0};
  for (unsigned set = 1; set < 1U << sample->n; set++) {
    best[set] = -INFINITY;
    for (int32_t i = 0; i < sample->n; i++) {
      if (!(set >> i & 1)) continue;
      const double bits = fmax(bits_at(sample, i, __builtin_popcount(set) - 1), MISSING);
      best[set] = fmax(best[set], best[set ^ 1U << i] + bits);
    }
  }
  return best[(1 << sample->n) - 1];
}

static struct sample *small_matrix(uint64_t trial, bool symmetric) {
  uint64_t seed = trial;
  const int32_t n = (int32_t)(trial % (MOST_ORDER + 1));
  const ilium_scalar scalar = (ilium_scalar)random_below(&seed, 4);
  const double decades = (double[]){0, 1, 8, 30}[random_below(&seed, 4)];
  struct sample *sample = sample_create(n);
  for (int32_t i = 0; i < n; i++)
    for (int32_t j = 0; j < (symmetric ? i + 1 : n); j++) {
      const double size = pow(10, random_between(&seed, -decades, decades));
      if (random_below(&seed, 2))
        sample_add(sample, i, j, random_below(&seed, 8) ? size * (1 + I) : 0);
    }
  sample_finish(sample, scalar, symmetric ? ILIUM_SYMMETRIC : ILIUM_GENERAL);
  return sample;
}

static void the_matching_has_the_largest_product_or_the_most_nonzeros(void **state) {
  (void)state;
  for (uint64_t trial = 0; trial < 3000; trial++) {
    struct sample *sample = small_matrix(trial, false);
    struct preparation result = prepared(sample, METHOD_LU);
    const double best = best_sum_of_bits(sample);
    double sum = 0;
    unsigned rows = 0;
    for (int32_t j = 0; j < sample->n; j++) {
      sum += fmax(bits_at(sample, row_of(&result, j), j), MISSING);
      rows |= 1U << row_of(&result, j);
    }
    assert_int_equal(rows, (1U << sample->n) - 1);
    assert_int_equal(result.deficiency, lrint(best / MISSING));
    assert_int_equal(result.deficiency, lrint(sum / MISSING));
    if (result.deficiency == 0) {
      assert_true(sum > best - 1e-3);
      assert_scaled_to_its_matching(sample, &result);
    } else {
      const int32_t column = result.unmatched_column;
      assert_true(isinf(bits_at(sample, row_of(&result, column), column)));
      assert_true(largest_scaled_bits(sample, &result) < 1.1);
    }
    preparation_free(&result);
    sample_free(sample);
  }
}

static void a_pair_has_a_poor_diagonal_entry_and_a_large_one_beside_it(void **state) {
  (void)state;
  int pairs = 0;
  for (uint64_t trial = 0; trial < 3000; trial++) {
    struct sample *sample = small_matrix(trial, true);
    struct preparation result = prepared(sample, METHOD_LDLT);
    assert_null(result.row_of_column);
    assert_int_equal(result.deficiency, lrint(best_sum_of_bits(sample) / MISSING));
    assert_true(largest_scaled_bits(sample, &result) <= 2 + ROUNDING);
    for (int32_t i = 0; result.partner && i < sample->n; i++) {
      const int32_t j = result.partner[i];
      if (j < 0) continue;
      pairs++;
      assert_true(j != i && result.partner[j] == i);
      assert_true(fmin(scaled_bits(sample, &result, i, i), scaled_bits(sample, &result, j, j)) <
                  -2);
      assert_true(scaled_bits(sample, &result, i, j) > (result.deficiency ? MISSING : -ROUNDING));
    }
    preparation_free(&result);
    sample_free(sample);
  }
  assert_true(pairs > 1000);
}

static void every_constraint_is_paired_and_no_unknown_of_a_wave(void **state) {
  (void)state;
  struct sample *saddle = sample_case("kkt_saddle"), *wave = sample_grid(9, 9, 9, 2.5);
  struct preparation result = prepared(saddle, METHOD_LDLT);
  for (int32_t i = 0; i < saddle->n; i++)
    if (isinf(bits_at(saddle, i, i))) assert_true(result.partner[i] >= 0);
  preparation_free(&result);
  result = prepared(wave, METHOD_LDLT);
  assert_null(result.partner);
  preparation_free(&result);
  sample_free(saddle);
  sample_free(wave);
}

static void cholesky_is_scaled_by_its_diagonal(void **state) {
  (void)state;
  struct sample *sample = sample_create(3);
  for (int32_t i = 0; i < 3; i++) sample_add(sample, i, i, (double[]){5e-324, 3, 1.7e308}[i]);
  sample_finish(sample, ILIUM_DOUBLE, ILIUM_SYMMETRIC);
  struct preparation result = prepared(sample, METHOD_CHOLESKY);
  assert_scaled_to_its_matching(sample, &result);
  preparation_free(&result);
  sample_free(sample);
}

/* The scaled matrix is the Laplacian between two diagonal matrices. If their entries vary little,
 * so does its condition number from the Laplacian's. */
static void wild_scales_on_shuffled_rows_and_on_columns_are_undone(void **state) {
  (void)state;
  struct sample *grid = sample_grid(60, 60, 1, 4);
  const struct pattern *rows = &grid->matrix.rows;
  const int32_t n = grid->n;
  for (int decades = 0; decades <= 150; decades += 25) {
    uint64_t seed = decades;
    int32_t *shuffle = random_permutation(&seed, n);
    double *scales = calloc(2 * n, sizeof *scales), low = INFINITY, high = 0;
    for (int32_t k = 0; k < 2 * n; k++)
      scales[k] = pow(10, random_between(&seed, -decades, decades));
    struct sample *sample = sample_create(n);
    for (int32_t i = 0; i < n; i++)
      for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++)
        sample_add(sample, shuffle[i], rows->indices[e],
                   sample_value(grid, e) * scales[n + i] * scales[rows->indices[e]]);
    sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
    struct preparation result = prepared(sample, METHOD_LU);
    assert_scaled_to_its_matching(sample, &result);
    for (int32_t j = 0; j < n; j++) {
      assert_int_equal(row_of(&result, j), shuffle[j]);
      low = fmin(low, result.column_scale[j] * scales[j]);
      high = fmax(high, result.column_scale[j] * scales[j]);
    }
    assert_true(high < 1e3 * low);
    preparation_free(&result);
    sample_free(sample);
    free(scales);
    free(shuffle);
  }
  sample_free(grid);
}

/* Only scales that grow by 4 each row could bring the entries below the diagonal down to it. */
static void scales_stay_in_range_where_the_matchings_own_could_not(void **state) {
  (void)state;
  enum { N = 3000 };
  struct sample *sample = sample_create(N);
  for (int32_t i = 0; i < N; i++) {
    sample_add(sample, i, i, 1);
    if (i > 0) sample_add(sample, i, i - 1, 4);
  }
  sample_finish(sample, ILIUM_DOUBLE, ILIUM_GENERAL);
  struct preparation result = prepared(sample, METHOD_LU);
  assert_null(result.row_of_column);
  assert_true(fabs(largest_scaled_bits(sample, &result)) <= ROUNDING);
  preparation_free(&result);
  sample_free(sample);
}

/* Entries of like size make the searches long. Row 0 is then given only zeros. */
static void random_values_are_matched_with_and_without_a_null_row(void **state) {
  (void)state;
  uint64_t seed = 1;
  struct sample *sample = sample_grid(25, 25, 25, 6);
  const int64_t *starts = sample->matrix.rows.starts;
  double *values = sample->values;
  for (int64_t e = 0; e < starts[sample->n]; e++) values[e] = random_between(&seed, -1, 1);
  struct preparation result = prepared(sample, METHOD_LU);
  assert_scaled_to_its_matching(sample, &result);
  preparation_free(&result);
  for (int64_t e = 0; e < starts[1]; e++) values[e] = 0;
  result = prepared(sample, METHOD_LU);
  assert_int_equal(result.deficiency, 1);
  assert_int_equal(row_of(&result, result.unmatched_column), 0);
  preparation_free(&result);
  sample_free(sample);
}

/* Frees the sample. */
static void assert_matched_alike_on_any_threads(struct sample *sample) {
  struct preparation threaded = prepared(sample, METHOD_LU);
  sample->context.threads = 1;
  struct preparation serial = prepared(sample, METHOD_LU);
  assert_scaled_to_its_matching(sample, &serial);
  for (int32_t j = 0; j < sample->n; j++)
    assert_int_equal(row_of(&threaded, j), row_of(&serial, j));
  assert_memory_equal(threaded.row_scale, serial.row_scale, sample->n * sizeof(double));
  preparation_free(&threaded);
  preparation_free(&serial);
  sample_free(sample);
}

static void applications_are_matched_alike_on_any_threads(void **state) {
  (void)state;
  const char *names[] = {"bayer10", "west2021", "mhd1280a", "onetone1"};
  for (int k = 0; k < COUNT_OF(names); k++)
    assert_matched_alike_on_any_threads(sample_application(names[k]));
}

/* It is large enough to be cut into regions. */
static void a_large_mesh_is_matched_alike_on_any_threads(void **state) {
  (void)state;
  uint64_t seed = 2;
  struct sample *sample = sample_grid(370, 370, 1, 4);
  double *values = sample->values;
  for (int64_t e = 0; e < sample->matrix.rows.starts[sample->n]; e++)
    values[e] = pow(10, random_between(&seed, -3, 3));
  assert_matched_alike_on_any_threads(sample);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_matching_has_the_largest_product_or_the_most_nonzeros),
      cmocka_unit_test(a_pair_has_a_poor_diagonal_entry_and_a_large_one_beside_it),
      cmocka_unit_test(every_constraint_is_paired_and_no_unknown_of_a_wave),
      cmocka_unit_test(cholesky_is_scaled_by_its_diagonal),
      cmocka_unit_test(wild_scales_on_shuffled_rows_and_on_columns_are_undone),
      cmocka_unit_test(scales_stay_in_range_where_the_matchings_own_could_not),
      cmocka_unit_test(random_values_are_matched_with_and_without_a_null_row),
      cmocka_unit_test(applications_are_matched_alike_on_any_threads),
      cmocka_unit_test(a_large_mesh_is_matched_alike_on_any_threads)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
