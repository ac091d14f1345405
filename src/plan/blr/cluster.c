/* Clusters a separator by recursive bisection. Two clusters that lie apart in the graph meet in a
 * block of low rank, and the more so the rounder they are.
 *
 * A part's vertices are sorted by how much nearer they are to one of its ends than to the other. A
 * separator is seldom connected in itself, so a path may also step through one vertex outside. */
#include "plan/blr/blr.h"
#include "support/memory.h"
#include "symbolic/borders.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* Smaller parts keep their order, whose long runs make assembly fast. */
enum { SMALLEST_CUT = 64 };

/* No path steps through a vertex with more neighbours than this many times the average. */
enum { HUB_DEGREES = 8 };

struct member {
  int32_t key, position;
};

/* One thread's arrays. The first three are by vertex. */
struct bisector {
  const struct pattern *graph;
  const int32_t *columns;
  int32_t *part, *visit; /* the number of the latest part that held it, and search that met it */
  int32_t *distance, *queue;
  struct member *members;
  int32_t parts, visits;
  int32_t unreached; /* of the part. A search ends with them, which in a dense graph is at once */
  int64_t hub_degree;
};

static void reach(struct bisector *own, int32_t vertex, int32_t distance, int32_t *end) {
  own->visit[vertex] = own->visits;
  own->distance[vertex] = distance;
  own->unreached -= own->part[vertex] == own->parts;
  own->queue[(*end)++] = vertex;
}

static void reach_neighbours(struct bisector *own, int32_t vertex, int32_t *end) {
  const struct pattern *graph = own->graph;
  const bool inside = own->part[vertex] == own->parts;
  if (graph->starts[vertex + 1] - graph->starts[vertex] > own->hub_degree) return;
  for (int64_t e = graph->starts[vertex]; e < graph->starts[vertex + 1]; ++e) {
    const int32_t next = graph->indices[e];
    if (own->visit[next] != own->visits && (inside || own->part[next] == own->parts))
      reach(own, next, own->distance[vertex] + 1, end);
  }
}

/* Finds the distances from a vertex, and gives the furthest of the part. Pieces that no path joins
 * are laid end to end, in the order of the members or in its reverse. */
static int32_t search(struct bisector *own, const struct member *members, int32_t count,
                      int32_t start, bool reversed) {
  int32_t end = 0, furthest = start;
  ++own->visits;
  own->unreached = count;
  reach(own, start, 0, &end);
  for (int32_t next = 0, k = 0; k < count; ++k) {
    for (; next < end; ++next) {
      if (own->part[own->queue[next]] == own->parts) furthest = own->queue[next];
      if (own->unreached > 0) reach_neighbours(own, own->queue[next], &end);
    }
    const int32_t vertex = own->columns[members[reversed ? count - 1 - k : k].position];
    if (own->visit[vertex] != own->visits) {
      reach(own, vertex, own->distance[furthest] + 1, &end);
      furthest = vertex;
    }
  }
  return furthest;
}

static int compare_members(const void *first, const void *second) {
  const struct member *a = first, *b = second;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->position - b->position;
}

static void sort_part(struct bisector *own, struct member *members, int32_t count) {
  for (int32_t k = 0; k < count; ++k) members[k].key = 0;
  if (count > SMALLEST_CUT) {
    ++own->parts;
    for (int32_t k = 0; k < count; ++k) own->part[own->columns[members[k].position]] = own->parts;
    int32_t end = search(own, members, count, own->columns[members[0].position], false);
    for (int sign = 1; sign >= -1; sign -= 2) {
      end = search(own, members, count, end, sign > 0);
      for (int32_t k = 0; k < count; ++k)
        members[k].key += sign * own->distance[own->columns[members[k].position]];
    }
  }
  qsort(members, (size_t)count, sizeof *members, compare_members);
}

