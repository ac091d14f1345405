/* The Container: holds the ready tasks that can wait, by rank, as filler for batches.
 *
 * Waiting pays twice. While an update waits, later updates of the same destination get their
 * operands, and they all leave as one deeper job that reads and writes the destination once. */
#ifndef ILIUM_SCHEDULE_CONTAINER_H
#define ILIUM_SCHEDULE_CONTAINER_H

#include "schedule/heap.h"
#include "schedule/prioritizer.h"

struct container {
  struct heap waiting; /* tasks by rank */
};

ilium_status container_hold(struct context *context, struct container *container, int32_t task,
                            double rank);

bool container_is_empty(const struct container *container);

/* Minus infinity when it is empty. */
double container_best_rank(const struct container *container);

/* The task of that rank, which only the second call removes. */
int32_t container_best(const struct container *container);
int32_t container_take(struct container *container);

/* The last of the updates that can leave together with `task`, which may be itself. */
int32_t container_merge(const struct task_graph *graph, const struct prioritizer *prioritizer,
                        int32_t task, int32_t max_depth);

void container_free(struct container *container);

#endif
