/* The operations that factor each front, and the task graph over them.
 *
 * A front's pivots are cut into groups. Within a group, each tile of columns takes the updates of
 * the tiles before it as it is factored. Between groups, and from each group to each strip of the
 * contribution, there is one SSSSM, and the scheduler merges those that share a destination.
 *
 * A front's first task waits for its children to end, and all its others come after that one. The
 * operations of a one-unit subtree are simply listed in order, as one task. */
#include "plan/planner.h"
#include "support/memory.h"

struct lister {
  struct planner *planner;
  int64_t operation_capacity, routine_capacity;

  /* By front: the tasks whose end is the front's, at endings[ending_starts[f] ..], and the task
   * that its subtree's leaves must wait for. A task that has no operation stands for the end of a
   * predecessor, and is added just before the first front that needs it. */
  int32_t *ending_starts, *endings;
  int64_t ending_capacity;
  int32_t *gate;

  int32_t segment, segment_gate; /* the current one, and its gate or NO_TASK */

  int32_t (*solves)[2];  /* by group of the current front: the TSTRF and GESSM of its last tile */
  struct task subtree;   /* the sums so far for the current one-unit subtree */
  int32_t subtree_start; /* its first operation */
};

enum { GATE_NOT_MADE = -2 };

static int32_t latest_task(const struct lister *lister) { return lister->planner->graph.count - 1; }

static bool in_subtree(const struct lister *lister, int32_t f) {
  return lister->planner->subtree[f] != NO_FRONT;
}

static ilium_status depend(struct lister *lister, int32_t task) {
  return graph_add_dependency(lister->planner->context, &lister->planner->graph, task);
}

static ilium_status depend_on_front(struct lister *lister, int32_t f) {
  for (int32_t k = lister->ending_starts[f]; k < lister->ending_starts[f + 1]; ++k)
    TRY(depend(lister, lister->endings[k]));
  return ILIUM_OK;
}

static ilium_status mark_ending(struct lister *lister, int32_t f) {
  int32_t *end = &lister->ending_starts[f + 1];
  TRY(RESERVE(lister->planner->context, lister->endings, lister->ending_capacity, *end + 1));
  lister->endings[(*end)++] = latest_task(lister);
  return ILIUM_OK;
}

/* Adds a task for the operations from `first_operation` to the latest. */
static ilium_status add_task(struct lister *lister, struct task task, int32_t first_operation) {
  struct planner *planner = lister->planner;
  TRY(graph_add_task(planner->context, &planner->graph, task));
  TRY(RESERVE(planner->context, planner->task_routines, lister->routine_capacity,
              planner->graph.count));
  planner->task_routines[latest_task(lister)] =
      (struct routine){first_operation, planner->plan->operation_count - first_operation};
  return ILIUM_OK;
}

/* Adds an operation as a task of its own that waits for `after`, or to the current subtree. */
ilium_status list_operation(struct lister *lister, int32_t f, struct operation operation,
                            struct task task, const int32_t after[2]) {
  struct planner *planner = lister->planner;
  struct plan *plan = planner->plan;
  operation.units = task.units;
  TRY(RESERVE(planner->context, plan->operations, lister->operation_capacity,
              plan->operation_count + 1));
  plan->operations[plan->operation_count++] = operation;
  if (in_subtree(lister, f)) {
    lister->subtree.time += (float)task.units * (task.fixed_time + task.time);
    lister->subtree.operations += task.operations;
    return ILIUM_OK;
  }
  TRY(add_task(lister, task, plan->operation_count - 1));
  TRY(depend(lister, after[0]));
  return depend(lister, after[1]);
}

static ilium_status add_operation(struct lister *lister, struct operation operation,
                                  int32_t follows, const int32_t after[2]) {
  struct task task = estimate_operation(lister->planner, &operation);
  task.follows = follows;
  return list_operation(lister, operation.front, operation, task, after);
}

