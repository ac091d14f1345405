/* From an order to an assembly tree: the elimination tree is grouped into fronts, the fronts are
 * put in postorder, and each lists its pivots in the order in which they were given. */
#include "symbolic/tree.h"

#include "matrix/lists.h"
#include "order/postorder.h"
#include "support/memory.h"
#include "symbolic/amalgamate.h"
#include "symbolic/borders.h"

/* What tree_build owns on its way. `joined` and `tied` exist only when there are pairs. */
struct builder {
  const int32_t *order, *partner;
  int32_t *joined;
  uint8_t *tied;
  struct elimination elimination;
  struct grouping grouping;
  int32_t *front_numbers; /* in postorder, by the grouping's front */
  struct buckets buckets;
};

/* Moves the earlier of each pair to just before the later. */
static ilium_status join_partners(struct context *context, int32_t n, struct builder *builder) {
  int32_t *joined = builder->joined = NEW(context, int32_t, n);
  uint8_t *seen = builder->tied = NEW_ZEROED(context, uint8_t, n);
  if (!joined || !seen) return OUT_OF_MEMORY(context);
  for (int32_t k = 0; k < n; k++) {
    const int32_t vertex = builder->order[k], partner = builder->partner[vertex];
    seen[vertex] = true;
    if (partner >= 0 && !seen[partner]) continue;
    if (partner >= 0) *joined++ = partner;
    *joined++ = vertex;
  }
  builder->order = builder->joined;
  return ILIUM_OK;
}

/* Partners share an edge and stand side by side, so the later is the parent of the earlier. */
static void tie_partners(const struct context *context, const struct builder *builder) {
  const struct elimination *tree = &builder->elimination;
#pragma omp parallel for num_threads(context_threads_for(context, tree->n))
  for (int32_t vertex = 0; vertex < tree->n; vertex++) {
    const int32_t rank = tree->rank[vertex], partner = builder->partner[vertex];
    builder->tied[rank] = partner >= 0 && tree->parent[rank] == tree->rank[partner];
  }
}

/* With the largest child first, the fewest contribution blocks wait while it is factored. */
static ilium_status order_fronts(struct context *context, struct builder *builder,
                                 struct tree *tree) {
  int32_t *parent = builder->grouping.parent;
  int32_t *numbers = builder->front_numbers = NEW(context, int32_t, tree->front_count);
  if (!numbers) return OUT_OF_MEMORY(context);
  TRY(forest_postorder(context, (struct forest){.n = tree->front_count, .parent = parent},
                       LARGEST_CHILD_FIRST, numbers,
                       /* sizes, unused: */ tree->pivot_starts));
  for (int32_t f = 0; f < tree->front_count; f++)
    tree->parent[numbers[f]] = parent[f] < 0 ? -1 : numbers[parent[f]];
  return ILIUM_OK;
}

/* A stable sort of the order by front. */
static ilium_status list_pivots(struct context *context, struct builder *builder,
                                struct tree *tree) {
  const struct buckets *buckets = &builder->buckets;
  TRY(buckets_create(context, tree->front_count, tree->n, &builder->buckets));
  int64_t *starts = NEW(context, int64_t, tree->front_count + 1);
  if (!starts) return OUT_OF_MEMORY(context);
  const int parts = buckets->parts;
  const int64_t n = tree->n;
  int32_t *front = tree->rows; /* by place in the order, until the rows are known */
#pragma omp parallel for num_threads(buckets->threads)
  for (int part = 0; part < parts; part++)
    for (int64_t k = n * part / parts, end = n * (part + 1) / parts; k < end; k++) {
      const int32_t rank = builder->elimination.rank[builder->order[k]];
      front[k] = builder->front_numbers[builder->grouping.front_of_rank[rank]];
      buckets_cursors(buckets, part)[front[k]]++;
    }
  buckets_settle(buckets, starts);
#pragma omp parallel for num_threads(buckets->threads)
  for (int part = 0; part < parts; part++)
    for (int64_t k = n * part / parts, end = n * (part + 1) / parts; k < end; k++)
      tree->columns[buckets_cursors(buckets, part)[front[k]]++] = builder->order[k];
  for (int32_t f = 0; f <= tree->front_count; f++) tree->pivot_starts[f] = (int32_t)starts[f];
  memory_free(starts);
  return ILIUM_OK;
}

