/* Validation of a caller's view. Nothing is read through an index before that index is checked,
 * and the fault reported is the first in the caller's arrays. */
#include "matrix/view.h"

#include "support/numbers.h"

#include <inttypes.h>

static ilium_status check_choices(struct context *context, const ilium_matrix *view) {
  const struct {
    const char *field;
    int value, last;
    const char *choices;
  } fields[] = {{"format", view->format, ILIUM_TRIPLETS, "ILIUM_CSR, ILIUM_CSC or ILIUM_TRIPLETS"},
                {"scalar", view->scalar, ILIUM_COMPLEX_FLOAT,
                 "ILIUM_DOUBLE, ILIUM_FLOAT, ILIUM_COMPLEX_DOUBLE or ILIUM_COMPLEX_FLOAT"},
                {"index", view->index, ILIUM_INT64, "ILIUM_INT32 or ILIUM_INT64"},
                {"base", view->base, 1, "0 or 1"},
                {"symmetry", view->symmetry, ILIUM_SKEW_SYMMETRIC,
                 "ILIUM_GENERAL, ILIUM_SYMMETRIC, ILIUM_HERMITIAN or ILIUM_SKEW_SYMMETRIC"},
                {"index_memory", view->index_memory, ILIUM_GPU, "ILIUM_HOST or ILIUM_GPU"},
                {"value_memory", view->value_memory, ILIUM_GPU, "ILIUM_HOST or ILIUM_GPU"}};
  for (int k = 0; k < COUNT_OF(fields); k++)
    if (fields[k].value < 0 || fields[k].value > fields[k].last)
      return FAIL(context, ILIUM_INVALID, "the matrix's field `%s` is %d; set it to %s",
                  fields[k].field, fields[k].value, fields[k].choices);
  return ILIUM_OK;
}

static ilium_status check_size(struct context *context, const char *what, int64_t size,
                               int64_t limit) {
  if (size >= 0 && size <= limit) return ILIUM_OK;
  return FAIL(context, ILIUM_INVALID,
              "the matrix's %s is %" PRId64 "; it must lie between 0 and the limit of %" PRId64,
              what, size, limit);
}

static const char *line_name(const ilium_matrix *view) {
  return view->format == ILIUM_CSR ? "row" : "column";
}

static ilium_status check_starts(struct context *context, const ilium_matrix *view,
                                 int64_t *entries) {
  const void *starts = view_starts(view);
  const char *line = line_name(view);
  if (view_raw(view, starts, 0) != view->base)
    return FAIL(context, ILIUM_INVALID,
                "the first %s starts at %" PRId64 ", not at the base %d; check the matrix's "
                "fields `base` and `index`",
                line, view_raw(view, starts, 0), view->base);
  int64_t bad = view->n;
#pragma omp parallel for reduction(min : bad) num_threads(context_threads_for(context, view->n))
  for (int64_t i = 0; i < view->n; i++)
    if (view_raw(view, starts, i + 1) < view_raw(view, starts, i)) bad = MIN(bad, i);
  if (bad < view->n)
    return FAIL(context, ILIUM_INVALID,
                "%s %" PRId64 " starts at %" PRId64 " but ends at %" PRId64 "; give n + 1 %s "
                "starts that never decrease, of the type that the field `index` names",
                line, bad + view->base, view_raw(view, starts, bad),
                view_raw(view, starts, bad + 1), line);
  *entries = view_read(view, starts, view->n);
  if (view->entries != 0 && view->entries != *entries)
    return FAIL(context, ILIUM_INVALID,
                "the matrix's field `entries` is %" PRId64 " but its %s starts hold %" PRId64
                "; make them agree, or leave the field 0",
                view->entries, line, *entries);
  return check_size(context, "number of entries", *entries, MAX_ENTRIES);
}

static ilium_status check_present(struct context *context, const void *array, const char *field,
                                  bool holds_starts, int64_t n, int64_t entries) {
  if (array || (holds_starts ? n : entries) == 0) return ILIUM_OK;
  return FAIL(context, ILIUM_INVALID, "the matrix's field `%s` is NULL; point it at %" PRId64 " %s",
              field, holds_starts ? n + 1 : entries, holds_starts ? "starts" : "indices");
}

ilium_status matrix_check_view(struct context *context, const ilium_matrix *view,
                               int64_t *entries) {
  if (!view) return FAIL(context, ILIUM_INVALID, "the matrix is NULL; pass an ilium_matrix");
  TRY(check_choices(context, view));
  TRY(check_size(context, "order", view->n, MAX_ORDER));
  TRY(check_size(context, "number of entries", view->entries, MAX_ENTRIES));
  *entries = view->entries;
  if (view->format != ILIUM_TRIPLETS && view->index_memory == ILIUM_HOST && view_starts(view))
    TRY(check_starts(context, view, entries));
  if (view->n == 0 && *entries > 0)
    return FAIL(context, ILIUM_INVALID,
                "a matrix of order 0 cannot hold %" PRId64 " entries; set its field `n`", *entries);
  TRY(check_present(context, view->rows, "rows", view->format == ILIUM_CSR, view->n, *entries));
  return check_present(context, view->columns, "columns", view->format == ILIUM_CSC, view->n,
                       *entries);
}

int32_t view_line_of(const ilium_matrix *view, int64_t entry) {
  int32_t low = 0, high = (int32_t)view->n - 1;
  while (low < high) {
    const int32_t middle = low + (high - low) / 2;
    if (view_read(view, view_starts(view), middle + 1) <= entry)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static int64_t first_out_of_range(const struct context *context, const ilium_matrix *view,
                                  const void *indices, int64_t entries) {
  int64_t bad = entries;
#pragma omp parallel for reduction(min : bad) num_threads(context_threads_for(context, entries))
  for (int64_t e = 0; e < entries; e++)
    if ((uint64_t)view_raw(view, indices, e) - view->base >= (uint64_t)view->n) bad = MIN(bad, e);
  return bad;
}

ilium_status view_check_indices(struct context *context, const ilium_matrix *view,
                                int64_t entries) {
  const bool has_rows = view->format != ILIUM_CSR, has_columns = view->format != ILIUM_CSC;
  int64_t bad = has_rows ? first_out_of_range(context, view, view->rows, entries) : entries;
  if (has_columns) bad = first_out_of_range(context, view, view->columns, bad);
  if (bad == entries) return ILIUM_OK;
  const int64_t line = has_rows && has_columns ? 0 : view_line_of(view, bad) + view->base;
  return FAIL(context, ILIUM_INVALID,
              "entry %" PRId64 " is at row %" PRId64 ", column %" PRId64
              ", but indices run from %d to %" PRId64
              "; check the entry and the matrix's fields `n` and `base`",
              bad + view->base, has_rows ? view_raw(view, view->rows, bad) : line,
              has_columns ? view_raw(view, view->columns, bad) : line, view->base,
              view->n - 1 + view->base);
}
