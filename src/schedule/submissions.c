#include "schedule/submissions.h"

#include "support/memory.h"
#include "support/numbers.h"

#include <float.h>
#include <stdlib.h>

static ilium_status check_task(struct context *context, int32_t number, const ilium_task *task) {
  if (!task) return FAIL(context, ILIUM_INVALID, "task %d is NULL", number);
  if (!(task->cost >= 0 && task->cost <= FLT_MAX))
    return FAIL(context, ILIUM_INVALID, "task %d has the cost %g; give one from 0 to 1e38", number,
                task->cost);
  if (task->units < 0 || task->depth < 0 || task->distance < 0 || task->dependency_count < 0)
    return FAIL(context, ILIUM_INVALID,
                "task %d has negative units, depth, distance or dependency_count", number);
  if (task->dependency_count > 0 && !task->dependencies)
    return FAIL(context, ILIUM_INVALID, "the dependencies of task %d are NULL", number);
  for (int32_t k = 0; k < task->dependency_count; ++k)
    if (task->dependencies[k] < 0 || task->dependencies[k] >= number)
      return FAIL(context, ILIUM_INVALID,
                  "task %d depends on %d, which is not an earlier task; submit tasks in an order "
                  "in which they could run",
                  number, task->dependencies[k]);
  return ILIUM_OK;
}

ilium_status submissions_add(struct context *context, struct submissions *submissions,
                             const ilium_task *task) {
  if (submissions->count == INT32_MAX - 1)
    return FAIL(context, ILIUM_RESOURCES, "a scheduler takes fewer than 2^31 tasks");
  TRY(check_task(context, submissions->count, task));
  TRY(RESERVE(context, submissions->tasks, submissions->task_capacity, submissions->count + 1));
  TRY(RESERVE(context, submissions->dependencies, submissions->dependency_capacity,
              submissions->dependency_count + task->dependency_count));
  for (int32_t k = 0; k < task->dependency_count; ++k)
    submissions->dependencies[submissions->dependency_count++] = task->dependencies[k];
  ilium_task *copy = &submissions->tasks[submissions->count++];
  *copy = *task;
  copy->units = MAX(task->units, 1);
  copy->dependencies = NULL;
  return ILIUM_OK;
}

struct write {
  uintptr_t destination;
  int32_t task;
};

static int compare_writes(const void *left, const void *right) {
  const struct write *a = left, *b = right;
  if (a->destination == b->destination) return a->task - b->task;
  return a->destination < b->destination ? -1 : 1;
}

/* For each task, the latest earlier one with its destination, or NO_TASK. */
static ilium_status find_previous_writers(struct context *context,
                                          const struct submissions *submissions,
                                          int32_t *previous) {
  struct write *writes = NEW(context, struct write, submissions->count);
  if (!writes) return OUT_OF_MEMORY(context);
  for (int32_t task = 0; task < submissions->count; ++task)
    writes[task] = (struct write){(uintptr_t)submissions->tasks[task].destination, task};
  qsort(writes, (size_t)submissions->count, sizeof *writes, compare_writes);
  for (int32_t k = 0; k < submissions->count; ++k) {
    const bool shared =
        k > 0 && writes[k].destination && writes[k].destination == writes[k - 1].destination;
    previous[writes[k].task] = shared ? writes[k - 1].task : NO_TASK;
  }
  memory_free(writes);
  return ILIUM_OK;
}

/* A listed dependency on the previous writer is dropped, since it would keep the two apart. */
static ilium_status add_to_graph(struct context *context, const struct submissions *submissions,
                                 int32_t previous, int64_t first_dependency,
                                 struct task_graph *graph) {
  const ilium_task *task = &submissions->tasks[graph->count];
  const bool may_merge = previous != NO_TASK && task->depth > 0 &&
                         submissions->tasks[previous].depth > 0 &&
                         submissions->tasks[previous].units == task->units;
  graph->labels[graph->count] = (struct task_label){.distance = task->distance};
  TRY(graph_add_task(context, graph,
                     (struct task){.units = task->units,
                                   .time = (float)task->cost,
                                   .follows = may_merge ? previous : NO_TASK,
                                   .depth = task->depth}));
  for (int64_t k = first_dependency; k < first_dependency + task->dependency_count; ++k)
    if (submissions->dependencies[k] != previous)
      TRY(graph_add_dependency(context, graph, submissions->dependencies[k]));
  return may_merge ? ILIUM_OK : graph_add_dependency(context, graph, previous);
}

ilium_status submissions_to_graph(struct context *context, const struct submissions *submissions,
                                  struct task_graph *graph) {
  *graph = (struct task_graph){.labels = NEW(context, struct task_label, submissions->count)};
  int32_t *previous = NEW(context, int32_t, submissions->count);
  ilium_status status = previous && graph->labels
                            ? find_previous_writers(context, submissions, previous)
                            : OUT_OF_MEMORY(context);
  int64_t first_dependency = 0;
  for (int32_t task = 0; status == ILIUM_OK && task < submissions->count; ++task) {
    status = add_to_graph(context, submissions, previous[task], first_dependency, graph);
    first_dependency += submissions->tasks[task].dependency_count;
  }
  memory_free(previous);
  return status;
}

void submissions_free(struct submissions *submissions) {
  memory_free(submissions->tasks);
  memory_free(submissions->dependencies);
  *submissions = (struct submissions){0};
}
