/* Reading the index arrays of a caller's view, whatever their type, base and format. */
#ifndef ILIUM_MATRIX_VIEW_H
#define ILIUM_MATRIX_VIEW_H

#include "matrix/matrix.h"

/* An element of one of the view's arrays, as the caller wrote it. */
static inline int64_t view_raw(const ilium_matrix *view, const void *array, int64_t place) {
  return view->index == ILIUM_INT64 ? ((const int64_t *)array)[place]
                                    : ((const int32_t *)array)[place];
}

/* The same counted from 0, once it is known to be in range. */
static inline int64_t view_read(const ilium_matrix *view, const void *array, int64_t place) {
  return view_raw(view, array, place) - view->base;
}

/* For CSR and CSC. A "line" is a row of the first and a column of the second. */
static inline const void *view_starts(const ilium_matrix *view) {
  return view->format == ILIUM_CSR ? view->rows : view->columns;
}

/* The line that holds a stored entry. */
int32_t view_line_of(const ilium_matrix *view, int64_t entry);

/* ILIUM_INVALID for the first index out of range, in a view that matrix_check_view accepts. */
ilium_status view_check_indices(struct context *context, const ilium_matrix *view, int64_t entries);

#endif
