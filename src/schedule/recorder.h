/* Writes down the Collector's choices as a schedule, and cuts them into batches. */
#ifndef ILIUM_SCHEDULE_RECORDER_H
#define ILIUM_SCHEDULE_RECORDER_H

#include "schedule/prioritizer.h"
#include "schedule/schedule.h"

struct job_progress {
  int32_t issued, finished; /* units */
  int32_t last_batch;       /* the latest batch that holds any of them */
  float unit_time, unit_operations;
};

struct recorder {
  struct schedule *schedule;
  int32_t *job_of;               /* by task, or NO_JOB before it starts */
  struct job_progress *progress; /* by job */
  int32_t batch_units;           /* in the open batch */
  int64_t portion_capacity, ticket_capacity, batch_capacity, operations_capacity;
};

ilium_status recorder_start(struct context *context, const struct task_graph *graph,
                            struct schedule *schedule, struct recorder *recorder);

/* Makes a job of the chain of tasks from first to last. */
int32_t recorder_add_job(struct recorder *recorder, const struct task_graph *graph,
                         const struct prioritizer *prioritizer, int32_t first, int32_t last);

/* Puts a job's next units in the open batch. A new batch opens first if that one already has
 * `slots` units, or has work that the job depends on. */
ilium_status recorder_add_units(struct context *context, struct recorder *recorder, int32_t job,
                                int32_t units, int32_t slots);

void recorder_free(struct recorder *recorder);

#endif
