/* Where every number of the factors lies, and in which format and precision. A layout depends on
 * the pattern alone. Planning makes it, and the factors keep it when the plan has gone.
 *
 * The factors are those of P Dr A Dc Q, for the scales Dr and Dc and the order of elimination: the
 * entry of the matrix at (rows[i], columns[j]) is at the positions (i, j). */
#ifndef ILIUM_FACTORS_LAYOUT_H
#define ILIUM_FACTORS_LAYOUT_H

#include "format/blocks.h"
#include "format/blr.h"

/* The host's copy of struct lowrank_tables. Zeroed unless a front is compressed. */
struct lowrank_layout {
  struct clustering *clusterings;
  int32_t *cuts;
  int32_t cut_count, panel_count;
  int64_t block_count;
  int64_t dense_bytes; /* the most that the store could come to hold */

  int64_t first_entry;
  int64_t *entry_ends; /* by block, and the last once more */
};

struct layout {
  enum method method;
  ilium_scalar scalar; /* of the panels, which may have less precision than the matrix */
  int32_t n;           /* positions. Those after the last front's pivots are not eliminated */
  int64_t size;        /* the scalars of all panels */

  const int32_t *rows, *columns; /* by position; these two and `borders` are borrowed */
  int32_t *row_position, *column_position;

  /* Fronts, dense or compressed. */
  struct tiling tiling;
  int32_t front_count, largest_front; /* the second counts rows */
  struct front *fronts;               /* in postorder */
  int32_t *children;                  /* fronts, ascending within each parent */
  int32_t *front_of;                  /* by position */
  int64_t border_count;
  const int32_t *borders; /* as in struct tree */
  int32_t *parent_rows;   /* for each entry of the borders, its row in the parent; ascending */
  struct lowrank_layout lowrank;

  struct blocks blocks; /* zeroed, unless it takes the place of fronts */
};

static inline bool is_in_blocks(const struct layout *layout) { return layout->blocks.entries > 0; }

void layout_free(struct layout *layout);
void blocks_free(struct blocks *blocks);

#endif
