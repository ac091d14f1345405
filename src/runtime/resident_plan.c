#include "runtime/resident_plan.h"

#include "plan/blr/blr.h"
#include "runtime/advice.h"
#include "runtime/parts/parts.h"
#include "runtime/rounds.h"

/* A factorization's size in the simple steps that decide how many threads to wake. */
enum { OPERATIONS_PER_STEP = 64 };

/* A GPU's driver rounds allocations up, and a new plan's tables differ a little, for which this
 * part of its memory is left over. */
enum { SPARE_PART = 64 };

ilium_status resident_plan_build(const struct plan_request *request, struct resident_plan *resident,
                                 struct factors *factors) {
  struct peers *peers = factors->runtime.peers;
  const struct tree *tree = request->tree;
  *resident = (struct resident_plan){.request = *request};
  resident->request.blocks = NULL;
  resident->request.owners = NULL;
  const bool plans_shares = request->owners || (peers && !request->blocks);
  if (plans_shares) /* each rank or device has a layout of its own */
    factors->layout = (struct layout){.method = request->method,
                                      .scalar = request->scalar,
                                      .n = tree->n,
                                      .rows = tree->rows,
                                      .columns = tree->columns};
  else
    TRY(plan_build(factors->runtime.device->context, request, &factors->layout, &resident->plan));
  factors->compresses = factors->layout.lowrank.clusterings;
  if (request->owners) return parts_build(request, factors);
  return peers ? peers->plan(peers, request, &factors->layout, &factors->compresses) : ILIUM_OK;
}

#define SHARE(array, count, field)                                                                 \
  TRY(HOLDING_SHARE(&resident->indices, factors->runtime.device, array, count, to->field))

static ilium_status load_tables(struct resident_plan *resident, const struct factors *factors) {
  const struct plan *plan = &resident->plan;
  const struct schedule *schedule = &plan->schedule;
  struct plan_tables *to = &resident->tables;
  *to = (struct plan_tables){.job_count = schedule->job_count,
                             .portion_count = schedule->portion_count};
  SHARE(schedule->jobs, schedule->job_count, jobs);
  SHARE(schedule->dependencies, schedule->dependency_count, dependencies);
  SHARE(schedule->portions, schedule->portion_count, portions);
  SHARE(schedule->first_tickets, schedule->portion_count + 1, first_tickets);
  if (is_in_blocks(plan->layout)) return ILIUM_OK;
  SHARE(resident->request.tree->paired, plan->layout->n, likely_pairs);
  SHARE(plan->layout->front_of, plan->layout->n, front_of);
  SHARE(plan->operations, plan->operation_count, operations);
  SHARE(plan->routines, schedule->job_count, routines);
  if (plan->tiny.count == 0) return ILIUM_OK;
  SHARE(plan->tiny.subtrees, plan->tiny.count, tiny.subtrees);
  to->tiny.count = plan->tiny.count;
  return holding_allocate(&resident->indices, factors->runtime.device, plan->layout->front_count,
                          &to->is_factored);
}

ilium_status resident_plan_load(struct resident_plan *resident, struct factors *factors) {
  TRY(factors_load(factors, resident->request.machine.capacity.slots));
  if (factors->parts) TRY(parts_load(factors));
  if (!factors_are_spread(factors)) TRY(load_tables(resident, factors));
  resident->is_loaded = true;
  return ILIUM_OK;
}

static int64_t bytes_of(const struct plan *plan, int64_t scalars) {
  return scalars * (int64_t)scalar_size(plan->layout->scalar);
}

/* Of the panels that the device holds at once, and the workspace. */
static int64_t arena_bytes(const struct plan *plan) {
  return bytes_of(plan, resident_factor_size(plan) + plan->workspace_size);
}

static int64_t destination_bytes(const struct resident_plan *resident) {
  const struct pattern *rows = resident->request.rows;
  return rows->starts[rows->n] * (int64_t)sizeof *resident->tables.destinations;
}

int64_t resident_plan_bytes(const struct resident_plan *resident) {
  const struct plan *plan = &resident->plan;
  if (!plan->layout) return 0;
  return arena_bytes(plan) + pivot_bytes(plan->layout) + destination_bytes(resident) +
         (int64_t)sizeof(struct factor_report);
}

