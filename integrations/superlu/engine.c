#include "engine.h"

#include "order/order.h"
#include "support/memory.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* With fewer operations, the copies to and from a GPU take longer than a core would. */
static const double WORTH_A_GPU = 2e8;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct engine *kept;
static const void *kept_for;

static void destroy(struct engine *engine) {
  if (!engine) return;
  pivots_free(&engine->pivots);
  resident_plan_free(&engine->plan);
  factors_free(&engine->factors);
  resident_matrix_free(&engine->resident);
  holding_release(&engine->pinned);
  device_close(&engine->device);
  memory_free(engine->ones);
  tree_free(&engine->tree);
  matrix_free(&engine->matrix);
  entries_free(&engine->pattern);
  free(engine);
}

static struct engine *exchange_kept(struct engine *engine, const void *owner) {
  pthread_mutex_lock(&lock);
  struct engine *earlier = kept;
  kept = engine;
  kept_for = owner;
  pthread_mutex_unlock(&lock);
  return earlier;
}

/* The host's memory would hold the factors twice, so only a GPU keeps the room for its numbers. */
void engine_put_away(struct engine *engine, const void *owner) {
  if (!engine || !owner) {
    destroy(engine);
    return;
  }
  pivots_free(&engine->pivots);
  if (engine->device.backend->on_host || engine->plan.plan.segment_count > 0) {
    holding_release(&engine->plan.numbers);
    holding_release(&engine->factors.numbers);
    engine->plan.has_numbers = false;
  }
  device_leave(&engine->device);
  destroy(exchange_kept(engine, owner));
}

void engine_forget(const void *owner) {
  pthread_mutex_lock(&lock);
  struct engine *engine = kept_for == owner ? kept : NULL;
  if (engine) kept = NULL;
  pthread_mutex_unlock(&lock);
  destroy(engine);
}

static bool serves(const struct engine *engine, const struct commission *commission,
                   const struct entries *entries) {
  const size_t bytes = (size_t)entries->count * sizeof *entries->rows;
  return engine->matrix.scalar == commission->scalar && engine->tree.n == commission->n &&
         engine->context.threads == commission->threads &&
         same_settings(&engine->options, commission->options) &&
         engine->pattern.count == entries->count &&
         memcmp(engine->pattern.rows, entries->rows, bytes) == 0 &&
         memcmp(engine->pattern.columns, entries->columns, bytes) == 0;
}

/* A GPU that was asked for by name is not replaced by anything. */
static ilium_status open_device(struct engine *engine, double operations) {
  const int choice = engine->options.device;
  const bool tries_gpu = choice == DEVICE_GPU ||
                         (choice == DEVICE_AUTO && engine->options.executor == EXECUTOR_NATIVE &&
                          operations > WORTH_A_GPU);
  if (tries_gpu && device_open_gpu(&engine->context, &engine->device) == ILIUM_OK)
    return device_enter(&engine->device, NULL);
  return choice == DEVICE_GPU ? ILIUM_INVALID : device_open_cpu(&engine->context, &engine->device);
}

static ilium_status build_tree(struct engine *engine, const struct amalgamation *amalgamation) {
  struct context *context = &engine->context;
  const struct pattern *rows = &engine->matrix.rows;
  struct pattern graph = {0};
  int32_t *order = NEW(context, int32_t, rows->n);
  if (!order) return OUT_OF_MEMORY(context);
  for (int32_t k = 0; k < rows->n; ++k) order[k] = k;
  ilium_status status = graph_of_matrix(context, rows, NULL, &graph);
  if (status == ILIUM_OK)
    status =
        tree_build(context, &graph, order, &(struct preparation){0}, amalgamation, &engine->tree);
  pattern_free(&graph);
  memory_free(order);
  return status;
}

static ilium_status analyze(struct engine *engine, const struct commission *commission,
                            const struct entries *entries) {
  struct context *context = &engine->context;
  const ilium_matrix view = {.n = commission->n,
                             .entries = entries->count,
                             .rows = entries->rows,
                             .columns = entries->columns,
                             .format = ILIUM_TRIPLETS,
                             .scalar = commission->scalar};
  const struct capacity driven = {.strategy = (enum strategy)engine->options.schedule,
                                  .priority = (enum priority)engine->options.priority};
  struct plan_request request = {.rows = &engine->matrix.rows,
                                 .tree = &engine->tree,
                                 .method = METHOD_LU,
                                 .scalar = commission->scalar};
  TRY(open_device(engine, commission->operations));
  describe_machine(&engine->device, commission->scalar, driven, &request.machine);
  TRY(matrix_import(context, &view, &engine->matrix));
  TRY(resident_matrix_load(&engine->device, &engine->matrix, &engine->resident));
  TRY(build_tree(engine, &request.machine.amalgamation));
  engine->factors = (struct factors){
      .runtime.device = &engine->device, .scalar = commission->scalar, .order = commission->n};
  TRY(resident_plan_build(&request, &engine->plan, &engine->factors));
  TRY(resident_plan_load(&engine->plan, &engine->factors));

  const size_t bytes = (size_t)entries->count * sizeof *entries->rows;
  struct entries *pattern = &engine->pattern;
  *pattern = (struct entries){entries->count, NEW(context, int32_t, entries->count),
                              NEW(context, int32_t, entries->count), NULL};
  engine->ones = NEW(context, double, commission->n);
  if (!pattern->rows || !pattern->columns || !engine->ones) return OUT_OF_MEMORY(context);
  memcpy(pattern->rows, entries->rows, bytes);
  memcpy(pattern->columns, entries->columns, bytes);
  for (int32_t k = 0; k < commission->n; ++k) engine->ones[k] = 1;
  return factors_scale(&engine->factors, engine->ones, engine->ones);
}

ilium_status engine_tell(struct context *caller, const struct engine *engine, ilium_status status) {
  return status == ILIUM_OK ? status : FAIL(caller, status, "%s", engine->context.message);
}

ilium_status engine_take(struct context *caller, const struct commission *commission,
                         const struct entries *entries, struct engine **taken) {
  struct engine *engine = *taken = exchange_kept(NULL, NULL);
  if (engine && serves(engine, commission, entries))
    return engine_tell(caller, engine, device_enter(&engine->device, NULL));
  destroy(engine);
  engine = *taken = calloc(1, sizeof *engine);
  if (!engine) return FAIL(caller, ILIUM_RESOURCES, "out of host memory; free some");
  engine->options = *commission->options;
  engine->context = (struct context){.threads = commission->threads,
                                     .base = 1,
                                     .device_limit = (int64_t)engine->options.device_memory};
  return engine_tell(caller, engine, analyze(engine, commission, entries));
}

static ilium_status factor(struct engine *engine, const void *values, double negligible,
                           struct factor_report *report) {
  const struct replay_settings settings = {
      .rules = {.threshold = 0, .negligible = negligible, .multiplier_limit = INFINITY},
      .executor = engine->options.executor,
      .trace = engine->options.trace};
  TRY(resident_matrix_set(&engine->device, &engine->device, &engine->matrix, values,
                          &engine->resident));
  TRY(resident_plan_replay(&engine->plan, &engine->resident.rows, &settings, &engine->factors,
                           report));
  return factors_fetch_pivots(&engine->factors, &engine->pivots);
}

ilium_status engine_factor(struct context *caller, struct engine *engine, const void *values,
                           double negligible, struct factor_report *report) {
  return engine_tell(caller, engine, factor(engine, values, negligible, report));
}
