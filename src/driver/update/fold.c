/* When and how the changed matrix is factored itself, and the way back to the caller's. */
#include "driver/blocks.h"
#include "driver/update/update.h"
#include "support/memory.h"

/* Seconds on one core: of a correction for each unknown, of a substitution for each entry of L, and
 * of an analysis for each entry of the matrix. Only their ratios to a factorization matter. A clock
 * would be more exact, but results would not repeat. */
static const double CORRECTION_SECONDS = 2e-9, SUBSTITUTION_SECONDS = 1.5e-9,
                    ANALYSIS_SECONDS = 2e-7;

/* Each holds two vectors, so their memory has a bound too. */
enum { MOST_SPARSE_CORRECTIONS = 64 };

bool has_pending_change(const struct driver *driver) {
  return driver->analysis.update && driver->analysis.update->is_pending;
}

const struct matrix *given_matrix(const struct driver *driver) {
  const struct update *update = driver->analysis.update;
  return update && update->given.rows.starts ? &update->given : &driver->analysis.matrix;
}

void charge_passes(struct driver *driver, int64_t passes) {
  struct update *update = driver->analysis.update;
  update->spent += CORRECTION_SECONDS * driver->analysis.matrix.rows.n * (double)passes *
                   (double)update->sparse_corrections;
}

/* Folding once the corrections have cost as much is never worse than twice the best choice. */
bool folding_pays(const struct driver *driver, int64_t terms) {
  const struct analysis *analysis = &driver->analysis;
  const struct update *update = analysis->update;
  const double entries = (double)analysis->resident.rows.entries;
  const double pass = SUBSTITUTION_SECONDS * (double)analysis->tree.column_count_sum;
  const bool analyzes = update->outgrew || update->change.dense_count > 0;
  /* A fold ends with an examination, of about two passes. */
  const double fold = cpu_seconds(driver) + 2 * pass + (analyzes ? ANALYSIS_SECONDS * entries : 0);
  return update->sparse_corrections + terms > MOST_SPARSE_CORRECTIONS ||
         update->spent + (double)terms * pass > fold;
}

/* The change need keep neither the symmetry that was declared, nor the method that was named. */
static ilium_status factor_entries(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  struct update *update = analysis->update;
  const double start = driver_seconds(driver);
  analysis->matrix.symmetry = ILIUM_GENERAL;
  if (analysis->method_choice != CHOOSE_LU) analysis->method_choice = CHOOSE_AUTO;
  if (update->outgrew) {
    drop_tree(driver);
    analysis->knows_values = update->outgrew = false;
    update->tree_is_grown = true;
  }
  analysis->was_examined = update->is_pending = false;
  const ilium_status status = factor_resident(driver);
  driver->factorization.seconds = driver_seconds(driver) - start;
  return status;
}

ilium_status factor_changed(struct driver *driver) {
  struct update *update = driver->analysis.update;
  const bool borders = update->change.dense_count > 0;
  change_drop_corrections(&update->change);
  drop_bordered(update);
  update->spent = update->log_determinant = 0;
  update->sparse_corrections = update->more_negative = 0;
  update->determinant_sign = 1;
  update->is_hermitian = !borders;
  driver->factorization = (struct factorization){0};
  const ilium_status status = borders ? factor_bordered(driver) : factor_entries(driver);
  update->must_fold = status != ILIUM_OK && status != ILIUM_SINGULAR;
  update->is_pending |= update->must_fold;
  return status;
}

ilium_status fold_change(struct driver *driver) {
  if (!has_pending_change(driver)) return ILIUM_OK;
  if (driver->analysis.update->change.dense_count > 0)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the factors cannot take in an update with dense columns, which would fill the "
                "matrix; use ilium_solve, or factor again without it");
  TRY(enter_device(driver));
  return factor_changed(driver);
}

ilium_status fold_if_due(struct driver *driver, int64_t passes) {
  if (!has_pending_change(driver)) return ILIUM_OK;
  const struct update *update = driver->analysis.update;
  charge_passes(driver, passes);
  if (!update->must_fold && !(update->sparse_corrections > 0 && folding_pays(driver, 0)))
    return ILIUM_OK;
  TRY(enter_device(driver));
  return factor_changed(driver);
}

/* Corrections never speak against the matrix. Its own factors do. */
ilium_status doubt_change(struct driver *driver, bool missed, bool *retried) {
  *retried = false;
  if (driver->analysis.update->change.count == 0)
    return missed ? doubt_bordered(driver, retried) : ILIUM_OK;
  if (!missed) TRY(examine_factors(driver));
  *retried = missed || is_singular(driver);
  return *retried ? factor_changed(driver) : ILIUM_OK;
}

static void restore_pattern(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  struct update *update = analysis->update;
  if (update->tree_is_grown) drop_tree(driver);
  resident_matrix_free(&analysis->resident);
  matrix_free(&analysis->matrix);
  analysis->matrix = update->given;
  analysis->resident = update->given_resident;
}

void drop_update(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  struct update *update = analysis->update;
  if (!update) return;
  if (update->given.rows.starts) restore_pattern(driver);
  analysis->matrix.symmetry = update->symmetry;
  analysis->method_choice = update->method_choice;
  analysis->knows_values &= !update->tree_is_grown && analysis->method == update->method;
  drop_bordered(update);
  change_free(&update->change);
  memory_free(update->entries);
  memory_free(update->host_values);
  memory_free(update);
  analysis->update = NULL;
  driver->factorization = (struct factorization){0};
}
