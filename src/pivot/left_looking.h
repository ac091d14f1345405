/* New rows for a sequence of pivots, from a left-looking LU with threshold partial pivoting. */
#ifndef ILIUM_PIVOT_LEFT_LOOKING_H
#define ILIUM_PIVOT_LEFT_LOOKING_H

#include "prepare/prepare.h"
#include "prepare/sequence.h"

struct row_search {
  const struct pattern *rows;
  const void *values; /* in entry order */
  const struct preparation *preparation;
  double threshold;  /* a pivot stays if it is at least this part of the largest in its column */
  double negligible; /* a smaller pivot is replaced by this */
  double most_multiply_adds;
};

/* Exchanges rows within their components, and counts the exchanges. If that takes more than the
 * multiply-adds allowed, the count is -1 and the sequence is as it was. */
DECLARE_TYPED(ilium_status, pivot_rows_again, struct context *context,
              const struct row_search *search, struct sequence *sequence, int64_t *exchanges);

#endif
