/* The passes over the numbers of SuperLU_DIST's blocks, for double and complex double. */
#ifndef ILIUM_SUPERLU_VALUES_H
#define ILIUM_SUPERLU_VALUES_H

#include "blocks.h"
#include "format/front.h"

#define FOR_HOST(blocks, name) ((blocks)->scalar == ILIUM_DOUBLE ? name##_d : name##_z)

/* What any rank needs to find an entry of L or U in Ilium's panels. */
struct places {
  int32_t tile, front_count;
  int64_t border_count, size;
  double scale; /* by which Ilium's U is too large */
  const struct front *fronts;
  const int32_t *borders, *columns, *position_of;
  const void *inverse_pivots;
};

/* Pivots that are consecutive both in a supernode and in a tile of a front. One thread stores one
 * slice of their blocks. */
struct piece {
  int32_t front, column; /* the first pivot's, in the front */
  int32_t count, slice, slices;
};

/* Appends the nonzeros of every supernode whose number is `part` modulo `parts`, times `scale`.
 * False means no memory. */
DECLARE_TYPED(bool, find_entries, struct context *context, const struct host_blocks *blocks,
              double scale, int part, int parts, struct entries *entries);

/* Overwrites this rank's part of a piece of one side. `held` are the panels' scalars from `first`
 * on. */
DECLARE_TYPED(void, store_piece, const struct host_blocks *blocks, const struct places *places,
              const struct piece *piece, int side, const void *held, int64_t first);

/* The first column, from 1, whose pivot is no larger than `least`; or 0. */
DECLARE_TYPED(int32_t, find_zero_pivot, const struct places *places, int32_t n, double least);

#endif
