/* Orders a graph: merges partners, sets dense vertices aside, and orders the rest. */
#include "order/order.h"

#include "order/libraries.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <math.h>

struct reduction {
  struct pattern graph;
  int32_t *group, *leader, *weights, *marks, *order;
};

static int32_t partner_of(const int32_t *partner, int32_t v) { return partner ? partner[v] : -1; }

static bool is_dense(const struct pattern *graph, int32_t v) {
  return v >= 0 && graph->starts[v + 1] - graph->starts[v] > MAX(16, 10 * sqrt(graph->n));
}

static void reduce(const struct pattern *graph, const int32_t *partner, struct reduction *r) {
  int32_t count = 0;
  for (int32_t v = 0; v < graph->n; v++) {
    const int32_t mate = partner_of(partner, v);
    if (is_dense(graph, v) || is_dense(graph, mate)) {
      r->group[v] = -1;
    } else if (mate >= 0 && mate < v) {
      r->group[v] = r->group[mate];
    } else {
      r->leader[count] = v;
      r->weights[count] = mate > v ? 2 : 1;
      r->marks[count] = -1;
      r->group[v] = count++;
    }
  }
  r->graph.n = count;
  int64_t end = r->graph.starts[0] = 0;
  for (int32_t g = 0; g < count; g++) {
    r->marks[g] = g;
    for (int32_t k = 0, v = r->leader[g]; k < r->weights[g]; k++, v = partner_of(partner, v))
      for (int64_t e = graph->starts[v]; e < graph->starts[v + 1]; e++) {
        const int32_t h = r->group[graph->indices[e]];
        if (h < 0 || r->marks[h] == g) continue;
        r->marks[h] = g;
        r->graph.indices[end++] = h;
      }
    r->graph.starts[g + 1] = end;
  }
}

static int32_t place(const int32_t *partner, int32_t v, int32_t *order, int32_t k) {
  const int32_t mate = partner_of(partner, v);
  if (mate >= 0 && mate < v) return k;
  order[k++] = v;
  if (mate > v) order[k++] = mate;
  return k;
}

ilium_status order_graph(struct context *context, const struct pattern *graph,
                         const struct order_request *request, int32_t *order, enum ordering *used) {
  const int64_t n = graph->n;
  int32_t k = 0;
  *used = request->ordering;
  if (*used == ORDERING_NATURAL) {
    for (int32_t v = 0; v < n; v++) k = place(request->partner, v, order, k);
    return ILIUM_OK;
  }
  if (*used == ORDERING_AUTO) *used = n < 10000 ? ORDERING_AMD : ORDERING_METIS;
  if (*used == ORDERING_DISSECTION) *used = ORDERING_METIS;
  int32_t *work = NEW(context, int32_t, 5 * n);
  struct reduction r = {.graph = {.starts = NEW(context, int64_t, n + 1),
                                  .indices = NEW(context, int32_t, graph->starts[n])}};
  ilium_status status =
      work && r.graph.starts && r.graph.indices ? ILIUM_OK : OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) {
    r = (struct reduction){r.graph, work, work + n, work + 2 * n, work + 3 * n, work + 4 * n};
    reduce(graph, request->partner, &r);
    status = *used == ORDERING_AMD ? order_by_amd(context, &r.graph, r.order)
                                   : order_by_metis(context, &r.graph, r.weights, r.order);
  }
  if (status == ILIUM_OK) {
    for (int32_t g = 0; g < r.graph.n; g++)
      k = place(request->partner, r.leader[r.order[g]], order, k);
    for (int32_t v = 0; v < n; v++)
      if (r.group[v] < 0) k = place(request->partner, v, order, k);
  }
  memory_free(work);
  pattern_free(&r.graph);
  return status;
}
