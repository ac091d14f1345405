/* The elimination tree by Liu's algorithm, and column counts by that of Gilbert, Ng and Peyton. */
#include "order/counts.h"

#include "support/memory.h"

struct workspace {
  int32_t *ancestor, *postorder, *first, *latest;
};

static void find_parents(const struct pattern *graph, const int32_t *order,
                         struct elimination *result, int32_t *ancestor) {
  for (int32_t k = 0; k < graph->n; k++) {
    result->parent[k] = ancestor[k] = -1;
    for (int64_t e = graph->starts[order[k]]; e < graph->starts[order[k] + 1]; e++)
      for (int32_t i = result->position[graph->indices[e]]; i >= 0 && i < k;) {
        const int32_t next = ancestor[i];
        ancestor[i] = k;
        if (next < 0) result->parent[i] = k;
        i = next;
      }
  }
}

static void find_postorder(int32_t n, const int32_t *parent, const struct workspace *work) {
  int32_t *size = work->first, *end = work->ancestor, roots_end = n;
  for (int32_t k = 0; k < n; k++) size[k] = 1;
  for (int32_t k = 0; k < n; k++)
    if (parent[k] >= 0) size[parent[k]] += size[k];
  for (int32_t k = n - 1; k >= 0; k--) {
    int32_t *room = parent[k] < 0 ? &roots_end : &end[parent[k]];
    end[k] = *room - 1;
    work->postorder[end[k]] = k;
    *room -= size[k];
    work->first[k] = *room;
  }
}

static int32_t find_set(int32_t *ancestor, int32_t k) {
  while (ancestor[k] != k) k = ancestor[k] = ancestor[ancestor[k]];
  return k;
}

static void find_counts(const struct pattern *graph, const int32_t *order,
                        struct elimination *result, const struct workspace *work) {
  const int32_t n = graph->n, *parent = result->parent;
  int32_t *counts = result->counts;
  for (int32_t k = 0; k < n; k++) {
    work->ancestor[k] = k;
    work->latest[k] = -1;
    counts[k] = work->postorder[work->first[k]] == k;
  }
  for (int32_t rank = 0; rank < n; rank++) {
    const int32_t k = work->postorder[rank];
    for (int64_t e = graph->starts[order[k]]; e < graph->starts[order[k] + 1]; e++) {
      const int32_t i = result->position[graph->indices[e]];
      if (i <= k) continue;
      if (work->latest[i] < work->first[k]) {
        counts[k]++;
        if (work->latest[i] >= 0)
          counts[find_set(work->ancestor, work->postorder[work->latest[i]])]--;
      }
      work->latest[i] = rank;
    }
    if (parent[k] >= 0) {
      work->ancestor[k] = parent[k];
      counts[parent[k]] += counts[k] - 1;
    }
    result->count_sum += counts[k];
    result->count_squares += (double)counts[k] * counts[k];
  }
}

ilium_status elimination_analyze(struct context *context, const struct pattern *graph,
                                 const int32_t *order, struct elimination *elimination) {
  const int64_t n = graph->n;
  *elimination = (struct elimination){.n = graph->n,
                                      .position = NEW(context, int32_t, n),
                                      .parent = NEW(context, int32_t, n),
                                      .counts = NEW(context, int32_t, n)};
  int32_t *block = NEW(context, int32_t, 4 * n);
  const bool allocated =
      block && elimination->position && elimination->parent && elimination->counts;
  if (allocated) {
    const struct workspace work = {block, block + n, block + 2 * n, block + 3 * n};
    for (int32_t k = 0; k < n; k++) elimination->position[order[k]] = k;
    find_parents(graph, order, elimination, work.ancestor);
    find_postorder(graph->n, elimination->parent, &work);
    find_counts(graph, order, elimination, &work);
  } else {
    elimination_free(elimination);
  }
  memory_free(block);
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

void elimination_free(struct elimination *elimination) {
  memory_free(elimination->position);
  memory_free(elimination->parent);
  memory_free(elimination->counts);
  *elimination = (struct elimination){0};
}

ilium_status order_cost(struct context *context, const struct pattern *graph, const int32_t *order,
                        double *count_squares) {
  struct elimination elimination;
  TRY(elimination_analyze(context, graph, order, &elimination));
  *count_squares = elimination.count_squares;
  elimination_free(&elimination);
  return ILIUM_OK;
}
