/* Runs a schedule's jobs under StarPU. Each unit is a StarPU task, and its place in the recorded
 * order is its priority. A job of several units also has a task without work, which ends it.
 *
 * StarPU counts its starts and shutdowns. So where the application has started it, the tasks join
 * the application's own, under its policy. Otherwise it lives for one factorization. */
#include "runtime/workforce.h"
#include "support/numbers.h"

#include <starpu.h>

/* Priorities keep within this of 0, since a policy may keep a queue for each. */
enum { PRIORITY_REACH = 500 };

struct flow {
  struct workforce force;
  struct starpu_codelet codelet;
  struct starpu_task **endings; /* by job */
  struct errand *errands;       /* by ticket */
};

struct errand {
  struct flow *flow;
  struct unit unit;
};

static void run_errand(void *buffers[], void *argument) {
  const struct errand *errand = argument;
  (void)buffers;
  workforce_run(&errand->flow->force, errand->unit);
}

static int priority_of(const struct schedule *schedule, int32_t portion) {
  const int64_t highest = MIN(starpu_sched_get_max_priority(), PRIORITY_REACH);
  const int64_t lowest = MAX(starpu_sched_get_min_priority(), -PRIORITY_REACH);
  return (int)(highest - (highest - lowest) * portion / schedule->portion_count);
}

/* A task is refused only for want of a worker, and there is one. */
static void submit(struct starpu_task *task) {
  const int refused = starpu_task_submit(task);
  (void)refused;
}

static void submit_unit(struct flow *flow, struct errand *errand) {
  const struct schedule *schedule = flow->force.work->schedule;
  const struct unit unit = errand->unit;
  const struct job *job = &schedule->jobs[unit.job];
  struct starpu_task **ending = &flow->endings[unit.job];
  if (unit.number == 0) {
    *ending = starpu_task_create();
    (*ending)->detach = (*ending)->destroy = 0;
  }
  struct starpu_task *task = job->units == 1 ? *ending : starpu_task_create();
  task->cl = &flow->codelet;
  task->cl_arg = errand;
  task->priority = priority_of(schedule, unit.portion);
  for (int32_t k = 0; k < job->dependency_count; ++k)
    starpu_task_declare_deps_array(
        task, 1, &flow->endings[schedule->dependencies[job->first_dependency + k]]);
  if (task != *ending) starpu_task_declare_deps_array(*ending, 1, &task);
  submit(task);
  if (job->units > 1 && unit.number == job->units - 1) submit(*ending);
}

static void submit_and_wait(struct flow *flow) {
  const struct schedule *schedule = flow->force.work->schedule;
  for (int32_t p = 0; p < schedule->portion_count; ++p) {
    struct unit unit = {p, schedule->portions[p].job, schedule->portions[p].first_unit};
    for (int64_t k = schedule->first_tickets[p]; k < schedule->first_tickets[p + 1]; ++k) {
      flow->errands[k] = (struct errand){flow, unit};
      submit_unit(flow, &flow->errands[k]);
      ++unit.number;
    }
  }
  for (int32_t p = 0; p < schedule->portion_count; ++p) {
    if (schedule->portions[p].first_unit > 0) continue;
    workforce_report(&flow->force, p);
    const int misused = starpu_task_wait(flow->endings[schedule->portions[p].job]);
    (void)misused;
  }
  for (int32_t job = 0; job < schedule->job_count; ++job) starpu_task_destroy(flow->endings[job]);
}

static const char *run_flow(struct flow *flow) {
  struct starpu_conf settings;
  starpu_conf_init(&settings);
  settings.ncpus = MIN(flow->force.work->threads, STARPU_MAXCPUS);
  settings.ncuda = settings.nopencl = settings.catch_signals = 0;
  if (!settings.sched_policy_name) settings.sched_policy_name = "lws";
  if (starpu_worker_get_id() >= 0) return "a StarPU task cannot wait for Ilium's tasks";
  if (starpu_init(&settings) != 0) return "StarPU did not start";
  const bool has_workers = starpu_cpu_worker_get_count() > 0;
  if (has_workers) submit_and_wait(flow);
  starpu_shutdown();
  return has_workers ? NULL : "StarPU was started without CPU workers";
}

static const char *run(const struct runtime_work *work) {
  const struct schedule *schedule = work->schedule;
  if (schedule->job_count == 0) return NULL;
  struct flow flow = {
      .codelet = {.cpu_funcs = {run_errand}, .name = "ilium"},
      .endings = (struct starpu_task **)calloc(schedule->job_count, sizeof(void *)),
      .errands = calloc(schedule->first_tickets[schedule->portion_count], sizeof *flow.errands)};
  const char *failure = workforce_open(work, &flow.force) && flow.endings && flow.errands
                            ? run_flow(&flow)
                            : "out of host memory for StarPU's tasks";
  free((void *)flow.endings);
  free(flow.errands);
  free(flow.force.free_threads);
  return failure;
}

ILIUM_API const struct task_runtime ilium_task_runtime = {run};
