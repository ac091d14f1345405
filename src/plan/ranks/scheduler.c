#include "plan/ranks/scheduler.h"

#include "support/memory.h"

#include <math.h>

/* No task starts during a batch, so it lasts as long as its longest unit, and shorter ones fill
 * that time. Several slots get at least this many units each, to end more nearly level, and more to
 * pay for the launch while no panel waits. */
enum { URGENT_WAVES = 2, CALM_WAVES = 8 };

/* Units are taken for at least this many microseconds long, to pay for the look at the messages. */
static const double SHORTEST_BATCH = 20;

ilium_status scheduler_start(struct context *context, const struct program *program,
                             const struct machine *machine, struct scheduler *scheduler) {
  *scheduler = (struct scheduler){.program = program,
                                  .machine = machine,
                                  .context = context,
                                  .unfinished = program->graph.count};
  TRY(RESERVE(context, scheduler->container.entries, scheduler->container.capacity,
              program->graph.count));
  return prioritizer_start(context, &program->graph,
                           (struct capacity){.slots = machine->capacity.slots},
                           &scheduler->prioritizer);
}

static void hold(struct scheduler *scheduler, int32_t task, int32_t units_run) {
  const struct heap_entry entry = {-scheduler->program->actions[task].deadline, task, units_run};
  (void)heap_push(scheduler->context, &scheduler->container, entry); /* there is room for all */
}

int32_t scheduler_next_action(struct scheduler *scheduler) {
  struct prioritizer *prioritizer = &scheduler->prioritizer;
  while (scheduler->taken < prioritizer->ready_count) {
    const int32_t task = prioritizer->ready[scheduler->taken++];
    if (scheduler->program->actions[task].type != COMPUTE) return task;
    hold(scheduler, task, 0);
  }
  return NO_TASK;
}

int32_t scheduler_next_message(struct scheduler *scheduler) {
  int32_t *ready = scheduler->prioritizer.ready;
  for (int32_t k = scheduler->taken; k < scheduler->prioritizer.ready_count; ++k) {
    const int32_t task = ready[k];
    if (!is_message(&scheduler->program->actions[task])) continue;
    for (; k > scheduler->taken; --k) ready[k] = ready[k - 1];
    return ready[scheduler->taken++] = task;
  }
  return NO_TASK;
}

void scheduler_collect(struct scheduler *scheduler, struct live_batch *batch) {
  const int32_t slots = scheduler->machine->capacity.slots;
  const bool aggregates = scheduler->machine->capacity.strategy == STRATEGY_BATCH;
  int waves = CALM_WAVES;
  double longest = 0, total = 0;
  batch->count = 0;
  batch->first_tickets[0] = 0;
  while (scheduler->container.count > 0 && batch->count < BATCH_PORTIONS) {
    const struct heap_entry entry = heap_pop(&scheduler->container);
    const struct task *task = &scheduler->program->graph.tasks[entry.item];
    const double time = task->time + scheduler->machine->costs.unit;
    longest = fmax(longest, time);
    if (!scheduler->program->actions[entry.item].can_wait) waves = URGENT_WAVES;
    const double length = fmax(longest, (slots > 1 ? waves : 1) * fmax(time, SHORTEST_BATCH));
    const double room = aggregates ? slots * length : INFINITY;
    const int32_t left = task->units - entry.amount;
    const int32_t units = (int32_t)fmin(left, fmax(1, ceil((room - total) / time)));
    total += units * time;
    batch->portions[batch->count] = (struct portion){entry.item, entry.amount};
    batch->first_tickets[batch->count + 1] = batch->first_tickets[batch->count] + units;
    ++batch->count;
    if (units < left) hold(scheduler, entry.item, entry.amount + units);
    if (!aggregates || units < left || total >= room) break;
  }
  batch->time = fmax(longest, total / slots);
}

void scheduler_finish(struct scheduler *scheduler, int32_t task) {
  prioritizer_finish(&scheduler->prioritizer, task, task);
  --scheduler->unfinished;
}

void scheduler_finish_batch(struct scheduler *scheduler, const struct live_batch *batch) {
  for (int32_t p = 0; p < batch->count; ++p) {
    const struct portion portion = batch->portions[p];
    if (portion.first_unit + batch->first_tickets[p + 1] - batch->first_tickets[p] ==
        scheduler->program->graph.tasks[portion.job].units)
      scheduler_finish(scheduler, portion.job);
  }
}

void scheduler_free(struct scheduler *scheduler) {
  prioritizer_free(&scheduler->prioritizer);
  heap_free(&scheduler->container);
}
