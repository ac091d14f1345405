/* What work should cost on a machine, and from that, which subtrees are cheap enough to be one
 * unit. Such a subtree needs no scheduling, and its contributions stay in the cache. */
#include "plan/planner.h"
#include "support/memory.h"

/* A subtree takes at most a slot's share of all the work divided by this, so that slots end level.
 */
enum { SUBTREES_PER_SLOT = 8 };

/* The microseconds in which a unit passes a tiny front that has been factored. */
static const double TIME_TO_SKIP = 0.25;

/* The multiply-adds of one side, when `pivots` are eliminated from a square of `rows`. */
static double elimination_work(double rows, double pivots) {
  const double rest = rows - pivots;
  return (rows * rows * rows - rest * rest * rest) / 6;
}

static int32_t count_units(const struct layout *layout, const struct operation *operation) {
  const struct front *front = &layout->fronts[operation->front];
  const struct tiling *tiling = &layout->tiling;
  if (operation->kind == SMALL_FRONT || operation->kind == GETRF) return 1;
  if (operation->kind != SSSSM)
    return DIVIDE_UP(front->rows - row_below(front, operation->column_end), tiling->unit_rows);
  return method_sides(layout->method) *
         DIVIDE_UP(operation->column_end - operation->column_begin, tiling->unit_columns) *
         DIVIDE_UP(front->rows - operation->column_begin, tiling->unit_rows);
}

struct task estimate_operation(const struct planner *planner, const struct operation *operation) {
  const struct front *front = &planner->layout->fronts[operation->front];
  const struct costs *costs = &planner->machine->costs;
  const double sides = method_sides(planner->layout->method);
  const double width = operation->column_end - operation->column_begin;
  const int32_t depth = operation->depth_end - operation->depth_begin;
  double entries = 0, work = 0, pivots = 0;
  if (operation->kind == SMALL_FRONT || operation->kind == GETRF) {
    const double rows = operation->kind == GETRF ? width : front->rows;
    entries = sides * rows * rows / 2;
    work = entries * depth + sides * elimination_work(rows, width);
    pivots = width;
  } else if (operation->kind == SSSSM) {
    entries = sides * width * (front->rows - operation->column_begin - width / 2);
    work = entries * depth;
  } else {
    entries = width * (front->rows - row_below(front, operation->column_end));
    work = entries * (depth + width / 2);
  }
  const int32_t units = count_units(planner->layout, operation);
  const bool is_skipped = operation->kind == SMALL_FRONT && planner->is_tiny[operation->front];
  const double fixed_time = costs->unit + entries * costs->entry / units + pivots * costs->pivot;
  return (struct task){
      .units = units,
      .fixed_time = (float)(is_skipped ? TIME_TO_SKIP : fixed_time),
      .time = (float)(is_skipped ? 0 : work * costs->multiply_add / units),
      .operations = (float)(work * (scalar_is_complex(planner->scalar) ? 8 : 2)),
      .follows = NO_TASK,
      .depth = depth,
  };
}

/* The time that one slot takes for a front. */
static double estimate_front(const struct planner *planner, const struct front *front) {
  const struct costs *costs = &planner->machine->costs;
  const struct tiling *tiling = &planner->layout->tiling;
  const double sides = method_sides(planner->layout->method);
  const double entries = sides * front->rows * front->rows / 2;
  const double units = front_is_small(tiling, front)
                           ? 1
                           : 1 + 2 * sides + entries / tiling->unit_rows / tiling->unit_columns;
  return units * costs->unit + entries * costs->entry + front->pivots * costs->pivot +
         sides * elimination_work(front->rows, front->pivots) * costs->multiply_add;
}

void group_subtrees(const struct layout *layout, const struct machine *machine, double *time,
                    int32_t *subtree) {
  const int32_t top = layout->front_count;
  for (int32_t f = 0; f < top; ++f) {
    const int32_t parent = layout->fronts[f].parent;
    time[parent == NO_FRONT ? top : parent] += time[f];
  }

  const double share = time[top] / machine->capacity.slots / SUBTREES_PER_SLOT;
  const double limit = MIN(share, machine->longest_subtree);
  subtree[top] = NO_FRONT;
  for (int32_t f = top - 1; f >= 0; --f) {
    const int32_t parent = layout->fronts[f].parent;
    const int32_t above = parent == NO_FRONT ? NO_FRONT : subtree[parent];
    subtree[f] = above == NO_FRONT && time[f] <= limit ? f : above;
  }
}

ilium_status choose_subtrees(struct planner *planner) {
  const struct layout *layout = planner->layout;
  double *time = NEW(planner->context, double, layout->front_count + 1);
  if (!time) return OUT_OF_MEMORY(planner->context);
  time[layout->front_count] = 0;
#pragma omp parallel for num_threads(planner_threads(planner))
  for (int32_t f = 0; f < layout->front_count; ++f)
    time[f] = planner->is_tiny[f] ? TIME_TO_SKIP : estimate_front(planner, &layout->fronts[f]);
  group_subtrees(layout, planner->machine, time, planner->subtree);
  memory_free(time);

  /* A unit cannot pause, so the fronts from a pause up leave it, and their children lead units. */
  int32_t *subtree = planner->subtree;
  for (int32_t f = 0; planner->request->pauses && f < layout->front_count; ++f)
    for (int32_t up = f; pauses_before(planner, f) && up != NO_FRONT;
         up = layout->fronts[up].parent)
      subtree[up] = NO_FRONT;
  for (int32_t f = layout->front_count - 1; planner->request->pauses && f >= 0; --f) {
    const int32_t parent = layout->fronts[f].parent;
    if (subtree[f] != NO_FRONT && parent != NO_FRONT)
      subtree[f] = subtree[parent] == NO_FRONT ? f : subtree[parent];
  }
  return ILIUM_OK;
}
