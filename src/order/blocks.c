#include "order/blocks.h"

/* Smaller blocks are left to the search for twins. */
enum { LEAST_BLOCK = 4, VERTICES_PER_CHUNK = 256 };

/* Whether each neighbour of v is that of v - 1, as in a dense block, or the vertex after it, as in
 * a diagonal one. A step may not leave a run of `size` vertices. */
static bool continues_block(const struct pattern *graph, int32_t v, int32_t size) {
  const int64_t degree = graph->starts[v + 1] - graph->starts[v];
  const int32_t *before = graph->indices + graph->starts[v - 1];
  if (graph->starts[v] - graph->starts[v - 1] != degree) return false;
  for (int64_t k = 0; k < degree; k++) {
    const int32_t old = before[k], own = before[degree + k];
    if (own != old && !(old == v && own == v - 1) && !(own == old + 1 && own % size != 0))
      return false;
  }
  return true;
}

static int32_t greatest_common_divisor(int32_t a, int32_t b) {
  return b == 0 ? a : greatest_common_divisor(b, a % b);
}

static bool is_cut_by(const struct context *context, const struct pattern *graph, int32_t size) {
  bool holds = true;
#pragma omp parallel for schedule(dynamic, VERTICES_PER_CHUNK) reduction(& : holds) num_threads(context_threads_for(context, graph->starts[graph->n]))
  for (int32_t v = 0; v < graph->n; v++)
    if (holds && v % size != 0) holds = continues_block(graph, v, size);
  return holds;
}

/* Every break in the pattern is at a multiple of the size, and the first few settle it. */
int32_t common_block_size(const struct context *context, const struct pattern *graph) {
  enum { BREAKS_SEEN = 64 };
  int32_t size = graph->n;
  for (int32_t v = 1, breaks = 0; v < graph->n && size >= LEAST_BLOCK && breaks < BREAKS_SEEN; v++)
    if (!continues_block(graph, v, size)) {
      size = greatest_common_divisor(size, v);
      breaks++;
    }
  return size >= LEAST_BLOCK && size < graph->n && is_cut_by(context, graph, size) ? size : 1;
}
