/* Column counts from the leaves of each row's subtree, as in Gilbert, Ng and Peyton. Common
 * ancestors come from Sleator and Tarjan's heavy paths, so that no row waits for another. */
#include "order/counts.h"

#include "matrix/lists.h"
#include "order/etree.h"
#include "support/memory.h"

#include <omp.h>

/* Sums are taken over at most MOST_PARTS, however many threads share them. */
enum { ROWS_PER_CHUNK = 2048, MOST_PARTS = 64 };

/* Fills all of the result but its counts, whose array serves as workspace, as does `scratch`. */
static ilium_status find_tree(struct context *context, const struct pattern *graph,
                              const int32_t *order, struct elimination *result, int32_t *scratch) {
  const int32_t n = graph->n;
  int32_t *parent = NEW(context, int32_t, n), *sizes = result->counts, *ranks = scratch;
  struct forest forest = {n, parent, .shared = NEW(context, uint8_t, n)};
  ilium_status status = parent && forest.shared ? ILIUM_OK : OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(context_threads_for(context, n))
  for (int32_t k = 0; k < n; k++) result->rank[order[k]] = k;
  if (status == ILIUM_OK)
    status = grow_etree(context, (struct ordered_graph){graph, order, result->rank, result->twins},
                        (int32_t *const[]){ranks, sizes}, &forest);
  if (status == ILIUM_OK)
    status = forest_postorder(context, forest, LARGEST_CHILD_LAST, ranks, sizes);
  if (status == ILIUM_OK) {
#pragma omp parallel for num_threads(context_threads_for(context, n))
    for (int32_t k = 0; k < n; k++) {
      result->rank[order[k]] = ranks[k];
      result->parent[ranks[k]] = parent[k] < 0 ? -1 : ranks[parent[k]];
      result->sizes[ranks[k]] = sizes[k];
    }
  }
  memory_free(parent);
  memory_free(forest.shared);
  return status;
}

/* A heavy path is a run of ranks, each the largest child of the next. Any walk to the root changes
 * path at most log₂ n times. */
static void find_path_tops(const struct context *context, const struct elimination *tree,
                           int32_t *path_top) {
  const int parts = context_threads_for(context, tree->n);
#pragma omp parallel for num_threads(parts)
  for (int part = 0; part < parts; part++) {
    const int32_t begin = piece_start(tree->n, parts, part);
    const int32_t last = piece_start(tree->n, parts, part + 1) - 1;
    int32_t top = last;
    while (top >= begin && tree->parent[top] == top + 1) top++;
    for (int32_t r = last; r >= begin; r--) path_top[r] = top = tree->parent[r] == r + 1 ? top : r;
  }
}

static inline int32_t common_ancestor(const int32_t *parent, const int32_t *path_top,
                                      int32_t earlier, int32_t later) {
  while (path_top[earlier] < later) earlier = parent[path_top[earlier]];
  return MAX(earlier, later);
}

static inline void add_to(int32_t *count, int32_t change) {
#pragma omp atomic
  *count += change;
}

/* A row of the factor is the subtree that joins the row's node to its earlier neighbours. With +1
 * at each of those and -1 where one meets the next in postorder, the sum over any node's
 * descendants is 1 just if the node is in that subtree or above it. Twins have the same marks. */
static void mark_row(const struct pattern *graph, int32_t vertex, int32_t copies,
                     const struct elimination *tree, const int32_t *path_top, int32_t *lowest) {
  const int32_t row = tree->rank[vertex];
  const int64_t end = graph->starts[vertex + 1];
  int32_t count = 0, latest_top = -1, least = 0, earlier[NEIGHBOURS_AT_ONCE];
  for (int64_t e = graph->starts[vertex]; e < end; e += NEIGHBOURS_AT_ONCE) {
    const int found = earlier_neighbours(graph, tree->rank, e, end, row, earlier);
    for (int i = 0; i < found; i++) { /* of a run on one path, only the lowest matters */
      const bool new_path = path_top[earlier[i]] != latest_top;
      latest_top = path_top[earlier[i]];
      least = MIN(earlier[i], new_path ? INT32_MAX : least);
      count += new_path;
      lowest[count - 1] = least;
    }
  }
  sort_indices(lowest, count);
  add_to(&tree->counts[count ? lowest[0] : row], copies);
  for (int32_t k = 1; k < count; k++) {
    const int32_t meeting = common_ancestor(tree->parent, path_top, lowest[k - 1], lowest[k]);
    if (meeting == lowest[k]) continue;
    add_to(&tree->counts[lowest[k]], copies);
    add_to(&tree->counts[meeting], -copies);
  }
}

