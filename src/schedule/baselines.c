#include "schedule/baselines.h"

#include "schedule/container.h"
#include "schedule/recorder.h"
#include "support/memory.h"
#include "support/numbers.h"

struct launcher {
  struct context *context;
  const struct task_graph *graph;
  struct capacity capacity;
  struct prioritizer prioritizer;
  struct recorder recorder;
  struct heap ready; /* tasks by launch_key */
};

/* Ready tasks go by the highest key, and of equal keys in the order of the graph. */
static double launch_key(const struct launcher *launcher, int32_t task) {
  const struct task_label label = graph_label(launcher->graph, task);
  switch (launcher->capacity.strategy) {
  case STRATEGY_LEVEL:
    return -((double)label.level * (UINT8_MAX + 1) + label.kind);
  case STRATEGY_STREAMS:
    return launcher->prioritizer.rank[task];
  default:
    return 0;
  }
}

/* One task, or for STRATEGY_LEVEL all that share its key, with the updates that can join them. */
static ilium_status record_launch(struct launcher *launcher) {
  struct heap *ready = &launcher->ready;
  const struct schedule *schedule = launcher->recorder.schedule;
  const bool by_level = launcher->capacity.strategy == STRATEGY_LEVEL;
  const double key = ready->entries[0].key;
  const int32_t first_job = schedule->job_count;
  do {
    const int32_t task = heap_pop(ready).item;
    const int32_t last = by_level ? container_merge(launcher->graph, &launcher->prioritizer, task,
                                                    launcher->capacity.max_depth)
                                  : task;
    const int32_t job =
        recorder_add_job(&launcher->recorder, launcher->graph, &launcher->prioritizer, task, last);
    TRY(recorder_add_units(launcher->context, &launcher->recorder, job, schedule->jobs[job].units,
                           job == first_job ? 0 : INT32_MAX));
  } while (by_level && ready->count > 0 && ready->entries[0].key == key);
  for (int32_t job = first_job; job < schedule->job_count; ++job)
    prioritizer_finish(&launcher->prioritizer, schedule->jobs[job].first_task,
                       schedule->jobs[job].last_task);
  return ILIUM_OK;
}

/* Where a job can start first, and of equals the stream that it leaves idle for least. */
static int choose_stream(const double free_at[STREAM_COUNT], double ready_at) {
  int best = 0;
  for (int stream = 1; stream < STREAM_COUNT; ++stream)
    if (free_at[best] > ready_at ? free_at[stream] < free_at[best]
                                 : free_at[stream] <= ready_at && free_at[stream] > free_at[best])
      best = stream;
  return best;
}

/* `awaited` has the latest job of each stream that this job's stream has waited for so far. */
static void list_waits(struct schedule *schedule, int32_t job, int32_t awaited[STREAM_COUNT]) {
  struct lane *lane = &schedule->lanes[job];
  const int32_t *dependencies = schedule->dependencies + schedule->jobs[job].first_dependency;
  for (int stream = 0; stream < STREAM_COUNT; ++stream) lane->after[stream] = NO_JOB;
  for (int32_t k = 0; k < schedule->jobs[job].dependency_count; ++k) {
    const int stream = schedule->lanes[dependencies[k]].stream;
    if (stream != lane->stream && dependencies[k] > awaited[stream])
      awaited[stream] = lane->after[stream] = dependencies[k];
  }
  for (int stream = 0; stream < STREAM_COUNT; ++stream)
    if (lane->after[stream] != NO_JOB) schedule->lanes[lane->after[stream]].is_awaited = true;
}

static ilium_status assign_streams(const struct launcher *launcher, struct schedule *schedule) {
  schedule->lanes = NEW_ZEROED(launcher->context, struct lane, schedule->job_count);
  if (!schedule->lanes) return OUT_OF_MEMORY(launcher->context);
  double *ends = NEW(launcher->context, double, schedule->job_count), free_at[STREAM_COUNT] = {0};
  if (!ends) return OUT_OF_MEMORY(launcher->context);
  int32_t awaited[STREAM_COUNT][STREAM_COUNT];
  for (int k = 0; k < STREAM_COUNT * STREAM_COUNT; ++k)
    awaited[k / STREAM_COUNT][k % STREAM_COUNT] = NO_JOB;

  for (int32_t j = 0; j < schedule->job_count; ++j) {
    const struct job *job = &schedule->jobs[j];
    double ready_at = 0;
    for (int32_t k = 0; k < job->dependency_count; ++k)
      ready_at = MAX(ready_at, ends[schedule->dependencies[job->first_dependency + k]]);
    const int stream = choose_stream(free_at, ready_at);
    const int32_t waves = DIVIDE_UP(job->units, launcher->capacity.slots);
    ends[j] = free_at[stream] =
        MAX(ready_at, free_at[stream]) + (double)waves * launcher->recorder.progress[j].unit_time;
    schedule->lanes[j].stream = (uint8_t)stream;
    list_waits(schedule, j, awaited[stream]);
  }
  memory_free(ends);
  return ILIUM_OK;
}

static ilium_status record_launches(struct launcher *launcher, struct schedule *schedule) {
  struct prioritizer *prioritizer = &launcher->prioritizer;
  TRY(prioritizer_start(launcher->context, launcher->graph, launcher->capacity, prioritizer));
  TRY(recorder_start(launcher->context, launcher->graph, schedule, &launcher->recorder));
  schedule->strategy = launcher->capacity.strategy;
  while (prioritizer->ready_count > 0 || launcher->ready.count > 0) {
    while (prioritizer->ready_count > 0) {
      const int32_t task = prioritizer->ready[--prioritizer->ready_count];
      TRY(heap_push(launcher->context, &launcher->ready,
                    (struct heap_entry){.key = launch_key(launcher, task), .item = task}));
    }
    TRY(record_launch(launcher));
  }
  return schedule->strategy == STRATEGY_STREAMS ? assign_streams(launcher, schedule) : ILIUM_OK;
}

ilium_status baseline_build(struct context *context, const struct task_graph *graph,
                            struct capacity capacity, struct schedule *schedule) {
  struct launcher launcher = {.context = context, .graph = graph, .capacity = capacity};
  *schedule = (struct schedule){0};
  const ilium_status status = record_launches(&launcher, schedule);
  prioritizer_free(&launcher.prioritizer);
  recorder_free(&launcher.recorder);
  heap_free(&launcher.ready);
  if (status != ILIUM_OK) schedule_free(schedule);
  return status;
}
