/* Fails each allocation from import to pivot search in turn. */
#include "allocations.h"
#include "device/cpu/dense.h"
#include "matrix/samples.h"
#include "order/order.h"
#include "pivot/pivot.h"
#include "support/numbers.h"

#include <math.h>
#include <string.h>

enum { N = 120, ENTRIES = 6 * N };

struct stages {
  struct matrix matrix;
  struct preparation preparation;
  struct pattern graph;
  struct tree built, delayed, searched;
};

static ilium_status run_stages(struct context *context, const ilium_matrix *view,
                               enum method method, struct stages *stages) {
  const struct preparation *preparation = &stages->preparation;
  const struct pattern *rows = &stages->matrix.rows;
  double values[2 * ENTRIES];
  int32_t identity[N];
  const uint8_t paired[N] = {0}, failed[N] = {1};
  int64_t moved = 0;
  for (int32_t k = 0; k < N; k++) identity[k] = k;
  TRY(matrix_import(context, view, &stages->matrix));
  matrix_gather_d(context, &stages->matrix, view->values, values);
  TRY(prepare_matrix(context, &stages->matrix, values,
                     (struct preparation_request){.method = method}, &stages->preparation));
  TRY(graph_of_matrix(context, rows, preparation->row_of_column, &stages->graph));
  TRY(tree_build(context, &stages->graph, identity, preparation,
                 &(struct amalgamation){.front_cost = 100, .contribution_cost = 1},
                 &stages->built));
  TRY(pivot_delay(context, rows, &stages->built, method,
                  &(struct pivot_record){identity, paired, failed}, &(int64_t){0}, &stages->delayed,
                  &moved));
  const struct pivot_search rules = {method,
                                     0.1,
                                     false,
                                     1e-14,
                                     preparation->row_scale,
                                     preparation->column_scale,
                                     subtract_product_d};
  return pivot_search_d(context, rows, values, &stages->delayed, &rules, &stages->searched, &moved);
}

static void assert_survives_each_failure(const ilium_matrix *view, enum method method) {
  for (int64_t allowed = 0;; allowed++) {
    struct context context = {.threads = 2};
    struct stages stages = {0};
    allocations_left = allowed;
    const ilium_status status = run_stages(&context, view, method, &stages);
    const bool refused = atomic_exchange(&allocations_left, -1) < 0;
    matrix_free(&stages.matrix);
    preparation_free(&stages.preparation);
    pattern_free(&stages.graph);
    tree_free(&stages.built);
    tree_free(&stages.delayed);
    tree_free(&stages.searched);
    assert_int_equal(context.bytes, 0);
    assert_int_equal(status, refused ? ILIUM_RESOURCES : ILIUM_OK);
    if (!refused) {
      assert_true(allowed > 50);
      return;
    }
    assert_non_null(strstr(context.message, "out of host memory"));
  }
}

static void each_failed_allocation_gives_a_status_and_no_leak(void **state) {
  (void)state;
  for (uint64_t trial = 0; trial < 4; trial++) {
    const bool symmetric = trial % 2, singular = trial / 2;
    uint64_t seed = trial;
    int32_t rows[ENTRIES], columns[ENTRIES];
    double values[ENTRIES];
    for (int32_t e = 0; e < ENTRIES; e++) {
      const int32_t i = e % (N - singular), j = e < N ? i : random_below(&seed, N - singular);
      rows[e] = symmetric ? MAX(i, j) : i;
      columns[e] = symmetric ? MIN(i, j) : j;
      values[e] = pow(10, random_between(&seed, -3, 3));
    }
    assert_survives_each_failure(
        &(ilium_matrix){.n = N,
                        .entries = ENTRIES,
                        .rows = rows,
                        .columns = columns,
                        .values = values,
                        .format = ILIUM_TRIPLETS,
                        .symmetry = symmetric ? ILIUM_SYMMETRIC : ILIUM_GENERAL},
        symmetric ? METHOD_LDLT : METHOD_LU);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_failed_allocation_gives_a_status_and_no_leak)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
