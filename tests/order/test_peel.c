/* Peeling, against an elimination on a dense matrix. */
#include "order/graphs.h"

#include "order/peel.h"
#include "support/numbers.h"

#include <string.h>

enum { N = 400 };

static void eliminate(bool joined[N][N], int32_t v) {
  for (int32_t a = 0; a < N; a++)
    for (int32_t b = 0; b < N && joined[v][a]; b++) joined[a][b] |= a != b && joined[v][b];
  for (int32_t a = 0; a < N; a++) joined[v][a] = joined[a][v] = false;
}

static void assert_is_what_remains(const struct pattern *graph, const int32_t *order,
                                   const struct core *core) {
  static bool joined[N][N];
  memset(joined, 0, sizeof joined);
  for (int32_t v = 0; v < N; v++)
    for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++)
      joined[v][graph->indices[e]] = true;
  for (int32_t k = 0; k < N - core->graph.n; k++) eliminate(joined, order[k]);
  for (int32_t v = 0; v < core->graph.n; v++)
    for (int64_t e = core->graph.starts[v]; e < core->graph.starts[v + 1]; e++) {
      bool *edge = &joined[core->originals[v]][core->originals[core->graph.indices[e]]];
      assert_true(*edge);
      *edge = false;
    }
  assert_null(memchr(joined, true, sizeof joined));
}

static void the_core_is_what_the_eliminations_leave(void **state) {
  (void)state;
  for (uint64_t round = 0, seed = 1; round < 12; round++) {
    struct edges edges = {0};
    add_random(&edges, N, N + draw(&seed, N), round);
    struct pattern graph = finish(&edges);
    struct context context = {.threads = 2};
    int32_t weights[N], order[N];
    for (int32_t v = 0; v < N; v++) weights[v] = 1 + draw(&seed, 3);
    struct core core;
    assert_int_equal(peel_graph(&context, &graph, round % 2 ? weights : NULL, order, &core),
                     ILIUM_OK);
    assert_in_range(core.graph.n, 0, 3 * N / 4);
    assert_true(core.graph.starts[core.graph.n] <= graph.starts[N] || round % 2);
    assert_is_what_remains(&graph, order, &core);
    for (int32_t v = 0; v < core.graph.n && round % 2; v++)
      assert_int_equal(core.weights[v], weights[core.originals[v]]);
    core_free(&core);
    assert_int_equal(context.bytes, 0);
    pattern_free(&graph);
  }
}

static void a_mesh_is_left_whole(void **state) {
  (void)state;
  struct edges edges = {0};
  add_grid(&edges, 20, 20, 1, false);
  struct pattern graph = finish(&edges);
  struct context context = {.threads = 1};
  int32_t order[N];
  struct core core;
  assert_int_equal(peel_graph(&context, &graph, NULL, order, &core), ILIUM_OK);
  assert_int_equal(core.graph.n, N);
  core_free(&core);
  pattern_free(&graph);
}

/* The twigs outweigh the mesh, and all hang from one edge of it. */
static void twigs_do_not_unbalance_a_dissection(void **state) {
  (void)state;
  enum { SIDE = 16, TWIGS = 20000 };
  const struct order_request request = {.ordering = ORDERING_DISSECTION};
  struct edges edges = {0};
  add_grid(&edges, SIDE, SIDE, SIDE, true);
  struct pattern bare = finish(&edges);
  add_grid(&edges, SIDE, SIDE, SIDE, true);
  for (int32_t k = 0; k < TWIGS; k++) add_edge(&edges, k % (4 * SIDE), edges.n++);
  struct pattern hairy = finish(&edges);
  assert_true(operations_of(&hairy, request) <= 1.05 * operations_of(&bare, request) + 4.0 * TWIGS);
  pattern_free(&bare);
  pattern_free(&hairy);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_core_is_what_the_eliminations_leave),
                                     cmocka_unit_test(a_mesh_is_left_whole),
                                     cmocka_unit_test(twigs_do_not_unbalance_a_dissection)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
