/* The Collector at run time: it builds a batch whenever it is asked, from the tasks that are ready
 * then, and is told when jobs end. So it needs no simulation, and splits no task. */
#ifndef ILIUM_SCHEDULE_DISPATCHER_H
#define ILIUM_SCHEDULE_DISPATCHER_H

#include "ilium_schedule.h"
#include "schedule/container.h"

struct dispatcher {
  const struct task_graph *graph;
  struct capacity capacity;
  struct prioritizer prioritizer;
  struct container container;

  /* These have room for every task, so that what was handed out never moves. */
  ilium_job *jobs;
  bool *running;  /* by job */
  int32_t *tasks; /* the jobs' lists, end to end */
  int32_t job_count, task_count;
};

/* The caller frees the dispatcher, after a failure too. */
ilium_status dispatcher_start(struct context *context, const struct task_graph *graph,
                              struct capacity capacity, struct dispatcher *dispatcher);

ilium_status dispatcher_collect(struct context *context, struct dispatcher *dispatcher,
                                ilium_batch *batch);

void dispatcher_finish(struct dispatcher *dispatcher, int32_t job);

void dispatcher_free(struct dispatcher *dispatcher);

#endif
