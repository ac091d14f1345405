/* What a set of values decides: the method, and the preparation for it. */
#include "device/cpu/blocks/lean.h"
#include "driver/batch/batch.h"
#include "driver/blocks.h"
#include "prepare/definite.h"
#include "support/memory.h"
#include "support/uniform.h"

#include <string.h>

ilium_status choose_method(struct driver *driver, struct value_facts facts, enum method *method) {
  const int choice = driver->analysis.method_choice;
  const bool in_blocks = driver->analysis.layout_choice == LAYOUT_BLOCKS;
  const bool is_complex = scalar_is_complex(driver->analysis.matrix.scalar);
  const bool may_be_definite = facts.hermitian && facts.positive_diagonal;
  if (choice == CHOOSE_CHOLESKY && !may_be_definite)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the method cholesky needs a positive definite matrix, and this one %s; use the "
                "method auto",
                facts.hermitian ? "has a diagonal entry that is not positive"
                : is_complex    ? "is not Hermitian"
                                : "is not symmetric");
  if (choice == CHOOSE_LDLT && !facts.symmetric && !facts.hermitian)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the method ldlt needs a symmetric or Hermitian matrix, and this one is neither; "
                "use the method auto");
  if (choice == CHOOSE_LDLT && in_blocks)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the method ldlt needs the layout fronts; use the method auto or the layout auto");
  if (choice == CHOOSE_LU || (choice == CHOOSE_AUTO && in_blocks) ||
      !(facts.symmetric || facts.hermitian))
    *method = METHOD_LU;
  else if (choice != CHOOSE_LDLT && may_be_definite)
    *method = METHOD_CHOLESKY;
  else
    *method = is_complex && facts.hermitian ? METHOD_LDLH : METHOD_LDLT;
  return ILIUM_OK;
}

/* A sum of scrambled words, so that threads may share it. */
static uint64_t fingerprint_of(const struct context *context, const struct matrix *matrix,
                               const void *values) {
  const int64_t bytes = matrix->rows.starts[matrix->rows.n] * (int64_t)scalar_size(matrix->scalar);
  const int64_t words = bytes / (int64_t)sizeof(uint64_t);
  uint64_t sum = 0;
  if (bytes % sizeof sum) memcpy(&sum, (const char *)values + bytes - sizeof(float), sizeof(float));
#pragma omp parallel for reduction(+ : sum) num_threads(context_threads_for(context, words))
  for (int64_t k = 0; k < words; ++k) {
    uint64_t word;
    memcpy(&word, (const char *)values + k * (int64_t)sizeof word, sizeof word);
    sum += scrambled(word + (uint64_t)(k + 1) * 0x9e3779b97f4a7c15);
  }
  return sum;
}

static bool same_array(const void *a, const void *b, int32_t n, size_t size) {
  return a && b ? memcmp(a, b, (size_t)n * size) == 0 : a == b;
}

/* Drops whatever the new preparation outdates. */
static void replace_preparation(struct driver *driver, enum method method,
                                const struct preparation *fresh) {
  struct analysis *analysis = &driver->analysis;
  struct preparation *old = &analysis->preparation;
  const int32_t n = analysis->matrix.rows.n;
  /* An amended tree may have parted rows from their columns, or pairs, as its own method liked.
   * Under scales that were only carried over, it may have chosen poorly. */
  const bool same_tree =
      !(analysis->amended && old->scaling == SCALING_FROM_LAST) &&
      same_array(fresh->row_of_column, old->row_of_column, n, sizeof(int32_t)) &&
      same_array(fresh->partner, old->partner, n, sizeof(int32_t)) &&
      (method == analysis->method || !(analysis->amended || analysis->inner_tree));
  const bool same_factors = same_tree && method == analysis->method &&
                            same_array(fresh->row_scale, old->row_scale, n, sizeof(double)) &&
                            same_array(fresh->column_scale, old->column_scale, n, sizeof(double));
  if (!same_tree) drop_tree(driver);
  if (method != analysis->method) drop_plan(driver);
  if (!same_factors) driver->factorization.complete = analysis->approximation.probe.ready = false;
  preparation_free(old);
  *old = *fresh;
  analysis->scaled = false;
  analysis->method = method;
  analysis->knows_values = true;
}

/* The first factorization mostly has the values of the analysis, and a matching is too dear to be
 * found twice. */
static bool is_prepared(const struct driver *driver, const void *values, enum method method) {
  const struct analysis *analysis = &driver->analysis;
  return analysis->preparation.matched && method == analysis->method &&
         !(analysis->must_match && analysis->preparation.kept_diagonal) &&
         (analysis->scaling != SCALING_MATCHED ||
          analysis->preparation.scaling == SCALING_MATCHED) &&
         analysis->fingerprint == fingerprint_of(&driver->context, &analysis->matrix, values);
}

static ilium_status adopt_with_facts(struct driver *driver, const void *values,
                                     struct value_facts facts, bool *adopted) {
  struct context *context = &driver->context;
  struct analysis *analysis = &driver->analysis;
  enum method method = METHOD_LU;
  TRY(choose_method(driver, facts, &method));
  driver->factorization.rounded_apart = facts.rounded_apart;
  *adopted = is_prepared(driver, values, method);
  if (*adopted) return ILIUM_OK;
  const struct preparation_request request = {method, facts.rounded_apart, analysis->must_match,
                                              !analysis->done && analysis->may_be_circuit &&
                                                  !factors_are_approximate(analysis) &&
                                                  may_skip_tree(driver, method)};
  struct preparation fresh = {0};
  TRY(prepare_matrix(context, &analysis->matrix, values, request, &fresh));
  *adopted = !fresh.too_unsymmetric;
  if (!*adopted) {
    preparation_free(&fresh);
    return ILIUM_OK;
  }
  analysis->fingerprint = fingerprint_of(context, &analysis->matrix, values);
  replace_preparation(driver, method, &fresh);
  return ILIUM_OK;
}

