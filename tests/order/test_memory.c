/* Fails each allocation of each ordering in turn. */
#include "allocations.h"
#include "order/graphs.h"

#include "support/numbers.h"

#include <string.h>

enum { SIDE = 17, N = 2 * SIDE * SIDE * SIDE };

static void assert_survives_each_failure(const struct pattern *graph, struct order_request request,
                                         int threads) {
  static int32_t order[N];
  for (int64_t failing = 0;; failing++) {
    struct context context = {.threads = threads};
    enum ordering used;
    allocations_left = failing;
    const ilium_status status = order_graph(&context, graph, &request, order, &used);
    const bool refused = atomic_exchange(&allocations_left, -1) < 0;
    assert_int_equal(context.bytes, 0);
    assert_int_equal(status, refused ? ILIUM_RESOURCES : ILIUM_OK);
    if (!refused) return;
    assert_non_null(strstr(context.message, "out of host memory"));
  }
}

static void a_refused_allocation_gives_a_status_and_no_leak(void **state) {
  (void)state;
  struct edges edges = {0};
  add_grid(&edges, SIDE, SIDE, SIDE, false);
  multiply(&edges, 2);
  struct pattern graph = finish(&edges);
  const struct order_request requests[] = {
      {.ordering = ORDERING_AUTO},
      {.ordering = ORDERING_METIS},
      {.ordering = ORDERING_DISSECTION, .bisection = BISECTION_SPECTRAL}};
  for (int r = 0; r < COUNT_OF(requests); r++) assert_survives_each_failure(&graph, requests[r], 1);
  assert_survives_each_failure(&graph, (struct order_request){.ordering = ORDERING_DISSECTION}, 2);
  pattern_free(&graph);

  add_random(&edges, 500, 800, 1);
  multiply(&edges, 2);
  add_tree(&edges, 500, 1);
  graph = finish(&edges);
  assert_survives_each_failure(&graph, (struct order_request){.ordering = ORDERING_DISSECTION}, 1);
  pattern_free(&graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_refused_allocation_gives_a_status_and_no_leak)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
