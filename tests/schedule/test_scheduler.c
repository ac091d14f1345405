/* ilium_schedule.h, as another solver would use it. */
#include "ilium_schedule.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { TASKS = 300, DESTINATIONS = 12, MOST_DEPENDENCIES = 3 };

static char destinations[DESTINATIONS];
static uint64_t sequence;

static int random_below(int bound) {
  sequence = sequence * 6364136223846793005u + 1442695040888963407u;
  return (int)((sequence >> 33) % (uint64_t)bound);
}

static int open_scheduler(void **state) { return ilium_schedule_create((ilium_scheduler **)state); }

static int close_scheduler(void **state) {
  ilium_schedule_destroy(*state);
  return 0;
}

static void submit(ilium_scheduler *scheduler, ilium_task task) {
  assert_int_equal(ilium_schedule_submit(scheduler, &task, NULL), ILIUM_OK);
}

/* Random tasks, and what has become of them. */
struct trial {
  ilium_task tasks[TASKS];
  int32_t dependencies[TASKS][MOST_DEPENDENCIES];
  ilium_policy policy;
  enum { WAITING, IN_THIS_JOB, RUNNING, FINISHED } states[TASKS];
  int merged;
};

static void draw_tasks(ilium_scheduler *scheduler, struct trial *trial) {
  *trial = (struct trial){.policy = {1 + random_below(20), random_below(8), random_below(2)}};
  for (int32_t t = 0; t < TASKS; ++t) {
    const int destination = random_below(DESTINATIONS + 2);
    for (int k = 0; k < MOST_DEPENDENCIES; ++k) trial->dependencies[t][k] = t ? random_below(t) : 0;
    trial->tasks[t] =
        (ilium_task){.cost = random_below(5),
                     .units = 1 + destination % 3 + (random_below(9) == 0),
                     .destination = destination < DESTINATIONS ? &destinations[destination] : NULL,
                     .depth = random_below(4),
                     .distance = random_below(4),
                     .dependency_count = t ? random_below(MOST_DEPENDENCIES + 1) : 0,
                     .dependencies = trial->dependencies[t]};
    int32_t number = -1;
    assert_int_equal(ilium_schedule_submit(scheduler, &trial->tasks[t], &number), ILIUM_OK);
    assert_int_equal(number, t);
  }
}

static void mark(struct trial *trial, const ilium_job *job, int state) {
  for (int32_t k = 0; k < job->task_count; ++k) trial->states[job->tasks[k]] = state;
}

static bool is_done(const struct trial *trial, int32_t t) {
  return trial->states[t] == FINISHED || trial->states[t] == IN_THIS_JOB;
}

static void begin_job(struct trial *trial, const ilium_job *job) {
  int depth = 0;
  for (int32_t k = 0; k < job->task_count; ++k) {
    const ilium_task *task = &trial->tasks[job->tasks[k]];
    assert_int_equal(trial->states[job->tasks[k]], WAITING);
    assert_int_equal(task->units, job->units);
    assert_ptr_equal(task->destination, trial->tasks[job->tasks[0]].destination);
    assert_true(job->task_count == 1 || (task->destination && task->depth > 0));
    for (int32_t d = 0; d < task->dependency_count; ++d)
      assert_true(is_done(trial, task->dependencies[d]));
    for (int32_t t = 0; task->destination && t < job->tasks[k]; ++t)
      assert_true(trial->tasks[t].destination != task->destination || is_done(trial, t));
    trial->states[job->tasks[k]] = IN_THIS_JOB;
    depth += task->depth;
  }
  assert_true(job->task_count == 1 || depth <= trial->policy.max_depth);
  trial->merged += job->task_count - 1;
  mark(trial, job, RUNNING);
}

static void begin_batch(struct trial *trial, const ilium_batch *batch) {
  int64_t units = 0;
  for (int32_t j = 0; j < batch->job_count; units += batch->jobs[j++].units) {
    assert_int_equal(batch->jobs[j].first_unit, units);
    assert_true(units < trial->policy.slots);
    begin_job(trial, &batch->jobs[j]);
  }
  assert_int_equal(batch->units, units);
}

static void run_plan(ilium_scheduler *scheduler, struct trial *trial) {
  const ilium_batch *batches = NULL;
  int32_t count = 0;
  assert_int_equal(ilium_schedule_plan(scheduler, &trial->policy, &count, &batches), ILIUM_OK);
  for (int32_t b = 0; b < count; ++b) {
    begin_batch(trial, &batches[b]);
    for (int32_t j = 0; j < batches[b].job_count; ++j) mark(trial, &batches[b].jobs[j], FINISHED);
  }
}

