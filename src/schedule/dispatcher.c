#include "schedule/dispatcher.h"

#include "support/memory.h"

ilium_status dispatcher_start(struct context *context, const struct task_graph *graph,
                              struct capacity capacity, struct dispatcher *dispatcher) {
  *dispatcher = (struct dispatcher){.graph = graph,
                                    .capacity = capacity,
                                    .jobs = NEW(context, ilium_job, graph->count),
                                    .running = NEW(context, bool, graph->count),
                                    .tasks = NEW(context, int32_t, graph->count)};
  if (!dispatcher->jobs || !dispatcher->running || !dispatcher->tasks)
    return OUT_OF_MEMORY(context);
  return prioritizer_start(context, graph, capacity, &dispatcher->prioritizer);
}

static void add_job(struct dispatcher *dispatcher, int32_t first, ilium_batch *batch) {
  const int32_t *next = dispatcher->prioritizer.next;
  const int32_t last = container_merge(dispatcher->graph, &dispatcher->prioritizer, first,
                                       dispatcher->capacity.max_depth);
  ilium_job job = {.number = dispatcher->job_count++,
                   .tasks = dispatcher->tasks + dispatcher->task_count,
                   .units = dispatcher->graph->tasks[first].units,
                   .first_unit = batch->units};
  for (int32_t task = first; task != next[last]; task = next[task], ++job.task_count)
    dispatcher->tasks[dispatcher->task_count++] = task;
  dispatcher->jobs[job.number] = job;
  dispatcher->running[job.number] = true;
  ++batch->job_count;
  batch->units += job.units;
}

ilium_status dispatcher_collect(struct context *context, struct dispatcher *dispatcher,
                                ilium_batch *batch) {
  struct prioritizer *prioritizer = &dispatcher->prioritizer;
  *batch = (ilium_batch){.jobs = dispatcher->jobs + dispatcher->job_count};
  for (; prioritizer->ready_count > 0; --prioritizer->ready_count) {
    const int32_t task = prioritizer->ready[prioritizer->ready_count - 1];
    TRY(container_hold(context, &dispatcher->container, task, prioritizer->rank[task]));
  }
  while (batch->units < dispatcher->capacity.slots && !container_is_empty(&dispatcher->container))
    add_job(dispatcher, container_take(&dispatcher->container), batch);
  return ILIUM_OK;
}

void dispatcher_finish(struct dispatcher *dispatcher, int32_t job) {
  const ilium_job *own = &dispatcher->jobs[job];
  dispatcher->running[job] = false;
  prioritizer_finish(&dispatcher->prioritizer, own->tasks[0], own->tasks[own->task_count - 1]);
}

void dispatcher_free(struct dispatcher *dispatcher) {
  prioritizer_free(&dispatcher->prioritizer);
  container_free(&dispatcher->container);
  memory_free(dispatcher->jobs);
  memory_free(dispatcher->running);
  memory_free(dispatcher->tasks);
  *dispatcher = (struct dispatcher){0};
}
