/* Tries the cheap pivots first: the diagonal, and for LU each row's largest entry. If dividing by
 * them leaves no entry above 1, that scaling proves them the best matching, and none is sought. */
#include "prepare/prepare.h"

#include "matrix/lists.h"
#include "prepare/dense_rows.h"
#include "prepare/diagonal.h"
#include "prepare/pairs.h"
#include "prepare/scaling.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <math.h>
#include <string.h>

/* The largest scaled entry with which cheap pivots serve. LU allows only for rounding, since an
 * excess along a chain multiplies. A symmetric matrix has no such direction, and its bound is one
 * under which no pivot would be paired. */
static const double LARGEST_FOR_LU = 1 + 1e-6, LARGEST_FOR_SYMMETRIC = 4;

/* LU keeps the diagonal where this share of the pattern is symmetric. */
static const double MOSTLY_SYMMETRIC = 0.5;

/* Scales and their inverses stay normal numbers. */
enum { LARGEST_EXPONENT = 1020 };

struct work {
  struct context *context;
  const struct matrix *matrix;
  const void *values;
  struct preparation_request request;
  bool symmetric;
  double *pivots; /* sizes, by column */
  int32_t *column_of_row;
  struct weighted rows, transposed; /* `rows` borrows the matrix's lists */
  struct weighted means;            /* so does this: the weights made symmetric */
  struct regions regions;
  struct matching matching;
  int64_t *target; /* for the exponents of its columns */
};

