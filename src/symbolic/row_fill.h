/* The patterns of L and U as short lists, a row at a time, for the lean form. Entries that join two
 * components are left aside, and take no fill. */
#ifndef ILIUM_SYMBOLIC_ROW_FILL_H
#define ILIUM_SYMBOLIC_ROW_FILL_H

#include "prepare/sequence.h"

/* Row i has its entries of L at lower .. upper, and those of U from there to row i + 1's `lower`.
 */
struct row_lists {
  int32_t lower, upper;
};

struct column_counts {
  int32_t lower, joining;
};

struct row_fill {
  struct row_lists *rows;        /* by position, and the end after the last */
  int32_t *positions;            /* of the entries' columns, in no order within a list */
  struct column_counts *columns; /* by position */
  int64_t entries;               /* with the pivots, and with those that were left aside */
  int64_t lower_entries;
  double multiply_adds;
  bool is_complete;
};

/* The work stops, with the lists incomplete, once it has counted more than either of these. */
struct fill_limits {
  int32_t entries;
  double multiply_adds;
};

/* The sequence is block upper triangular. The caller frees the fill, after a failure too. */
ilium_status row_fill_find(struct context *context, const struct pattern *rows,
                           const struct sequence *sequence, struct fill_limits limits,
                           struct row_fill *fill);

void row_fill_free(struct row_fill *fill);

#endif
