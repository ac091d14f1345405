/* Makes a driver what the saved one was. The file stands for the steps of an analysis up to the
 * tree, and its panels for a replay of the plan. All else is done as it always is. So where panels
 * are missing, do not fit the device or fail their probe, the plan is simply replayed. */
#include "driver/blocks.h"
#include "driver/saved/contents.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

/* Another device may round a pass this many times worse than the saving one did. Whatever the file
 * says of that, no error passes above this power of epsilon: 4e-10 in double and 7e-5 in single. */
static const double ROUNDING_SPREAD = 32, WORST_POWER = 0.6;

/* The determinant and the inertia have no residual, so the panels must show that they are this
 * matrix's. If they are not even what the file says, neither is its word on recovery taken. */
static ilium_status probe_panels(struct driver *driver, double saved_error) {
  const double epsilon = scalar_epsilon(factor_scalar(&driver->analysis));
  double error = INFINITY;
  TRY(measure_pass_error(driver, &error));
  if (error <= ROUNDING_SPREAD * fmax(saved_error, epsilon)) {
    driver->factorization.complete = error <= pow(epsilon, WORST_POWER);
  } else {
    driver->factorization = (struct factorization){0};
    driver->analysis.was_examined = false;
  }
  return ILIUM_OK;
}

static ilium_status take_panels(struct driver *driver, struct saved_file *file,
                                struct contents *contents) {
  struct analysis *analysis = &driver->analysis;
  struct pivots *pivots = &contents->pivots;
  if (contents->sizes.tile == 0 || pivots->n == 0 ||
      !pivots_fit_tiles(&analysis->tree, pivots, analysis->machine.tiling.tile))
    return skip_panels(file);
  pivots->failed = NEW_ZEROED(&driver->context, uint8_t, pivots->n);
  if (!pivots->failed) return OUT_OF_MEMORY(&driver->context);
  TRY(resident_plan_allocate_factors(&analysis->plan, &analysis->resident.rows,
                                     &analysis->factors));
  TRY(factors_put_pivots(&analysis->factors, pivots));
  TRY(move_panels(file, contents, &analysis->factors));
  return probe_panels(driver, contents->pass_error);
}

/* The components follow from the pivots. A grid's sequence may not be sorted by them, and then
 * counts as one. */
static ilium_status complete_sequence(struct context *context, struct analysis *analysis) {
  struct sequence saved = analysis->sequence, *sequence = &analysis->sequence;
  const ilium_status status =
      sequence_build(context, &analysis->matrix.rows, saved.rows, saved.columns, sequence);
  if (status == ILIUM_OK && needs_a_grid(analysis) &&
      memcmp(saved.columns, sequence->columns, sizeof(int32_t) * (size_t)sequence->n) != 0) {
    for (int32_t k = 0; k < sequence->n; ++k) {
      sequence->row_position[sequence->rows[k] = saved.rows[k]] = k;
      sequence->column_position[sequence->columns[k] = saved.columns[k]] = k;
      sequence->component[k] = 0;
    }
    sequence->component_count = 1;
  }
  sequence_free(&saved);
  return status;
}

/* Under `auto`, the factors return to the kind of device that made them, if there is one. */
static ilium_status place_analysis(struct driver *driver, const struct contents *contents) {
  struct analysis *analysis = &driver->analysis;
  const ilium_matrix view = view_of(contents, &analysis->matrix);
  if (analysis->device_choice == DEVICE_AUTO)
    analysis->device_choice =
        contents->on_gpu && open_gpu(driver) == ILIUM_OK ? DEVICE_GPU : DEVICE_CPU;
  TRY(place_by_size(driver, &view));
  if (uses_blocks(analysis)) TRY(complete_sequence(&driver->context, analysis));
  if (analysis->inner_tree && !may_skip_tree(driver, analysis->method)) drop_tree(driver);
  return ILIUM_OK;
}

/* Fronts stay fronts, whatever `auto` would make of them here. */
static ilium_status plan_analysis(struct driver *driver, const struct contents *contents,
                                  double start) {
  struct analysis *analysis = &driver->analysis;
  const int layout_choice = analysis->layout_choice;
  if (!uses_blocks(analysis)) analysis->layout_choice = LAYOUT_FRONTS;
  analysis->needs_pairs = method_is_ldlt(analysis->method) && !uses_blocks(analysis);
  TRY(end_analysis(driver, place_analysis(driver, contents), start));
  analysis->layout_choice = layout_choice;
  return ILIUM_OK;
}