/* A pair can straddle a boundary only after a single pivot in the same tile. The latest such pivot
 * then moves behind the pair. */
static void align_pairs(const int32_t *partner, int32_t *columns, uint8_t *paired, int32_t count) {
  for (int32_t k = 0, single = 0; k < count; k++) {
    if (k + 1 == count || partner[columns[k]] != columns[k + 1]) {
      single = k;
      continue;
    }
    paired[k++] = true;
    if (k % PAIR_BOUNDARY != 0) continue;
    const int32_t moved = columns[single];
    for (; single < k; single++) {
      columns[single] = columns[single + 1];
      paired[single] = paired[single + 1];
    }
    columns[k] = moved;
  }
}

static void set_pairs_and_rows(const struct context *context, const struct preparation *preparation,
                               struct tree *tree) {
  const int32_t *row_of_column = preparation->row_of_column;
#pragma omp parallel for num_threads(context_threads_for(context, tree->n))
  for (int32_t f = 0; f < tree->front_count; f++) {
    const int32_t begin = tree->pivot_starts[f], end = tree->pivot_starts[f + 1];
    for (int32_t k = begin; k < end; k++) tree->paired[k] = false;
    if (preparation->partner)
      align_pairs(preparation->partner, tree->columns + begin, tree->paired + begin, end - begin);
    for (int32_t k = begin; k < end; k++)
      tree->rows[k] = row_of_column ? row_of_column[tree->columns[k]] : tree->columns[k];
  }
}

static ilium_status find_fronts(struct context *context, const struct pattern *graph,
                                const struct amalgamation *amalgamation, struct builder *builder,
                                struct tree *tree) {
  if (builder->partner) TRY(join_partners(context, graph->n, builder));
  TRY(elimination_analyze(context, graph, builder->order, &builder->elimination));
  if (builder->partner) tie_partners(context, builder);
  TRY(amalgamate(context, &builder->elimination, builder->tied, amalgamation, &builder->grouping));
  TRY(tree_allocate(context, graph->n, builder->grouping.front_count, tree));
  tree->column_count_sum = builder->elimination.count_sum;
  tree->column_count_squares = builder->elimination.count_squares;
  TRY(order_fronts(context, builder, tree));
  return list_pivots(context, builder, tree);
}

ilium_status tree_build(struct context *context, const struct pattern *graph, const int32_t *order,
                        const struct preparation *preparation,
                        const struct amalgamation *amalgamation, struct tree *tree) {
  struct builder builder = {.order = order, .partner = preparation->partner};
  *tree = (struct tree){0};
  ilium_status status = find_fronts(context, graph, amalgamation, &builder, tree);
  uint8_t *twins = builder.elimination.twins;
  builder.elimination.twins = NULL;
  memory_free(builder.joined);
  memory_free(builder.tied);
  elimination_free(&builder.elimination);
  grouping_free(&builder.grouping);
  memory_free(builder.front_numbers);
  buckets_free(&builder.buckets);
  if (status == ILIUM_OK) {
    set_pairs_and_rows(context, preparation, tree);
    status = find_borders_of_twins(context, graph, twins, tree);
  }
  memory_free(twins);
  if (status != ILIUM_OK) tree_free(tree);
  return status;
}

ilium_status tree_allocate(struct context *context, int32_t n, int32_t front_count,
                           struct tree *tree) {
  *tree = (struct tree){.n = n,
                        .front_count = front_count,
                        .rows = NEW(context, int32_t, n),
                        .columns = NEW(context, int32_t, n),
                        .paired = NEW(context, uint8_t, n),
                        .parent = NEW(context, int32_t, front_count),
                        .pivot_starts = NEW(context, int32_t, front_count + 1)};
  if (tree->rows && tree->columns && tree->paired && tree->parent && tree->pivot_starts)
    return ILIUM_OK;
  return OUT_OF_MEMORY(context);
}

void tree_free(struct tree *tree) {
  if (!tree) return;
  memory_free(tree->rows);
  memory_free(tree->columns);
  memory_free(tree->paired);
  memory_free(tree->parent);
  memory_free(tree->pivot_starts);
  memory_free(tree->border_starts);
  memory_free(tree->borders);
  *tree = (struct tree){0};
}
