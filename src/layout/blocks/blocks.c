#include "layout/blocks/blocks.h"

#include "support/memory.h"

static void start_plan(const struct fill *fill, struct blocks *blocks, struct plan *plan) {
  blocks->entries = fill->entries;
  blocks->multiply_adds = fill->multiply_adds;
  *plan = (struct plan){
      .method = METHOD_LU, .n = fill->n, .workspace_size = (int64_t)BLOCKS_SOLVE_WIDTH * fill->n};
}

ilium_status blocks_plan_lean(struct context *context, const struct matrix *matrix,
                              const struct sequence *sequence, const struct fill *fill,
                              struct blocks *blocks, struct plan *plan) {
  start_plan(fill, blocks, plan);
  TRY(lean_build(context, &matrix->rows, sequence, fill, &blocks->lean));
  plan->factor_size = fill->entries;
  plan->task_count = plan->operation_count = 1;
  plan->operations = NEW(context, struct operation, 1);
  plan->routines = NEW(context, struct routine, 1);
  if (!plan->operations || !plan->routines) return OUT_OF_MEMORY(context);
  plan->operations[0] = (struct operation){.kind = GETRF, .column_end = fill->n, .units = 1};
  plan->routines[0] = (struct routine){0, 1};
  const double operations = fill->multiply_adds * (scalar_is_complex(matrix->scalar) ? 8 : 2);
  struct task task = {.units = 1, .operations = (float)operations, .follows = NO_TASK};
  const struct task_graph graph = {
      .count = 1, .tasks = &task, .dependency_starts = (int64_t[]){0, 0}};
  return schedule_build(context, &graph, (struct capacity){.slots = 1}, &plan->schedule);
}

void blocks_free(struct blocks *blocks) {
  lean_free(&blocks->lean);
  *blocks = (struct blocks){0};
}
