/* Which device does the work. Under `auto` the choice rests on a rough model of a refactorization
 * on each. A matrix that no GPU could do sooner never starts one.
 *
 * Nor does one that the CPU factors in less time than the start takes, until the CPU has spent that
 * time on it. However many factorizations follow, at most the time of one start is lost. */
#include "driver/blocks.h"
#include "plan/ranks/mapping.h"
#include "support/memory.h"

#include <string.h>

/* Factors that overflow still need this part of their size on the GPU. */
static const double RESIDENT_SHARE = 0.5;

/* What compression should leave of the peak, in a problem large enough to fill a card. */
static const double COMPRESSED_PEAK = 0.45;

/* With less CPU time than this at stake, the GPU is not even looked for. */
static const double WORTH_A_GPU = 0.4e-3;
enum { ENTRIES_WORTH_A_GPU = 200000 };

/* The seconds in which a process starts an H100. */
static const double GPU_START = 0.4;

/* With less than this, nothing is to be gained by a GPU and the CPU together. */
static const double WORTH_SHARING = 20e-3;

ilium_status open_gpu(struct driver *driver) {
  if (!driver->gpu.backend) {
    const double start = seconds_now();
    const ilium_status status = device_open_gpu(&driver->context, &driver->gpu);
    driver->startup_seconds += seconds_now() - start;
    TRY(status);
  }
  return device_enter(&driver->gpu, driver->stream);
}

ilium_status enter_device(struct driver *driver) {
  return driver->analysis.runtime.device == &driver->gpu ? open_gpu(driver) : ILIUM_OK;
}

ilium_status find_carrier(struct driver *driver, ilium_memory memory,
                          const struct device **carrier) {
  *carrier = memory == ILIUM_GPU ? &driver->gpu : driver->analysis.runtime.device;
  return *carrier == &driver->gpu ? open_gpu(driver) : ILIUM_OK;
}

static ilium_status open_cpu(struct driver *driver) {
  return driver->cpu.backend ? ILIUM_OK : device_open_cpu(&driver->context, &driver->cpu);
}

ilium_status driver_carry(struct driver *driver, const void *array, ilium_memory memory,
                          const struct transfer *transfer) {
  const struct device *carrier = memory == ILIUM_GPU ? &driver->gpu : &driver->cpu;
  TRY(follow_array(driver, memory, array, false));
  TRY((memory == ILIUM_GPU ? open_gpu : open_cpu)(driver));
  TRY(ON(carrier, copy, transfer));
  return device_finish(carrier);
}

/* The trees of a batch and the border of a Schur complement are not made again for another device.
 */
static bool counts_the_start(const struct driver *driver) {
  return !whole_matrix_obstacle(driver) && !driver->gpu.backend && !device_gpu_is_started();
}

bool is_worth_a_gpu(struct driver *driver, double on_cpu) {
  const double stake = CPU_MARGIN * on_cpu;
  const bool waits = stake >= WORTH_A_GPU && stake < GPU_START && counts_the_start(driver);
  driver->analysis.turns_until_gpu = waits ? 1 + (int)(GPU_START / stake) : 0;
  return stake >= WORTH_A_GPU && !waits && open_gpu(driver) == ILIUM_OK;
}

static ilium_status place_on(struct driver *driver, bool gpu) {
  struct analysis *analysis = &driver->analysis;
  const struct capacity driven = {.strategy = (enum strategy)driver->options.schedule,
                                  .priority = (enum priority)driver->options.priority};
  TRY((gpu ? open_gpu : open_cpu)(driver));
  analysis->runtime.device = gpu ? &driver->gpu : &driver->cpu;
  choose_precision(driver);
  describe_machine(runtime_holder(&analysis->runtime), factor_scalar(analysis), driven,
                   &analysis->machine);
  analysis->request.wants_short_tree =
      gpu && !analysis->batch && analysis->layout_choice != LAYOUT_BLOCKS;
  return ILIUM_OK;
}

/* The ranks choose their devices. The matrix and the vectors stay on the CPUs of those that gave
 * them. */
static ilium_status place_on_ranks(struct driver *driver, int64_t entries) {
  struct analysis *analysis = &driver->analysis;
  struct peers *peers = analysis->runtime.peers;
  struct team_choices choices = {analysis->device_choice, driver->options.transport,
                                 driver->options.mapping};
  if (choices.device == DEVICE_AUTO && entries < ENTRIES_WORTH_A_GPU * (int64_t)peers->count)
    choices.device = DEVICE_CPU;
  const double start = seconds_now();
  TRY(peers->place(peers, choices));
  if (!peers->device->backend->on_host) driver->startup_seconds += seconds_now() - start;
  analysis->device_choice = DEVICE_CPU;
  TRY(place_on(driver, false));
  if (peers->slices) analysis->runtime.device = peers->slices;
  amalgamate_for_ranks(peers->count, &analysis->machine.amalgamation);
  return ILIUM_OK;
}

/* The plan and the factors know where the rows lie, so they are made again. */
static ilium_status move_to_host(struct driver *driver, const void *values) {
  struct analysis *analysis = &driver->analysis;
  struct resident_matrix *resident = &analysis->resident;
  drop_plan(driver);
  solve_vectors_free(&analysis->vectors);
  probe_free(&analysis->approximation.probe);
  resident_matrix_free(resident);
  driver->peers->slices = NULL;
  analysis->runtime.device = &driver->cpu;
  TRY(resident_matrix_load(&driver->cpu, &analysis->matrix, resident));
  if (!values) return complete_analysis(driver);
  TRY(device_copy(&driver->cpu, resident->rows.values, values,
                  resident->rows.entries * (int64_t)scalar_size(resident->rows.scalar)));
  const ilium_status status = settle_factors(driver);
  return status == ILIUM_SINGULAR ? ILIUM_OK : status;
}

