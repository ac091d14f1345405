#include "plan/blocks/blocks.h"

#include "plan/blocks/cutter.h"
#include "support/memory.h"

static int operations_each(const struct layout *layout) {
  return scalar_is_complex(layout->scalar) ? 8 : 2;
}

static ilium_status plan_lean(struct context *context, const struct plan_request *request,
                              struct plan *plan) {
  const struct blocks_request *blocks = request->blocks;
  struct layout *layout = plan->layout;
  layout->size = layout->blocks.entries = blocks->lean_fill->entries;
  layout->blocks.multiply_adds = blocks->lean_fill->multiply_adds;
  TRY(lean_build(context, request->rows, blocks->sequence, blocks->lean_fill,
                 &layout->blocks.lean));
  if (blocks->lists_mirrors)
    TRY(lean_find_mirrors(context, request->rows, scalar_is_complex(layout->scalar),
                          &layout->blocks.lean));
  plan->task_count = 1;
  struct task task = {.units = 1,
                      .operations = (float)(layout->blocks.multiply_adds * operations_each(layout)),
                      .follows = NO_TASK};
  const struct task_graph graph = {
      .count = 1, .tasks = &task, .dependency_starts = (int64_t[]){0, 0}};
  return schedule_build(context, &graph, (struct capacity){.slots = 1}, &plan->schedule);
}

static ilium_status plan_grid(struct context *context, const struct plan_request *request,
                              struct plan *plan) {
  const struct blocks_request *blocks = request->blocks;
  struct block_grid *grid = &plan->layout->blocks.grid;
  struct cutter cutter = {context, blocks->fill, &request->machine, blocks->block_size, grid,
                          plan,    NULL};
  plan->layout->blocks.entries = blocks->fill->entries;
  plan->layout->blocks.multiply_adds = blocks->fill->multiply_adds;
  grid->atomic = blocks->atomic;
  ilium_status status = cut_grid(&cutter);
  if (status == ILIUM_OK) status = schedule_grid(&cutter, operations_each(plan->layout));
  grid->job_count = plan->schedule.job_count;
  memory_free(cutter.levels);
  return status;
}

/* A trace tells jobs apart by their operations, of which one of each kind is enough. */
static ilium_status name_kinds(struct context *context, struct plan *plan) {
  const struct blocks *blocks = &plan->layout->blocks;
  plan->operation_count = SSSSM + 1;
  plan->operations = NEW_ZEROED(context, struct operation, plan->operation_count);
  plan->routines = NEW_ZEROED(context, struct routine, plan->schedule.job_count);
  if (!plan->operations || !plan->routines) return OUT_OF_MEMORY(context);
  for (int kind = 0; kind <= SSSSM; ++kind) plan->operations[kind].kind = kind;
  for (int32_t j = 0; j < plan->schedule.job_count; ++j) {
    plan->routines[j].first_operation = is_lean(blocks) ? GETRF : blocks->grid.jobs[j].kind;
    plan->routines[j].operation_count = 1;
  }
  return ILIUM_OK;
}

ilium_status plan_blocks(struct context *context, const struct plan_request *request,
                         struct plan *plan) {
  const struct sequence *sequence = request->blocks->sequence;
  struct layout *layout = plan->layout;
  layout->method = METHOD_LU;
  layout->rows = sequence->rows;
  layout->columns = sequence->columns;
  layout->blocks = (struct blocks){.definite = request->method == METHOD_CHOLESKY};
  for (int32_t k = 0; k < layout->n; ++k)
    layout->row_position[layout->rows[k]] = layout->column_position[layout->columns[k]] = k;
  plan->workspace_size = (int64_t)BLOCKS_SOLVE_WIDTH * layout->n;
  TRY((request->blocks->block_size > 0 ? plan_grid : plan_lean)(context, request, plan));
  return name_kinds(context, plan);
}
