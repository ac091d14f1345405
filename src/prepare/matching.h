/* A matching of rows to columns whose entries have the largest product. */
#ifndef ILIUM_PREPARE_MATCHING_H
#define ILIUM_PREPARE_MATCHING_H

#include "prepare/regions.h"
#include "prepare/sizes.h"

/* Rows or columns. An exponent is a weight to add to each entry of its row or column. */
struct side {
  int32_t *mates; /* on the other side, or -1 */
  int64_t *exponents;
};

/* When the matching is perfect, its exponents prove it the best: they leave no weight above 0, and
 * bring each matched one to 0 or within a thousandth of a bit. Otherwise it only has as many
 * entries as any matching can. */
struct matching {
  struct side rows, columns;
  int32_t deficiency;
  bool by_auction; /* which moves the exponents further than they need go */
};

/* The caller may cancel after this many entries have been scanned. */
enum { ENTRIES_PER_POLL = 1 << 22 };

/* With exponents of 0. The caller frees the matching, after a failure too. */
ilium_status matching_create(struct context *context, int32_t n, struct matching *matching);

/* It starts from the columns' exponents. Those change how long it takes, and which of
 * many valid exponents it ends with. */
ilium_status matching_find(struct context *context, const struct weighted *matrix,
                           struct regions *regions, struct matching *matching);

void matching_free(struct matching *matching);

#endif
