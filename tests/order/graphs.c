#include "order/graphs.h"

#include "order/counts.h"
#include "support/memory.h"

#include <stdlib.h>

static struct context graph_context = {.threads = 1};

int32_t draw(uint64_t *seed, int32_t bound) {
  *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (int32_t)((*seed >> 33) % (uint64_t)bound);
}

void add_edge(struct edges *edges, int32_t u, int32_t v) {
  if (u == v) return;
  if (edges->count == edges->capacity) {
    edges->capacity = 2 * edges->capacity + 64;
    edges->arcs = memory_resize(&graph_context, edges->arcs, edges->capacity, sizeof *edges->arcs);
    assert_non_null(edges->arcs);
  }
  edges->arcs[edges->count++] = (int64_t)u << 32 | v;
  edges->arcs[edges->count++] = (int64_t)v << 32 | u;
}

void add_grid(struct edges *edges, int32_t width, int32_t depth, int32_t height, bool box) {
  const int32_t n = width * depth * height;
  for (int32_t v = 0; v < n; v++)
    for (int step = 0; step < 13; step++) {
      const int dx = step % 3 - 1, dy = step / 3 % 3 - 1, dz = step / 9 - 1;
      const int32_t x = v % width + dx, y = v / width % depth + dy, z = v / width / depth + dz;
      if (x < 0 || x >= width || y < 0 || y >= depth || z < 0) continue;
      if (box || abs(dx) + abs(dy) + abs(dz) == 1)
        add_edge(edges, edges->n + v, edges->n + x + width * (y + depth * z));
    }
  edges->n += n;
}

void add_star(struct edges *edges, int32_t leaves) {
  for (int32_t leaf = 1; leaf <= leaves; leaf++) add_edge(edges, edges->n, edges->n + leaf);
  edges->n += leaves + 1;
}

void add_clique(struct edges *edges, int32_t n) {
  for (int32_t v = 0; v < n; v++)
    for (int32_t u = 0; u < v; u++) add_edge(edges, edges->n + u, edges->n + v);
  edges->n += n;
}

void add_tree(struct edges *edges, int32_t n, uint64_t seed) {
  for (int32_t v = 1; v < n; v++) add_edge(edges, edges->n + v, edges->n + draw(&seed, v));
  edges->n += n;
}

void add_random(struct edges *edges, int32_t n, int32_t edge_count, uint64_t seed) {
  for (int32_t e = 0; e < edge_count; e++) {
    const int32_t u = draw(&seed, n), v = draw(&seed, n);
    add_edge(edges, edges->n + u, edges->n + v);
  }
  edges->n += n;
}

/* Point v lies at (v, heights[v]) in a square of side n, with ten others in reach on average. */
void add_cloud(struct edges *edges, int32_t n, uint64_t seed) {
  int32_t *heights = NEW(&graph_context, int32_t, n);
  assert_non_null(heights);
  const int64_t reach_squared = 10 * (int64_t)n / 3;
  for (int32_t v = 0; v < n; v++) {
    heights[v] = draw(&seed, n);
    for (int64_t dx = 1; dx <= v && dx * dx <= reach_squared; dx++) {
      const int64_t dy = heights[v] - heights[v - dx];
      if (dx * dx + dy * dy <= reach_squared)
        add_edge(edges, edges->n + v, edges->n + v - (int32_t)dx);
    }
  }
  edges->n += n;
  memory_free(heights);
}

void shuffle(struct edges *edges, uint64_t seed) {
  int32_t *names = NEW_ZEROED(&graph_context, int32_t, edges->n);
  assert_non_null(names);
  for (int32_t v = 0; v < edges->n; v++) {
    const int32_t other = draw(&seed, v + 1);
    names[v] = names[other];
    names[other] = v;
  }
  for (int64_t a = 0; a < edges->count; a++)
    edges->arcs[a] = (int64_t)names[edges->arcs[a] >> 32] << 32 | names[edges->arcs[a] & INT32_MAX];
  memory_free(names);
}

void multiply(struct edges *edges, int32_t copies) {
  const int64_t count = edges->count;
  const int32_t n = edges->n;
  for (int32_t i = 0; i < copies; i++)
    for (int32_t j = 0; j < copies; j++) {
      for (int32_t v = 0; v < n; v++) add_edge(edges, v + i * n, v + j * n);
      for (int64_t a = 0; a < count; a += 2)
        add_edge(edges, (int32_t)(edges->arcs[a] >> 32) + i * n,
                 (int32_t)(edges->arcs[a] & INT32_MAX) + j * n);
    }
  edges->n *= copies;
}

static int compare_arcs(const void *a, const void *b) {
  const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
  return (first > second) - (first < second);
}

struct pattern finish(struct edges *edges) {
  struct pattern graph = {edges->n, NEW_ZEROED(&graph_context, int64_t, edges->n + 1),
                          NEW(&graph_context, int32_t, edges->count)};
  assert_true(graph.starts && graph.indices);
  if (edges->arcs) qsort(edges->arcs, (size_t)edges->count, sizeof *edges->arcs, compare_arcs);
  for (int64_t a = 0, kept = 0; edges->arcs && a < edges->count; a++) {
    if (a > 0 && edges->arcs[a] == edges->arcs[a - 1]) continue;
    graph.starts[(edges->arcs[a] >> 32) + 1]++;
    graph.indices[kept++] = (int32_t)(edges->arcs[a] & INT32_MAX);
  }
  for (int32_t v = 0; v < graph.n; v++) graph.starts[v + 1] += graph.starts[v];
  memory_free(edges->arcs);
  *edges = (struct edges){0};
  return graph;
}

int32_t *checked_order(const struct pattern *graph, struct order_request request, int threads) {
  struct context context = {.threads = threads};
  int32_t *order = calloc((size_t)graph->n + 1, sizeof *order);
  bool *seen = calloc((size_t)graph->n + 1, sizeof *seen);
  enum ordering used = ORDERING_AUTO;
  assert_int_equal(order_graph(&context, graph, &request, order, &used), ILIUM_OK);
  assert_int_equal(context.bytes, 0);
  assert_int_not_equal(used, ORDERING_AUTO);
  if (request.ordering != ORDERING_AUTO) assert_int_equal(used, request.ordering);
  for (int32_t k = 0; k < graph->n; k++) {
    assert_in_range(order[k], 0, graph->n - 1);
    assert_false(seen[order[k]]);
    seen[order[k]] = true;
  }
  free(seen);
  return order;
}

double operations_of(const struct pattern *graph, struct order_request request) {
  int32_t *order = checked_order(graph, request, 1);
  double operations = 0;
  assert_int_equal(order_cost(&graph_context, graph, order, &operations), ILIUM_OK);
  free(order);
  return operations;
}
