#include "order/shape.h"

#include "matrix/lists.h"
#include "order/reduce.h"
#include "support/memory.h"
#include "support/numbers.h"

/* A hub has HUB_FACTOR times the mean degree. Minimum degree takes about the square of that in
 * steps, and can afford HUB_WORK of those for each unit of size. */
enum { HUB_FACTOR = 30, HUB_WORK = 200, DEGREE_BITS = 32 };

/* No vertex of a mesh has EVEN_DEGREES times the mean degree, and the mean width of its
 * breadth-first levels, cubed, is BROAD times its size. */
static const double EVEN_DEGREES = 3.5, BROAD = 4;

/* The mean row of a five-point grid, with its boundary, has more entries. */
static const double GRID_ROW = 4.5;

struct hubs survey_hubs(const struct context *context, const struct pattern *graph) {
  const int64_t least = HUB_FACTOR * graph_size(graph) / MAX(graph->n, 1);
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
  int64_t allowance = HUB_WORK * graph_size(graph);
  for (int bit = 0; bit < DEGREE_BITS; bit++) {
    allowance -= work[bit];
    if (allowance < 0) return (struct hubs){entries, MAX(least, INT64_C(1) << bit) - 1};
  }
  return (struct hubs){entries, most};
}

/* The mean size of the breadth-first levels around `root`. */
static double level_width(const struct pattern *graph, int32_t root, int32_t *queue, bool *seen) {
  int32_t head = 0, tail = 0, levels = 0;
  seen[queue[tail++] = root] = true;
  for (; head < tail; levels++)
    for (const int32_t end = tail; head < end; head++)
      for (int64_t e = graph->starts[queue[head]]; e < graph->starts[queue[head] + 1]; e++)
        if (!seen[graph->indices[e]]) seen[queue[tail++] = graph->indices[e]] = true;
  return (double)tail / levels;
}

/* The vertex with the most neighbours, or -1 if it has too many for a mesh. */
static int32_t busiest_if_even(const struct pattern *graph) {
  const int64_t *starts = graph->starts;
  int32_t busiest = 0;
  int64_t most = 0;
  for (int32_t v = 0; v < graph->n; v++)
    if (starts[v + 1] - starts[v] > most) {
      busiest = v;
      most = starts[v + 1] - starts[v];
    }
  return (double)most * graph->n > EVEN_DEGREES * (double)starts[graph->n] ? -1 : busiest;
}

ilium_status looks_like_a_mesh(struct context *context, const struct pattern *graph, int32_t *queue,
                               bool *mesh) {
  const int32_t busiest = busiest_if_even(graph);
  *mesh = false;
  if (busiest < 0) return ILIUM_OK;
  bool *seen = NEW_ZEROED(context, bool, graph->n);
  if (!seen) return OUT_OF_MEMORY(context);
  const double width = level_width(graph, busiest, queue, seen);
  *mesh = width * width * width >= BROAD * (double)graph_size(graph);
  memory_free(seen);
  return ILIUM_OK;
}

ilium_status may_be_a_mesh(struct context *context, const struct pattern *rows, bool *mesh) {
  *mesh = busiest_if_even(rows) >= 0;
  if (!*mesh || (double)rows->starts[rows->n] >= GRID_ROW * rows->n) return ILIUM_OK;
  int32_t *queue = NEW(context, int32_t, rows->n);
  if (!queue) return OUT_OF_MEMORY(context);
  const ilium_status status = looks_like_a_mesh(context, rows, queue, mesh);
  memory_free(queue);
  return status;
}

/* By Rose, Tarjan and Lueker: the first of each vertex's later neighbours must touch the others. */
bool has_no_fill(const struct pattern *graph) {
  for (int32_t v = 0; v < graph->n; v++) {
    int64_t e = graph->starts[v];
    while (e < graph->starts[v + 1] && graph->indices[e] <= v) e++;
    for (const int64_t first = e++; e < graph->starts[v + 1]; e++)
      if (pattern_find(graph, graph->indices[first], graph->indices[e]) < 0) return false;
  }
  return true;
}