static double power_of_two(int64_t exponent) {
  const int64_t biased = MAX(-LARGEST_EXPONENT, MIN(exponent, LARGEST_EXPONENT)) + DBL_MAX_EXP - 1;
  const uint64_t bits = (uint64_t)biased << (DBL_MANT_DIG - 1);
  double power = 0;
  memcpy(&power, &bits, sizeof power);
  return power;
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

/* Gives each unknown the mean of its row's and its column's exponent. */
static void share_exponents(int32_t n, const struct matching *matching) {
  int64_t *rows = matching->rows.exponents, *columns = matching->columns.exponents;
  for (int32_t k = 0; k < n; k++) rows[k] = columns[k] = (rows[k] + columns[k]) / 2;
}

/* Shares the exponents' range evenly between rows and columns. False if they then lie beyond what a
 * scale can hold. */
static bool centre_exponents(int32_t n, const struct matching *matching) {
  int64_t *rows = matching->rows.exponents, *columns = matching->columns.exponents;
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (int32_t k = 0; k < n; k++) {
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

/* A matching and its exponents, which are equal for rows and columns if those are one matrix. Such
 * a matrix is equilibrated first, which shortens the searches and is a target for the exponents.
 * Shortest paths lower the columns' from there as little as they can, and by symmetry the rows'
 * then lie as near above it. So their mean is tempered already, unless an auction has moved them.
 */
static ilium_status match_and_scale(struct work *work, const struct weighted *rows,
                                    const struct weighted *columns) {
  struct context *context = work->context;
  struct matching *matching = &work->matching;
  const int32_t n = rows->lists.n;
  const bool symmetric = rows == columns;
  matching_free(matching);
  TRY(matching_create(context, n, matching));
  if (!work->target) work->target = NEW(context, int64_t, n);
  if (!work->target) return OUT_OF_MEMORY(context);
  if (symmetric) TRY(scaling_equilibrate(context, rows, rows, matching));
  memcpy(work->target, matching->columns.exponents, sizeof(int64_t) * (size_t)n);
  TRY(matching_find(context, rows, &work->regions, matching));
  if (matching->deficiency == 0) {
    enum division division = DIVIDE_BOTH;
    if (!symmetric) (void)choose_division(work, matching->rows.mates, &division);
    if (!symmetric) TRY(scaling_divide(context, rows, columns, division, matching, work->target));
    if (!symmetric || matching->by_auction)
      TRY(scaling_temper(context, rows, columns, &work->regions, work->target, matching));
    if (symmetric) share_exponents(n, matching);
    if (centre_exponents(n, matching)) return ILIUM_OK;
  }
  memset(matching->rows.exponents, 0, sizeof(int64_t) * (size_t)n);
  memset(matching->columns.exponents, 0, sizeof(int64_t) * (size_t)n);
  return scaling_equilibrate(context, rows, columns, matching);
}

static ilium_status find_means(struct work *work, double *symmetry) {
  const struct pattern *lists = &work->rows.lists;
  work->means = (struct weighted){*lists, NEW(work->context, int32_t, lists->starts[lists->n])};
  if (!work->means.weights) return OUT_OF_MEMORY(work->context);
  *symmetry =
      weights_symmetrize(work->context, &work->rows, &work->transposed, work->means.weights);
  return ILIUM_OK;
}

static ilium_status pair_symmetric(struct work *work, struct preparation *result) {
  const struct weighted *matrix = work->request.rounded_apart ? &work->means : &work->rows;
  double symmetry = 1;
  if (work->request.rounded_apart) TRY(find_means(work, &symmetry));
  TRY(match_and_scale(work, matrix, matrix));
  const int32_t deficiency = work->matching.deficiency;
  if (work->request.rounded_apart && deficiency > 0) { /* the verdict needs the entries as given */
    struct matching given = {0};
    ilium_status status = matching_create(work->context, matrix->lists.n, &given);
    if (status == ILIUM_OK)
      status = matching_find(work->context, &work->rows, &work->regions, &given);
    result->too_unsymmetric = given.deficiency == 0;
    matching_free(&given);
    TRY(status);
  }
  return pairs_choose(work->context, matrix, &work->matching, &result->partner);
}

/* Partners exchange rows. False if an unknown is left single with a zero on the diagonal, as the
 * last of an odd cycle may be. */
static bool exchange_partners(const struct work *work, const int32_t *partner) {
  const struct weighted *means = &work->means;
  for (int32_t i = 0; i < means->lists.n; i++) {
    const int32_t column = work->matching.rows.mates[i] =
        partner && partner[i] >= 0 ? partner[i] : i;
    const int64_t e = pattern_find(&means->lists, i, column);
    if (e < 0 || means->weights[e] == WEIGHT_OF_ZERO) return false;
  }
  return true;
}

/* Sets result->kept_diagonal if the strategy applies. */
static ilium_status try_symmetric_strategy(struct work *work, struct preparation *result) {
  struct context *context = work->context;
  struct matching *matching = &work->matching;
  const int32_t n = work->rows.lists.n;
  double symmetry = 0;
  bool balanced = false;
  TRY(find_means(work, &symmetry));
  if (symmetry < MOSTLY_SYMMETRIC) return ILIUM_OK;
  TRY(weights_favour_diagonal(context, &work->means));
  TRY(match_and_scale(work, &work->means, &work->means));
  if (matching->deficiency > 0) return ILIUM_OK;
  TRY(pairs_choose(context, &work->means, matching, &result->partner));
  if (!exchange_partners(work, result->partner)) return ILIUM_OK;
  TRY(balance_by_similarity(context, &work->rows, &work->transposed, matching, &balanced));
  if (balanced) TRY(scaling_equilibrate(context, &work->rows, &work->transposed, matching));
  result->kept_diagonal = balanced && centre_exponents(n, matching);
  return ILIUM_OK;
}

static ilium_status permute_rows(struct work *work, struct preparation *result) {
  if (!work->request.must_match) TRY(try_symmetric_strategy(work, result));
  if (!result->kept_diagonal) {
    memory_free(result->partner);
    result->partner = NULL;
    TRY(match_and_scale(work, &work->rows, &work->transposed));
  }
  return keep_permutation(work->context, work->rows.lists.n, work->matching.rows.mates, result);
}

static ilium_status weigh(struct work *work) {
  struct context *context = work->context;
  const struct pattern *rows = &work->matrix->rows;
  work->rows = (struct weighted){*rows, NEW(context, int32_t, rows->starts[rows->n])};
  if (!work->rows.weights) return OUT_OF_MEMORY(context);
  FOR_SCALAR(work->matrix->scalar, sizes_weigh)(context, rows, work->values, work->rows.weights);
  if (work->symmetric && !work->request.rounded_apart) return ILIUM_OK;
  return transpose_weights(context, &work->rows, &work->transposed);
}

static void scale_by_exponents(const struct work *work, struct preparation *result) {
  const struct matching *matching = &work->matching;
  const int32_t n = work->rows.lists.n;
#pragma omp parallel for num_threads(context_threads_for(work->context, 8 * (int64_t)n))
  for (int32_t k = 0; k < n; k++) {
    result->row_scale[k] =
        power_of_two(llrint((double)matching->rows.exponents[k] / WEIGHT_OF_TWO));
    result->column_scale[k] =
        power_of_two(llrint((double)matching->columns.exponents[k] / WEIGHT_OF_TWO));
  }
}

static void shrink_dense(const struct work *work, struct preparation *result) {
  const struct pattern *rows = &work->matrix->rows;
  FOR_SCALAR(work->matrix->scalar, shrink_dense_rows)
  (work->context, rows, work->values, result->row_scale, result->column_scale);
  if (work->symmetric)
    memcpy(result->column_scale, result->row_scale, sizeof(double) * (size_t)rows->n);
}

/* Only the search for a matching. Its exponents are no better than the scales of other values, and
 * are trusted no more. */
static ilium_status prepare_roughly(struct work *work, struct preparation *result) {
  struct context *context = work->context;
  struct matching *matching = &work->matching;
  const struct pattern *rows = &work->matrix->rows;
  work->rows = (struct weighted){*rows, NEW(context, int32_t, rows->starts[rows->n])};
  if (!work->rows.weights) return OUT_OF_MEMORY(context);
  FOR_SCALAR(work->matrix->scalar, sizes_weigh_roughly)
  (rows, work->values, work->rows.weights);
  TRY(matching_create(context, rows->n, matching));
  TRY(matching_find(context, &work->rows, &work->regions, matching));
  result->is_rough = matching->deficiency == 0 && centre_exponents(rows->n, matching);
  if (!result->is_rough) {
    memory_free(work->rows.weights);
    work->rows.weights = NULL;
    return ILIUM_OK;
  }
  scale_by_exponents(work, result);
  result->scaling = SCALING_FROM_LAST;
  return keep_permutation(context, rows->n, matching->rows.mates, result);
}

static ilium_status prepare_by_weights(struct work *work, struct preparation *result) {
  const struct matching *matching = &work->matching;
  TRY(weigh(work));
  work->regions.lists = &work->matrix->rows;
  TRY((work->symmetric ? pair_symmetric : permute_rows)(work, result));
  scale_by_exponents(work, result);
  result->matched = true;
  result->deficiency = matching->deficiency;
  while (result->deficiency > 0 && matching->columns.mates[result->unmatched_column] >= 0)
    result->unmatched_column++;
  return ILIUM_OK;
}

static ilium_status prepare(struct work *work, struct preparation *result) {
  const enum method method = work->request.method;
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
  else if (method == METHOD_LU && work->request.may_be_rough)
    TRY(prepare_roughly(work, result));
  else if (method == METHOD_LU)
    TRY(try_largest_entries(work, result, &serves));
  if (!serves && !result->is_rough) TRY(prepare_by_weights(work, result));
  if (work->symmetric && work->request.rounded_apart)
    result->too_unsymmetric |= !method_admits(
        method, FOR_SCALAR(work->matrix->scalar, matrix_inspect_scaled)(
                    work->context, &work->matrix->rows, work->values, result->row_scale));
  if (method != METHOD_CHOLESKY) shrink_dense(work, result);
  return ILIUM_OK;
}

static struct work start_work(struct context *context, const struct matrix *matrix,
                              const void *values, struct preparation_request request) {
  return (struct work){.context = context,
                       .matrix = matrix,
                       .values = values,
                       .request = request,
                       .symmetric = request.method != METHOD_LU};
}

static void work_free(struct work *work) {
  memory_free(work->pivots);
  memory_free(work->target);
  memory_free(work->column_of_row);
  memory_free(work->rows.weights);
  memory_free(work->means.weights);
  memory_free(work->transposed.weights);
  pattern_free(&work->transposed.lists);
  regions_free(&work->regions);
  matching_free(&work->matching);
}

ilium_status prepare_matrix(struct context *context, const struct matrix *matrix,
                            const void *values, struct preparation_request request,
                            struct preparation *preparation) {
  struct work work = start_work(context, matrix, values, request);
  *preparation = (struct preparation){0};
  const ilium_status status = prepare(&work, preparation);
  if (status != ILIUM_OK) preparation_free(preparation);
  work_free(&work);
  return status;
}

static ilium_status equilibrate(struct work *work, enum scaling scaling,
                                struct preparation *result) {
  const struct weighted *columns = work->symmetric ? &work->rows : &work->transposed;
  TRY(weigh(work));
  TRY(matching_create(work->context, work->rows.lists.n, &work->matching));
  for (int32_t k = 0; scaling == SCALING_FROM_LAST && k < work->rows.lists.n; k++) {
    work->matching.rows.exponents[k] = (int64_t)ilogb(result->row_scale[k]) * WEIGHT_OF_TWO;
    work->matching.columns.exponents[k] = (int64_t)ilogb(result->column_scale[k]) * WEIGHT_OF_TWO;
  }
  if (scaling == SCALING_FROM_MEANS)
    TRY(scaling_average(work->context, &work->rows, columns, &work->matching));
  TRY(scaling_equilibrate(work->context, &work->rows, columns, &work->matching));
  scale_by_exponents(work, result);
  shrink_dense(work, result);
  result->scaling = scaling;
  return ILIUM_OK;
}

ilium_status preparation_equilibrate(struct context *context, const struct matrix *matrix,
                                     const void *values, enum method method, enum scaling scaling,
                                     struct preparation *preparation) {
  struct work work =
      start_work(context, matrix, values, (struct preparation_request){.method = method});
  const ilium_status status = equilibrate(&work, scaling, preparation);
  work_free(&work);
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
