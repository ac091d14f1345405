/* From a view to a matrix. Sorted rows without duplicates are only checked and copied. Any other
 * view is spread into rows by a stable counting sort, after which each row is ordered by column
 * and then by source, so that duplicates are summed in the order in which they were given. */
#include "matrix/lists.h"
#include "matrix/view.h"
#include "support/memory.h"
#include "support/numbers.h"

/* Rows up to this long are sorted by insertion, and longer ones as heaps. */
enum { SHORT_ROW = 48 };

/* Copies one row of a CSR view, and tells whether its columns rise strictly and are in range. */
static bool copy_row(const ilium_matrix *view, int64_t begin, int64_t end, int32_t *indices) {
  const ilium_matrix own = *view; /* which the stores below cannot alias */
  if (begin == end) return true;
  int falls = 0;
  for (int64_t e = indices == own.columns ? end : begin; e < end; e++)
    indices[e] = (int32_t)((uint64_t)view_raw(&own, own.columns, e) - own.base);
  for (int64_t e = begin + 1; e < end; e++)
    falls |= view_raw(&own, own.columns, e) <= view_raw(&own, own.columns, e - 1);
  return !falls && view_raw(&own, own.columns, begin) >= own.base &&
         view_raw(&own, own.columns, end - 1) < own.n + own.base;
}

static bool copy_if_canonical(const struct context *context, const ilium_matrix *view,
                              struct pattern *rows) {
#pragma omp parallel for num_threads(context_threads_for(context, rows->n))
  for (int32_t i = 0; i <= rows->n; i++) rows->starts[i] = view_read(view, view->rows, i);
  const int parts = pattern_threads(context, rows);
  int failures = 0;
#pragma omp parallel for reduction(+ : failures) num_threads(parts)
  for (int part = 0; part < parts; part++) {
    int32_t i = pattern_part_start(rows, part, parts);
    const int32_t end = pattern_part_start(rows, part + 1, parts);
    while (i < end && copy_row(view, rows->starts[i], rows->starts[i + 1], rows->indices)) i++;
    failures += i < end;
  }
  return failures == 0;
}

static inline void deposit(struct matrix *matrix, int64_t *cursors, int32_t row, int32_t column,
                           int64_t source) {
  const int64_t place = cursors[row]++;
  if (!matrix->sources) return;
  matrix->rows.indices[place] = column;
  matrix->sources[place] = source;
}

/* Walks a part of the stored entries, with their mirror images. It only counts them while the
 * matrix has no sources. */
static void spread_part(const ilium_matrix *view, const struct buckets *buckets, int part,
                        struct matrix *matrix) {
  const int64_t begin = matrix->given_count * part / buckets->parts;
  const int64_t end = matrix->given_count * (part + 1) / buckets->parts;
  const bool compressed = view->format != ILIUM_TRIPLETS;
  int64_t *cursors = buckets_cursors(buckets, part);
  int32_t line = compressed ? view_line_of(view, begin) : 0;
  for (int64_t e = begin; e < end; e++) {
    while (compressed && view_read(view, view_starts(view), line + 1) <= e) line++;
    const int32_t i = view->format == ILIUM_CSR ? line : (int32_t)view_read(view, view->rows, e);
    const int32_t j = view->format == ILIUM_CSC ? line : (int32_t)view_read(view, view->columns, e);
    deposit(matrix, cursors, i, j, 2 * e);
    if (view->symmetry != ILIUM_GENERAL && i != j) deposit(matrix, cursors, j, i, 2 * e + 1);
  }
}

static void spread(const ilium_matrix *view, const struct buckets *buckets, struct matrix *matrix) {
#pragma omp parallel for num_threads(buckets->threads)
  for (int part = 0; part < buckets->parts; part++) spread_part(view, buckets, part, matrix);
}

