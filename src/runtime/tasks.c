/* On a GPU, each portion is a task of the runtime, and one worker at a time has the card. A task's
 * work is to join the open batch, which is launched when it is full. The kernel hands out units in
 * the order in which they joined, and makes each wait for its job's dependencies. So a task may end
 * before the card has done it, and the runtime's next tasks join the same launch. */
#include "runtime/tasks.h"

#include "device/cpu/runtime.h"
#include "support/memory.h"

#include <dlfcn.h>

/* A batch closes with this many portions, or with units that fill a large card eight times. */
enum { MOST_PORTIONS = 256, ENOUGH_UNITS = 2048 };

static const double PROGRESS_STEP = 0.01;

/* They are found and kept as the GPU's module is. */
static const struct {
  const char *file, *name, *remedy;
} MODULES[] = {
    [EXECUTOR_STARPU] = {"libilium_starpu.so." ILIUM_VERSION, "StarPU", "with -DILIUM_STARPU=ON"},
    [EXECUTOR_PARSEC] = {"libilium_parsec.so." ILIUM_VERSION, "PaRSEC", "where PaRSEC is found"}};

ilium_status find_task_runtime(struct context *context, int executor,
                               const struct task_runtime **runtime) {
  *runtime = NULL;
  if (executor == EXECUTOR_NATIVE) return ILIUM_OK;
  void *module = dlopen(MODULES[executor].file, RTLD_NOW | RTLD_LOCAL);
  *runtime = module ? dlsym(module, "ilium_task_runtime") : NULL;
  if (*runtime) return ILIUM_OK;
  return FAIL(context, ILIUM_RESOURCES,
              "Ilium's %s module did not load (%s); build Ilium %s, or use the executor native",
              MODULES[executor].name, dlerror(), MODULES[executor].remedy);
}

struct live_batch {
  int64_t first_tickets[MOST_PORTIONS + 1];
  struct portion portions[MOST_PORTIONS];
};

struct card_work {
  const struct device *device;
  const struct schedule *schedule;
  struct plan_tables tables;
  struct portion_time *times;
  int32_t first, left; /* the first portion, and those that have not joined a batch */

  struct live_batch open, *on_device;
  int32_t count, launches;
  ilium_status status;

  /* Only the calling thread touches these. */
  ilium_status callers_status;
  double told_fraction;
};

/* The next batch may come from another thread, whose stream need not follow this one's. */
static ilium_status launch(struct card_work *work) {
  const struct device *device = work->device;
  const int32_t count = work->tables.portion_count = work->count;
  work->count = 0;
  ++work->launches;
  TRY(device_copy(device, work->on_device, &work->open, sizeof work->open));
  TRY(ON(device, run, &work->tables, 0, count));
  return device_finish(device);
}

/* A trace is by portion, and a baseline aggregates nothing, so they launch each task alone. */
static bool join_batch(void *argument, int thread, struct unit task) {
  (void)thread;
  struct card_work *work = argument;
  const struct schedule *schedule = work->schedule;
  const int32_t p = work->first + task.job;
  int64_t *tickets = &work->open.first_tickets[work->count];
  tickets[1] = tickets[0] + schedule->first_tickets[p + 1] - schedule->first_tickets[p];
  work->open.portions[work->count++] = schedule->portions[p];
  if (work->times) work->tables.times = work->times + p;
  if (--work->left == 0 || work->count == MOST_PORTIONS || tickets[1] >= ENOUGH_UNITS ||
      work->times || schedule->strategy != STRATEGY_BATCH)
    work->status = launch(work);
  return work->status == ILIUM_OK;
}

static bool may_go_on(void *argument, int32_t task) {
  struct card_work *work = argument;
  const struct schedule *schedule = work->schedule;
  const int32_t batch =
      count_below(schedule->batch_starts, schedule->batch_count, work->first + task + 1) - 1;
  const double fraction = schedule->operations_before[batch] /
                          MAX(schedule->operations_before[schedule->batch_count], 1);
  if (fraction < work->told_fraction + PROGRESS_STEP) return true;
  work->told_fraction = fraction;
  work->callers_status = context_progress(work->device->context, "factor", fraction);
  return work->callers_status == ILIUM_OK;
}

/* Task t is portion first + t, as a job of one unit. It follows its job's previous portion, or else
 * the last portion of each job that its own waits for. Those before `first` are done. */
static ilium_status list_tasks(struct context *context, const struct schedule *schedule,
                               int32_t first, int32_t end, struct schedule *tasks) {
  const int32_t count = tasks->job_count = tasks->portion_count = end - first;
  tasks->jobs = NEW(context, struct job, count);
  tasks->portions = NEW(context, struct portion, count);
  tasks->first_tickets = NEW_ZEROED(context, int64_t, count + 1);
  tasks->dependencies = NEW(context, int32_t, count + schedule->dependency_count);
  int32_t *after_latest = NEW_ZEROED(context, int32_t, schedule->job_count); /* task, by job */
  const bool has_memory =
      tasks->jobs && tasks->portions && tasks->first_tickets && tasks->dependencies && after_latest;
  for (int32_t t = 0; has_memory && t < count; ++t) {
    const int32_t own = schedule->portions[first + t].job;
    const struct job *job = &schedule->jobs[own];
    const bool continues = after_latest[own] > 0;
    const int32_t *earlier = continues ? &own : schedule->dependencies + job->first_dependency;
    const int64_t start = tasks->dependency_count;
    for (int32_t k = 0; k < (continues ? 1 : job->dependency_count); ++k)
      if (after_latest[earlier[k]] > 0)
        tasks->dependencies[tasks->dependency_count++] = after_latest[earlier[k]] - 1;
    tasks->jobs[t] = (struct job){t, t, 1, (int32_t)(tasks->dependency_count - start), start};
    tasks->portions[t] = (struct portion){t, 0};
    tasks->first_tickets[t + 1] = after_latest[own] = t + 1;
  }
  memory_free(after_latest);
  return has_memory ? ILIUM_OK : OUT_OF_MEMORY(context);
}

static ilium_status run_listed(struct card_work *work, const struct schedule *tasks) {
  work->tables.is_live = true;
  work->tables.portions = work->on_device->portions;
  work->tables.first_tickets = work->on_device->first_tickets;
  TRY(device_finish(work->device));
  const char *failure =
      work->tables.runtime->run(&(struct runtime_work){tasks, 1, join_batch, may_go_on, work});
  if (failure)
    return FAIL(work->device->context, ILIUM_RESOURCES, "%s; use the executor native", failure);
  return work->status != ILIUM_OK ? work->status : work->callers_status;
}

ilium_status run_tasks_on_gpu(const struct device *device, const struct schedule *schedule,
                              const struct plan_tables *tables, int32_t first, int32_t end,
                              int32_t *launches) {
  struct card_work work = {.device = device,
                           .schedule = schedule,
                           .tables = *tables,
                           .times = tables->times,
                           .first = first,
                           .left = end - first};
  struct schedule tasks = {0};
  struct holding holding = {0};
  ilium_status status = list_tasks(device->context, schedule, first, end, &tasks);
  if (status == ILIUM_OK)
    status = holding_allocate(&holding, device, sizeof work.open, &work.on_device);
  if (status == ILIUM_OK) status = run_listed(&work, &tasks);
  *launches += work.launches;
  holding_release(&holding);
  schedule_free(&tasks);
  return status;
}
