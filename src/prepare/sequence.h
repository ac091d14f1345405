/* A sequence of pivots, and its block triangular form. A "component" is one irreducible diagonal
 * block of that form, and a "position" is a place in the sequence. */
#ifndef ILIUM_PREPARE_SEQUENCE_H
#define ILIUM_PREPARE_SEQUENCE_H

#include "matrix/matrix.h"

struct sequence {
  int32_t n, component_count;
  bool upper;                              /* the permuted matrix is block upper triangular */
  int32_t *rows, *columns;                 /* the matrix's row and column at each position */
  int32_t *row_position, *column_position; /* their inverses */
  int32_t *component;                      /* by position; never decreasing */
};

/* Sorts the pivots (pivot_rows[k], pivot_columns[k]) by component, so that the permuted matrix is
 * block upper triangular. Within a component they keep their order, and so their values. */
ilium_status sequence_build(struct context *context, const struct pattern *rows,
                            const int32_t *pivot_rows, const int32_t *pivot_columns,
                            struct sequence *sequence);

/* Moves the components that follow the largest in front of it, in reverse order. If the matrix is
 * factored whole, that spares the entries in their columns all fill. It is then no longer upper
 * triangular, but no component's pivots change another's values. */
ilium_status sequence_end_with_largest(struct context *context, struct sequence *sequence);

/* Puts each component's pivots in the order in which `order` names their positions. The scratch
 * space has n entries. */
void sequence_reorder(struct sequence *sequence, const int32_t *order, int32_t *scratch);

int64_t sequence_inner_count(const struct pattern *rows, const struct sequence *sequence);

/* The entries that lie within a component, in the matrix's own numbering. The caller frees them,
 * after a failure too. */
ilium_status sequence_inner_entries(struct context *context, const struct pattern *rows,
                                    const struct sequence *sequence, struct pattern *inner);

void sequence_free(struct sequence *sequence);

#endif
