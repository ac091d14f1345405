/* Whole dissections, against METIS and against what the shape of a graph implies. */
#include "order/graphs.h"

#include "support/numbers.h"

#include <stdlib.h>

static const struct order_request MULTILEVEL = {.ordering = ORDERING_DISSECTION};
static const struct order_request SPECTRAL = {.ordering = ORDERING_DISSECTION,
                                              .bisection = BISECTION_SPECTRAL};
static const struct order_request METIS = {.ordering = ORDERING_METIS};

static void assert_same_on_any_threads(struct edges *edges, int request_count) {
  shuffle(edges, 1);
  struct pattern graph = finish(edges);
  const struct order_request requests[] = {MULTILEVEL, SPECTRAL};
  for (int r = 0; r < request_count; r++) {
    int32_t *expected = checked_order(&graph, requests[r], 1);
    for (int threads = 2; threads <= 18; threads *= 3) {
      int32_t *order = checked_order(&graph, requests[r], threads);
      assert_memory_equal(order, expected, (size_t)graph.n * sizeof *order);
      free(order);
    }
    free(expected);
  }
  pattern_free(&graph);
}

/* Many threads survey a connected graph while it is being labelled, and few afterwards. */
static void the_order_is_the_same_on_any_number_of_threads(void **state) {
  (void)state;
  struct edges edges = {0};
  add_cloud(&edges, 42000, 1);
  add_grid(&edges, 24, 24, 24, false);
  for (int32_t k = 0; k < 50; k++) add_tree(&edges, 10 * k, 1);
  assert_same_on_any_threads(&edges, 2);
  add_grid(&edges, 25, 24, 23, false);
  assert_same_on_any_threads(&edges, 1);
}

static void assert_close_to_metis(struct edges *edges, double multilevel, double spectral) {
  shuffle(edges, 1);
  struct pattern graph = finish(edges);
  const double metis = operations_of(&graph, METIS);
  assert_true(operations_of(&graph, MULTILEVEL) <= multilevel * metis);
  assert_true(operations_of(&graph, SPECTRAL) <= spectral * metis);
  pattern_free(&graph);
}

static void meshes_need_no_more_operations_than_with_metis(void **state) {
  (void)state;
  struct edges edges = {0};
  add_cloud(&edges, 20000, 2);
  assert_close_to_metis(&edges, 1.05, 1.2);
  add_grid(&edges, 20, 22, 24, true);
  assert_close_to_metis(&edges, 1.05, 1.2);
  add_grid(&edges, 70, 70, 1, true);
  multiply(&edges, 3);
  assert_close_to_metis(&edges, 1.05, 1.2);
}

/* A diagonal plane through a seven-point cube has three quarters of a face's vertices. Operations
 * go with the cube of that, and METIS's separators lie in between. */
static void seven_point_grids_are_cut_obliquely_however_they_are_numbered(void **state) {
  (void)state;
  struct edges edges = {0};
  add_grid(&edges, 30, 30, 30, false);
  assert_close_to_metis(&edges, 0.75, 1.2);
}

/* The usual mesh of six tetrahedra to a cell. A diagonal plane is its lightest separator, but
 * leaves prisms that no level cuts well. */
static void cubes_of_tetrahedra_stay_close_to_metis(void **state) {
  (void)state;
  enum { SIDE = 32, N = SIDE * SIDE * SIDE };
  struct edges edges = {.n = N};
  for (int32_t v = 0; v < N; v++)
    for (int32_t step = 1; step < 8; step++) {
      const int32_t x = v % SIDE + step % 2, y = v / SIDE % SIDE + step / 2 % 2;
      const int32_t z = v / SIDE / SIDE + step / 4;
      if (MAX(x, MAX(y, z)) < SIDE) add_edge(&edges, v, x + SIDE * (y + SIDE * z));
    }
  struct pattern graph = finish(&edges);
  assert_true(operations_of(&graph, MULTILEVEL) <= 1.15 * operations_of(&graph, METIS));
  pattern_free(&graph);
}

/* Dissecting a chain leaves each vertex at most two later neighbours, and so 9 operations. */
static void long_chains_and_forests_of_stars_stay_sparse(void **state) {
  (void)state;
  struct edges edges = {0};
  add_grid(&edges, 100000, 1, 1, false);
  struct pattern chain = finish(&edges);
  for (int32_t star = 0; star < 40; star++) {
    if (star > 0) add_edge(&edges, edges.n - 501, edges.n);
    add_star(&edges, 500);
  }
  struct pattern stars = finish(&edges);
  assert_true(operations_of(&chain, MULTILEVEL) <= 9.0 * chain.n);
  assert_true(operations_of(&stars, MULTILEVEL) <= 9.0 * stars.n);
  assert_true(operations_of(&stars, SPECTRAL) <= 9.0 * stars.n);
  pattern_free(&chain);
  pattern_free(&stars);
}

/* Every tree has a vertex that halves it, but in breadth-first order its neighbours lie far apart.
 * Each vertex here is a triangle, which is not peeled. */
static void bushy_trees_get_small_separators(void **state) {
  (void)state;
  struct edges edges = {0};
  enum { N = 30000 };
  add_tree(&edges, N, 1);
  const int64_t arcs = edges.count;
  edges.n = 3 * N;
  for (int64_t k = 0; k < arcs; k++)
    for (int32_t copy = N; copy < 3 * N; copy += N)
      add_edge(&edges, (int32_t)(edges.arcs[k] >> 32) + copy, (int32_t)edges.arcs[k] + copy);
  for (int32_t v = 0; v < 3 * N; v++) add_edge(&edges, v, (v + N) % (3 * N));
  assert_close_to_metis(&edges, 1.2, 1.2);
}

/* The lightest separator of a long bar is a cross-section. */
static void the_last_separator_is_numbered_by_earliest_neighbours(void **state) {
  (void)state;
  enum { SIDE = 14, LENGTH = 41, N = SIDE * SIDE * LENGTH };
  static int32_t positions[N];
  struct edges edges = {0};
  add_grid(&edges, SIDE, SIDE, LENGTH, true);
  struct pattern graph = finish(&edges);
  int32_t *order = checked_order(&graph, MULTILEVEL, 2);
  for (int32_t k = 0; k < N; k++) positions[order[k]] = k;
  for (int32_t k = N - SIDE * SIDE, previous = 0; k < N; k++) {
    assert_int_equal(order[k] / (SIDE * SIDE), order[N - 1] / (SIDE * SIDE));
    int32_t earliest = N;
    for (int64_t e = graph.starts[order[k]]; e < graph.starts[order[k] + 1]; e++)
      earliest = MIN(earliest, positions[graph.indices[e]]);
    assert_true(earliest >= previous);
    previous = earliest;
  }
  free(order);
  pattern_free(&graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_order_is_the_same_on_any_number_of_threads),
      cmocka_unit_test(meshes_need_no_more_operations_than_with_metis),
      cmocka_unit_test(seven_point_grids_are_cut_obliquely_however_they_are_numbered),
      cmocka_unit_test(cubes_of_tetrahedra_stay_close_to_metis),
      cmocka_unit_test(long_chains_and_forests_of_stars_stay_sparse),
      cmocka_unit_test(bushy_trees_get_small_separators),
      cmocka_unit_test(the_last_separator_is_numbered_by_earliest_neighbours)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