ilium_status adopt_values(struct driver *driver, const void *values, bool may_be_definite) {
  struct context *context = &driver->context;
  const struct matrix *matrix = &driver->analysis.matrix;
  struct value_facts facts;
  bool adopted = false;
  TRY(FOR_SCALAR(matrix->scalar, matrix_find_facts)(context, &matrix->rows, values, &facts));
  if (!facts.finite || matrix->symmetry != ILIUM_GENERAL)
    TRY(FOR_SCALAR(matrix->scalar, matrix_check_values)(context, matrix, values));
  facts.positive_diagonal &= may_be_definite;
  if (facts.hermitian && facts.positive_diagonal && driver->analysis.method_choice == CHOOSE_AUTO)
    TRY(FOR_SCALAR(matrix->scalar, refute_definiteness)(context, &matrix->rows, values,
                                                        &facts.positive_diagonal));
  TRY(adopt_with_facts(driver, values, facts, &adopted));
  if (!adopted)
    TRY(adopt_with_facts(driver, values, (struct value_facts){.finite = true}, &adopted));
  struct analysis *analysis = &driver->analysis;
  struct preparation *preparation = &analysis->preparation;
  if (!preparation->matched || preparation->scaling == analysis->scaling) return ILIUM_OK;
  driver->factorization.complete = analysis->approximation.probe.ready = analysis->scaled = false;
  return preparation_equilibrate(context, matrix, values, analysis->method, analysis->scaling,
                                 preparation);
}

ilium_status adopt_scales(struct driver *driver, const void *values) {
  struct analysis *analysis = &driver->analysis;
  if (analysis->fingerprint == fingerprint_of(&driver->context, &analysis->matrix, values)) {
    driver->factorization.fresh = analysis->preparation.scaling == analysis->scaling;
    return ILIUM_OK;
  }
  analysis->fingerprint = 0;
  driver->factorization.complete = analysis->approximation.probe.ready = analysis->scaled = false;
  TRY(FOR_SCALAR(analysis->matrix.scalar, matrix_check_values)(&driver->context, &analysis->matrix,
                                                               values));
  return preparation_equilibrate(&driver->context, &analysis->matrix, values, analysis->method,
                                 SCALING_FROM_LAST, &analysis->preparation);
}

/* A switch moves an entry up and down by decades for as long as a simulation lasts. Scales that
 * only fall come to rest where they fit both ends, and an equilibration's would follow each move.
 */
ilium_status trim_scales(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  struct preparation *preparation = &analysis->preparation;
  const struct matrix_tables *matrix = &analysis->resident.rows;
  double *largest = NEW_ZEROED(&driver->context, double, 2 * (int64_t)matrix->n);
  if (!largest) return OUT_OF_MEMORY(&driver->context);
  FOR_SCALAR(matrix->scalar, lean_trim_scales)
  (matrix, &analysis->factors.layout.blocks.lean, largest, preparation->row_scale,
   preparation->column_scale);
  memory_free(largest);
  if (analysis->method != METHOD_LU)
    memcpy(preparation->column_scale, preparation->row_scale, sizeof(double) * (size_t)matrix->n);
  preparation->scaling = SCALING_FROM_LAST;
  analysis->fingerprint = 0;
  analysis->approximation.probe.ready = analysis->scaled = false;
  return ILIUM_OK;
}

const struct matrix_tables *scaled_rows(struct analysis *analysis) {
  struct matrix_tables *rows = &analysis->resident.rows;
  rows->scales =
      analysis->scaled && analysis->factors.row_scale ? analysis->factors.tables.row_scale : NULL;
  return rows;
}

/* A declared triangle makes the matrix symmetric whatever its values. Only a real diagonal makes it
 * Hermitian. */
bool symmetry_needs_checking(const struct analysis *analysis) {
  const ilium_symmetry declared = analysis->matrix.symmetry;
  const bool is_complex = scalar_is_complex(analysis->matrix.scalar);
  if (analysis->batch)
    return analysis->method != METHOD_LU && (is_complex || !analysis->batch->declared_symmetric);
  if (is_complex && (declared == ILIUM_HERMITIAN || method_conjugates(analysis->method)))
    return true;
  return analysis->method != METHOD_LU && declared != ILIUM_SYMMETRIC &&
         declared != ILIUM_HERMITIAN;
}

bool facts_fit(struct driver *driver, struct value_facts facts) {
  const struct analysis *analysis = &driver->analysis;
  driver->factorization.rounded_apart = facts.rounded_apart;
  return method_admits(analysis->method, facts) && (analysis->matrix.symmetry != ILIUM_HERMITIAN ||
                                                    (facts.hermitian && !facts.rounded_apart));
}

ilium_status keeps_symmetry(struct driver *driver, bool *kept) {
  struct analysis *analysis = &driver->analysis;
  struct value_facts facts = {.symmetric = true, .hermitian = true};
  if (symmetry_needs_checking(analysis) && !is_known_hermitian(analysis))
    TRY(ON(analysis->runtime.device, inspect, scaled_rows(analysis), &facts));
  *kept = facts_fit(driver, facts);
  return ILIUM_OK;
}
