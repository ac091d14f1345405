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
#include "order/shape.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <string.h>

/* Measured on 95 application matrices, against a graph's size:
 * - Up to SMALL_GRAPH, minimum degree takes at most 40 ms, and it wins on nearly half of them.
 * - Where it leaves under CHEAP_FACTOR operations per unit of size, dissection saves under 20%.
 * - It saves at most 5% on a small mesh whose heaviest separator, cubed, is THICK times the size.
 */
enum { SMALL_GRAPH = 300000, CHEAP_FACTOR = 40, THICK = 10 };

/* On a graph of under LITTLE vertices a dissection takes longer than ten factorizations, so it must
 * promise more: planar meshes of that size stay under LITTLE_FACTOR. Under TINY it is not tried. */
enum { TINY = 200, LITTLE = 2500, LITTLE_FACTOR = 120 };

/* Minimum degree can also win on large graphs that are unlike meshes: those as thin as a band or a
 * tree, whose heaviest separator, cubed, is below the size; those so entangled that it has one
 * vertex in ENTANGLED; and those in which hubs hold one entry in HUB_RARITY. */
enum { ENTANGLED = 8, HUB_RARITY = 100 };

/* A GPU waits longer for the fronts of even a short tree than it takes for this many operations and
 * this many more per unit of size. Beyond that, a deeper tree must save this part of them. */
static const double FREE_OPERATIONS = 2e9, FREE_FACTOR = 1000, WORTH_A_DEEP_TREE = 0.3;

struct job {
  struct context *context;
  const struct pattern *graph;
  const struct order_request *request;
  int32_t heaviest_separator; /* after a dissection */
};

static ilium_status peel_and_dissect(struct job *job, const struct reduction *reduction,
                                     int32_t *order) {
  struct order_profile *profile = job->request->profile;
  struct core core = {0};
  const double start = seconds_now();
  ilium_status status =
      peel_graph(job->context, &reduction->graph, reduction->weights, order, &core);
  if (profile) profile->reduce += seconds_now() - start;
  order += reduction->graph.n - core.graph.n;
  const struct dissection_request request = {core.weights, job->request->bisection, profile,
                                             job->request->crew};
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
  if (status == ILIUM_OK) status = context_poll(job->context);
  if (status == ILIUM_OK) status = order_reduction(job, &reduction, ordering, order);
  if (status == ILIUM_OK) expand_order(&reduction, job->graph->n, request->partner, order);
  reduction_free(&reduction);
  return status;
}

static bool dissection_is_doubtful(const struct job *job) {
  const struct pattern *graph = job->graph;
  const double heaviest = job->heaviest_separator;
  const int64_t size = graph_size(graph), thick = size <= SMALL_GRAPH ? THICK * size : size;
  const bool is_thin = heaviest * heaviest * heaviest < (double)thick;
  if (is_thin && job->request->wants_short_tree) return false;
  return libraries_can_order(graph) &&
         (is_thin || heaviest * ENTANGLED > graph->n ||
          survey_hubs(job->context, graph).entries * HUB_RARITY > size);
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
  const int64_t size = graph_size(job->graph);
  const bool wants_short_tree = job->request->wants_short_tree;
  const bool little = job->graph->n < LITTLE && !wants_short_tree;
  if (little && !job->request->partner && has_no_fill(job->graph)) {
    *used = ORDERING_NATURAL;
    list_ungrouped(job->graph->n, NULL, NULL, order);
    return ILIUM_OK;
  }
  bool dissect = size > SMALL_GRAPH || wants_short_tree;
  if (!dissect && !little) TRY(looks_like_a_mesh(job->context, job->graph, order, &dissect));
  *used = dissect ? ORDERING_DISSECTION : ORDERING_AMD;
  TRY(order_by(job, *used, order));
  if (dissect ? !dissection_is_doubtful(job) : job->graph->n < TINY) return ILIUM_OK;
  double operations = 0;
  TRY(order_cost(job->context, job->graph, order, &operations));
  if (!dissect && operations <= (little ? LITTLE_FACTOR : CHEAP_FACTOR) * (double)size)
    return ILIUM_OK;
  if (wants_short_tree && operations < FREE_OPERATIONS + FREE_FACTOR * (double)size)
    return ILIUM_OK;
  if (wants_short_tree) operations *= 1 - WORTH_A_DEEP_TREE;
  return challenge(job, dissect ? ORDERING_AMD : ORDERING_DISSECTION, operations, order, used);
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
