/* Loading a plan, and replaying it. Each thread keeps its own report, and they are joined at the
 * end by maxima and integer sums, so that nothing depends on which thread ran a unit. */
#include "device/cpu/blocks/blocks.h"
#include "device/cpu/executor.h"
#include "device/cpu/parallel.h"
#include "device/cpu/runtime.h"
#include "device/cpu/subnormals.h"
#include "matrix/lists.h"
#include "support/memory.h"

#include <string.h>

/* The caller hears of progress after each hundredth of the work, or after this many seconds. */
static const double PROGRESS_STEP = 0.01, PROGRESS_SECONDS = 0.1;

struct loading {
  const struct matrix_tables *matrix;
  const struct plan_tables *tables;
};

static void find_destinations(void *argument, int part, int parts) {
  const struct loading *loading = argument;
  const struct pattern rows = rows_of(loading->matrix);
  int64_t *ends = loading->tables->factors.lowrank.entry_starts;
  const int32_t end = pattern_part_start(&rows, part + 1, parts);
  for (int32_t i = pattern_part_start(&rows, part, parts); i < end; ++i)
    for (int64_t e = rows.starts[i]; e < rows.starts[i + 1]; ++e) {
      struct spot spot = {0};
      const int64_t block = locate_entry(loading->tables, i, rows.indices[e], e, &spot);
      if (block >= 0)
        place_entry(loading->tables, e, spot,
                    __atomic_sub_fetch(&ends[block], 1, __ATOMIC_RELAXED));
    }
}

static ilium_status list_fractions(struct executor *executor, const struct schedule *schedule) {
  memory_free(executor->fractions);
  executor->fractions = NEW(executor->context, float, schedule->portion_count);
  if (!executor->fractions) return OUT_OF_MEMORY(executor->context);
  const double total = MAX(schedule->operations_before[schedule->batch_count], 1);
  for (int32_t b = 0; b < schedule->batch_count; ++b)
    for (int32_t p = schedule->batch_starts[b]; p < schedule->batch_starts[b + 1]; ++p)
      executor->fractions[p] = (float)(schedule->operations_before[b] / total);
  return ILIUM_OK;
}

ilium_status cpu_load(struct executor *executor, const struct matrix_tables *matrix,
                      const struct schedule *schedule, const struct plan_tables *tables) {
  struct context *context = executor->context;
  const struct factor_tables *factors = &tables->factors;
  executor->schedule = schedule;
  executor->threads = factors->route             ? factors->route->threads
                      : is_lean(factors->blocks) ? 1
                                                 : context_threads_for(context, factors->size);
  release_workers(executor);
  TRY(reserve_workers(executor, executor->threads, machine_scratch_bytes(factors)));
  TRY(list_fractions(executor, schedule));
  TRY(replay_prepare(context, schedule, &executor->replay));
  for (int t = 0; factors->blocks && t < executor->threads; ++t)
    memset(executor->workers[t].scratch, 0, (size_t)executor->scratch_bytes);
  if (factors->blocks)
    cpu_blocks_load(matrix, tables);
  else if (matrix->n > 0)
    parallel_run(parallel_parts(context, 4 * matrix->entries), find_destinations,
                 &(struct loading){matrix, tables});
  return ILIUM_OK;
}

struct clearing {
  struct context *context;
  char *factors;
  int64_t bytes;
  atomic_bool cancelled;
};

/* The first touch of large factors takes seconds, so it goes in slabs. */
static void clear_part(void *argument, int part, int parts) {
  enum { SLAB_BYTES = 64 << 20 };
  struct clearing *clearing = argument;
  const int64_t end = part_begin(clearing->bytes, part + 1, parts);
  for (int64_t done = part_begin(clearing->bytes, part, parts); done < end && !clearing->cancelled;
       done += SLAB_BYTES) {
    memset(clearing->factors + done, 0, (size_t)MIN(end - done, SLAB_BYTES));
    if (part == 0 && end - done > SLAB_BYTES && context_poll(clearing->context) != ILIUM_OK)
      clearing->cancelled = true;
  }
}

static ilium_status clear_factors(struct context *context, const struct plan_tables *tables) {
  struct clearing clearing = {context, tables->factors.panels,
                              tables->factors.size * (int64_t)scalar_size(tables->factors.scalar),
                              false};
  parallel_run(parallel_parts(context, tables->factors.size / 4), clear_part, &clearing);
  return clearing.cancelled ? ILIUM_CANCELLED : ILIUM_OK;
}

ilium_status cpu_start(struct executor *executor, const struct matrix_tables *matrix,
                       const struct plan_tables *tables) {
  *tables->report = (struct factor_report){0};
  if (tables->factors.n == 0) return ILIUM_OK;
  memset(tables->factors.failed, 0, (size_t)tables->factors.n);
  memset(tables->factors.paired, 0, (size_t)tables->factors.n);
  if (tables->times)
    memset(tables->times, 0, sizeof *tables->times * (size_t)tables->portion_count);
  if (!tables->factors.blocks || !is_lean(tables->factors.blocks))
    TRY(clear_factors(executor->context, tables));
  tables->report->largest_entry =
      tables->factors.blocks ? cpu_blocks_place_entries(executor->context, matrix, tables)
                             : FOR_SCALAR(tables->factors.scalar,
                                          cpu_place_entries)(executor->context, matrix, tables);
  return ILIUM_OK;
}