static ilium_status restore_factors(struct driver *driver, struct saved_file *file,
                                    struct contents *contents) {
  struct analysis *analysis = &driver->analysis;
  const struct device *device = analysis->runtime.device;
  const double start = driver_seconds(driver);
  bool is_symmetric = false;
  TRY(resident_matrix_set(device, device, &analysis->matrix, contents->values,
                          &analysis->resident));
  TRY(take_panels(driver, file, contents));
  TRY(keeps_symmetry(driver, &is_symmetric));
  driver->factorization.rounded_apart |= !is_symmetric;
  if (!is_symmetric && !driver->factorization.complete) TRY(refresh_preparation(driver, true));
  TRY(settle_factors(driver));
  driver->factorization.seconds = driver_seconds(driver) - start;
  return ILIUM_OK;
}

/* Moves what was read into the driver, in place of its analysis. */
static ilium_status adopt_staged(struct driver *driver, struct driver *staged,
                                 const struct contents *contents) {
  const ilium_matrix view = view_of(contents, &staged->analysis.matrix);
  if (staged->analysis.approximation.compression > 0 && driver->options.schedule != STRATEGY_BATCH)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the saved factors are compressed, which needs the schedule batch; use that");
  TRY(begin_analysis(driver, &view, false));
  staged->analysis.device_choice = driver->analysis.device_choice;
  staged->analysis.knows_values = true;
  driver->analysis = staged->analysis;
  driver->factorization = staged->factorization;
  staged->analysis = (struct analysis){0};
  driver->context.base = contents->base;
  return ILIUM_OK;
}

/* These two options are read by each verdict, and so must be those that the factors met. */
static void exchange_options(struct options *a, struct options *b) {
  const int singular = a->singular;
  const double threshold = a->pivot_threshold;
  a->singular = b->singular;
  a->pivot_threshold = b->pivot_threshold;
  b->singular = singular;
  b->pivot_threshold = threshold;
}

/* A file, and what has been read of it. */
struct loading {
  struct saved_file file;
  struct driver staged;
  struct contents contents;
};

/* The caller ends the loading, after a failure too. */
static ilium_status begin_loading(struct context *context, const char *path,
                                  struct loading *loading) {
  TRY(file_open(context, path, &loading->file));
  return read_contents(&loading->file, &loading->staged, &loading->contents);
}

static void end_loading(struct loading *loading) {
  contents_free(&loading->contents);
  drop_analysis(&loading->staged);
  file_close(&loading->file);
}

static ilium_status load(struct driver *driver, const char *path, struct loading *loading) {
  const double start = driver_seconds(driver);
  TRY(begin_loading(&driver->context, path, loading));
  TRY(adopt_staged(driver, &loading->staged, &loading->contents));
  driver->analysis.step_seconds[IMPORT] = driver_seconds(driver) - start;
  exchange_options(&driver->options, &loading->staged.options);
  ilium_status status = plan_analysis(driver, &loading->contents, start);
  if (status == ILIUM_OK) status = restore_factors(driver, &loading->file, &loading->contents);
  if (status == ILIUM_OK) return ILIUM_OK;
  exchange_options(&driver->options, &loading->staged.options);
  drop_analysis(driver);
  return status;
}

ilium_status driver_load(struct driver *driver, const char *path) {
  if (driver->peers)
    return FAIL(&driver->context, ILIUM_INVALID,
                "saved factors cannot be loaded on several ranks; load them on one");
  struct loading loading = {0};
  const ilium_status status = load(driver, path, &loading);
  end_loading(&loading);
  return status;
}

ilium_status read_saved_matrix(struct context *context, const char *path, ilium_matrix *view) {
  struct loading loading = {0};
  struct contents *contents = &loading.contents;
  const ilium_status status = begin_loading(context, path, &loading);
  if (status == ILIUM_OK) {
    *view = view_of(contents, &loading.staged.analysis.matrix);
    contents->values = contents->rows = contents->columns = NULL;
  }
  end_loading(&loading);
  return status;
}
