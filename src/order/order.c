/* Orders a graph: reduces it, orders what is left, and expands that order again. */
#include "order/order.h"

#include "order/dissection/dissection.h"
#include "order/libraries.h"
#include "order/reduce.h"

enum { SMALLEST_DISSECTION = 10000 };

static ilium_status order_reduction(struct context *context, const struct reduction *reduction,
                                    const struct order_request *request, enum ordering ordering,
                                    int32_t *order) {
  if (ordering == ORDERING_AMD) return order_by_amd(context, &reduction->graph, order);
  if (ordering == ORDERING_METIS)
    return order_by_metis(context, &reduction->graph, reduction->weights, order);
  const struct dissection_request details = {reduction->weights, request->bisection,
                                             request->profile};
  return order_by_dissection(context, &reduction->graph, &details, order);
}

static ilium_status order_by(struct context *context, const struct pattern *graph,
                             const struct order_request *request, enum ordering ordering,
                             int32_t *order) {
  struct reduction reduction = {0};
  const double start = seconds_now();
  ilium_status status =
      reduce_graph(context, graph, request->partner, ordering != ORDERING_AMD, &reduction);
  if (request->profile) request->profile->reduce += seconds_now() - start;
  if (status == ILIUM_OK) status = order_reduction(context, &reduction, request, ordering, order);
  if (status == ILIUM_OK) expand_order(&reduction, graph->n, request->partner, order);
  reduction_free(&reduction);
  return status;
}

ilium_status order_graph(struct context *context, const struct pattern *graph,
                         const struct order_request *request, int32_t *order, enum ordering *used) {
  *used = request->ordering;
  if (*used == ORDERING_AUTO)
    *used = graph->n < SMALLEST_DISSECTION ? ORDERING_AMD : ORDERING_DISSECTION;
  if (*used != ORDERING_NATURAL) return order_by(context, graph, request, *used, order);
  list_ungrouped(graph->n, request->partner, NULL, order);
  return ILIUM_OK;
}
