/* The lean form of the `blocks` layout: the whole matrix as one sparse block, for one thread.
 *
 * A circuit's columns are so short that a loop over one costs more in mispredicted branches than in
 * arithmetic. So the work is laid out as a few long lists:
 *
 * - Entries off the diagonal are stored in the order in which a solve uses them: the components
 *   from the last, and for each its columns of L, then from the last its columns of U with the
 *   entries that join it to earlier components. Each ends up divided by its column's pivot, which
 *   makes a whole solve the one loop  x[rows[e]] -= entry[e] * x[columns[e]].  The pivots follow.
 * - A "light" pivot has a short column, and depends on light pivots only. Its multiply-adds are
 *   listed one by one, in stages of pivots that are independent of each other.
 * - The "heavy" pivots that remain are eliminated left-looking, a column at a time. */
#ifndef ILIUM_FORMAT_LEAN_H
#define ILIUM_FORMAT_LEAN_H

#include <stdint.h>

/* A light pivot has at most this many entries in its column of L. */
enum { LIGHT_COLUMN = 6 };

/* Indices are 32-bit, so this many entries with their listed multiply-adds must fit. */
enum { MOST_LEAN_ENTRIES = INT32_MAX / (LIGHT_COLUMN + 1) };

struct span {
  int32_t begin, end;
};

/* entry[target] -= entry[lower] * entry[upper] */
struct multiply_add {
  int32_t target, lower, upper;
};

/* Where a stage begins in each of the three lists. */
struct stage {
  int32_t pivot, multiplier, multiply_add;
};

struct lean_column {
  struct span lower; /* its entries of L, by ascending row */
  struct span upper; /* those of U in heavy rows, likewise */
  int32_t nested;    /* the columns from this on in which each is the last without its first row */
};

/* An entry of the matrix: its row there, and its place in the factors. */
struct arrival {
  int32_t row, target;
};

/* Two entries of the matrix that face each other across the diagonal. */
struct mirror {
  int32_t above, below;
};

struct lean {
  int32_t n, entries;      /* off the diagonal; pivot k is entry `entries + k` */
  int32_t *rows, *columns; /* positions, by entry */
  struct arrival *arrivals;
  struct mirror *mirrors; /* NULL, or all that there are */
  int32_t mirror_count;
  int32_t longest_row; /* of L and U together */
  struct lean_column *by_pivot;

  int32_t stage_count, light_count;
  struct stage *stages; /* and the ends, after the last */
  int32_t *pivots;      /* the light ones by stage, then the heavy ones ascending */
  int32_t *multipliers; /* the entries of the light columns of L */
  struct multiply_add *multiply_adds;

  int32_t upper_span_count;
  struct span *upper_spans; /* all entries that are not of L */
};

#endif
