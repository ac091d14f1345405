/* Runs a schedule's jobs under PaRSEC, through its dynamic task interface. Each unit is a task, and
 * its place in the recorded order is its priority.
 *
 * PaRSEC infers dependencies from the data that tasks touch, so each job has a token of one byte:
 *
 *   a gate for each job that it waits for   reads that job's token, and writes its own
 *   each of several units                   reads its own
 *   its only unit, or a task without work   writes its own, and so follows the readers
 *
 * PaRSEC cannot start twice in a process, and binds the thread that starts it to a core. So a
 * thread of the module's own starts it once, and inserts the tasks of every factorization. */
#include "runtime/workforce.h"
#include "support/numbers.h"

#include <parsec.h>
#include <parsec/data_internal.h>
#include <parsec/interfaces/dtd/insert_function.h>
#include <parsec/mca/device/device.h>
#include <time.h>
#include <unistd.h>

#ifdef PARSEC_HAVE_MPI
#include <mpi.h>
#endif

struct flow {
  parsec_data_collection_t collection; /* first, since PaRSEC calls back with it */
  parsec_data_t **tokens;              /* by job */
  char *bytes;
  struct workforce force;
  _Atomic int32_t latest; /* the portion of a unit that has just started */
  const char *failure;
  parsec_taskpool_t *pool;
  parsec_task_class_t *gate, *unit, *only_unit, *ending;
};

struct errand {
  struct flow *flow;
  struct unit unit;
};

enum { REPORT_NANOSECONDS = 2000000, SECOND = 1000000000 };

static struct {
  pthread_mutex_t turn, lock; /* a caller holds the first until its flow has ended */
  pthread_cond_t changed;
  pid_t process; /* that has the thread, or 0 */
  struct flow *flow;
} inserter = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0,
              NULL};

static uint32_t rank_of_token(parsec_data_collection_t *collection, parsec_data_key_t job) {
  (void)collection, (void)job;
  return 0;
}

static int32_t group_of_token(parsec_data_collection_t *collection, parsec_data_key_t job) {
  return (int32_t)rank_of_token(collection, job);
}

static parsec_data_t *token_of(parsec_data_collection_t *collection, parsec_data_key_t job) {
  struct flow *flow = (struct flow *)collection;
  return parsec_data_create(&flow->tokens[job], collection, job, flow->bytes + job, 1,
                            PARSEC_DATA_FLAG_PARSEC_MANAGED);
}

static parsec_hook_return_t pass(parsec_execution_stream_t *stream, parsec_task_t *task) {
  (void)stream, (void)task;
  return PARSEC_HOOK_RETURN_DONE;
}

static parsec_hook_return_t run_errand(parsec_execution_stream_t *stream, parsec_task_t *task) {
  (void)stream;
  struct errand errand;
  void *token = NULL;
  parsec_dtd_unpack_args(task, &errand, &token);
  errand.flow->latest = errand.unit.portion;
  workforce_run(&errand.flow->force, errand.unit);
  return PARSEC_HOOK_RETURN_DONE;
}

static void define_tasks(struct flow *flow) {
  parsec_taskpool_t *pool = flow->pool;
  const int size = sizeof(struct errand), reads = PARSEC_INPUT, writes = PARSEC_INOUT;
  flow->gate = parsec_dtd_create_task_class(pool, "ilium gate", PASSED_BY_REF, reads, PASSED_BY_REF,
                                            writes | PARSEC_AFFINITY, PARSEC_DTD_ARG_END);
  flow->unit = parsec_dtd_create_task_class(pool, "ilium unit", size, PARSEC_VALUE, PASSED_BY_REF,
                                            reads | PARSEC_AFFINITY, PARSEC_DTD_ARG_END);
  flow->only_unit =
      parsec_dtd_create_task_class(pool, "ilium job", size, PARSEC_VALUE, PASSED_BY_REF,
                                   writes | PARSEC_AFFINITY, PARSEC_DTD_ARG_END);
  flow->ending = parsec_dtd_create_task_class(pool, "ilium ending", PASSED_BY_REF,
                                              writes | PARSEC_AFFINITY, PARSEC_DTD_ARG_END);
  (void)parsec_dtd_task_class_add_chore(pool, flow->gate, PARSEC_DEV_CPU, pass);
  (void)parsec_dtd_task_class_add_chore(pool, flow->unit, PARSEC_DEV_CPU, run_errand);
  (void)parsec_dtd_task_class_add_chore(pool, flow->only_unit, PARSEC_DEV_CPU, run_errand);
  (void)parsec_dtd_task_class_add_chore(pool, flow->ending, PARSEC_DEV_CPU, pass);
}