static ilium_status spread_into_rows(struct context *context, const ilium_matrix *view,
                                     struct matrix *matrix) {
  struct pattern *rows = &matrix->rows;
  struct buckets buckets = {0};
  TRY(buckets_create(context, rows->n, matrix->given_count, &buckets));
  spread(view, &buckets, matrix);
  buckets_settle(&buckets, rows->starts);
  if (!rows->indices) rows->indices = NEW(context, int32_t, rows->starts[rows->n]);
  matrix->sources = NEW(context, int64_t, rows->starts[rows->n]);
  const bool allocated = rows->indices && matrix->sources;
  if (allocated) spread(view, &buckets, matrix);
  buckets_free(&buckets);
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

struct row {
  int32_t *columns;
  int64_t *sources;
  int64_t length;
};

static bool precedes(struct row row, int64_t a, int64_t b) {
  return row.columns[a] != row.columns[b] ? row.columns[a] < row.columns[b]
                                          : row.sources[a] < row.sources[b];
}

static void exchange(struct row row, int64_t a, int64_t b) {
  const int32_t column = row.columns[a];
  const int64_t source = row.sources[a];
  row.columns[a] = row.columns[b];
  row.sources[a] = row.sources[b];
  row.columns[b] = column;
  row.sources[b] = source;
}

static void sift_down(struct row heap, int64_t top) {
  for (int64_t child = 2 * top + 1; child < heap.length; top = child, child = 2 * top + 1) {
    if (child + 1 < heap.length && precedes(heap, child, child + 1)) child++;
    if (!precedes(heap, top, child)) return;
    exchange(heap, top, child);
  }
}

static void sort_row(struct row row) {
  int64_t sorted = 1;
  while (sorted < row.length && row.columns[sorted - 1] <= row.columns[sorted]) sorted++;
  if (sorted >= row.length || row.length <= SHORT_ROW) {
    for (; sorted < row.length; sorted++)
      for (int64_t k = sorted; k > 0 && precedes(row, k, k - 1); k--) exchange(row, k, k - 1);
    return;
  }
  for (int64_t top = row.length / 2 - 1; top >= 0; top--) sift_down(row, top);
  while (--row.length > 0) {
    exchange(row, 0, row.length);
    sift_down(row, 0);
  }
}

/* Sorts every row and writes the starts that the rows will have without duplicates. */
static void sort_rows(const struct context *context, struct matrix *matrix,
                      int64_t *distinct_starts) {
  const struct pattern *rows = &matrix->rows;
#pragma omp parallel for schedule(dynamic, 512) num_threads(pattern_threads(context, rows))
  for (int32_t i = 0; i < rows->n; i++) {
    const int64_t begin = rows->starts[i];
    const struct row row = {rows->indices + begin, matrix->sources + begin,
                            rows->starts[i + 1] - begin};
    sort_row(row);
    int64_t distinct = row.length;
    for (int64_t k = 1; k < row.length; k++) distinct -= row.columns[k] == row.columns[k - 1];
    distinct_starts[i + 1] = distinct;
  }
  lengths_to_starts(distinct_starts, rows->n);
}

/* A place with a direct and a mirrored source was given on both sides of the diagonal. */
static ilium_status check_one_triangle(struct context *context, const struct matrix *matrix,
                                       int base) {
  const struct pattern *rows = &matrix->rows;
  for (int32_t i = 0; i < rows->n; i++)
    for (int64_t e = rows->starts[i] + 1; e < rows->starts[i + 1]; e++) {
      const int32_t j = rows->indices[e];
      if (j != rows->indices[e - 1] || (matrix->sources[e] ^ matrix->sources[e - 1]) % 2 == 0)
        continue;
      return FAIL(context, ILIUM_INVALID,
                  "the matrix is declared to have a symmetry, yet holds both row %d, column %d "
                  "and row %d, column %d; give one triangle, or declare the matrix general",
                  i + base, j + base, j + base, i + base);
    }
  return ILIUM_OK;
}

/* Exchanges the matrix's rows for `distinct`, whose starts are set. */
static ilium_status merge_duplicates(struct context *context, struct matrix *matrix,
                                     struct pattern *distinct) {
  const struct pattern rows = matrix->rows;
  const int64_t count = distinct->starts[rows.n];
  distinct->indices = NEW(context, int32_t, count);
  matrix->source_starts = NEW(context, int64_t, count + 1);
  if (!distinct->indices || !matrix->source_starts) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(pattern_threads(context, &rows))
  for (int32_t i = 0; i < rows.n; i++) {
    int64_t place = distinct->starts[i];
    for (int64_t e = rows.starts[i]; e < rows.starts[i + 1]; e++) {
      if (e > rows.starts[i] && rows.indices[e] == rows.indices[e - 1]) continue;
      distinct->indices[place] = rows.indices[e];
      matrix->source_starts[place++] = e;
    }
  }
  matrix->source_starts[count] = rows.starts[rows.n];
  matrix->rows = *distinct;
  *distinct = rows;
  return ILIUM_OK;
}

static ilium_status sort_and_merge(struct context *context, struct matrix *matrix, int base) {
  const int32_t n = matrix->rows.n;
  struct pattern distinct = {.n = n, .starts = NEW(context, int64_t, n + 1)};
  if (!distinct.starts) return OUT_OF_MEMORY(context);
  sort_rows(context, matrix, distinct.starts);
  ilium_status status = ILIUM_OK;
  if (distinct.starts[n] < matrix->rows.starts[n]) {
    if (matrix->symmetry != ILIUM_GENERAL) status = check_one_triangle(context, matrix, base);
    if (status == ILIUM_OK) status = merge_duplicates(context, matrix, &distinct);
  }
  pattern_free(&distinct);
  return status;
}

static ilium_status import(struct context *context, const ilium_matrix *view, void **columns,
                           struct matrix *matrix) {
  TRY(matrix_check_view(context, view, &matrix->given_count));
  struct pattern *rows = &matrix->rows;
  matrix->scalar = view->scalar;
  matrix->symmetry = view->symmetry;
  rows->n = (int32_t)view->n;
  rows->starts = NEW(context, int64_t, rows->n + 1);
  if (!rows->starts) return OUT_OF_MEMORY(context);
  if (view->format == ILIUM_CSR && view->symmetry == ILIUM_GENERAL && rows->n > 0) {
    const bool takes = *columns && view->index == ILIUM_INT32 && view->base == 0;
    rows->indices = takes ? *columns : NEW(context, int32_t, matrix->given_count);
    if (!rows->indices) return OUT_OF_MEMORY(context);
    const bool is_canonical = copy_if_canonical(context, view, rows);
    if (takes && is_canonical) *columns = NULL;
    if (is_canonical) return ILIUM_OK;
    if (takes) rows->indices = NULL;
  }
  TRY(view_check_indices(context, view, matrix->given_count));
  TRY(spread_into_rows(context, view, matrix));
  return sort_and_merge(context, matrix, view->base);
}

ilium_status matrix_import_taking(struct context *context, const ilium_matrix *view, void **columns,
                                  struct matrix *matrix) {
  *matrix = (struct matrix){0};
  const ilium_status status = import(context, view, columns, matrix);
  if (status != ILIUM_OK) matrix_free(matrix);
  return status;
}

ilium_status matrix_import(struct context *context, const ilium_matrix *view,
                           struct matrix *matrix) {
  return matrix_import_taking(context, view, &(void *){NULL}, matrix);
}

void matrix_free(struct matrix *matrix) {
  if (!matrix) return;
  pattern_free(&matrix->rows);
  memory_free(matrix->source_starts);
  memory_free(matrix->sources);
  memory_free(matrix->system_starts);
  *matrix = (struct matrix){0};
}
