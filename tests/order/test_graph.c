/* The graph of a matrix, against a dense table of B + Bᵀ. */
#include "order/graphs.h"

enum { N = 400 };

static bool table[N][N];

static void assert_graph_matches_table(const int32_t *row_of_column) {
  static int64_t starts[N + 1];
  static int32_t indices[N * N];
  for (int32_t i = 0; i < N; i++) {
    starts[i + 1] = starts[i];
    for (int32_t j = 0; j < N; j++)
      if (table[i][j]) indices[starts[i + 1]++] = j;
  }
  struct context context = {.threads = 3};
  struct pattern graph;
  assert_int_equal(
      graph_of_matrix(&context, &(struct pattern){N, starts, indices}, row_of_column, &graph),
      ILIUM_OK);
  int64_t e = 0;
  for (int32_t i = 0; i < N; i++) {
    for (int32_t j = 0; j < N; j++)
      if (i != j && (table[row_of_column ? row_of_column[i] : i][j] ||
                     table[row_of_column ? row_of_column[j] : j][i]))
        assert_int_equal(graph.indices[e++], j);
    assert_int_equal(graph.starts[i + 1], e);
  }
  pattern_free(&graph);
  assert_int_equal(context.bytes, 0);
}

static void fill_table(int32_t percent, bool symmetric) {
  uint64_t seed = 1;
  for (int32_t i = 0; i < N; i++)
    for (int32_t j = 0; j < N; j++)
      table[i][j] = symmetric && j < i ? table[j][i] : draw(&seed, 100) < percent;
}

static void graphs_unite_a_pattern_with_its_transpose_and_drop_the_diagonal(void **state) {
  (void)state;
  const int32_t percents[] = {0, 1, 50, 100};
  for (int p = 0; p < 4; p++)
    for (int symmetric = 0; symmetric < 2; symmetric++) {
      fill_table(percents[p], symmetric);
      assert_graph_matches_table(NULL);
    }
}

static void one_entry_without_its_mirror_image_is_noticed(void **state) {
  (void)state;
  for (int missing = 1; missing < 4; missing++) { /* above the diagonal, below it, or one each */
    fill_table(50, true);
    table[7][300] = table[200][9] = true;
    table[300][7] = !(missing & 1);
    table[9][200] = !(missing & 2);
    assert_graph_matches_table(NULL);
  }
}

static void rows_are_taken_in_the_order_of_the_matching(void **state) {
  (void)state;
  int32_t row_of_column[N];
  for (int32_t j = 0; j < N; j++) row_of_column[j] = (7 * j + 3) % N;
  fill_table(3, true);
  assert_graph_matches_table(row_of_column);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(graphs_unite_a_pattern_with_its_transpose_and_drop_the_diagonal),
      cmocka_unit_test(one_entry_without_its_mirror_image_is_noticed),
      cmocka_unit_test(rows_are_taken_in_the_order_of_the_matching)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