static void insert_unit(struct flow *flow, struct unit unit) {
  const struct schedule *schedule = flow->force.work->schedule;
  const struct job *job = &schedule->jobs[unit.job];
  const int priority = schedule->portion_count - unit.portion, plain = PARSEC_DTD_EMPTY_FLAG;
  parsec_dtd_tile_t *own = parsec_dtd_tile_of(&flow->collection, unit.job);
  for (int32_t k = 0; unit.number == 0 && k < job->dependency_count; ++k) {
    parsec_dtd_tile_t *earlier =
        parsec_dtd_tile_of(&flow->collection, schedule->dependencies[job->first_dependency + k]);
    parsec_dtd_insert_task_with_task_class(flow->pool, flow->gate, priority, PARSEC_DEV_CPU, plain,
                                           earlier, plain, own, PARSEC_DTD_ARG_END);
  }
  struct errand errand = {flow, unit};
  parsec_dtd_insert_task_with_task_class(flow->pool, job->units == 1 ? flow->only_unit : flow->unit,
                                         priority, PARSEC_DEV_CPU, plain, &errand, plain, own,
                                         PARSEC_DTD_ARG_END);
  if (job->units > 1 && unit.number == job->units - 1)
    parsec_dtd_insert_task_with_task_class(flow->pool, flow->ending, priority, PARSEC_DEV_CPU,
                                           plain, own, PARSEC_DTD_ARG_END);
}

static bool insert_and_wait(struct flow *flow, parsec_context_t *runtime) {
  const struct schedule *schedule = flow->force.work->schedule;
  if (parsec_context_add_taskpool(runtime, flow->pool) < 0 || parsec_context_start(runtime) < 0)
    return false;
  define_tasks(flow);
  for (int32_t p = 0; p < schedule->portion_count && !flow->force.stopped; ++p) {
    struct unit unit = {p, schedule->portions[p].job, schedule->portions[p].first_unit};
    for (int64_t k = schedule->first_tickets[p]; k < schedule->first_tickets[p + 1]; ++k) {
      insert_unit(flow, unit);
      ++unit.number;
    }
  }
  (void)parsec_dtd_data_flush_all(flow->pool, &flow->collection);
  const bool ended = parsec_taskpool_wait(flow->pool) >= 0 && parsec_context_wait(runtime) >= 0;
  parsec_task_class_t *classes[] = {flow->gate, flow->unit, flow->only_unit, flow->ending};
  for (int k = 0; k < COUNT_OF(classes); ++k) parsec_dtd_task_class_release(flow->pool, classes[k]);
  return ended;
}

static const char *run_flow(struct flow *flow, parsec_context_t *runtime) {
  flow->pool = parsec_dtd_taskpool_new();
  parsec_data_collection_init(&flow->collection, 1, 0);
  flow->collection.rank_of_key = rank_of_token;
  flow->collection.vpid_of_key = group_of_token;
  flow->collection.data_of_key = token_of;
  parsec_dtd_data_collection_init(&flow->collection);
  const bool ended = insert_and_wait(flow, runtime);
  parsec_dtd_data_collection_fini(&flow->collection);
  for (int32_t job = 0; job < flow->force.work->schedule->job_count; ++job)
    if (flow->tokens[job]) parsec_data_destroy(flow->tokens[job]);
  parsec_data_collection_destroy(&flow->collection);
  parsec_taskpool_free(flow->pool);
  return ended ? NULL : "PaRSEC did not run the tasks";
}