/* Plans fronts again, for the room that a GPU has, if that is too little for this plan. */
static ilium_status fit_device(struct resident_plan *resident, struct factors *factors) {
  const struct device *device = factors->runtime.device;
  if (device->backend->on_host || is_in_blocks(&factors->layout)) return ILIUM_OK;
  const int64_t needed = resident_plan_bytes(resident), one_solve = factors_solve_bytes(factors);
  const int64_t all =
      needed + one_solve + bytes_of(&resident->plan, likely_store_size(&factors->layout));
  const int64_t available = device_room_for(device, all);
  struct plan_request request = resident->request;
  if (all <= available && request.room_bytes == 0) return ILIUM_OK;

  const int64_t others =
      needed - arena_bytes(&resident->plan) + one_solve * factors_solve_width(factors);
  request.room_bytes = MAX(available - available / SPARE_PART - others, 1);
  const double *row_scale = factors->row_scale, *column_scale = factors->column_scale;
  const struct factors empty = {
      .runtime = factors->runtime, .scalar = factors->scalar, .order = factors->order};
  resident_plan_free(resident);
  factors_free(factors);
  *factors = empty;
  TRY(resident_plan_build(&request, resident, factors));
  TRY(resident_plan_load(resident, factors));
  return factors_scale(factors, row_scale, column_scale);
}

static ilium_status check_room(const struct resident_plan *resident, const struct device *device,
                               int64_t needed) {
  const int64_t available = device_room_for(device, needed);
  if (needed <= available) return ILIUM_OK;
  const bool in_blocks = is_in_blocks(resident->plan.layout);
  const ilium_status status = FAIL(
      device->context, ILIUM_RESOURCES,
      "the factorization needs %.3g GB of %s memory, and %.3g GB is available%s",
      1e-9 * (double)needed, device->backend->on_host ? "host" : "GPU", 1e-9 * (double)available,
      !in_blocks ? ""
      : device->backend->on_host
          ? "; free some, or use mixed precision or a larger machine"
          : "; the layout blocks does not overflow to the host, so use fronts");
  const int64_t others = resident_plan_bytes(resident) - arena_bytes(&resident->plan);
  return in_blocks ? status
                   : advise_on_memory(device->context, &resident->request, available - others);
}

/* Compressed fronts keep panels in the workspace, and blocks substitute there. So theirs follows
 * the panels in one allocation, which belongs to the factors. */
static ilium_status allocate_numbers(struct resident_plan *resident, struct factors *factors) {
  const struct device *device = factors->runtime.device;
  const struct plan *plan = &resident->plan;
  struct plan_tables *to = &resident->tables;
  struct holding *holding = &resident->numbers;
  const bool in_blocks = is_in_blocks(plan->layout), joined = in_blocks || factors->compresses;
  const int64_t panels = ROUND_UP(bytes_of(plan, plan->layout->size), in_blocks ? 64 : 1);
  const int64_t workspace = bytes_of(plan, plan->workspace_size);
  if (plan_overflows(plan)) {
    if (check_overflow_room(device->context, panels) != ILIUM_OK)
      return advise_on_memory(device->context, &resident->request, resident->request.room_bytes);
    TRY(holding_allocate(holding, device, bytes_of(plan, plan->window_size), &resident->window));
  }
  TRY(factors_allocate(factors, plan_overflows(plan) ? ON_HOST : ON_DEVICE,
                       panels + joined * workspace));
  if (joined) to->workspace = factors->tables.scratch = (char *)factors->tables.panels + panels;
  const struct allotment parts[] = {{sizeof *to->report, &to->report},
                                    {destination_bytes(resident), &to->destinations},
                                    {workspace, &to->workspace}};
  return holding_allot(holding, device, parts, COUNT_OF(parts) - joined);
}

static ilium_status find_route(const struct plan *plan, struct factors *factors) {
  struct context *context = factors->runtime.device->context;
  const double operations = plan->schedule.operations_before[plan->schedule.batch_count];
  const int64_t steps = plan->layout->size + (int64_t)MIN(operations / OPERATIONS_PER_STEP, 1e15);
  route_free(&factors->route);
  factors->tables.route = &factors->route;
  return route_build(context, plan->layout, context_threads_for(context, steps), &factors->route);
}

