#include "plan/blocks/blocks.h"
#include "plan/planner.h"
#include "support/memory.h"

/* A job runs its first task's operation, deepened to cover the tasks merged into it. */
static ilium_status write_routines(const struct planner *planner) {
  struct plan *plan = planner->plan;
  plan->routines = NEW(planner->context, struct routine, plan->schedule.job_count);
  if (!plan->routines) return OUT_OF_MEMORY(planner->context);
  for (int32_t j = 0; j < plan->schedule.job_count; ++j) {
    const struct job *job = &plan->schedule.jobs[j];
    plan->routines[j] = planner->task_routines[job->first_task];
    if (job->last_task != job->first_task)
      plan->operations[plan->routines[j].first_operation].depth_end =
          plan->operations[planner->task_routines[job->last_task].first_operation].depth_end;
  }
  return ILIUM_OK;
}

static ilium_status run_planner(struct planner *planner) {
  struct plan *plan = planner->plan;
  if (!planner->subtree || !planner->predecessor || !planner->is_tiny)
    return OUT_OF_MEMORY(planner->context);
  TRY(choose_clusterings(planner));
  TRY(lay_out_fronts(planner));
  TRY(context_poll(planner->context));
  TRY(cut_clusterings(planner));
  TRY(choose_tiny_subtrees(planner));
  TRY(choose_subtrees(planner));
  TRY(lay_out_workspace(planner));
  TRY(cut_segments(planner));
  TRY(list_tasks(planner));
  TRY(label_tasks(planner));
  plan->task_count = planner->graph.count;
  TRY(schedule_build(planner->context, &planner->graph, planner->machine->capacity,
                     &plan->schedule));
  find_segment_batches(plan);
  return write_routines(planner);
}

static ilium_status plan_fronts(struct context *context, const struct plan_request *request,
                                struct plan *plan) {
  const struct tree *tree = request->tree;
  struct planner planner = {
      .context = context,
      .tree = tree,
      .machine = &request->machine,
      .request = request,
      .scalar = request->scalar,
      .layout = plan->layout,
      .plan = plan,
      .subtree = NEW(context, int32_t, tree->front_count + 1),
      .predecessor = NEW(context, int32_t, tree->front_count + 1),
      .is_tiny = NEW_ZEROED(context, bool, tree->front_count + 1),
  };
  plan->layout->tiling = request->machine.tiling;
  plan->layout->front_count = tree->front_count;
  plan->layout->border_count = tree->border_starts[tree->front_count];
  plan->layout->borders = tree->borders;
  const ilium_status status = run_planner(&planner);
  memory_free(planner.subtree);
  memory_free(planner.predecessor);
  memory_free(planner.is_tiny);
  memory_free(planner.task_routines);
  graph_free(&planner.graph);
  return status == ILIUM_OK ? count_block_entries(context, request->rows, plan) : status;
}

ilium_status plan_build(struct context *context, const struct plan_request *request,
                        struct layout *layout, struct plan *plan) {
  const struct tree *tree = request->tree;
  *layout = (struct layout){.method = request->method,
                            .scalar = request->scalar,
                            .n = tree->n,
                            .rows = tree->rows,
                            .columns = tree->columns,
                            .row_position = NEW(context, int32_t, tree->n),
                            .column_position = NEW(context, int32_t, tree->n)};
  *plan = (struct plan){.layout = layout};
  if (!layout->row_position || !layout->column_position) return OUT_OF_MEMORY(context);
  return (request->blocks ? plan_blocks : plan_fronts)(context, request, plan);
}

void plan_free(struct plan *plan) {
  memory_free(plan->operations);
  memory_free(plan->routines);
  memory_free(plan->segments);
  memory_free(plan->tiny.subtrees);
  schedule_free(&plan->schedule);
  *plan = (struct plan){0};
}
