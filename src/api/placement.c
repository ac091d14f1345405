/* Which device does the work. Under `auto` the choice rests on a rough model of a refactorization
 * on each. A small matrix never starts the GPU, which alone takes longer than solving it. */
#include "api/blocks.h"
#include "support/memory.h"

/* Seconds. A GPU is bound by arithmetic, or by the chain of fronts and pivots from a leaf to the
 * root. */
static const double GPU_FRONT = 25e-6, GPU_PIVOT = 0.6e-6, GPU_CALL = 300e-6;

/* Factors that overflow still need this part of their size on the GPU, and each byte takes these
 * seconds to reach the host and to be read there by a solve. */
static const double RESIDENT_SHARE = 0.5, OVERFLOW_BYTE = 1e-10;

/* What compression should leave of the peak, in a problem large enough to fill a card. */
static const double COMPRESSED_PEAK = 0.45;

/* With less CPU time than this at stake, the GPU is not even looked for. */
static const double WORTH_A_GPU = 5e-3;

ilium_status open_gpu(ilium_solver *solver) {
  if (!solver->gpu.backend) {
    const double start = seconds_now();
    const ilium_status status = device_open_gpu(&solver->context, &solver->gpu);
    solver->startup_seconds += seconds_now() - start;
    TRY(status);
  }
  ON(&solver->gpu, set_stream, solver->stream);
  return ILIUM_OK;
}

ilium_status find_carrier(ilium_solver *solver, ilium_memory memory,
                          const struct device **carrier) {
  if (memory != ILIUM_HOST && memory != ILIUM_GPU)
    return FAIL(&solver->context, ILIUM_INVALID, "the memory is %d; use ILIUM_HOST or ILIUM_GPU",
                memory);
  *carrier = memory == ILIUM_GPU ? &solver->gpu : solver->analysis.device;
  return *carrier == &solver->gpu ? open_gpu(solver) : ILIUM_OK;
}

void describe_machine(const struct device *device, ilium_scalar scalar, int schedule, int priority,
                      struct machine *machine) {
  ON(device, describe, scalar, machine);
  machine->capacity.strategy = (enum strategy)schedule;
  machine->capacity.priority = (enum priority)priority;
  /* A baseline aggregates nothing, so no subtree becomes one task. */
  if (schedule != STRATEGY_BATCH) machine->longest_subtree = 0;
}

static ilium_status place_on(ilium_solver *solver, bool gpu) {
  struct analysis *analysis = &solver->analysis;
  if (gpu)
    TRY(open_gpu(solver));
  else if (!solver->cpu.backend)
    TRY(device_open_cpu(&solver->context, &solver->cpu));
  analysis->device = gpu ? &solver->gpu : &solver->cpu;
  describe_machine(analysis->device, factor_scalar(analysis), solver->options.schedule,
                   solver->options.priority, &analysis->machine);
  return ILIUM_OK;
}

ilium_status place_by_size(ilium_solver *solver, const ilium_matrix *view) {
  struct analysis *analysis = &solver->analysis;
  const struct pattern *rows = &analysis->matrix.rows;
  if (analysis->partners) return analysis->partners->place(solver);
  const bool on_gpu = view->index_memory == ILIUM_GPU || view->value_memory == ILIUM_GPU;
  if (analysis->device_choice == DEVICE_AUTO && on_gpu) analysis->device_choice = DEVICE_GPU;
  if (analysis->device_choice != DEVICE_AUTO)
    return place_on(solver, analysis->device_choice == DEVICE_GPU);
  return place_on(solver,
                  rows->starts[rows->n] >= ENTRIES_WORTH_A_GPU && open_gpu(solver) == ILIUM_OK);
}

double needed_operations(const struct analysis *analysis) {
  const struct blocks *blocks = &analysis->blocks;
  const double squares = uses_blocks(analysis) ? blocks->multiply_adds + (double)blocks->entries
                                               : analysis->tree.column_count_squares;
  return squares * method_sides(analysis->method) *
         (scalar_is_complex(analysis->matrix.scalar) ? 4 : 1);
}

static ilium_status longest_chain(struct context *context, const struct tree *tree,
                                  double *longest) {
  double *above = NEW(context, double, tree->front_count);
  if (!above) return OUT_OF_MEMORY(context);
  *longest = 0;
  for (int32_t f = tree->front_count - 1; f >= 0; --f) {
    above[f] = (tree->parent[f] < 0 ? 0 : above[tree->parent[f]]) + GPU_FRONT +
               GPU_PIVOT * (tree->pivot_starts[f + 1] - tree->pivot_starts[f]);
    *longest = MAX(*longest, above[f]);
  }
  memory_free(above);
  return ILIUM_OK;
}

ilium_status place_by_work(ilium_solver *solver) {
  struct analysis *analysis = &solver->analysis;
  if (analysis->device_choice != DEVICE_AUTO) return ILIUM_OK;
  const double operations = needed_operations(analysis);
  const double entries = (double)analysis->tree.column_count_sum * method_sides(analysis->method);
  const double on_cpu = cpu_seconds(solver);
  if (on_cpu < WORTH_A_GPU || open_gpu(solver) != ILIUM_OK) return place_on(solver, false);

  double chain = 0;
  TRY(longest_chain(&solver->context, &analysis->tree, &chain));
  TRY(place_on(solver, true));
  const struct machine *gpu = &analysis->machine;
  const double multiply_adds = operations / (scalar_is_complex(analysis->matrix.scalar) ? 8 : 2);
  const double on_gpu =
      GPU_CALL + chain + 1e-6 * multiply_adds * gpu->costs.multiply_add / gpu->capacity.slots;
  const double bytes = 1.2 * entries * (double)scalar_size(factor_scalar(analysis));
  const double available = (double)solver->gpu.backend->available_bytes(solver->gpu.executor);
  if (analysis->approximation.compression > 0) /* compressed factors do not overflow */
    return place_on(solver, COMPRESSED_PEAK * bytes * (1 + gpu->workspace_share) < available &&
                                on_gpu < on_cpu);
  const bool overflows = bytes * (1 + gpu->workspace_share) > available;
  return place_on(solver, bytes * RESIDENT_SHARE < available &&
                              on_gpu + (overflows ? bytes * OVERFLOW_BYTE : 0) < on_cpu);
}
