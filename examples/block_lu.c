/* A block LU of its own, driven by Ilium's scheduler: first from a plan, and then from batches that
 * are collected while earlier ones run. Its "device" is a loop, or OpenMP's threads.
 *
 *     cc block_lu.c -lilium -lm
 *
 * The matrix is a grid of dense blocks, of which most are absent. Its diagonal dominates, so it
 * needs no pivoting. */
#include <ilium_schedule.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 6, GRID = SIDE * SIDE, WIDTH = 8, ORDER = GRID * WIDTH };
enum { MOST_TASKS = GRID * GRID * GRID, NONE = -1 };

enum kind { GETRF, TSTRF, GESSM, SSSSM };

/* A task writes block (i, j), at step k of the elimination. */
struct task {
  enum kind kind;
  int i, j, k;
};

struct block {
  double a[WIDTH][WIDTH];
  int32_t writer; /* its latest task, or NONE */
  int exists;
};

static struct block blocks[GRID][GRID];
static struct task tasks[MOST_TASKS];
static ilium_scheduler *scheduler;

static void check(ilium_status status) {
  if (status == ILIUM_OK) return;
  fprintf(stderr, "block_lu: %s\n", ilium_schedule_message(scheduler));
  exit(status);
}

/* The blocks have the pattern of a square mesh. */
static double entry(int row, int column) {
  const int i = row / WIDTH, j = column / WIDTH;
  if (abs(i % SIDE - j % SIDE) + abs(i / SIDE - j / SIDE) > 1) return 0;
  return row == column ? 6 * WIDTH : sin(row + 2.5 * column + 1);
}

static void set_values(void) {
  for (int row = 0; row < ORDER; ++row)
    for (int column = 0; column < ORDER; ++column)
      blocks[row / WIDTH][column / WIDTH].a[row % WIDTH][column % WIDTH] = entry(row, column);
}

/* Earlier tasks on the same block need no mention: the destination orders them. Only updates have a
 * depth, so only they merge. */
static void submit(enum kind kind, int i, int j, int k) {
  const int32_t operands[2] = {kind == SSSSM ? blocks[i][k].writer : blocks[k][k].writer,
                               blocks[k][j].writer};
  const int operand_counts[] = {[GETRF] = 0, [TSTRF] = 1, [GESSM] = 1, [SSSSM] = 2};
  const ilium_task task = {.cost = kind == SSSSM ? 2 : 1,
                           .destination = &blocks[i][j],
                           .depth = kind == SSSSM ? WIDTH : 0,
                           .distance = abs(i - j),
                           .dependency_count = operand_counts[kind],
                           .dependencies = operands};
  check(ilium_schedule_submit(scheduler, &task, &blocks[i][j].writer));
  tasks[blocks[i][j].writer] = (struct task){kind, i, j, k};
  blocks[i][j].exists = 1;
}

/* The loops of a right-looking LU, which also find the fill. */
static void submit_all(void) {
  for (int i = 0; i < GRID; ++i)
    for (int j = 0; j < GRID; ++j)
      blocks[i][j] = (struct block){.writer = NONE, .exists = entry(i * WIDTH, j * WIDTH) != 0};
  for (int k = 0; k < GRID; ++k) {
    submit(GETRF, k, k, k);
    for (int i = k + 1; i < GRID; ++i) {
      if (blocks[i][k].exists) submit(TSTRF, i, k, k);
      if (blocks[k][i].exists) submit(GESSM, k, i, k);
    }
    for (int i = k + 1; i < GRID; ++i)
      for (int j = k + 1; j < GRID; ++j)
        if (blocks[i][k].exists && blocks[k][j].exists) submit(SSSSM, i, j, k);
  }
}

/* All four kinds are Gaussian elimination, cut off at the edges of a block. */
static void run_task(struct task task) {
  double(*own)[WIDTH] = blocks[task.i][task.j].a;
  double(*lower)[WIDTH] = blocks[task.i][task.k].a, (*upper)[WIDTH] = blocks[task.k][task.j].a;
  const int in_pivot_rows = task.i == task.k, in_pivot_columns = task.j == task.k;
  for (int p = 0; p < WIDTH; ++p)
    for (int row = in_pivot_rows ? p + 1 : 0; row < WIDTH; ++row) {
      if (in_pivot_columns) own[row][p] /= upper[p][p];
      for (int column = in_pivot_columns ? p + 1 : 0; column < WIDTH; ++column)
        own[row][column] -= lower[row][p] * upper[p][column];
    }
}

/* On a GPU this is one kernel of batch->units blocks, each of which finds its job by first_unit. */
static void launch(const ilium_batch *batch) {
#pragma omp parallel for
  for (int32_t j = 0; j < batch->job_count; ++j)
    for (int32_t t = 0; t < batch->jobs[j].task_count; ++t)
      run_task(tasks[batch->jobs[j].tasks[t]]);
}

static int32_t factor_by_plan(const ilium_policy *policy) {
  const ilium_batch *batches = NULL;
  int32_t count = 0;
  check(ilium_schedule_plan(scheduler, policy, &count, &batches));
  for (int32_t b = 0; b < count; ++b) launch(&batches[b]);
  return count;
}

/* Each batch is collected before the one before it has been reported finished, as it would be while
 * a GPU was still running that one. */
static int32_t factor_as_ready(const ilium_policy *policy) {
  ilium_batch running = {0}, next = {0};
  int32_t count = 0;
  check(ilium_schedule_start(scheduler, policy));
  for (;; running = next) {
    check(ilium_schedule_collect(scheduler, &next));
    if (next.job_count == 0 && running.job_count == 0) return count;
    launch(&next);
    count += next.job_count > 0;
    for (int32_t j = 0; j < running.job_count; ++j)
      check(ilium_schedule_finish(scheduler, running.jobs[j].number));
  }
}

static double factor_at(int row, int column) {
  return blocks[row / WIDTH][column / WIDTH].a[row % WIDTH][column % WIDTH];
}

/* Whether the factors solve a system whose solution is all ones. */
static int report(const char *name, int32_t launches) {
  double x[ORDER] = {0}, error = 0;
  for (int row = 0; row < ORDER; ++row) {
    for (int column = 0; column < ORDER; ++column) x[row] += entry(row, column);
    for (int column = 0; column < row; ++column) x[row] -= factor_at(row, column) * x[column];
  }
  for (int row = ORDER - 1; row >= 0; --row) {
    for (int column = row + 1; column < ORDER; ++column)
      x[row] -= factor_at(row, column) * x[column];
    x[row] /= factor_at(row, row);
    error += fabs(x[row] - 1) / ORDER;
  }
  printf("%s: %d tasks in %d launches, mean error %.1e\n", name,
         blocks[GRID - 1][GRID - 1].writer + 1, launches, error);
  return error < 1e-14;
}

int main(void) {
  const ilium_policy policy = {.slots = 16, .max_depth = 4 * WIDTH};
  check(ilium_schedule_create(&scheduler));
  submit_all();

  set_values();
  const int planned = report("planned", factor_by_plan(&policy));
  set_values();
  const int as_ready = report("as ready", factor_as_ready(&policy));

  ilium_schedule_destroy(scheduler);
  return planned && as_ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
