/* The ways to drive a device without aggregate-and-batch, recorded as schedules so that they run on
 * the same kernels. Each of their batches is one launch. */
#ifndef ILIUM_SCHEDULE_BASELINES_H
#define ILIUM_SCHEDULE_BASELINES_H

#include "schedule/schedule.h"

/* As schedule_build, for any strategy but STRATEGY_BATCH. */
ilium_status baseline_build(struct context *context, const struct task_graph *graph,
                            struct capacity capacity, struct schedule *schedule);

#endif
