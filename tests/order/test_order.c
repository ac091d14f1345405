/* What every ordering promises, and the automatic choice. */
#include "order/graphs.h"

#include "order/blocks.h"
#include "order/reduce.h"
#include "order/shape.h"
#include "support/numbers.h"

#include <signal.h>
#include <stdlib.h>

static const struct order_request REQUESTS[] = {
    {.ordering = ORDERING_NATURAL},
    {.ordering = ORDERING_AUTO},
    {.ordering = ORDERING_AMD},
    {.ordering = ORDERING_METIS},
    {.ordering = ORDERING_DISSECTION},
    {.ordering = ORDERING_DISSECTION, .bisection = BISECTION_SPECTRAL}};

static void assert_all_can_order(struct edges *edges) {
  struct pattern graph = finish(edges);
  for (int r = 0; r < COUNT_OF(REQUESTS); r++) free(checked_order(&graph, REQUESTS[r], 2));
  pattern_free(&graph);
}

static void degenerate_graphs_get_a_permutation(void **state) {
  (void)state;
  struct edges edges = {0};
  const int32_t sizes[] = {0, 1, 2, 3, 90, 300};
  for (int s = 0; s < COUNT_OF(sizes); s++) {
    edges.n = 20 * sizes[s];
    assert_all_can_order(&edges);
    add_clique(&edges, sizes[s]);
    assert_all_can_order(&edges);
    add_star(&edges, sizes[s]);
    assert_all_can_order(&edges);
    add_clique(&edges, sizes[s]);
    edges.n += 2000; /* so that the clique is not dense */
    assert_all_can_order(&edges);
  }
}

static void random_mixtures_of_shapes_get_a_permutation(void **state) {
  (void)state;
  for (uint64_t round = 0, seed = 1; round < 25; round++) {
    struct edges edges = {0};
    add_random(&edges, 1 + draw(&seed, 1500), draw(&seed, 3000), round);
    add_tree(&edges, draw(&seed, 1500), round);
    add_star(&edges, draw(&seed, 600));
    add_clique(&edges, draw(&seed, 40));
    add_grid(&edges, 1 + (int32_t)round, 10, 1 + draw(&seed, 6), round % 2);
    for (int32_t bridge = draw(&seed, 30); bridge > 0; bridge--)
      add_edge(&edges, bridge * (edges.n / 30), draw(&seed, edges.n));
    multiply(&edges, 1 + (round % 5 == 0));
    shuffle(&edges, round);
    assert_all_can_order(&edges);
  }
}

/* A grid in which vertices 5 and 77 are joined to all others. */
static struct pattern grid_with_dense_vertices(void) {
  struct edges edges = {0};
  add_grid(&edges, 40, 40, 1, false);
  for (int32_t v = 0; v < edges.n; v++) {
    add_edge(&edges, 5, v);
    add_edge(&edges, 77, v);
  }
  return finish(&edges);
}

static void dense_vertices_come_last_except_in_the_natural_order(void **state) {
  (void)state;
  struct pattern graph = grid_with_dense_vertices();
  for (int r = 0; r < COUNT_OF(REQUESTS); r++) {
    int32_t *order = checked_order(&graph, REQUESTS[r], 1);
    if (REQUESTS[r].ordering == ORDERING_NATURAL) {
      for (int32_t k = 0; k < graph.n; k++) assert_int_equal(order[k], k);
    } else {
      assert_int_equal(order[graph.n - 2], 5);
      assert_int_equal(order[graph.n - 1], 77);
    }
    free(order);
  }
  pattern_free(&graph);
}

static void partners_stand_side_by_side(void **state) {
  (void)state;
  struct pattern graph = grid_with_dense_vertices();
  int32_t partner[1600];
  for (int32_t v = 0; v < 800; v++) {
    partner[v] = v % 3 ? v + 800 : -1;
    partner[v + 800] = v % 3 ? v : -1;
  }
  for (int r = 0; r < COUNT_OF(REQUESTS); r++) {
    struct order_request request = REQUESTS[r];
    request.partner = partner;
    int32_t *order = checked_order(&graph, request, 2);
    for (int32_t k = 0; k < graph.n; k++)
      if (partner[order[k]] >= 0) {
        assert_int_equal(order[k + 1], partner[order[k]]);
        k++;
      }
    free(order);
  }
  pattern_free(&graph);
}