/* Rows that are eliminated one after another mark nearby ranks, however they are numbered. */
static ilium_status mark_rows(struct context *context, const struct pattern *graph,
                              const int32_t *order, const struct elimination *tree,
                              const int32_t *path_top) {
  const int threads = pattern_threads(context, graph);
  int64_t room = 0;
#pragma omp parallel for reduction(max : room) num_threads(context_threads_for(context, tree->n))
  for (int32_t v = 0; v < tree->n; v++) {
    room = MAX(room, graph->starts[v + 1] - graph->starts[v]);
    tree->counts[v] = 0;
  }
  room = ROUND_UP(room, NEIGHBOURS_AT_ONCE); /* threads share no cache line */
  int32_t *lowest = NEW(context, int32_t, threads * room);
  if (!lowest) return OUT_OF_MEMORY(context);
#pragma omp parallel for schedule(dynamic, ROWS_PER_CHUNK) num_threads(threads)
  for (int32_t k = 0; k < tree->n; k++) {
    pattern_prefetch(graph, order, k);
    if (follows_twin(tree->twins, order, k)) continue;
    int32_t copies = 1;
    while (k + copies < tree->n && follows_twin(tree->twins, order, k + copies)) copies++;
    mark_row(graph, order[k], copies, tree, path_top, lowest + omp_get_thread_num() * room);
  }
  memory_free(lowest);
  return ILIUM_OK;
}

/* A subtree is a run of ranks, so its marks are a difference of running sums. Each node below its
 * root also ends one row. */
static void sum_marks(const struct context *context, struct elimination *tree, uint32_t *running) {
  const int parts = MIN(MOST_PARTS, 1 + tree->n / ROWS_PER_CHUNK);
  uint32_t before[MOST_PARTS + 1] = {0};
  double squares[MOST_PARTS];
  int64_t sum = 0;
#pragma omp parallel num_threads(context_threads_for(context, 2 * (int64_t)tree->n))
  {
#pragma omp for
    for (int part = 0; part < parts; part++) {
      const int32_t end = piece_start(tree->n, parts, part + 1);
      uint32_t marks = 0;
      for (int32_t r = piece_start(tree->n, parts, part); r < end; r++) marks += tree->counts[r];
      before[part + 1] = marks;
    }
#pragma omp for
    for (int part = 0; part < parts; part++) {
      const int32_t end = piece_start(tree->n, parts, part + 1);
      uint32_t marks = 0;
      for (int earlier = 1; earlier <= part; earlier++) marks += before[earlier];
      for (int32_t r = piece_start(tree->n, parts, part); r < end; r++)
        running[r] = marks += tree->counts[r];
    }
#pragma omp for reduction(+ : sum)
    for (int part = 0; part < parts; part++) {
      const int32_t end = piece_start(tree->n, parts, part + 1);
      double own = 0;
      for (int32_t r = piece_start(tree->n, parts, part); r < end; r++) {
        const int32_t size = tree->sizes[r];
        const int32_t count = tree->counts[r] =
            (int32_t)(running[r] - (r < size ? 0 : running[r - size]) - (size - 1));
        sum += count;
        own += (double)count * count;
      }
      squares[part] = own;
    }
  }
  tree->count_sum = sum;
  for (int part = 0; part < parts; part++) tree->count_squares += squares[part];
}

static ilium_status find_counts(struct context *context, const struct pattern *graph,
                                const int32_t *order, struct elimination *tree, int32_t *scratch) {
  find_path_tops(context, tree, scratch);
  TRY(mark_rows(context, graph, order, tree, scratch));
  sum_marks(context, tree, (uint32_t *)scratch);
  return ILIUM_OK;
}

ilium_status elimination_analyze(struct context *context, const struct pattern *graph,
                                 const int32_t *order, struct elimination *elimination) {
  const int32_t n = graph->n;
  struct elimination result = {.n = n,
                               .rank = NEW(context, int32_t, n),
                               .parent = NEW(context, int32_t, n),
                               .sizes = NEW(context, int32_t, n),
                               .counts = NEW(context, int32_t, n)};
  int32_t *scratch = NEW(context, int32_t, n);
  ilium_status status = result.rank && result.parent && result.sizes && result.counts && scratch
                            ? find_twins(context, graph, &result.twins)
                            : OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) status = find_tree(context, graph, order, &result, scratch);
  if (status == ILIUM_OK) status = context_poll(context);
  if (status == ILIUM_OK) status = find_counts(context, graph, order, &result, scratch);
  if (status == ILIUM_OK) status = context_poll(context);
  if (status != ILIUM_OK) elimination_free(&result);
  memory_free(scratch);
  *elimination = result;
  return status;
}

void elimination_free(struct elimination *elimination) {
  if (!elimination) return;
  memory_free(elimination->rank);
  memory_free(elimination->parent);
  memory_free(elimination->sizes);
  memory_free(elimination->counts);
  memory_free(elimination->twins);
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
