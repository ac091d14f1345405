/* Aggregate-and-batch while messages travel. The Prioritizer says which of a program's tasks are
 * ready. Computations wait in the Container by deadline, and each batch takes the most urgent and
 * fills the device with the next. All other actions are handed on at once. */
#ifndef ILIUM_PLAN_RANKS_SCHEDULER_H
#define ILIUM_PLAN_RANKS_SCHEDULER_H

#include "plan/ranks/program.h"
#include "schedule/heap.h"
#include "schedule/prioritizer.h"

enum { BATCH_PORTIONS = 128 };

/* As in struct schedule, with tasks for jobs. */
struct live_batch {
  int64_t first_tickets[BATCH_PORTIONS + 1];
  struct portion portions[BATCH_PORTIONS];
  int32_t count;
  double time; /* an estimate, in microseconds */
};

struct scheduler {
  const struct program *program;
  const struct machine *machine;
  struct prioritizer prioritizer;
  struct heap container; /* an entry's amount is its units that have run */
  struct context *context;
  int32_t taken; /* of the ready tasks, which stay listed in the order of their release */
  int32_t unfinished;
};

/* Nothing is allocated afterwards. The caller frees the scheduler, after a failure too. */
ilium_status scheduler_start(struct context *context, const struct program *program,
                             const struct machine *machine, struct scheduler *scheduler);

/* A ready task that is not a computation, or NO_TASK. */
int32_t scheduler_next_action(struct scheduler *scheduler);

/* A ready SEND or RECEIVE, ahead of the other actions, or NO_TASK. */
int32_t scheduler_next_message(struct scheduler *scheduler);

/* Call it when there is no action. The batch is empty if nothing is ready, and is one task under
 * the baseline schedules. */
void scheduler_collect(struct scheduler *scheduler, struct live_batch *batch);

void scheduler_finish(struct scheduler *scheduler, int32_t task);
void scheduler_finish_batch(struct scheduler *scheduler, const struct live_batch *batch);

void scheduler_free(struct scheduler *scheduler);

#endif