/* A ring of nodes with one chord each. Every fourth node and its branch onwards are dense. */
static struct pattern harmonic_ring(int32_t nodes, int32_t harmonics, bool spoiled) {
  struct edges edges = {.n = nodes * harmonics};
  for (int32_t v = 0; v < edges.n; v++) {
    const int32_t node = v / harmonics, next = (node + 1) % nodes * harmonics;
    add_edge(&edges, v, next + v % harmonics);
    add_edge(&edges, v, node * 7 % nodes * harmonics + v % harmonics);
    for (int32_t k = 0; node % 4 == 0 && k < harmonics; k++) {
      add_edge(&edges, v, node * harmonics + k);
      add_edge(&edges, v, next + k);
    }
  }
  if (spoiled) add_edge(&edges, edges.n - 2, edges.n - 3 * harmonics);
  return finish(&edges);
}

static void blocks_are_found_where_the_whole_pattern_keeps_to_them(void **state) {
  (void)state;
  enum { NODES = 202, HARMONICS = 9 };
  struct context context = {.threads = 2};
  for (int spoiled = 0; spoiled < 2; spoiled++) {
    struct pattern graph = harmonic_ring(NODES, HARMONICS, spoiled);
    assert_int_equal(common_block_size(&context, &graph), spoiled ? 1 : HARMONICS);
    for (int r = 0; r < COUNT_OF(REQUESTS); r++) {
      int32_t *order = checked_order(&graph, REQUESTS[r], 2);
      for (int32_t k = 0; k < graph.n && !spoiled; k++)
        assert_int_equal(order[k], order[k - k % HARMONICS] + k % HARMONICS);
      free(order);
    }
    pattern_free(&graph);
  }
  struct edges edges = {0};
  add_grid(&edges, 12, 12, 12, false);
  struct pattern grid = finish(&edges);
  assert_int_equal(common_block_size(&context, &grid), 1);
  pattern_free(&grid);
}

static void twins_are_merged_wherever_they_are_numbered(void **state) {
  (void)state;
  struct edges edges = {0};
  add_grid(&edges, 30, 20, 1, false);
  multiply(&edges, 3);
  shuffle(&edges, 1);
  struct pattern graph = finish(&edges);
  struct context context = {.threads = 2};
  struct reduction reduction;
  assert_int_equal(reduce_graph(&context, &graph, NULL, graph.n, true, &reduction), ILIUM_OK);
  assert_int_equal(reduction.graph.n, 30 * 20);
  assert_int_equal(reduction.graph.starts[30 * 20], 2 * (29 * 20 + 30 * 19));
  for (int32_t g = 0; g < 30 * 20; g++) assert_int_equal(reduction.weights[g], 3);
  reduction_free(&reduction);
  pattern_free(&graph);
}

static void ignore_signal(int number, siginfo_t *information, void *context) {
  (void)number, (void)information, (void)context;
}

static void metis_leaves_the_random_sequence_and_signal_handlers_alone(void **state) {
  (void)state;
  struct pattern graph = grid_with_dense_vertices();
  struct sigaction own = {.sa_sigaction = ignore_signal, .sa_flags = SA_SIGINFO}, before, after;
  sigaction(SIGTERM, &own, &before);
  srandom(42);
  const long expected = random();
  srandom(42);
  free(checked_order(&graph, (struct order_request){.ordering = ORDERING_METIS}, 1));
  assert_int_equal(random(), expected);
  sigaction(SIGTERM, &before, &after);
  assert_true(after.sa_sigaction == ignore_signal && (after.sa_flags & SA_SIGINFO));
  pattern_free(&graph);
}

