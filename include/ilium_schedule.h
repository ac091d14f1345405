/* Ilium's scheduler by itself, for a solver that has its own tasks and kernels.
 *
 * Submit the tasks, and get batches back: all at once from ilium_schedule_plan, or one at a time
 * from ilium_schedule_collect while earlier ones run. Nothing in a batch depends on anything else
 * in it, so one launch can run it all.
 *
 * A function that fails leaves its reason in ilium_schedule_message, and the scheduler usable.
 * Calls on one scheduler from several threads take turns. */
#ifndef ILIUM_SCHEDULE_H
#define ILIUM_SCHEDULE_H

#include "ilium.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Which ready task goes first. Of equals, it is the one submitted first. */
typedef enum ilium_priority {
  ILIUM_CRITICAL_PATH, /* the one with the costliest chain of tasks after it */
  ILIUM_DIAGONAL       /* the one with the least `distance` */
} ilium_priority;

typedef struct ilium_policy {
  int32_t slots;     /* units that the device runs at once. A batch closes when it has as many */
  int32_t max_depth; /* merged tasks' depths sum to this at most. With 0, none merge */
  ilium_priority priority;
} ilium_policy;

/* Any field may be left at zero. */
typedef struct ilium_task {
  double cost;   /* the time of one of its units, on any scale */
  int32_t units; /* independent pieces, such as thread blocks. 0 means 1 */

  /* Names what it writes, and is never read. Tasks with one destination run one at a time, in the
   * order of submission. Neighbours in that order may merge into one job if their units are equal
   * and both have a depth, such as the inner dimension of an update. */
  const void *destination;
  int32_t depth;

  int32_t distance; /* from the diagonal, for ILIUM_DIAGONAL */

  /* Earlier tasks that must finish first: those that write what it reads, or read what it writes.
   */
  int32_t dependency_count;
  const int32_t *dependencies;
} ilium_task;

/* One task, or several merged. Each of its units does its own piece of all the tasks, in order. */
typedef struct ilium_job {
  int32_t number; /* for ilium_schedule_finish */
  int32_t task_count;
  const int32_t *tasks;
  int32_t units;
  int64_t first_unit; /* the units of the jobs before it in its batch */
} ilium_job;

/* Its arrays are valid until the scheduler next plans or starts, or is destroyed. */
typedef struct ilium_batch {
  int32_t job_count;
  const ilium_job *jobs; /* the most urgent first */
  int64_t units;
} ilium_batch;

typedef struct ilium_scheduler ilium_scheduler;

/* Makes a scheduler without tasks. On failure *scheduler is NULL. */
ILIUM_API ilium_status ilium_schedule_create(ilium_scheduler **scheduler);

/* Accepts NULL. */
ILIUM_API void ilium_schedule_destroy(ilium_scheduler *scheduler);

/* Copies a task. Tasks are numbered from 0 in the order of submission; `number` may be NULL. */
ILIUM_API ilium_status ilium_schedule_submit(ilium_scheduler *scheduler, const ilium_task *task,
                                             int32_t *number);

/* Gives batches for all the tasks so far, to run one after another, as often as you like. */
ILIUM_API ilium_status ilium_schedule_plan(ilium_scheduler *scheduler, const ilium_policy *policy,
                                           int32_t *batch_count, const ilium_batch **batches);

/* Begins a run of all the tasks so far, in place of any earlier run or plan. */
ILIUM_API ilium_status ilium_schedule_start(ilium_scheduler *scheduler, const ilium_policy *policy);

/* Gives a batch of the tasks that are ready now, which may run beside earlier batches. It has no
 * jobs when none is ready. If every job so far has finished too, the run is over. */
ILIUM_API ilium_status ilium_schedule_collect(ilium_scheduler *scheduler, ilium_batch *batch);

/* Tells of a collected job's end, so that what waits for it becomes ready. */
ILIUM_API ilium_status ilium_schedule_finish(ilium_scheduler *scheduler, int32_t job);

/* Why the latest call on the scheduler failed, or "" if it did not. Valid until the next call. */
ILIUM_API const char *ilium_schedule_message(const ilium_scheduler *scheduler);

#ifdef __cplusplus
}
#endif

#endif