ilium_status depend_on_children(struct lister *lister, int32_t f) {
  const struct layout *layout = lister->planner->layout;
  const struct front *front = &layout->fronts[f];
  if (in_subtree(lister, f)) return ILIUM_OK;
  for (int32_t k = 0; k < front->child_count; ++k)
    TRY(depend_on_front(lister, layout->children[front->first_child + k]));
  TRY(depend(lister, lister->segment_gate));
  return front->child_count == 0 ? depend(lister, lister->gate[f]) : ILIUM_OK;
}

/* Updates columns by the pivots before depth_end. A subtree, which nothing merges, does it at once.
 */
static ilium_status add_updates(struct lister *lister, int32_t f, int32_t column_begin,
                                int32_t column_end, int32_t depth_end) {
  const int32_t step = in_subtree(lister, f) ? depth_end : lister->planner->layout->tiling.group;
  for (int32_t depth = 0; depth < depth_end; depth += step) {
    const struct operation update = {
        SSSSM, f, column_begin, column_end, depth, MIN(depth + step, depth_end), 0};
    TRY(add_operation(lister, update, depth == 0 ? NO_TASK : latest_task(lister),
                      lister->solves[depth / step]));
  }
  return ILIUM_OK;
}

/* Factors a tile of columns once `after` is done, and puts the tasks that end it in `after`. */
static ilium_status add_tile(struct lister *lister, int32_t f, int32_t column, int32_t after[2]) {
  const struct layout *layout = lister->planner->layout;
  const struct front *front = &layout->fronts[f];
  const int32_t column_end = MIN(column + layout->tiling.tile, front->pivots);
  const int32_t group_begin = column - column % layout->tiling.group;
  struct operation operation = {GETRF, f, column, column_end, group_begin, column, 0};
  TRY(add_operation(lister, operation, NO_TASK, after));
  if (column == 0) TRY(depend_on_children(lister, f));

  const int32_t diagonal[2] = {latest_task(lister), NO_TASK};
  after[0] = after[1] = NO_TASK;
  if (row_below(front, column_end) == front->rows) return ILIUM_OK;
  for (int side = 0; side < method_sides(layout->method); ++side) {
    operation.kind = side == LOWER ? TSTRF : GESSM;
    TRY(add_operation(lister, operation, NO_TASK, diagonal));
    after[side] = latest_task(lister);
  }
  return ILIUM_OK;
}

static ilium_status add_tiled_front(struct lister *lister, int32_t f) {
  const struct front *front = &lister->planner->layout->fronts[f];
  const struct tiling *tiling = &lister->planner->layout->tiling;
  for (int32_t begin = 0; begin < front->pivots; begin += tiling->group) {
    const int32_t end = MIN(begin + tiling->group, front->pivots);
    TRY(add_updates(lister, f, begin, end, begin));
    int32_t *after = lister->solves[begin / tiling->group];
    after[0] = begin == 0 ? NO_TASK : latest_task(lister);
    after[1] = NO_TASK;
    for (int32_t column = begin; column < end; column += tiling->tile)
      TRY(add_tile(lister, f, column, after));
  }
  for (int32_t begin = front->border_row; begin < front->rows; begin += tiling->strip) {
    TRY(add_updates(lister, f, begin, MIN(begin + tiling->strip, front->rows), front->pivots));
    if (!in_subtree(lister, f)) TRY(mark_ending(lister, f));
  }
  return ILIUM_OK;
}

static ilium_status add_front(struct lister *lister, int32_t f) {
  const struct layout *layout = lister->planner->layout;
  const struct front *front = &layout->fronts[f];
  if (is_compressed(layout->lowrank.clusterings, f))
    return list_compressed_front(lister->planner, lister, f);
  if (!front_is_small(&layout->tiling, front)) return add_tiled_front(lister, f);
  const struct operation whole = {SMALL_FRONT, f, 0, front->pivots, 0, 0, 0};
  TRY(add_operation(lister, whole, NO_TASK, (const int32_t[]){NO_TASK, NO_TASK}));
  return depend_on_children(lister, f);
}

/* Finds the gate of a leaf, or of a one-unit subtree's root, and of its ancestors that lack one.
 * The nearest ancestor with a predecessor decides: that predecessor passed any gate further up. */