static ilium_status allocate_here(struct resident_plan *resident,
                                  const struct matrix_tables *matrix, struct factors *factors) {
  const struct device *device = factors->runtime.device;
  struct plan_tables *tables = &resident->tables;
  holding_release(&resident->numbers);
  holding_release(&factors->numbers);
  TRY(fit_device(resident, factors));
  TRY(check_room(resident, device, resident_plan_bytes(resident)));
  TRY(allocate_numbers(resident, factors));
  if (device->backend->on_host && !is_in_blocks(&factors->layout))
    TRY(find_route(&resident->plan, factors));
  factors->tables.lowrank = (struct lowrank_tables){0};
  tables->factors = factors->tables;
  if (factors->compresses) {
    factors->store.spared_bytes = factors_solve_bytes(factors) * factors_solve_width(factors);
    TRY(store_open(device, &factors->layout, tables, &factors->store));
    TRY(rounds_find(device->context, &resident->plan, &factors->store));
    factors->tables.lowrank = tables->factors.lowrank;
  }
  return ON(device, load, matrix, &resident->plan.schedule, tables);
}

ilium_status resident_plan_allocate(struct resident_plan *resident,
                                    const struct matrix_tables *matrix, struct factors *factors) {
  if (factors->parts) return parts_allocate(factors);
  if (resident->has_numbers) return ILIUM_OK;
  if (!factors->runtime.peers) TRY(allocate_here(resident, matrix, factors));
  resident->has_numbers = true;
  return ILIUM_OK;
}

ilium_status resident_plan_allocate_factors(struct resident_plan *resident,
                                            const struct matrix_tables *matrix,
                                            struct factors *factors) {
  const struct device *device = factors->runtime.device;
  if (!device->backend->on_host) return resident_plan_allocate(resident, matrix, factors);
  const int64_t panels = bytes_of(&resident->plan, factors->layout.size);
  TRY(check_room(resident, device, panels + pivot_bytes(&factors->layout)));
  TRY(factors_allocate(factors, ON_DEVICE, panels));
  return find_route(&resident->plan, factors);
}

struct plan_figures runtime_measure(const struct runtime *runtime,
                                    const struct resident_plan *resident,
                                    const struct factors *factors) {
  const struct device *device = runtime->device;
  const struct plan *plan = &resident->plan;
  const struct layout *layout = &factors->layout;
  const struct resident_store *store = &factors->store;
  struct plan_figures figures = {.ranks = 1,
                                 .peak_host_bytes = (double)device->context->peak_bytes};
  if (runtime->peers) {
    runtime->peers->measure(runtime->peers, &figures);
    return figures;
  }
  if (!device->backend->on_host)
    figures.peak_device_bytes = (double)device->backend->measure_memory(device->executor).peak;
  figures.cards = !device->backend->on_host;
  for (int k = 0; k < runtime->helper_count; ++k)
    figures.peak_host_bytes += (double)runtime->helpers[k].context.peak_bytes;
  if (factors->parts) parts_measure(factors->parts, &figures);
  if (!plan->schedule.operations_before) return figures;
  const int64_t panels = bytes_of(plan, layout->size), blocks = store_bytes(store);
  figures.factor_bytes = (double)(panels + blocks);
  figures.overflow_bytes =
      (double)(plan_overflows(plan) ? panels : MIN(store->overflow_bytes, blocks));
  figures.workspace_bytes = (double)bytes_of(plan, plan->workspace_size);
  figures.forecast_bytes = (double)resident_plan_bytes(resident);
  figures.fronts = layout->front_count;
  figures.tasks = plan->task_count;
  figures.batches = plan->schedule.batch_count;
  figures.launches =
      resident->tables.runtime && resident->launches > 0
          ? resident->launches
          : MAX(schedule_launches(&plan->schedule), factors->compresses * resident->launches);
  figures.performed_flops =
      plan->schedule.operations_before[plan->schedule.batch_count] - plan->guessed_operations +
      (double)store->state.operations * (scalar_is_complex(layout->scalar) ? 8 : 2);
  return figures;
}

void resident_plan_free(struct resident_plan *resident) {
  holding_release(&resident->numbers);
  holding_release(&resident->indices);
  plan_free(&resident->plan);
  *resident = (struct resident_plan){0};
}