/* A tree can be eliminated without fill: every column but the last then has two entries. */
static void auto_orders_small_and_large_trees_without_fill(void **state) {
  (void)state;
  for (int32_t n = 1500; n <= 150000; n *= 100) {
    struct edges edges = {0};
    add_tree(&edges, n, 1);
    struct pattern graph = finish(&edges);
    assert_true(operations_of(&graph, (struct order_request){0}) == 4.0 * (n - 1) + 1);
    pattern_free(&graph);
  }
}

static void auto_dissects_small_and_large_solids(void **state) {
  (void)state;
  for (int32_t edge = 12; edge <= 36; edge *= 3) {
    struct edges edges = {0};
    add_grid(&edges, edge, edge, edge, false);
    struct pattern graph = finish(&edges);
    assert_true(operations_of(&graph, (struct order_request){0}) <
                operations_of(&graph, (struct order_request){.ordering = ORDERING_AMD}));
    pattern_free(&graph);
  }
}

static bool is_mesh(struct edges *edges) {
  struct pattern graph = finish(edges);
  struct context context = {.threads = 1};
  int32_t *queue = malloc(sizeof *queue * (size_t)graph.n);
  bool mesh = false;
  assert_int_equal(looks_like_a_mesh(&context, &graph, queue, &mesh), ILIUM_OK);
  free(queue);
  pattern_free(&graph);
  return mesh;
}

static void a_mesh_is_broad_and_has_even_degrees(void **state) {
  (void)state;
  struct edges edges = {0};
  add_grid(&edges, 16, 16, 16, false);
  assert_true(is_mesh(&edges));
  add_grid(&edges, 1024, 2, 2, false);
  assert_false(is_mesh(&edges));
  add_grid(&edges, 16, 16, 16, false);
  for (int32_t v = 1; v < edges.n; v += 100) add_edge(&edges, 0, v);
  assert_false(is_mesh(&edges));
}

static void auto_takes_minimum_degree_where_a_large_graph_has_no_good_separator(void **state) {
  (void)state;
  struct edges edges = {0};
  add_random(&edges, 45000, 135000, 1);
  struct pattern graph = finish(&edges);
  assert_true(operations_of(&graph, (struct order_request){0}) ==
              operations_of(&graph, (struct order_request){.ordering = ORDERING_AMD}));
  pattern_free(&graph);
}

/* Minimum degree would take each hub with the last of its spokes, after scanning it once for each.
 */
static void auto_leaves_costly_hubs_to_the_end(void **state) {
  (void)state;
  enum { HUBS = 10, SPOKES = 1000 };
  struct edges edges = {0};
  for (int32_t hub = 0; hub < HUBS; hub++) add_star(&edges, SPOKES);
  add_grid(&edges, 500, 1, 1, false);
  struct pattern graph = finish(&edges);
  int32_t *order = checked_order(&graph, (struct order_request){0}, 1);
  for (int32_t k = graph.n - HUBS; k < graph.n; k++)
    assert_int_equal(graph.starts[order[k] + 1] - graph.starts[order[k]], SPOKES);
  assert_true(SPOKES < dense_degree(graph.n));
  free(order);
  pattern_free(&graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(degenerate_graphs_get_a_permutation),
      cmocka_unit_test(random_mixtures_of_shapes_get_a_permutation),
      cmocka_unit_test(dense_vertices_come_last_except_in_the_natural_order),
      cmocka_unit_test(partners_stand_side_by_side),
      cmocka_unit_test(blocks_are_found_where_the_whole_pattern_keeps_to_them),
      cmocka_unit_test(twins_are_merged_wherever_they_are_numbered),
      cmocka_unit_test(metis_leaves_the_random_sequence_and_signal_handlers_alone),
      cmocka_unit_test(auto_orders_small_and_large_trees_without_fill),
      cmocka_unit_test(auto_dissects_small_and_large_solids),
      cmocka_unit_test(a_mesh_is_broad_and_has_even_degrees),
      cmocka_unit_test(auto_takes_minimum_degree_where_a_large_graph_has_no_good_separator),
      cmocka_unit_test(auto_leaves_costly_hubs_to_the_end)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
