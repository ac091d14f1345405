/* Replays a plan: starts the factors, and hands the device the recorded batches. */
#include "report/trace.h"
#include "runtime/parts/parts.h"
#include "runtime/rounds.h"
#include "runtime/tasks.h"
#include "support/memory.h"

static ilium_status run_portions(struct resident_plan *resident, const struct plan_tables *tables,
                                 const struct device *device, int32_t first, int32_t end) {
  if (device->backend->on_host) return ON(device, run, tables, first, end);
  if (tables->runtime)
    return run_tasks_on_gpu(device, &resident->plan.schedule, tables, first, end,
                            &resident->launches);
  ++resident->launches;
  return ON(device, run, tables, first, end);
}

/* The CPU takes all the batches at once, or a round of them, and reports its own progress. A GPU
 * takes them in launches, of which each but the last is awaited and timed, unless a task runtime
 * cuts them. */
static ilium_status run_batches(struct resident_plan *resident, const struct plan_tables *tables,
                                struct factors *factors, int32_t first, int32_t stop) {
  const struct device *device = factors->runtime.device;
  const struct schedule *schedule = &resident->plan.schedule;
  const bool on_gpu = !device->backend->on_host;
  for (int32_t batch = first, end = 0; batch < stop; batch = end) {
    end = on_gpu && !tables->runtime ? pace_launch_end(&resident->pace, schedule, batch) : stop;
    end = MIN(end, stop);
    if (factors->compresses) end = MIN(end, round_end(device, tables, &factors->store, batch));
    if (on_gpu && factors->compresses)
      TRY(store_make_room(device, &resident->plan, &tables->factors.lowrank, &factors->store, batch,
                          &end));
    const double start = on_gpu ? seconds_now() : 0;
    const int32_t from = schedule->batch_starts[batch], to = schedule->batch_starts[end];
    if (factors->compresses) TRY(store_begin_run(device, tables, &factors->store, from == 0));
    const ilium_status status = run_portions(resident, tables, device, from, to);
    TRY(factors->compresses ? store_end_run(device, tables, &factors->store, status) : status);
    if (factors->compresses)
      TRY(round_finish(device, &resident->plan, tables, end, &factors->store,
                       &factors->tables.lowrank));
    if (end == schedule->batch_count || (end == stop && !device->context->progress)) break;
    TRY(device_finish(device));
    if (on_gpu && end < stop)
      pace_note(&resident->pace, schedule, batch, end, seconds_now() - start);
    TRY(context_progress(device->context, "factor",
                         schedule->operations_before[end] /
                             schedule->operations_before[schedule->batch_count]));
  }
  return ILIUM_OK;
}

static ilium_status run_segment(struct resident_plan *resident, const struct plan_tables *tables,
                                struct factors *factors, int32_t k) {
  const struct plan *plan = &resident->plan;
  const struct segment *segment = &plan->segments[k];
  const struct receiver receiver = resident->receiver;
  const bool is_last = k + 1 == plan->segment_count;
  const struct open_segment open = {segment->first_front,
                                    is_last ? plan->layout->front_count : segment[1].first_front,
                                    tables->factors.panels};
  if (receiver.receive) TRY(receiver.receive(receiver.user, open));
  return run_batches(resident, tables, factors, segment->first_batch,
                     is_last ? plan->schedule.batch_count : segment[1].first_batch);
}

/* Segments are computed at the two ends of the window in turn, and each travels to the host beside
 * the work on the next. That waits only if the two overlap. */
static ilium_status run_through_window(struct resident_plan *resident,
                                       const struct matrix_tables *matrix,
                                       struct factors *factors) {
  const struct device *device = factors->runtime.device;
  const struct plan *plan = &resident->plan;
  const struct transfer await = {.is_deferred = true};
  const int64_t size = (int64_t)scalar_size(plan->layout->scalar);
  struct plan_tables tables = resident->tables;
  for (int32_t k = 0; k < plan->segment_count; ++k) {
    const struct segment *segment = &plan->segments[k];
    char *place = (char *)resident->window + k % 2 * (plan->window_size - segment->size) * size;
    if (k > 0 && segment[-1].size + segment->size > plan->window_size)
      TRY(ON(device, copy, &await));
    tables.segment_begin = segment->begin;
    tables.factors.size = segment->size;
    tables.factors.panels = place - segment->begin * size;
    TRY(ON(device, start, matrix, &tables));
    TRY(run_segment(resident, &tables, factors, k));
    TRY(ON(device, copy,
           &(struct transfer){.to = (char *)factors->tables.panels + segment->begin * size,
                              .from = place,
                              .bytes = segment->size * size,
                              .is_deferred = true}));
  }
  return ON(device, copy, &await);
}

static ilium_status run_plan(struct resident_plan *resident, const struct matrix_tables *matrix,
                             struct factors *factors) {
  const struct plan *plan = &resident->plan;
  resident->launches = 0;
  if (plan_overflows(plan)) return run_through_window(resident, matrix, factors);
  TRY(ON(factors->runtime.device, start, matrix, &resident->tables));
  if (plan->segment_count == 0)
    return run_batches(resident, &resident->tables, factors, 0, plan->schedule.batch_count);
  for (int32_t k = 0; k < plan->segment_count; ++k)
    TRY(run_segment(resident, &resident->tables, factors, k));
  return ILIUM_OK;
}

static ilium_status run_with_trace(struct resident_plan *resident,
                                   const struct matrix_tables *matrix, const char *path,
                                   struct factors *factors) {
  const struct device *device = factors->runtime.device;
  struct plan_tables *tables = &resident->tables;
  struct portion_time *times = NEW(device->context, struct portion_time, tables->portion_count);
  const int64_t bytes = tables->portion_count * (int64_t)sizeof *times;
  struct holding on_device = {0};
  if (!times) return OUT_OF_MEMORY(device->context);
  ilium_status status = holding_allocate(&on_device, device, bytes, &tables->times);
  if (status == ILIUM_OK) status = run_plan(resident, matrix, factors);
  if (status == ILIUM_OK) status = device_copy(device, times, tables->times, bytes);
  if (status == ILIUM_OK)
    status = write_trace(device->context, path, &resident->plan,
                         resident->request.machine.capacity.slots, times);
  tables->times = NULL;
  holding_release(&on_device);
  memory_free(times);
  return status;
}

ilium_status resident_plan_replay(struct resident_plan *resident,
                                  const struct matrix_tables *matrix,
                                  const struct replay_settings *settings, struct factors *factors,
                                  struct factor_report *report) {
  const struct device *device = factors->runtime.device;
  struct peers *peers = factors->runtime.peers;
  struct plan_tables *tables = &resident->tables;
  TRY(resident_plan_allocate(resident, matrix, factors));
  if (peers) return peers->factor(peers, matrix, settings, &factors->tables, report);
  if (factors->parts) return parts_replay(factors, matrix, settings, report);
  TRY(find_task_runtime(device->context, settings->executor, &tables->runtime));
  tables->rules = settings->rules;
  tables->entry_limit = settings->entry_limit;
  tables->inspects = settings->inspects;
  tables->factors.row_scale = factors->tables.row_scale;
  tables->factors.column_scale = factors->tables.column_scale;
  tables->factors.lowrank.tolerance = settings->compression;
  tables->factors.lowrank.format = settings->format;
  TRY(settings->trace[0] ? run_with_trace(resident, matrix, settings->trace, factors)
                         : run_plan(resident, matrix, factors));
  return device_copy(device, report, tables->report, sizeof *report);
}
