/* Tries the cheap pivots first: the diagonal, and for LU each row's largest entry. If dividing by
 * them leaves no entry above 1, that scaling proves them the best matching, and none is sought. */
#include "prepare/prepare.h"

#include "matrix/lists.h"
#include "prepare/pairs.h"
#include "prepare/scaling.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <math.h>

/* The largest scaled entry with which cheap pivots serve. LU allows only for rounding, since an
 * excess along a chain multiplies. A symmetric matrix has no such direction, and its bound is one
 * under which no pivot would be paired. */
static const double LARGEST_FOR_LU = 1 + 1e-6, LARGEST_FOR_SYMMETRIC = 4;

/* Scales and their inverses stay normal numbers. */
enum { LARGEST_EXPONENT = 1020 };

struct work {
  struct context *context;
  const struct matrix *matrix;
  const void *values;
  bool symmetric;
  double *pivots; /* sizes, by column */
  int32_t *column_of_row;
  struct weighted rows, transposed; /* `rows` borrows the matrix's lists */
  struct matching matching;
};

static double power_of_two(int64_t exponent) {
  return ldexp(1, (int)MAX(-LARGEST_EXPONENT, MIN(exponent, LARGEST_EXPONENT)));
}

static void measure_pivots(const struct work *work, const int32_t *column_of_row) {
  FOR_SCALAR(work->matrix->scalar, sizes_of_pivots)
  (work->context, &work->matrix->rows, work->values, column_of_row, work->pivots);
}

/* All divisions give similar matrices, of which the one with the least Frobenius norm is nearest
 * to normal and so likely the best conditioned. True if it leaves no large entry. */
static bool choose_division(const struct work *work, const int32_t *column_of_row,
                            enum division *division) {
  measure_pivots(work, column_of_row);
  const struct survey survey = FOR_SCALAR(work->matrix->scalar, sizes_survey)(
      work->context, &work->matrix->rows, work->values, column_of_row, work->pivots);
  *division = DIVIDE_BOTH;
  for (int way = 0; way < DIVISIONS && !work->symmetric; way++)
    if (survey.squares[way] < survey.squares[*division]) *division = way;
  return sqrt(survey.largest_square[*division]) <=
         (work->symmetric ? LARGEST_FOR_SYMMETRIC : LARGEST_FOR_LU);
}

static void divide_by_pivots(const struct work *work, enum division division,
                             struct preparation *result) {
  const int32_t n = work->matrix->rows.n;
#pragma omp parallel for num_threads(context_threads_for(work->context, 8 * (int64_t)n))
  for (int32_t j = 0; j < n; j++) {
    int bits = 0; /* the pivot is just under 2 to this power */
    (void)frexp(work->pivots[j], &bits);
    const double scale = power_of_two(division == DIVIDE_BOTH ? -(bits >> 1) : -bits);
    result->row_scale[result->row_of_column ? result->row_of_column[j] : j] =
        division == DIVIDE_COLUMNS ? 1 : scale;
    result->column_scale[j] = division == DIVIDE_ROWS ? 1 : scale;
  }
}

/* Gives the columns that lack a row the rows that lack a column, in order. */
static ilium_status keep_permutation(struct context *context, int32_t n,
                                     const int32_t *column_of_row, struct preparation *result) {
  int32_t *row_of_column = result->row_of_column = NEW(context, int32_t, n);
  if (!row_of_column) return OUT_OF_MEMORY(context);
  for (int32_t j = 0; j < n; j++) row_of_column[j] = -1;
  for (int32_t i = 0; i < n; i++)
    if (column_of_row[i] >= 0) row_of_column[column_of_row[i]] = i;
  bool moved = false;
  for (int32_t j = 0, spare = 0; j < n; j++) {
    for (; row_of_column[j] < 0; spare++)
      if (column_of_row[spare] < 0) row_of_column[j] = spare;
    moved |= row_of_column[j] != j;
  }
  if (!moved) {
    memory_free(row_of_column);
    result->row_of_column = NULL;
  }
  return ILIUM_OK;
}

static ilium_status try_largest_entries(struct work *work, struct preparation *result,
                                        bool *serves) {
  struct context *context = work->context;
  const int32_t n = work->matrix->rows.n;
  int32_t *column_of_row = work->column_of_row = NEW(context, int32_t, n), count = 0;
  uint8_t *taken = NEW_ZEROED(context, uint8_t, n);
  const bool allocated = column_of_row && taken;
  if (allocated) {
    FOR_SCALAR(work->matrix->scalar, sizes_largest)
    (context, &work->matrix->rows, work->values, column_of_row);
    while (count < n && column_of_row[count] >= 0 && !taken[column_of_row[count]]++) count++;
  }
  memory_free(taken);
  if (!allocated) return OUT_OF_MEMORY(context);
  enum division division = DIVIDE_BOTH;
  *serves = count == n && choose_division(work, column_of_row, &division);
  if (!*serves) return ILIUM_OK;
  TRY(keep_permutation(context, n, column_of_row, result));
  divide_by_pivots(work, division, result);
  return ILIUM_OK;
}