static ilium_status find_gate(struct lister *lister, int32_t leaf) {
  const struct planner *planner = lister->planner;
  const struct front *fronts = planner->layout->fronts;
  int32_t f = leaf;
  while (f != NO_FRONT && lister->gate[f] == GATE_NOT_MADE && planner->predecessor[f] == NO_FRONT)
    f = fronts[f].parent;
  if (f != NO_FRONT && lister->gate[f] == GATE_NOT_MADE) {
    TRY(add_task(lister, (struct task){.units = 1, .follows = NO_TASK},
                 planner->plan->operation_count));
    TRY(depend_on_front(lister, planner->predecessor[f]));
    lister->gate[f] = latest_task(lister);
  }
  for (int32_t below = leaf; below != f; below = fronts[below].parent)
    lister->gate[below] = f == NO_FRONT ? NO_TASK : lister->gate[f];
  return ILIUM_OK;
}

/* If front f begins a segment, adds the task that stands for the end of the previous one. */
static ilium_status enter_segment(struct lister *lister, int32_t f) {
  const struct plan *plan = lister->planner->plan;
  if (lister->segment + 1 >= plan->segment_count ||
      plan->segments[lister->segment + 1].first_front != f)
    return ILIUM_OK;
  TRY(add_task(lister, (struct task){.units = 1, .follows = NO_TASK}, plan->operation_count));
  for (int32_t k = plan->segments[lister->segment].first_front; k < f; ++k)
    if (plan->layout->fronts[k].parent == NO_FRONT || plan->layout->fronts[k].parent >= f)
      TRY(depend_on_front(lister, k));
  lister->segment_gate = plan->segments[++lister->segment].gate = latest_task(lister);
  return ILIUM_OK;
}

static ilium_status list_front(struct lister *lister, int32_t f) {
  const struct plan *plan = lister->planner->plan;
  const int32_t root = lister->planner->subtree[f];
  lister->ending_starts[f + 1] = lister->ending_starts[f];
  TRY(enter_segment(lister, f));
  if (root != NO_FRONT && lister->gate[root] == GATE_NOT_MADE) {
    TRY(find_gate(lister, root));
    lister->subtree = (struct task){.units = 1, .follows = NO_TASK};
    lister->subtree_start = plan->operation_count;
  } else if (root == NO_FRONT && plan->layout->fronts[f].child_count == 0) {
    TRY(find_gate(lister, f));
  }
  TRY(add_front(lister, f));
  if (root == f) {
    TRY(add_task(lister, lister->subtree, lister->subtree_start));
    TRY(depend(lister, lister->gate[f]));
    TRY(depend(lister, lister->segment_gate));
  }
  const bool has_ending = lister->ending_starts[f + 1] > lister->ending_starts[f];
  return has_ending || (root != NO_FRONT && root != f) ? ILIUM_OK : mark_ending(lister, f);
}

ilium_status list_tasks(struct planner *planner) {
  struct context *context = planner->context;
  const struct layout *layout = planner->layout;
  struct lister lister = {
      .planner = planner,
      .segment_gate = NO_TASK,
      .ending_starts = NEW_ZEROED(context, int32_t, layout->front_count + 1),
      .gate = NEW(context, int32_t, layout->front_count),
      .solves = memory_zeroed(context, layout->n / layout->tiling.group + 1, sizeof *lister.solves),
  };
  ilium_status status = ILIUM_OK;
  if (!lister.ending_starts || !lister.gate || !lister.solves) status = OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) /* each front has one at least */
    status =
        RESERVE(context, planner->plan->operations, lister.operation_capacity, layout->front_count);
  for (int32_t f = 0; status == ILIUM_OK && f < layout->front_count; ++f)
    lister.gate[f] = GATE_NOT_MADE;
  for (int32_t f = 0; status == ILIUM_OK && f < layout->front_count; ++f) {
    status = list_front(&lister, f);
    if (status == ILIUM_OK) status = context_poll_at(context, f);
  }
  memory_free(lister.ending_starts);
  memory_free(lister.endings);
  memory_free(lister.gate);
  memory_free(lister.solves);
  return status;
}
