/* `ilium solve` and `ilium analyze`. */
#include "batch.h"
#include "commands.h"
#include "singular.h"
#include "terminal.h"

#include "api/handle.h"
#include "support/memory.h"
#include "support/types.h"

#include <stdlib.h>

/* The statistics that --repeat measures again, and the names of their medians. */
enum { TIMINGS = 3 };
static const struct {
  const char *statistic, *median;
} timings[TIMINGS] = {
    {"factor_s", "refactor_s"}, {"solve_s", "solve_s"}, {"substitute_s", "substitute_s"}};

struct run {
  struct context *context;
  const struct request *request;
  ilium_solver *solver;
  struct report *report;
  struct problem problem;
  struct batch_files batch; /* empty for one matrix */
  struct vectors solution;
  double *seconds; /* for each timing, one for each repeat */
};

static ilium_status analyze(const struct run *run) {
  return run->batch.count ? ilium_analyze_batch(run->solver, run->batch.count, run->batch.views)
                          : ilium_analyze(run->solver, &run->problem.matrix);
}

/* Whether this failure leaves the other systems of a batch to be solved and written. */
static bool spares_others(const struct run *run, ilium_status status) {
  return run->batch.count && status != ILIUM_RESOURCES && status != ILIUM_CANCELLED;
}

static ilium_status solve_sides(const struct run *run) {
  const struct vectors *sides = &run->problem.sides;
  return ilium_solve(run->solver, run->request->operation, sides->count, sides->values, sides->n,
                     run->solution.values, sides->n, ILIUM_HOST);
}

static ilium_status factor_and_solve(const struct run *run) {
  const ilium_status status = ilium_factor(run->solver, run->problem.matrix.values, ILIUM_HOST);
  if (!spares_others(run, status)) TRY(status);
  return solve_sides(run);
}

static ilium_status analyze_and_solve(const struct run *run) {
  TRY(analyze(run));
  return factor_and_solve(run);
}

/* Messages count from 1, as the command's always do, whoever saved the factors. */
static ilium_status load_and_solve(const struct run *run) {
  TRY(ilium_load(run->solver, run->request->operands[0]));
  run->solver->context->base = 1;
  return solve_sides(run);
}

/* Keeps the solver's message, which reading the statistics would overwrite. */
static ilium_status record(const struct run *run, ilium_status status) {
  if (status != ILIUM_OK) context_set_message(run->context, "%s", ilium_message(run->solver));
  report_statistics(run->report, run->solver, run->request->json);
  if (status == ILIUM_SINGULAR && !run->batch.count)
    name_null_unknowns(run->context, run->solver, &run->problem.matrix);
  if (run->batch.count) TRY(batch_report(run->context, run->request, run->solver, run->report));
  return status;
}

static double seconds_of(const struct run *run, const char *statistic) {
  double seconds = 0;
  return ilium_get(run->solver, statistic, &seconds) == ILIUM_OK ? seconds : 0;
}

static int compare_doubles(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static double median(double *values, int64_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static ilium_status repeat(struct run *run) {
  const int64_t repeats = run->request->repeats;
  const double first_factor_seconds = seconds_of(run, "factor_s");
  run->seconds = NEW(run->context, double, TIMINGS *repeats);
  if (!run->seconds) return OUT_OF_MEMORY(run->context);
  ilium_status status = ILIUM_OK;
  for (int64_t round = 0; round < repeats; round++) {
    status = factor_and_solve(run);
    if (status != ILIUM_OK) break;
    for (int k = 0; k < TIMINGS; k++)
      run->seconds[k * repeats + round] = seconds_of(run, timings[k].statistic);
  }
  TRY(record(run, status));
  report_real(run->report, "factor_s", first_factor_seconds);
  for (int k = 0; k < TIMINGS; k++)
    report_real(run->report, timings[k].median, median(run->seconds + k * repeats, repeats));
  return ILIUM_OK;
}

static ilium_status write_solution(struct run *run) {
  const double start = seconds_now();
  if (run->problem.split) TRY(problem_join(run->context, &run->solution));
  terminal_hold_interrupts(true);
  TRY(run->batch.count
          ? batch_write(run->context, run->request, &run->batch, &run->solution, run->report)
          : write_vectors(run->context, run->request->output, &run->solution));
  report_real(run->report, "write_s", seconds_now() - start);
  return ILIUM_OK;
}

/* It follows the solve, which may have called for stricter pivots. */
static ilium_status save(const struct run *run) {
  const double start = seconds_now();
  terminal_hold_interrupts(true);
  (void)ilium_set_progress(run->solver, terminal_progress, NULL); /* so that Ctrl-C cancels */
  const ilium_status status = ilium_save(run->solver, run->request->save);
  if (status != ILIUM_OK) return FAIL(run->context, status, "%s", ilium_message(run->solver));
  report_real(run->report, "save_s", seconds_now() - start);
  return ILIUM_OK;
}

static ilium_status solve(struct run *run) {
  const struct vectors *sides = &run->problem.sides;
  run->solution = *sides;
  run->solution.values =
      memory_allocate(run->context, sides->n * sides->count, scalar_size(sides->scalar));
  if (!run->solution.values) return OUT_OF_MEMORY(run->context);
  TRY(record(run, run->request->is_saved ? load_and_solve(run) : analyze_and_solve(run)));
  if (run->request->repeats > 0) TRY(repeat(run));
  return run->request->save ? save(run) : ILIUM_OK;
}

static ilium_status run_phases(struct run *run) {
  const double start = seconds_now();
  TRY(run->request->matrices.count > 1
          ? batch_load(run->context, run->request, &run->batch, &run->problem)
          : problem_load(run->context, run->request, &run->problem));
  const double read_seconds = seconds_now() - start;
  const ilium_status status =
      run->request->action == ACTION_SOLVE ? solve(run) : record(run, analyze(run));
  report_real(run->report, "read_s", read_seconds);
  if (run->request->output && (status == ILIUM_OK || spares_others(run, status)))
    TRY(write_solution(run));
  return status;
}

ilium_status run_solver(struct context *context, const struct request *request,
                        ilium_solver *solver, struct report *report) {
  struct run run = {.context = context, .request = request, .solver = solver, .report = report};
  const ilium_status status = run_phases(&run);
  problem_free(&run.problem);
  batch_files_free(&run.batch);
  vectors_free(&run.solution);
  memory_free(run.seconds);
  return status;
}