static ilium_status transpose_weights(struct context *context, const struct weighted *matrix,
                                      struct weighted *transposed) {
  const int64_t entries = matrix->lists.starts[matrix->lists.n];
  int64_t *origins = NULL;
  transposed->weights = NEW(context, int32_t, entries);
  if (!transposed->weights) return OUT_OF_MEMORY(context);
  TRY(pattern_transpose(context, &matrix->lists, &transposed->lists, &origins));
#pragma omp parallel for num_threads(context_threads_for(context, entries))
  for (int64_t e = 0; e < entries; e++) transposed->weights[e] = matrix->weights[origins[e]];
  memory_free(origins);
  return ILIUM_OK;
}

/* Shares the exponents evenly between rows and columns: each unknown's for a symmetric matrix, and
 * otherwise their range. False if they then lie beyond what a scale can hold. */
static bool centre_exponents(const struct work *work) {
  const int32_t n = work->matrix->rows.n;
  int64_t *rows = work->matching.rows.exponents, *columns = work->matching.columns.exponents;
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (int32_t k = 0; k < n; k++) {
    if (work->symmetric) rows[k] = columns[k] = (rows[k] + columns[k]) / 2;
    low = MIN(low, MIN(rows[k], -columns[k]));
    high = MAX(high, MAX(rows[k], -columns[k]));
  }
  const int64_t middle = (low + high) / 2;
  for (int32_t k = 0; middle != 0 && k < n; k++) {
    rows[k] -= middle;
    columns[k] += middle;
  }
  return high - middle <= (int64_t)LARGEST_EXPONENT * WEIGHT_OF_TWO;
}

static ilium_status choose_exponents(struct work *work) {
  struct context *context = work->context;
  struct matching *matching = &work->matching;
  if (!work->symmetric) TRY(transpose_weights(context, &work->rows, &work->transposed));
  const struct weighted *columns = work->symmetric ? &work->rows : &work->transposed;
  if (matching->deficiency == 0) {
    enum division division = DIVIDE_BOTH;
    if (!work->symmetric) (void)choose_division(work, matching->rows.mates, &division);
    TRY(scaling_temper(context, &work->rows, columns, division, matching));
    if (centre_exponents(work)) return ILIUM_OK;
  }
  return scaling_equilibrate(context, &work->rows, columns, matching);
}

static ilium_status match_and_scale(struct work *work, struct preparation *result) {
  struct context *context = work->context;
  const struct pattern *rows = &work->matrix->rows;
  const struct matching *matching = &work->matching;
  work->rows = (struct weighted){*rows, NEW(context, int32_t, rows->starts[rows->n])};
  if (!work->rows.weights) return OUT_OF_MEMORY(context);
  FOR_SCALAR(work->matrix->scalar, sizes_weigh)(context, rows, work->values, work->rows.weights);
  TRY(matching_find(context, &work->rows, &work->matching));
  TRY(choose_exponents(work));
#pragma omp parallel for num_threads(context_threads_for(context, 8 * (int64_t)rows->n))
  for (int32_t k = 0; k < rows->n; k++) {
    result->row_scale[k] =
        power_of_two(llrint((double)matching->rows.exponents[k] / WEIGHT_OF_TWO));
    result->column_scale[k] =
        power_of_two(llrint((double)matching->columns.exponents[k] / WEIGHT_OF_TWO));
  }
  result->deficiency = matching->deficiency;
  while (result->deficiency > 0 && matching->columns.mates[result->unmatched_column] >= 0)
    result->unmatched_column++;
  return work->symmetric ? pairs_choose(context, &work->rows, matching, &result->partner)
                         : keep_permutation(context, rows->n, matching->rows.mates, result);
}

static ilium_status prepare(struct work *work, enum method method, struct preparation *result) {
  const int32_t n = work->matrix->rows.n;
  result->row_scale = NEW(work->context, double, n);
  result->column_scale = NEW(work->context, double, n);
  work->pivots = NEW(work->context, double, n);
  if (!result->row_scale || !result->column_scale || !work->pivots)
    return OUT_OF_MEMORY(work->context);
  enum division division = DIVIDE_BOTH;
  if (method == METHOD_CHOLESKY) measure_pivots(work, NULL);
  bool serves = method == METHOD_CHOLESKY || choose_division(work, NULL, &division);
  if (serves)
    divide_by_pivots(work, division, result);
  else if (method == METHOD_LU)
    TRY(try_largest_entries(work, result, &serves));
  return serves ? ILIUM_OK : match_and_scale(work, result);
}

ilium_status prepare_matrix(struct context *context, const struct matrix *matrix,
                            const void *values, enum method method,
                            struct preparation *preparation) {
  struct work work = {
      .context = context, .matrix = matrix, .values = values, .symmetric = method != METHOD_LU};
  *preparation = (struct preparation){0};
  const ilium_status status = prepare(&work, method, preparation);
  if (status != ILIUM_OK) preparation_free(preparation);
  memory_free(work.pivots);
  memory_free(work.column_of_row);
  memory_free(work.rows.weights);
  memory_free(work.transposed.weights);
  pattern_free(&work.transposed.lists);
  matching_free(&work.matching);
  return status;
}

void preparation_free(struct preparation *preparation) {
  if (!preparation) return;
  memory_free(preparation->row_of_column);
  memory_free(preparation->partner);
  memory_free(preparation->row_scale);
  memory_free(preparation->column_scale);
  *preparation = (struct preparation){0};
}
