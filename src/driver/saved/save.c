/* Gathers what a file holds of a driver's matrix and factors, and writes it. */
#include "driver/blocks.h"
#include "driver/saved/contents.h"
#include "support/convert.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>
#include <strings.h>

ilium_status check_saved_name(struct context *context, const char *path) {
  const char *extension = strrchr(path, '.');
  if (strcmp(path, "-") != 0 && !(extension && strcasecmp(extension, ".gz") == 0)) return ILIUM_OK;
  return FAIL(context, ILIUM_INVALID,
              "%.300s: factors are saved to a plain file, not to - or .gz; give another name",
              path);
}

static ilium_status check_savable(struct driver *driver, const char *path) {
  const struct analysis *analysis = &driver->analysis;
  const char *obstacle = analysis->batch   ? "a batch"
                         : analysis->schur ? "a Schur complement"
                         : driver->peers   ? "several ranks"
                                           : NULL;
  if (obstacle)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the factors of %s cannot be saved; factor one whole matrix on one rank", obstacle);
  if (analysis->update)
    return FAIL(&driver->context, ILIUM_INVALID,
                "factors cannot be saved after an update; save them before it, or factor the "
                "changed matrix itself");
  TRY(check_saved_name(&driver->context, path));
  if (check_usable(driver) == ILIUM_OK) return ILIUM_OK;
  return FAIL(&driver->context, ILIUM_INVALID,
              "there are no factors to save; ilium_factor must succeed first");
}

/* Only the sum of duplicates is known. The first takes it, and the others take -0, which changes
 * no bit of a sum. */
static void list_row(const struct matrix *matrix, const char *values, int32_t i,
                     const struct contents *contents) {
  const size_t size = scalar_size(matrix->scalar);
  const int64_t *starts = matrix->source_starts;
  for (int64_t e = matrix->rows.starts[i]; e < matrix->rows.starts[i + 1]; ++e) {
    const int64_t first = starts ? starts[e] : e, end = starts ? starts[e + 1] : e + 1;
    for (int64_t s = first; s < end; ++s) {
      const int64_t source = matrix->sources ? matrix->sources[s] : 2 * s, place = source / 2;
      if (source % 2) continue;
      contents->rows[place] = i;
      contents->columns[place] = matrix->rows.indices[e];
      if (s == first)
        memcpy((char *)contents->values + place * size, values + e * size, size);
      else
        FOR_SCALAR(matrix->scalar, scalar_write)(contents->values, place, -(double complex)0);
    }
  }
}

static ilium_status list_entries(struct driver *driver, struct contents *contents) {
  struct context *context = &driver->context;
  const struct matrix *matrix = &driver->analysis.matrix;
  contents->rows = NEW(context, int32_t, matrix->given_count);
  contents->columns = NEW(context, int32_t, matrix->given_count);
  contents->values = memory_allocate(context, matrix->given_count, scalar_size(matrix->scalar));
  if (!contents->rows || !contents->columns || !contents->values) return OUT_OF_MEMORY(context);
  const void *values = NULL;
  void *owned = NULL;
  const ilium_status status = fetch_values(driver, &values, &owned);
  for (int32_t i = 0; status == ILIUM_OK && i < matrix->rows.n; ++i)
    list_row(matrix, values, i, contents);
  memory_free(owned);
  return status;
}

/* Kernels write a coupling only where a pair begins. */
static ilium_status list_pivots(const struct factors *factors, struct pivots *pivots) {
  TRY(factors_fetch_pivots(factors, pivots));
  for (int32_t k = 0; k < pivots->n; ++k)
    if (!pivots->paired[k]) FOR_SCALAR(pivots->scalar, scalar_write)(pivots->couplings, k, 0);
  return ILIUM_OK;
}

static ilium_status gather_contents(struct driver *driver, struct contents *contents) {
  const struct analysis *analysis = &driver->analysis;
  const struct tree *tree = &analysis->tree;
  contents->sizes = (struct saved_sizes){.n = tree->n,
                                         .entries = analysis->matrix.given_count,
                                         .fronts = tree->front_count,
                                         .borders = tree->border_starts[tree->front_count],
                                         .has_matching = analysis->preparation.row_of_column,
                                         .has_partners = analysis->preparation.partner,
                                         .has_given_order = analysis->given_order,
                                         .has_sequence = uses_blocks(analysis)};
  contents->base = driver->context.base;
  contents->on_gpu = analysis->runtime.device == &driver->gpu;
  if (contents->on_gpu) TRY(open_gpu(driver));
  TRY(list_entries(driver, contents));
  if (uses_blocks(analysis) || analysis->factors.compresses || analysis->factors.parts ||
      tree->n == 0)
    return ILIUM_OK;
  contents->sizes.tile = analysis->factors.layout.tiling.tile;
  contents->sizes.side_scalars = count_side_scalars(tree);
  TRY(list_pivots(&analysis->factors, &contents->pivots));
  return measure_pass_error(driver, &contents->pass_error);
}

static ilium_status write_file(struct driver *driver, struct saved_file *file,
                               struct contents *contents) {
  TRY(output_open(&driver->context, file->path, file->output));
  TRY(gather_contents(driver, contents));
  TRY(write_contents(file, driver, contents));
  TRY(contents->sizes.tile > 0 ? move_panels(file, contents, &driver->analysis.factors)
                               : file_end_part(file, "the panels"));
  return output_commit(file->output);
}

ilium_status driver_save(struct driver *driver, const char *path) {
  TRY(check_savable(driver, path));
  TRY(forgo_single(driver));
  TRY(forgo_annex(driver));
  struct output output = {0};
  struct saved_file file = {
      .context = &driver->context, .path = path, .output = &output, .descriptor = -1};
  struct contents contents = {0};
  const ilium_status status = write_file(driver, &file, &contents);
  contents_free(&contents);
  output_close(&output);
  return status;
}