ilium_status driver_gather_slices(struct driver *driver) {
  const void *values = NULL;
  void *owned = NULL;
  ilium_status status =
      driver->factorization.judged ? fetch_values(driver, &values, &owned) : ILIUM_OK;
  if (status == ILIUM_OK) status = move_to_host(driver, values);
  memory_free(owned);
  if (status != ILIUM_OK) drop_analysis(driver);
  return status;
}

ilium_status place_by_size(struct driver *driver, const ilium_matrix *view) {
  struct analysis *analysis = &driver->analysis;
  const struct pattern *rows = &analysis->matrix.rows;
  if (analysis->runtime.peers) return place_on_ranks(driver, rows->starts[rows->n]);
  const bool on_gpu = view->index_memory == ILIUM_GPU || view->value_memory == ILIUM_GPU;
  if (analysis->device_choice == DEVICE_AUTO && on_gpu) analysis->device_choice = DEVICE_GPU;
  if (analysis->device_choice != DEVICE_AUTO)
    return place_on(driver, analysis->device_choice == DEVICE_GPU);
  return place_on(driver, rows->starts[rows->n] >= ENTRIES_WORTH_A_GPU &&
                              !counts_the_start(driver) && open_gpu(driver) == ILIUM_OK);
}

static bool gpu_is_faster(const struct driver *driver, double on_gpu, double on_cpu) {
  const struct analysis *analysis = &driver->analysis;
  const double entries = (double)analysis->tree.column_count_sum * method_sides(analysis->method);
  const double bytes = 1.2 * entries * (double)scalar_size(factor_scalar(analysis));
  const double peak = bytes * (1 + analysis->machine.workspace_share);
  const double available =
      (double)driver->gpu.backend->measure_memory(driver->gpu.executor).available;
  if (analysis->approximation.compression > 0)
    return COMPRESSED_PEAK * peak < available && on_gpu < on_cpu;
  return bytes * RESIDENT_SHARE < available &&
         on_gpu + (peak > available ? bytes * analysis->machine.latencies.overflow_byte : 0) <
             on_cpu;
}

/* With the CPU beside it, a GPU may win that would lose alone. */
static ilium_status try_hybrid(struct driver *driver, double on_cpu, bool *wins) {
  const struct analysis *analysis = &driver->analysis;
  uint8_t *owners = NULL;
  double seconds = 0;
  if (on_cpu < WORTH_SHARING || !may_share(analysis)) return ILIUM_OK;
  const ilium_status status = place_on_devices(driver, &owners, &seconds);
  *wins = status == ILIUM_OK && owners && seconds < on_cpu &&
          memchr(owners, 0, (size_t)analysis->tree.front_count);
  memory_free(owners);
  return status;
}

/* A tree that was shaped for the CPU is set aside, and comes back if the GPU loses. */
static ilium_status try_gpu(struct driver *driver, double on_cpu, bool *wins) {
  struct analysis *analysis = &driver->analysis;
  const bool reshapes = analysis->runtime.device != &driver->gpu && !analysis->batch;
  struct gpu_forecast forecast = {0};
  TRY(place_on(driver, true));
  struct spare_tree spare = reshapes ? set_tree_aside(analysis) : (struct spare_tree){0};
  ilium_status status = reshapes ? build_tree(driver) : ILIUM_OK;
  if (status == ILIUM_OK) status = forecast_gpu(driver, &forecast);
  *wins = status == ILIUM_OK && gpu_is_faster(driver, forecast.seconds, on_cpu);
  if (status == ILIUM_OK && !*wins) status = try_hybrid(driver, on_cpu, wins);
  end_spare_tree(analysis, &spare, reshapes && !*wins);
  return status;
}

ilium_status place_by_work(struct driver *driver) {
  if (driver->analysis.device_choice == DEVICE_GPU && driver->analysis.approximation.is_optional)
    return place_on(driver, true);
  if (driver->analysis.device_choice != DEVICE_AUTO) return ILIUM_OK;
  if (driver->analysis.inner_tree) return place_on(driver, false);
  driver->analysis.needs_whole_tree = true;
  double on_cpu = cpu_seconds(driver);
  bool gpu = is_worth_a_gpu(driver, on_cpu);
  if (gpu && driver->analysis.runtime.device != &driver->gpu) TRY(forecast_lean(driver, &on_cpu));
  if (gpu) TRY(try_gpu(driver, CPU_MARGIN * on_cpu, &gpu));
  return place_on(driver, gpu);
}

static ilium_status place_again(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  drop_tree(driver);
  solve_vectors_free(&analysis->vectors);
  probe_free(&analysis->approximation.probe);
  TRY(build_whole_tree(driver));
  TRY(place_by_work(driver));
  if (analysis->runtime.device != &driver->gpu) return ILIUM_OK;
  struct resident_matrix moved = {0};
  const ilium_status status = resident_matrix_load(&driver->gpu, &analysis->matrix, &moved);
  resident_matrix_free(status == ILIUM_OK ? &analysis->resident : &moved);
  TRY(status);
  analysis->resident = moved;
  analysis->knows_values &= !analysis->preparation.is_rough;
  return ILIUM_OK;
}

/* After a failure the analysis stays on the CPU. */
ilium_status move_to_gpu_if_due(struct driver *driver) {
  int *turns = &driver->analysis.turns_until_gpu;
  if (*turns == 0 || --*turns > 0 || open_gpu(driver) != ILIUM_OK) return ILIUM_OK;
  const ilium_status status = place_again(driver);
  if (status != ILIUM_OK) TRY(place_on(driver, false));
  return status;
}
