#include "schedule/prioritizer.h"

#include "support/memory.h"
#include "support/numbers.h"

static void reverse_dependencies(const struct task_graph *graph, struct prioritizer *prioritizer) {
  int64_t *starts = prioritizer->successor_starts;
  for (int32_t task = 0; task < graph->count; ++task)
    for (int64_t k = graph->dependency_starts[task]; k < graph->dependency_starts[task + 1]; ++k)
      ++starts[graph->dependencies[k]];
  for (int32_t task = 0; task < graph->count; ++task) starts[task + 1] += starts[task];

  for (int32_t task = 0; task < graph->count; ++task) {
    const int64_t begin = graph->dependency_starts[task], end = graph->dependency_starts[task + 1];
    for (int64_t k = begin; k < end; ++k)
      prioritizer->successors[--starts[graph->dependencies[k]]] = task;
    const int32_t follows = graph->tasks[task].follows;
    prioritizer->next[task] = NO_TASK;
    if (follows != NO_TASK) prioritizer->next[follows] = task;
    prioritizer->waiting[task] = (int32_t)(end - begin) + (follows != NO_TASK);
    if (prioritizer->waiting[task] == 0) prioritizer->ready[prioritizer->ready_count++] = task;
  }
}

static void rank_by_critical_path(const struct task_graph *graph, int32_t slots,
                                  struct prioritizer *prioritizer) {
  double *rank = prioritizer->rank;
  for (int32_t task = graph->count - 1; task >= 0; --task) {
    const int32_t next = prioritizer->next[task];
    double after = next == NO_TASK ? 0 : rank[next];
    for (int64_t k = prioritizer->successor_starts[task];
         k < prioritizer->successor_starts[task + 1]; ++k)
      after = MAX(after, rank[prioritizer->successors[k]]);
    const struct task *own = &graph->tasks[task];
    const double waves = MAX(1.0, (double)own->units / slots);
    rank[task] = after + waves * (own->fixed_time + own->time);
  }
}

ilium_status prioritizer_start(struct context *context, const struct task_graph *graph,
                               struct capacity capacity, struct prioritizer *prioritizer) {
  const int64_t count = graph->count;
  *prioritizer = (struct prioritizer){
      .rank = NEW(context, double, count),
      .waiting = NEW(context, int32_t, count),
      .next = NEW(context, int32_t, count),
      .successor_starts = NEW_ZEROED(context, int64_t, count + 1),
      .successors = NEW(context, int32_t, count ? graph->dependency_starts[count] : 0),
      .ready = NEW(context, int32_t, count),
  };
  if (!prioritizer->rank || !prioritizer->waiting || !prioritizer->next ||
      !prioritizer->successor_starts || !prioritizer->successors || !prioritizer->ready)
    return OUT_OF_MEMORY(context);
  reverse_dependencies(graph, prioritizer);
  if (capacity.priority == PRIORITY_PATH)
    rank_by_critical_path(graph, capacity.slots, prioritizer);
  else
    for (int32_t task = 0; task < count; ++task)
      prioritizer->rank[task] = -graph_label(graph, task).distance;
  return ILIUM_OK;
}

static void release(struct prioritizer *prioritizer, int32_t task) {
  if (--prioritizer->waiting[task] == 0) prioritizer->ready[prioritizer->ready_count++] = task;
}

void prioritizer_finish(struct prioritizer *prioritizer, int32_t first_task, int32_t last_task) {
  const int32_t after = prioritizer->next[last_task];
  for (int32_t task = first_task; task != after; task = prioritizer->next[task])
    for (int64_t k = prioritizer->successor_starts[task];
         k < prioritizer->successor_starts[task + 1]; ++k)
      release(prioritizer, prioritizer->successors[k]);
  if (after != NO_TASK) release(prioritizer, after);
}

bool prioritizer_is_urgent(const struct prioritizer *prioritizer, int32_t task,
                           double best_waiting_rank) {
  return prioritizer->rank[task] > best_waiting_rank;
}

void prioritizer_free(struct prioritizer *prioritizer) {
  memory_free(prioritizer->rank);
  memory_free(prioritizer->waiting);
  memory_free(prioritizer->next);
  memory_free(prioritizer->successor_starts);
  memory_free(prioritizer->successors);
  memory_free(prioritizer->ready);
  *prioritizer = (struct prioritizer){0};
}