/* Jobs end in any order, while others of their batch still run. */
static void run_as_ready(ilium_scheduler *scheduler, struct trial *trial) {
  const ilium_job *running[TASKS];
  assert_int_equal(ilium_schedule_start(scheduler, &trial->policy), ILIUM_OK);
  for (int count = 0;;) {
    ilium_batch batch;
    assert_int_equal(ilium_schedule_collect(scheduler, &batch), ILIUM_OK);
    begin_batch(trial, &batch);
    for (int32_t j = 0; j < batch.job_count; ++j) running[count++] = &batch.jobs[j];
    if (count == 0) return;
    for (int left = random_below(count + 1); left > 0; --left) {
      const ilium_job **ended = &running[random_below(count)];
      assert_int_equal(ilium_schedule_finish(scheduler, (*ended)->number), ILIUM_OK);
      mark(trial, *ended, FINISHED);
      *ended = running[--count];
    }
  }
}

static void every_task_runs_once_and_after_all_that_it_needs(void **state) {
  static struct trial trial;
  int merged = 0;
  for (int seed = 0; seed < 40; ++seed, merged += trial.merged) {
    sequence = seed;
    assert_int_equal(close_scheduler(state) + open_scheduler(state), 0);
    draw_tasks(*state, &trial);
    for (int run = 0; run < 3; ++run) {
      memset(trial.states, 0, sizeof trial.states);
      (run % 2 ? run_plan : run_as_ready)(*state, &trial);
      for (int32_t t = 0; t < TASKS; ++t) assert_int_equal(trial.states[t], FINISHED);
    }
  }
  assert_true(merged > 500);
}

static const ilium_batch *planned(ilium_scheduler *scheduler, ilium_policy policy, int expected) {
  const ilium_batch *batches = NULL;
  int32_t count = -1;
  assert_int_equal(ilium_schedule_plan(scheduler, &policy, &count, &batches), ILIUM_OK);
  assert_int_equal(count, expected);
  return batches;
}

static void each_rule_chooses_its_own_first_task(void **state) {
  submit(*state, (ilium_task){.cost = 2, .distance = 5});
  submit(*state, (ilium_task){.cost = 1, .distance = 9});
  submit(*state, (ilium_task){.cost = 1, .distance = 1});
  submit(*state, (ilium_task){.cost = 3, .dependency_count = 1, .dependencies = &(int32_t){1}});
  assert_int_equal(planned(*state, (ilium_policy){1, 0, ILIUM_CRITICAL_PATH}, 4)->jobs->tasks[0],
                   1);
  assert_int_equal(planned(*state, (ilium_policy){1, 0, ILIUM_DIAGONAL}, 4)->jobs->tasks[0], 2);
}

static void updates_merge_up_to_the_limit_even_if_their_order_is_listed(void **state) {
  (void)planned(*state, (ilium_policy){.slots = 1}, 0);
  for (int32_t t = 0; t < 7; ++t)
    submit(*state, (ilium_task){.destination = destinations,
                                .depth = 10,
                                .dependency_count = t > 0,
                                .dependencies = &(int32_t){t - 1}});
  assert_int_equal(
      planned(*state, (ilium_policy){.slots = 8, .max_depth = 35}, 3)->jobs->task_count, 3);
  (void)planned(*state, (ilium_policy){.slots = 8}, 7);
}

static void assert_refused(void **state, ilium_status status, const char *words) {
  assert_int_equal(status, ILIUM_INVALID);
  assert_non_null(strstr(ilium_schedule_message(*state), words));
}

static void misuse_is_refused_and_changes_nothing(void **state) {
  const ilium_task itself = {.dependency_count = 1, .dependencies = &(int32_t){1}};
  ilium_batch batch;
  submit(*state, (ilium_task){0});
  assert_refused(state, ilium_schedule_submit(*state, &itself, NULL), "task 1 depends on 1");
  assert_refused(state, ilium_schedule_submit(*state, &(ilium_task){.cost = NAN}, NULL), "cost");
  assert_refused(state, ilium_schedule_submit(*state, &(ilium_task){.units = -1}, NULL), "units");
  assert_refused(state, ilium_schedule_submit(*state, NULL, NULL), "NULL");
  assert_refused(state, ilium_schedule_collect(*state, &batch), "ilium_schedule_start");
  assert_refused(state, ilium_schedule_start(*state, &(ilium_policy){0}), "slot");
  assert_int_equal(ilium_schedule_start(*state, &(ilium_policy){.slots = 4}), ILIUM_OK);
  assert_refused(state, ilium_schedule_finish(*state, 0), "not running");
  submit(*state, (ilium_task){0}); /* for the next run */
  assert_int_equal(ilium_schedule_collect(*state, &batch), ILIUM_OK);
  assert_int_equal(batch.job_count, 1);
  assert_int_equal(ilium_schedule_finish(*state, 0), ILIUM_OK);
  assert_string_equal(ilium_schedule_message(*state), "");
  assert_refused(state, ilium_schedule_finish(*state, 0), "not running");
  assert_int_equal(planned(*state, (ilium_policy){.slots = 4}, 1)->job_count, 2);
  assert_int_equal(ilium_schedule_finish(NULL, 0), ILIUM_INVALID);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_scheduler, close_scheduler)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(every_task_runs_once_and_after_all_that_it_needs),
      TEST(each_rule_chooses_its_own_first_task),
      TEST(updates_merge_up_to_the_limit_even_if_their_order_is_listed),
      TEST(misuse_is_refused_and_changes_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
