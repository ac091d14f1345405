/* The forecast of an analysis on several ranks. A GPU's rates are known. Processors differ
 * severalfold, and more in their memories than in their arithmetic, so this one factors a sample.
 */
#include "driver/blocks.h"
#include "plan/ranks/forecast.h"
#include "support/convert.h"
#include "support/memory.h"

#include <math.h>

/* The sample ends at this many multiply-adds on a side for each thread, or this many entries. */
static const double SAMPLE_WORK = 1e10, SAMPLE_ENTRIES = 3e7;

/* These follow a replay that takes the page faults. Their mean counts, as a shared machine's best
 * moments do not last. */
enum { TIMED_REPLAYS = 2 };

/* The first fronts of a tree, which are whole subtrees, with the identity for their matrix. */
struct sample {
  struct tree tree;
  struct pattern diagonal;
  char *values;
  double *ones;
  struct resident_plan plan;
  struct factors factors;
};

static int32_t count_sampled(const struct tree *tree, int threads) {
  double work = 0, entries = 0;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    const double pivots = tree_pivots(tree, f);
    work += tree_multiply_adds(tree, f);
    entries += pivots * (pivots / 2 + tree_border_size(tree, f));
    if (work > SAMPLE_WORK * threads || entries > SAMPLE_ENTRIES) return f;
  }
  return tree->front_count;
}

static ilium_status draw_sample(struct context *context, const struct tree *whole,
                                ilium_scalar scalar, struct sample *sample) {
  const int32_t n = whole->n, fronts = count_sampled(whole, context->threads);
  const int32_t pivots = whole->pivot_starts[fronts];
  struct tree *tree = &sample->tree;
  *tree = *whole;
  tree->front_count = fronts;
  tree->parent = NEW(context, int32_t, fronts);
  sample->diagonal = (struct pattern){n, NEW(context, int64_t, n + 1), NEW(context, int32_t, n)};
  sample->values = memory_allocate(context, pivots, scalar_size(scalar));
  sample->ones = NEW(context, double, n);
  if (!tree->parent || !sample->diagonal.starts || !sample->diagonal.indices || !sample->values ||
      !sample->ones)
    return OUT_OF_MEMORY(context);
  tree->rows = tree->columns = sample->diagonal.indices;
  for (int32_t f = 0; f < fronts; ++f)
    tree->parent[f] = whole->parent[f] < fronts ? whole->parent[f] : -1;
  for (int32_t k = 0; k <= n; ++k) sample->diagonal.starts[k] = MIN(k, pivots);
  for (int32_t k = 0; k < n; ++k) {
    sample->diagonal.indices[k] = k;
    sample->ones[k] = 1;
  }
  for (int32_t k = 0; k < pivots; ++k) FOR_SCALAR(scalar, scalar_write)(sample->values, k, 1);
  return ILIUM_OK;
}

static ilium_status time_sample(struct driver *driver, struct sample *sample, double *pace) {
  const struct analysis *analysis = &driver->analysis;
  const ilium_scalar scalar = factor_scalar(analysis);
  TRY(draw_sample(&driver->context, &analysis->tree, scalar, sample));
  if (sample->tree.front_count == 0) return ILIUM_OK;
  const struct pattern *rows = &sample->diagonal;
  const struct plan_request request = {.rows = rows,
                                       .tree = &sample->tree,
                                       .method = analysis->method,
                                       .scalar = scalar,
                                       .machine = analysis->machine};
  const struct matrix_tables matrix = {.scalar = scalar,
                                       .n = rows->n,
                                       .entries = rows->starts[rows->n],
                                       .starts = rows->starts,
                                       .columns = rows->indices,
                                       .values = sample->values,
                                       .system_count = 1};
  const struct replay_settings settings = {.rules.multiplier_limit = INFINITY, .trace = ""};
  sample->factors =
      (struct factors){.runtime = {.device = &driver->cpu}, .scalar = scalar, .order = rows->n};
  TRY(resident_plan_build(&request, &sample->plan, &sample->factors));
  TRY(resident_plan_load(&sample->plan, &sample->factors));
  TRY(factors_scale(&sample->factors, sample->ones, sample->ones));
  double start = 0;
  for (int k = 0; k <= TIMED_REPLAYS; ++k) {
    if (k == 1) start = seconds_now();
    TRY(resident_plan_replay(&sample->plan, &matrix, &settings, &sample->factors,
                             &(struct factor_report){0}));
  }
  *pace = 1e6 * (seconds_now() - start) / TIMED_REPLAYS / sample->plan.plan.schedule.predicted_time;
  return ILIUM_OK;
}

/* The time that the CPU takes, over its estimate. */
static ilium_status measure_pace(struct driver *driver, double *pace) {
  struct sample sample = {0};
  const ilium_status status = time_sample(driver, &sample, pace);
  resident_plan_free(&sample.plan);
  factors_free(&sample.factors);
  pattern_free(&sample.diagonal);
  memory_free(sample.tree.parent);
  memory_free(sample.values);
  memory_free(sample.ones);
  return status;
}

ilium_status driver_forecast_ranks(struct driver *driver, int32_t ranks, double link_bytes,
                                   struct forecast *by_rank) {
  struct context *context = &driver->context;
  struct analysis *analysis = &driver->analysis;
  if (analysis->layout_choice == LAYOUT_BLOCKS)
    return FAIL(context, ILIUM_INVALID, "--ranks simulates only the layouts fronts and auto");
  if (analysis->approximation.compression > 0)
    return FAIL(context, ILIUM_INVALID, "--ranks does not simulate compression");
  if (analysis->inner_tree || ranks > 1) {
    amalgamate_for_ranks(ranks, &analysis->machine.amalgamation);
    drop_tree(driver);
    TRY(build_whole_tree(driver));
    TRY(complete_analysis(driver));
  }
  const struct assignment assignment = {
      .tree = &analysis->tree, .method = analysis->method, .scalar = factor_scalar(analysis)};
  const bool on_host = runtime_holder(&analysis->runtime)->backend->on_host;
  double pace = 1;
  if (on_host) TRY(measure_pace(driver, &pace));
  const struct cluster cluster = {.ranks = ranks,
                                  .mapping = (enum mapping)driver->options.mapping,
                                  .machine = &analysis->machine,
                                  .pace = pace,
                                  .threads = context->threads,
                                  .on_host = on_host,
                                  .staged =
                                      !on_host && driver->options.transport < TRANSPORT_DEVICE,
                                  .link_bytes = link_bytes};
  const struct pattern *rows = &analysis->matrix.rows;
  return forecast_ranks(context, assignment, rows->starts[rows->n], &cluster, by_rank);
}
