/* Calls AMD and METIS, and hides from the caller what METIS does to the process. */
#include "order/libraries.h"

#include "support/memory.h"
#include "support/numbers.h"

#include <amd.h>
#include <metis.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* AMD eliminates in place, and collects garbage less often the more room it has. */
static int64_t elimination_room(const struct pattern *graph) {
  const int64_t entries = graph->starts[graph->n];
  return entries + entries / 4 + 2 * (int64_t)graph->n;
}

bool libraries_can_order(const struct pattern *graph) {
  return elimination_room(graph) < INT32_MAX;
}

static ilium_status check_size(struct context *context, const struct pattern *graph,
                               const char *library) {
  if (libraries_can_order(graph)) return ILIUM_OK;
  return FAIL(context, ILIUM_RESOURCES,
              "a graph of %lld edges is too large for the 32-bit indices of %s; use the ordering "
              "'dissection'",
              (long long)graph->starts[graph->n] / 2, library);
}

/* amd_2 is AMD's core, which takes a symmetric graph as it is and allocates nothing. */
ilium_status order_by_amd(struct context *context, const struct pattern *graph, int32_t *order) {
  enum { STARTS, LENGTHS, SIZES, NEXT, HEAD, ELEMENTS, DEGREES, MARKS, LISTS };
  const int64_t n = graph->n, entries = graph->starts[n], room = elimination_room(graph);
  if (n == 0) return ILIUM_OK;
  TRY(check_size(context, graph, "AMD"));
  int32_t *work = NEW(context, int32_t, LISTS * n + room);
  if (!work) return OUT_OF_MEMORY(context);
  for (int32_t v = 0; v < n; v++) {
    work[STARTS * n + v] = (int32_t)graph->starts[v];
    work[LENGTHS * n + v] = (int32_t)(graph->starts[v + 1] - graph->starts[v]);
  }
  memcpy(work + LISTS * n, graph->indices, (size_t)entries * sizeof *work);
  double control[AMD_CONTROL], info[AMD_INFO];
  amd_defaults(control);
  amd_2(graph->n, work + STARTS * n, work + LISTS * n, work + LENGTHS * n, (int32_t)room,
        (int32_t)entries, work + SIZES * n, work + NEXT * n, order, work + HEAD * n,
        work + ELEMENTS * n, work + DEGREES * n, work + MARKS * n, control, info);
  memory_free(work);
  return ILIUM_OK;
}

/* METIS reseeds rand() and replaces two signal handlers, so calls take turns, draw from a
 * generator state of their own and put the handlers back with their flags and masks. */
static int call_metis(idx_t n, idx_t *starts, idx_t *indices, idx_t *weights, idx_t *order,
                      idx_t *positions) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  static const int signals[] = {SIGABRT, SIGTERM};
  struct sigaction handlers[COUNT_OF(signals)];
  int32_t generator[32] = {0}; /* the size of the C library's own */

  pthread_mutex_lock(&turn);
  for (int s = 0; s < COUNT_OF(signals); s++) sigaction(signals[s], NULL, &handlers[s]);
  char *callers_generator = initstate(1, (char *)generator, sizeof generator);
  const int result = METIS_NodeND(&n, starts, indices, weights, NULL, order, positions);
  setstate(callers_generator);
  for (int s = 0; s < COUNT_OF(signals); s++) sigaction(signals[s], &handlers[s], NULL);
  pthread_mutex_unlock(&turn);
  return result;
}

ilium_status order_by_metis(struct context *context, const struct pattern *graph,
                            const int32_t *weights, int32_t *order) {
  const int64_t n = graph->n, entries = graph->starts[n];
  if (entries == 0) {
    for (int32_t v = 0; v < n; v++) order[v] = v;
    return ILIUM_OK;
  }
  TRY(check_size(context, graph, "METIS"));
  idx_t *starts = NEW(context, idx_t, 4 * n + 1 + entries);
  if (!starts) return OUT_OF_MEMORY(context);
  idx_t *sizes = starts + n + 1, *chosen = sizes + n, *positions = chosen + n;
  idx_t *indices = positions + n;
  for (int32_t v = 0; v <= n; v++) starts[v] = (idx_t)graph->starts[v];
  for (int32_t v = 0; v < n; v++) sizes[v] = weights ? weights[v] : 1;
  for (int64_t e = 0; e < entries; e++) indices[e] = graph->indices[e];
  const int result = call_metis(graph->n, starts, indices, sizes, chosen, positions);
  for (int32_t k = 0; k < n && result == METIS_OK; k++) order[k] = (int32_t)chosen[k];
  memory_free(starts);
  if (result == METIS_OK) return ILIUM_OK;
  return FAIL(context, ILIUM_RESOURCES, "METIS %s; use the ordering 'dissection' or 'amd'",
              result == METIS_ERROR_MEMORY ? "ran out of memory" : "failed");
}
