/* The schedule's arrays are complete after every call: the open batch and the open portion are
 * counted already, and grow by moving their ends. */
#include "schedule/recorder.h"

#include "support/memory.h"

ilium_status recorder_start(struct context *context, const struct task_graph *graph,
                            struct schedule *schedule, struct recorder *recorder) {
  const int64_t count = graph->count;
  *schedule = (struct schedule){
      .jobs = NEW(context, struct job, count),
      .dependencies = NEW(context, int32_t, count ? graph->dependency_starts[count] + count : 0),
      .first_tickets = NEW_ZEROED(context, int64_t, 1),
      .batch_starts = NEW_ZEROED(context, int32_t, 1),
      .operations_before = NEW_ZEROED(context, double, 1),
  };
  *recorder = (struct recorder){
      .schedule = schedule,
      .job_of = NEW(context, int32_t, count),
      .progress = NEW(context, struct job_progress, count),
  };
  if (!schedule->jobs || !schedule->dependencies || !schedule->first_tickets ||
      !schedule->batch_starts || !schedule->operations_before || !recorder->job_of ||
      !recorder->progress)
    return OUT_OF_MEMORY(context);
  for (int32_t task = 0; task < count; ++task) recorder->job_of[task] = NO_JOB;
  return ILIUM_OK;
}

int32_t recorder_add_job(struct recorder *recorder, const struct task_graph *graph,
                         const struct prioritizer *prioritizer, int32_t first, int32_t last) {
  struct schedule *schedule = recorder->schedule;
  const struct task *head = &graph->tasks[first];
  const int32_t job = schedule->job_count++;
  const int64_t first_dependency = schedule->dependency_count;
  struct job_progress progress = {.unit_time = head->fixed_time};

  if (head->follows != NO_TASK)
    schedule->dependencies[schedule->dependency_count++] = recorder->job_of[head->follows];
  for (int32_t task = first; task != prioritizer->next[last]; task = prioritizer->next[task]) {
    recorder->job_of[task] = job;
    progress.unit_time += graph->tasks[task].time;
    progress.unit_operations += graph->tasks[task].operations / (float)head->units;
    for (int64_t k = graph->dependency_starts[task]; k < graph->dependency_starts[task + 1]; ++k)
      schedule->dependencies[schedule->dependency_count++] =
          recorder->job_of[graph->dependencies[k]];
  }
  recorder->progress[job] = progress;
  schedule->jobs[job] = (struct job){
      .first_task = first,
      .last_task = last,
      .units = head->units,
      .dependency_count = (int32_t)(schedule->dependency_count - first_dependency),
      .first_dependency = first_dependency,
  };
  return job;
}

static bool depends_on_open_batch(const struct recorder *recorder, int32_t job) {
  const struct schedule *schedule = recorder->schedule;
  if (recorder->progress[job].issued > 0) return false;
  const int32_t *dependencies = schedule->dependencies + schedule->jobs[job].first_dependency;
  for (int32_t k = 0; k < schedule->jobs[job].dependency_count; ++k)
    if (recorder->progress[dependencies[k]].last_batch == schedule->batch_count - 1) return true;
  return false;
}

static ilium_status open_batch(struct context *context, struct recorder *recorder) {
  struct schedule *schedule = recorder->schedule;
  const int32_t batch = schedule->batch_count;
  TRY(RESERVE(context, schedule->batch_starts, recorder->batch_capacity, batch + 2));
  TRY(RESERVE(context, schedule->operations_before, recorder->operations_capacity, batch + 2));
  schedule->batch_starts[batch + 1] = schedule->batch_starts[batch];
  schedule->operations_before[batch + 1] = schedule->operations_before[batch];
  ++schedule->batch_count;
  recorder->batch_units = 0;
  return ILIUM_OK;
}

static ilium_status open_portion(struct context *context, struct recorder *recorder, int32_t job) {
  struct schedule *schedule = recorder->schedule;
  const int32_t portion = schedule->portion_count;
  TRY(RESERVE(context, schedule->portions, recorder->portion_capacity, portion + 1));
  TRY(RESERVE(context, schedule->first_tickets, recorder->ticket_capacity, portion + 2));
  schedule->portions[portion] = (struct portion){job, recorder->progress[job].issued};
  schedule->first_tickets[portion + 1] = schedule->first_tickets[portion];
  schedule->batch_starts[schedule->batch_count] = ++schedule->portion_count;
  return ILIUM_OK;
}

ilium_status recorder_add_units(struct context *context, struct recorder *recorder, int32_t job,
                                int32_t units, int32_t slots) {
  struct schedule *schedule = recorder->schedule;
  if (schedule->batch_count == 0 || recorder->batch_units >= slots ||
      depends_on_open_batch(recorder, job))
    TRY(open_batch(context, recorder));
  if (recorder->batch_units == 0 || schedule->portions[schedule->portion_count - 1].job != job)
    TRY(open_portion(context, recorder, job));

  struct job_progress *progress = &recorder->progress[job];
  progress->issued += units;
  progress->last_batch = schedule->batch_count - 1;
  recorder->batch_units += units;
  schedule->first_tickets[schedule->portion_count] += units;
  schedule->operations_before[schedule->batch_count] += (double)units * progress->unit_operations;
  return ILIUM_OK;
}

void recorder_free(struct recorder *recorder) {
  memory_free(recorder->job_of);
  memory_free(recorder->progress);
  *recorder = (struct recorder){0};
}

void schedule_free(struct schedule *schedule) {
  memory_free(schedule->jobs);
  memory_free(schedule->dependencies);
  memory_free(schedule->portions);
  memory_free(schedule->first_tickets);
  memory_free(schedule->batch_starts);
  memory_free(schedule->operations_before);
  memory_free(schedule->lanes);
  *schedule = (struct schedule){0};
}
