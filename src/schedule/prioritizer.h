/* The Prioritizer: knows when each task becomes ready, and ranks it by the length of the longest
 * path from it to the end of the graph. That rank gives look-ahead by itself: the next diagonal
 * tile outranks every update that it does not need. The published rule, distance from the diagonal,
 * is the other choice. */
#ifndef ILIUM_SCHEDULE_PRIORITIZER_H
#define ILIUM_SCHEDULE_PRIORITIZER_H

#include "schedule/schedule.h"

struct prioritizer {
  double *rank;     /* by task; the highest goes first */
  int32_t *waiting; /* by task: its unfinished dependencies, counting the task that it follows */
  int32_t *next;    /* by task: the one that follows it, or NO_TASK */

  int64_t *successor_starts; /* the graph's listed dependencies, reversed */
  int32_t *successors;

  int32_t *ready; /* tasks that became ready and have not been handed on */
  int32_t ready_count;
};

/* Tasks without dependencies are ready at once. */
ilium_status prioritizer_start(struct context *context, const struct task_graph *graph,
                               struct capacity capacity, struct prioritizer *prioritizer);

/* Notes that a chain of merged tasks has finished. */
void prioritizer_finish(struct prioritizer *prioritizer, int32_t first_task, int32_t last_task);

/* A task is urgent, and goes straight to the Collector, when it outranks all that are waiting. */
bool prioritizer_is_urgent(const struct prioritizer *prioritizer, int32_t task,
                           double best_waiting_rank);

void prioritizer_free(struct prioritizer *prioritizer);

#endif
