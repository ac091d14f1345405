/* The Collector: keeps a simulated device full, with urgent tasks first and then filler from the
 * Container. A task that does not fit gives some of its units, and the rest wait.
 *
 * The simulation matters because units differ in length a hundredfold. A task is issued only when
 * its dependencies should have finished, so that the real device seldom has to wait for one. */
#include "schedule/baselines.h"
#include "schedule/container.h"
#include "schedule/recorder.h"
#include "support/numbers.h"

/* While tasks are waiting, the device is refilled once this part of it is free. Refilling slot by
 * slot would cost a step of the simulation, and a portion, for every unit. */
enum { REFILL_PARTS = 8 };

struct collector {
  struct context *context;
  const struct task_graph *graph;
  struct capacity capacity;
  struct prioritizer prioritizer;
  struct container container;
  struct recorder recorder;
  struct heap urgent;  /* tasks by rank */
  struct heap running; /* units of jobs, by minus the time at which they end */
  int32_t free_slots;
  double now;
};

static ilium_status hold(struct collector *collector, int32_t task) {
  return container_hold(collector->context, &collector->container, task,
                        collector->prioritizer.rank[task]);
}

static ilium_status route_ready_tasks(struct collector *collector) {
  struct prioritizer *prioritizer = &collector->prioritizer;
  const double best_waiting = container_best_rank(&collector->container);
  while (prioritizer->ready_count > 0) {
    const int32_t task = prioritizer->ready[--prioritizer->ready_count];
    const struct heap_entry entry = {.key = prioritizer->rank[task], .item = task};
    TRY(prioritizer_is_urgent(prioritizer, task, best_waiting)
            ? heap_push(collector->context, &collector->urgent, entry)
            : hold(collector, task));
  }
  return ILIUM_OK;
}

/* Gives the free slots to as many of a task's units, and tells whether some are left. */
static ilium_status issue(struct collector *collector, int32_t task, bool *has_more) {
  struct recorder *recorder = &collector->recorder;
  int32_t job = recorder->job_of[task];
  if (job == NO_JOB) {
    const int32_t last = container_merge(collector->graph, &collector->prioritizer, task,
                                         collector->capacity.max_depth);
    job = recorder_add_job(recorder, collector->graph, &collector->prioritizer, task, last);
  }
  const int32_t left = collector->graph->tasks[task].units - recorder->progress[job].issued;
  const int32_t units = MIN(left, collector->free_slots);
  const double end = collector->now + recorder->progress[job].unit_time;
  TRY(recorder_add_units(collector->context, recorder, job, units, collector->capacity.slots));
  TRY(heap_push(collector->context, &collector->running, (struct heap_entry){-end, job, units}));
  collector->free_slots -= units;
  *has_more = units < left;
  return ILIUM_OK;
}

static ilium_status fill_device(struct collector *collector) {
  struct heap *urgent = &collector->urgent;
  bool has_more = false;
  while (collector->free_slots > 0 && urgent->count > 0) {
    TRY(issue(collector, urgent->entries[0].item, &has_more));
    if (!has_more) (void)heap_pop(urgent);
  }
  for (int64_t k = 0; k < urgent->count; ++k) TRY(hold(collector, urgent->entries[k].item));
  urgent->count = 0;
  while (collector->free_slots > 0 && !container_is_empty(&collector->container)) {
    TRY(issue(collector, container_best(&collector->container), &has_more));
    if (!has_more) (void)container_take(&collector->container);
  }
  return ILIUM_OK;
}

/* A job's tail runs as an entry without units. */
static ilium_status retire_earliest(struct collector *collector) {
  const struct heap_entry ended = heap_pop(&collector->running);
  const struct job *job = &collector->recorder.schedule->jobs[ended.item];
  const double tail = ended.amount > 0 ? collector->graph->tasks[job->first_task].tail : 0;
  collector->now = -ended.key;
  collector->free_slots += ended.amount;
  if ((collector->recorder.progress[ended.item].finished += ended.amount) < job->units)
    return ILIUM_OK;
  if (tail > 0)
    return heap_push(collector->context, &collector->running,
                     (struct heap_entry){ended.key - tail, ended.item, 0});
  prioritizer_finish(&collector->prioritizer, job->first_task, job->last_task);
  return ILIUM_OK;
}

static ilium_status advance_time(struct collector *collector) {
  const int32_t enough = DIVIDE_UP(collector->capacity.slots, REFILL_PARTS);
  do TRY(retire_earliest(collector));
  while (collector->running.count > 0 &&
         (collector->free_slots < enough || -collector->running.entries[0].key <= collector->now));
  return ILIUM_OK;
}

static ilium_status collect(struct collector *collector, struct schedule *schedule) {
  TRY(prioritizer_start(collector->context, collector->graph, collector->capacity,
                        &collector->prioritizer));
  TRY(recorder_start(collector->context, collector->graph, schedule, &collector->recorder));
  for (int64_t step = 0;; ++step) {
    TRY(context_poll_at(collector->context, step));
    TRY(route_ready_tasks(collector));
    TRY(fill_device(collector));
    if (collector->running.count == 0) break;
    TRY(advance_time(collector));
  }
  schedule->predicted_time = collector->now;
  return ILIUM_OK;
}

ilium_status schedule_build(struct context *context, const struct task_graph *graph,
                            struct capacity capacity, struct schedule *schedule) {
  if (capacity.strategy != STRATEGY_BATCH)
    return baseline_build(context, graph, capacity, schedule);
  struct collector collector = {
      .context = context, .graph = graph, .capacity = capacity, .free_slots = capacity.slots};
  *schedule = (struct schedule){0};
  const ilium_status status = collect(&collector, schedule);
  prioritizer_free(&collector.prioritizer);
  container_free(&collector.container);
  recorder_free(&collector.recorder);
  heap_free(&collector.urgent);
  heap_free(&collector.running);
  if (status != ILIUM_OK) schedule_free(schedule);
  return status;
}
