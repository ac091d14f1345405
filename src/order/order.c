/* Orders a graph: reduces it, orders what is left, and expands that order again.
 *
 * The automatic choice starts with the likelier ordering. Only if that leaves a doubt does it
 * compute the other too, and keep the one that needs fewer operations. */
#include "order/order.h"

#include "order/counts.h"
#include "order/dissection/dissection.h"
#include "order/libraries.h"
#include "order/peel.h"
#include "order/reduce.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <string.h>

/* A graph's size is its vertices and entries together. Measured on 95 application matrices:
 * - Up to SMALL_GRAPH, minimum degree takes at most 40 ms, and it wins on nearly half of them.
 * - Where it leaves under CHEAP_FACTOR operations per unit of size, dissection saves under 20%. */
enum { SMALL_GRAPH = 300000, CHEAP_FACTOR = 40 };

/* Minimum degree can also win on large graphs that are unlike meshes: those as thin as a band or a
 * tree, whose heaviest separator, cubed, is below the size; those so entangled that it has one
 * vertex in ENTANGLED; and those in which hubs hold one entry in HUB_RARITY. */
enum { ENTANGLED = 8, HUB_RARITY = 100 };

/* A hub has HUB_FACTOR times the mean degree. Minimum degree takes about the square of that in
 * steps, so the automatic choice treats the largest hubs as dense, until the others take at most
 * HUB_WORK for each unit of size. */
enum { HUB_FACTOR = 30, HUB_WORK = 200, DEGREE_BITS = 32 };

struct hubs {
  int64_t entries;
  int64_t affordable_degree;
};

struct job {
  struct context *context;
  const struct pattern *graph;
  const struct order_request *request;
  int32_t heaviest_separator; /* after a dissection */
};

static int64_t size_of(const struct pattern *graph) { return graph->n + graph->starts[graph->n]; }

/* Dense vertices do not count, since every ordering leaves them to the end. */
static struct hubs survey_hubs(const struct context *context, const struct pattern *graph) {
  const int64_t least = HUB_FACTOR * size_of(graph) / MAX(graph->n, 1);
  const int64_t most = dense_degree(graph->n);
  int64_t entries = 0, work[DEGREE_BITS] = {0}; /* by the degree's highest bit */
#pragma omp parallel for num_threads(context_threads_for(context, graph->n))                       \
    reduction(+ : entries, work[:DEGREE_BITS])
  for (int32_t v = 0; v < graph->n; v++) {
    const int64_t degree = graph->starts[v + 1] - graph->starts[v];
    if (degree < least || degree > most) continue;
    entries += degree;
    work[DEGREE_BITS - 1 - __builtin_clz((uint32_t)degree)] += degree * degree;
  }
  int64_t allowance = HUB_WORK * size_of(graph);
  for (int bit = 0; bit < DEGREE_BITS; bit++) {
    allowance -= work[bit];
    if (allowance < 0) return (struct hubs){entries, MAX(least, INT64_C(1) << bit) - 1};
  }
  return (struct hubs){entries, most};
}

static ilium_status peel_and_dissect(struct job *job, const struct reduction *reduction,
                                     int32_t *order) {
  struct order_profile *profile = job->request->profile;
  struct core core = {0};
  const double start = seconds_now();
  ilium_status status =
      peel_graph(job->context, &reduction->graph, reduction->weights, order, &core);
  if (profile) profile->reduce += seconds_now() - start;
  order += reduction->graph.n - core.graph.n;
  const struct dissection_request request = {core.weights, job->request->bisection, profile};
  if (status == ILIUM_OK)
    status =
        order_by_dissection(job->context, &core.graph, &request, order, &job->heaviest_separator);
  for (int32_t k = 0; status == ILIUM_OK && core.originals && k < core.graph.n; k++)
    order[k] = core.originals[order[k]];
  core_free(&core);
  return status;
}

static ilium_status order_reduction(struct job *job, const struct reduction *reduction,
                                    enum ordering ordering, int32_t *order) {
  if (ordering == ORDERING_AMD) return order_by_amd(job->context, &reduction->graph, order);
  if (ordering == ORDERING_METIS)
    return order_by_metis(job->context, &reduction->graph, reduction->weights, order);
  return peel_and_dissect(job, reduction, order);
}

static ilium_status order_by(struct job *job, enum ordering ordering, int32_t *order) {
  const struct order_request *request = job->request;
  const bool takes_weights = ordering != ORDERING_AMD;
  const int64_t most_neighbours = request->ordering == ORDERING_AUTO && ordering == ORDERING_AMD
                                      ? survey_hubs(job->context, job->graph).affordable_degree
                                      : dense_degree(job->graph->n);
  struct reduction reduction = {0};
  const double start = seconds_now();
  ilium_status status = reduce_graph(job->context, job->graph, request->partner, most_neighbours,
                                     takes_weights, &reduction);
  if (request->profile) request->profile->reduce += seconds_now() - start;
  if (status == ILIUM_OK) status = order_reduction(job, &reduction, ordering, order);
  if (status == ILIUM_OK) expand_order(&reduction, job->graph->n, request->partner, order);
  reduction_free(&reduction);
  return status;
}

static bool dissection_is_doubtful(const struct job *job) {
  const struct pattern *graph = job->graph;
  const double heaviest = job->heaviest_separator;
  return libraries_can_order(graph) &&
         (heaviest * heaviest * heaviest < (double)size_of(graph) ||
          heaviest * ENTANGLED > graph->n ||
          survey_hubs(job->context, graph).entries * HUB_RARITY > size_of(graph));
}

/* Replaces `order`, which needs `operations`, if the rival ordering needs fewer. */
static ilium_status challenge(struct job *job, enum ordering rival, double operations,
                              int32_t *order, enum ordering *used) {
  int32_t *rival_order = NEW(job->context, int32_t, job->graph->n);
  if (!rival_order) return OUT_OF_MEMORY(job->context);
  double rival_operations = 0;
  ilium_status status = order_by(job, rival, rival_order);
  if (status == ILIUM_OK)
    status = order_cost(job->context, job->graph, rival_order, &rival_operations);
  if (status == ILIUM_OK && rival_operations < operations) {
    memcpy(order, rival_order, (size_t)job->graph->n * sizeof *order);
    *used = rival;
  }
  memory_free(rival_order);
  return status;
}

static ilium_status order_automatically(struct job *job, int32_t *order, enum ordering *used) {
  const bool small = size_of(job->graph) <= SMALL_GRAPH;
  *used = small ? ORDERING_AMD : ORDERING_DISSECTION;
  TRY(order_by(job, *used, order));
  if (!small && !dissection_is_doubtful(job)) return ILIUM_OK;
  double operations = 0;
  TRY(order_cost(job->context, job->graph, order, &operations));
  if (small && operations <= CHEAP_FACTOR * (double)size_of(job->graph)) return ILIUM_OK;
  return challenge(job, small ? ORDERING_DISSECTION : ORDERING_AMD, operations, order, used);
}

ilium_status order_graph(struct context *context, const struct pattern *graph,
                         const struct order_request *request, int32_t *order, enum ordering *used) {
  struct job job = {.context = context, .graph = graph, .request = request};
  if (request->ordering == ORDERING_AUTO) return order_automatically(&job, order, used);
  *used = request->ordering;
  if (*used != ORDERING_NATURAL) return order_by(&job, *used, order);
  list_ungrouped(graph->n, request->partner, NULL, order);
  return ILIUM_OK;
}
