/* SuperLU_DIST's L and U on one rank. They come holding the permuted, scaled matrix among zeros.
 *
 * Supernode k is the columns, and the rows, firsts[k] .. firsts[k + 1]. The block in supernodes
 * (i, j) belongs to the rank at (i mod grid_rows, j mod grid_columns). */
#ifndef ILIUM_SUPERLU_BLOCKS_H
#define ILIUM_SUPERLU_BLOCKS_H

#include "runtime/mpi/team.h"
#include "support/numbers.h"
#include "support/types.h"

#include <superlu_defs.h>

struct host_blocks {
  ilium_scalar scalar;
  int32_t n, supernodes;
  const int_t *firsts, *supernode_of;
  int grid_row, grid_column, grid_rows, grid_columns;
  int_t *const *lower_indices, *const *upper_indices;
  void *const *lower_values, *const *upper_values;
};

/* This rank's blocks of one supernode's columns of L, or of its rows of U. `index` is at the first
 * block's descriptor, which has the block's other supernode and then its size.
 *
 * L is one column-major array of `height` rows, and each descriptor is followed by its block's
 * rows, in no order. The diagonal block comes first, is whole, and holds its part of U too.
 *
 * In U, each descriptor is followed by the first stored row of each of its block's columns. The
 * values are those columns end to end, each down to the supernode's last row. */
struct strip {
  int32_t block_count, height;
  const int_t *index;
  void *values;
};

static inline struct strip lower_strip(const struct host_blocks *blocks, int32_t k) {
  const int32_t own = k / blocks->grid_columns;
  const int_t *index =
      k % blocks->grid_columns == blocks->grid_column ? blocks->lower_indices[own] : NULL;
  return index ? (struct strip){index[0], index[1], index + BC_HEADER, blocks->lower_values[own]}
               : (struct strip){0};
}

static inline struct strip upper_strip(const struct host_blocks *blocks, int32_t k) {
  const int32_t own = k / blocks->grid_rows;
  const int_t *index =
      k % blocks->grid_rows == blocks->grid_row ? blocks->upper_indices[own] : NULL;
  return index ? (struct strip){index[0], 0, index + BR_HEADER, blocks->upper_values[own]}
               : (struct strip){0};
}

static inline bool has_diagonal_block(const struct host_blocks *blocks, int32_t k) {
  return k % blocks->grid_rows == blocks->grid_row &&
         k % blocks->grid_columns == blocks->grid_column;
}

static inline int32_t supernode_width(const struct host_blocks *blocks, int64_t k) {
  return (int32_t)(blocks->firsts[k + 1] - blocks->firsts[k]);
}

/* The operations that SuperLU_DIST would count for this rank. All ranks call it. */
ilium_status count_operations(struct team *team, const struct host_blocks *blocks, double *own);

/* The matrix's nonzeros, in no order. */
struct entries {
  int64_t count;
  int32_t *rows, *columns;
  void *values;
};

/* The caller frees them, after a failure too. */
ilium_status entries_resize(struct context *context, ilium_scalar scalar, int64_t capacity,
                            struct entries *entries);
void entries_free(struct entries *entries);

/* Gives the leader all ranks' nonzeros, times `scale`. All ranks call it, and free the result. */
ilium_status gather_entries(struct team *team, const struct host_blocks *blocks, double scale,
                            struct entries *all);

#endif