struct factorization {
  struct executor *executor;
  const struct plan_tables *tables;

  /* Only the calling thread touches these. */
  ilium_status status;
  double told_fraction, told_at;
};

static bool may_go_on(void *argument, int32_t portion) {
  struct factorization *run = argument;
  struct context *context = run->executor->context;
  if (!context->progress) return true;
  const double fraction = MAX(run->executor->fractions[portion], run->told_fraction);
  const double now = seconds_now();
  if (fraction < run->told_fraction + PROGRESS_STEP && now < run->told_at + PROGRESS_SECONDS)
    return true;
  run->told_fraction = fraction;
  run->told_at = now;
  run->status = context_progress(context, "factor", fraction);
  return run->status == ILIUM_OK;
}

static uint64_t nanoseconds_now(void) { return (uint64_t)(1e9 * seconds_now()); }

static void raise_time(uint64_t *shared, uint64_t own) {
  uint64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);
  while (own > seen && !__atomic_compare_exchange_n(shared, &seen, own, true, __ATOMIC_RELAXED,
                                                    __ATOMIC_RELAXED)) {
  }
}

static enum phase run_flushed(const struct factorization *run, struct worker *worker,
                              struct unit unit) {
  const unsigned mode = flush_subnormals();
  const enum phase phase =
      run->tables->factors.blocks
          ? cpu_blocks_run_unit(run->executor->instructions, run->tables, worker, unit.job,
                                unit.number)
          : FOR_SCALAR(run->tables->factors.scalar, cpu_run_unit)(
                run->executor->instructions, run->tables, worker, unit.job, unit.number);
  restore_subnormals(mode);
  return phase;
}

static bool run_unit(void *argument, int thread, struct unit unit) {
  struct factorization *run = argument;
  const struct plan_tables *tables = run->tables;
  struct worker *worker = &run->executor->workers[thread];
  if (thread == 0 && !tables->runtime && !may_go_on(run, unit.portion)) return false;
  const uint64_t begin = tables->times ? nanoseconds_now() : 0;
  const enum phase phase = run_flushed(run, worker, unit);
  if (tables->times) {
    struct portion_time *time = &tables->times[unit.portion];
    const uint64_t end = nanoseconds_now();
    raise_time(&time->not_begin, ~begin);
    raise_time(&time->end, end);
    __atomic_fetch_add(&time->spent[phase], end - begin, __ATOMIC_RELAXED);
  }
  return !worker->report.indefinite;
}

struct live_run {
  struct factorization run;
  atomic_llong tickets;
};

static void run_tickets(void *argument, int part, int parts) {
  (void)parts;
  struct live_run *live = argument;
  const struct plan_tables *tables = live->run.tables;
  int32_t p = 0;
  for (int64_t ticket = live->tickets++; ticket < tables->first_tickets[tables->portion_count];
       ticket = live->tickets++) {
    while (tables->first_tickets[p + 1] <= ticket) ++p;
    const int32_t unit =
        tables->portions[p].first_unit + (int32_t)(ticket - tables->first_tickets[p]);
    run_flushed(&live->run, &live->run.executor->workers[part],
                (struct unit){p, tables->portions[p].job, unit});
  }
}

/* Gives the reason why a task runtime could not run, or NULL. */
static const char *run_units(struct factorization *run, int32_t first, int32_t end, int threads) {
  const struct plan_tables *tables = run->tables;
  if (tables->runtime)
    return tables->runtime->run(
        &(struct runtime_work){run->executor->schedule, threads, run_unit, may_go_on, run});
  if (tables->is_live)
    parallel_run(threads, run_tickets, &(struct live_run){.run = *run});
  else
    replay_run(&run->executor->replay, first, end, threads, run_unit, run);
  return NULL;
}

ilium_status cpu_run(struct executor *executor, const struct plan_tables *tables, int32_t first,
                     int32_t end) {
  struct context *context = executor->context;
  if (tables->runtime && (first != 0 || end != tables->portion_count))
    return FAIL(context, ILIUM_INVALID, "a task runtime on the CPU runs only whole schedules");
  if (tables->report->indefinite) return ILIUM_OK;
  const int threads =
      (int)MIN(context->threads, tables->is_live ? tables->first_tickets[end] : executor->threads);
  TRY(reserve_workers(executor, threads, machine_scratch_bytes(&tables->factors)));
  if (!tables->is_live && first == 0) {
    TRY(context_progress(context, "factor", 0));
    TRY(replay_prepare(context, executor->schedule, &executor->replay));
  }
  for (int t = 0; t < threads; ++t) executor->workers[t].report = (struct factor_report){0};
  struct factorization run = {executor, tables, ILIUM_OK,
                              first > 0 ? executor->fractions[first] : 0, seconds_now()};
  const char *failure = run_units(&run, first, end, threads);
  for (int t = 0; t < threads; ++t) join_report(tables->report, &executor->workers[t].report);
  return failure ? FAIL(context, ILIUM_RESOURCES, "%s; use the executor native", failure)
                 : run.status;
}
