/* The public functions of ilium_schedule.h. */
#include "schedule/dispatcher.h"
#include "schedule/submissions.h"
#include "support/memory.h"

#include <pthread.h>
#include <stdlib.h>

struct ilium_scheduler {
  pthread_mutex_t lock;
  struct context context;
  struct submissions submissions;

  /* The latest run or plan. */
  bool started;
  struct task_graph graph;
  struct dispatcher dispatcher;
  ilium_batch *batches;
  int64_t batch_capacity;
};

static ilium_status leave(ilium_scheduler *scheduler, ilium_status status) {
  if (status == ILIUM_OK) scheduler->context.message[0] = '\0';
  pthread_mutex_unlock(&scheduler->lock);
  return status;
}

/* The body of a public function. */
#define CALL(scheduler, work)                                                                      \
  if (!(scheduler)) return ILIUM_INVALID;                                                          \
  pthread_mutex_lock(&(scheduler)->lock);                                                          \
  return leave(scheduler, work)

static void end_run(ilium_scheduler *scheduler) {
  scheduler->started = false;
  dispatcher_free(&scheduler->dispatcher);
  graph_free(&scheduler->graph);
}

ilium_status ilium_schedule_create(ilium_scheduler **scheduler) {
  if (!scheduler) return ILIUM_INVALID;
  *scheduler = calloc(1, sizeof **scheduler);
  if (!*scheduler) return ILIUM_RESOURCES;
  pthread_mutex_init(&(*scheduler)->lock, NULL);
  (*scheduler)->context.threads = 1;
  return ILIUM_OK;
}

void ilium_schedule_destroy(ilium_scheduler *scheduler) {
  if (!scheduler) return;
  end_run(scheduler);
  submissions_free(&scheduler->submissions);
  memory_free(scheduler->batches);
  pthread_mutex_destroy(&scheduler->lock);
  free(scheduler);
}

static ilium_status submit(ilium_scheduler *scheduler, const ilium_task *task, int32_t *number) {
  TRY(submissions_add(&scheduler->context, &scheduler->submissions, task));
  if (number) *number = scheduler->submissions.count - 1;
  return ILIUM_OK;
}

ilium_status ilium_schedule_submit(ilium_scheduler *scheduler, const ilium_task *task,
                                   int32_t *number) {
  CALL(scheduler, submit(scheduler, task, number));
}

static ilium_status start(ilium_scheduler *scheduler, const ilium_policy *policy) {
  struct context *context = &scheduler->context;
  if (!policy || policy->slots < 1 || policy->max_depth < 0 ||
      (policy->priority != ILIUM_CRITICAL_PATH && policy->priority != ILIUM_DIAGONAL))
    return FAIL(context, ILIUM_INVALID,
                "a policy needs at least one slot, a max_depth that is not negative, and the "
                "priority ILIUM_CRITICAL_PATH or ILIUM_DIAGONAL");
  const struct capacity capacity = {
      .slots = policy->slots,
      .max_depth = policy->max_depth,
      .priority = policy->priority == ILIUM_DIAGONAL ? PRIORITY_DIAGONAL : PRIORITY_PATH};
  end_run(scheduler);
  TRY(submissions_to_graph(context, &scheduler->submissions, &scheduler->graph));
  TRY(dispatcher_start(context, &scheduler->graph, capacity, &scheduler->dispatcher));
  scheduler->started = true;
  return ILIUM_OK;
}

ilium_status ilium_schedule_start(ilium_scheduler *scheduler, const ilium_policy *policy) {
  CALL(scheduler, start(scheduler, policy));
}

/* A plan is a run in which each batch ends before the next is collected. */
static ilium_status plan(ilium_scheduler *scheduler, const ilium_policy *policy,
                         int32_t *batch_count, const ilium_batch **batches) {
  struct context *context = &scheduler->context;
  struct dispatcher *dispatcher = &scheduler->dispatcher;
  if (!batch_count || !batches)
    return FAIL(context, ILIUM_INVALID, "the place for the batches or their count is NULL");
  TRY(start(scheduler, policy));
  scheduler->started = false;
  int32_t count = 0;
  for (; dispatcher->task_count < scheduler->graph.count; ++count) {
    TRY(RESERVE(context, scheduler->batches, scheduler->batch_capacity, count + 1));
    ilium_batch *batch = &scheduler->batches[count];
    TRY(dispatcher_collect(context, dispatcher, batch));
    for (int32_t k = 0; k < batch->job_count; ++k)
      dispatcher_finish(dispatcher, batch->jobs[k].number);
  }
  *batch_count = count;
  *batches = scheduler->batches;
  return ILIUM_OK;
}

ilium_status ilium_schedule_plan(ilium_scheduler *scheduler, const ilium_policy *policy,
                                 int32_t *batch_count, const ilium_batch **batches) {
  CALL(scheduler, plan(scheduler, policy, batch_count, batches));
}

static ilium_status collect(ilium_scheduler *scheduler, ilium_batch *batch) {
  struct context *context = &scheduler->context;
  if (!batch) return FAIL(context, ILIUM_INVALID, "the place for the batch is NULL");
  *batch = (ilium_batch){0};
  if (!scheduler->started)
    return FAIL(context, ILIUM_INVALID, "no run has begun; call ilium_schedule_start first");
  return dispatcher_collect(context, &scheduler->dispatcher, batch);
}

ilium_status ilium_schedule_collect(ilium_scheduler *scheduler, ilium_batch *batch) {
  CALL(scheduler, collect(scheduler, batch));
}

static ilium_status finish(ilium_scheduler *scheduler, int32_t job) {
  struct dispatcher *dispatcher = &scheduler->dispatcher;
  if (job < 0 || job >= dispatcher->job_count || !dispatcher->running[job])
    return FAIL(&scheduler->context, ILIUM_INVALID,
                "job %d is not running; finish each collected job once, by its number", job);
  dispatcher_finish(dispatcher, job);
  return ILIUM_OK;
}

ilium_status ilium_schedule_finish(ilium_scheduler *scheduler, int32_t job) {
  CALL(scheduler, finish(scheduler, job));
}

const char *ilium_schedule_message(const ilium_scheduler *scheduler) {
  return scheduler ? scheduler->context.message : "the scheduler is NULL";
}