static void *serve(void *unused) {
  int count = 0;
  char *none[] = {NULL}, **arguments = none;
  parsec_context_t *runtime = parsec_init(-1, &count, &arguments);
  for (;;) {
    pthread_mutex_lock(&inserter.lock);
    while (!inserter.flow) pthread_cond_wait(&inserter.changed, &inserter.lock);
    struct flow *flow = inserter.flow;
    pthread_mutex_unlock(&inserter.lock);
    flow->failure = runtime ? run_flow(flow, runtime) : "PaRSEC did not start";
    pthread_mutex_lock(&inserter.lock);
    inserter.flow = NULL;
    pthread_cond_broadcast(&inserter.changed);
    pthread_mutex_unlock(&inserter.lock);
  }
  return unused;
}

/* True while the flow goes on. */
static bool wait_a_little(void) {
  struct timespec until;
  (void)clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + REPORT_NANOSECONDS) / SECOND;
  until.tv_nsec = (until.tv_nsec + REPORT_NANOSECONDS) % SECOND;
  pthread_mutex_lock(&inserter.lock);
  if (inserter.flow) (void)pthread_cond_timedwait(&inserter.changed, &inserter.lock, &until);
  const bool goes_on = inserter.flow;
  pthread_mutex_unlock(&inserter.lock);
  return goes_on;
}

static const char *hand_over(struct flow *flow) {
  pthread_t thread;
  if (!inserter.process && pthread_create(&thread, NULL, serve, NULL) == 0) {
    (void)pthread_detach(thread);
    inserter.process = getpid();
  }
  if (!inserter.process) return "PaRSEC's thread did not start";
  if (inserter.process != getpid()) return "PaRSEC's threads did not survive a fork";
  pthread_mutex_lock(&inserter.lock);
  inserter.flow = flow;
  pthread_cond_broadcast(&inserter.changed);
  pthread_mutex_unlock(&inserter.lock);
  for (bool goes_on = true; goes_on; workforce_report(&flow->force, flow->latest))
    goes_on = wait_a_little();
  return flow->failure;
}

/* A PaRSEC with MPI ends the process if that has not started, and waits for all ranks if it has. */
static const char *find_obstacle(void) {
#ifdef PARSEC_HAVE_MPI
  int started = 0, ended = 0, ranks = 0;
  if (MPI_Initialized(&started) != MPI_SUCCESS || MPI_Finalized(&ended) != MPI_SUCCESS ||
      !started || ended || MPI_Comm_size(MPI_COMM_WORLD, &ranks) != MPI_SUCCESS || ranks > 1)
    return "this PaRSEC was built with MPI, so the program must have started MPI, on one rank";
#endif
  return NULL;
}

static const char *run(const struct runtime_work *work) {
  const int32_t jobs = work->schedule->job_count;
  if (jobs == 0 || find_obstacle()) return find_obstacle();
  struct flow flow = {.tokens = (parsec_data_t **)calloc(jobs, sizeof(void *)),
                      .bytes = calloc(jobs, 1)};
  const char *failure = "out of host memory for PaRSEC's tasks";
  if (workforce_open(work, &flow.force) && flow.tokens && flow.bytes) {
    pthread_mutex_lock(&inserter.turn);
    failure = hand_over(&flow);
    pthread_mutex_unlock(&inserter.turn);
  }
  free((void *)flow.tokens);
  free(flow.bytes);
  free(flow.force.free_threads);
  return failure;
}

ILIUM_API const struct task_runtime ilium_task_runtime = {run};