/* Parts are the aligned runs of each power of two, from the largest. */
static void bisect(struct bisector *own, int32_t count) {
  int64_t size = SMALLEST_CUT;
  while (size < count) size *= 2;
  for (; size >= SMALLEST_CUT; size /= 2)
    for (int64_t begin = 0; begin < count; begin += size)
      if (count - begin > size / 2 || size == SMALLEST_CUT)
        sort_part(own, own->members + begin, (int32_t)MIN(size, count - begin));
}

/* Lists the members' positions with every pair at an even place, where it straddles no tile. So
 * lone pivots go two at a time. */
static void keep_pairs(const struct tree *tree, const struct member *members, int32_t count,
                       int32_t *sources) {
  int32_t held = -1;
  for (int32_t k = 0; k < count; ++k) {
    const int32_t position = members[k].position;
    if (position > 0 && tree->paired[position - 1]) continue;
    if (!tree->paired[position] && held < 0) {
      held = position;
      continue;
    }
    *sources++ = tree->paired[position] ? position : held;
    *sources++ = tree->paired[position] ? position + 1 : position;
    if (!tree->paired[position]) held = -1;
  }
  if (held >= 0) *sources = held;
}

/* Each thread has this many arrays of a word for each vertex. */
enum { THREAD_ARRAYS = 6, MOST_THREADS = 8 };

static void find_sources(const struct pattern *graph, const struct tree *tree, int threads,
                         int32_t *arrays, int32_t *sources) {
  const int64_t n = tree->n;
  for (int32_t k = 0; k < n; ++k) sources[k] = k;
#pragma omp parallel num_threads(threads)
  {
    int32_t *mine = arrays + THREAD_ARRAYS * n * omp_get_thread_num();
    struct bisector own = {.graph = graph,
                           .columns = tree->columns,
                           .part = memset(mine, 0, sizeof *mine * 2 * (size_t)n),
                           .visit = mine + n,
                           .distance = mine + 2 * n,
                           .queue = mine + 3 * n,
                           .members = (struct member *)(mine + 4 * n),
                           .hub_degree = HUB_DEGREES * (graph->starts[n] / n + 1)};
#pragma omp for schedule(dynamic, 16)
    for (int32_t f = tree->front_count - 1; f >= 0; --f) {
      const int32_t first = tree->pivot_starts[f], count = tree->pivot_starts[f + 1] - first;
      if (count <= SMALLEST_CUT || !worth_compressing(tree, f)) continue;
      for (int32_t k = 0; k < count; ++k) own.members[k].position = first + k;
      bisect(&own, count);
      keep_pairs(tree, own.members, count, sources + first);
    }
  }
}

static void permute(void *array, size_t size, const int32_t *sources, int32_t n, void *copy) {
  memcpy(copy, array, size * (size_t)n);
  for (int32_t k = 0; k < n; ++k)
    memcpy((char *)array + k * size, (const char *)copy + sources[k] * size, size);
}

ilium_status cluster_pivots(struct context *context, const struct pattern *graph,
                            struct tree *tree) {
  bool wanted = false;
  for (int32_t f = 0; f < tree->front_count; ++f) wanted |= worth_compressing(tree, f);
  if (!wanted) return ILIUM_OK;
  const int32_t n = tree->n;
  const int threads = MIN(context_threads_for(context, graph->starts[n]), MOST_THREADS);
  int32_t *sources = NEW(context, int32_t, (THREAD_ARRAYS * threads + 1) * (int64_t)n);
  if (!sources) return OUT_OF_MEMORY(context);
  find_sources(graph, tree, threads, sources + n, sources);
  permute(tree->rows, sizeof *tree->rows, sources, n, sources + n);
  permute(tree->columns, sizeof *tree->columns, sources, n, sources + n);
  permute(tree->paired, sizeof *tree->paired, sources, n, sources + n);
  memory_free(sources);
  memory_free(tree->border_starts);
  memory_free(tree->borders);
  tree->border_starts = NULL;
  tree->borders = NULL;
  return find_borders(context, graph, tree);
}
