/* A dense front of the trial factorization that looks for pivots. For typed files only.
 *
 * Updates are lazy, as in LAPACK's symmetric indefinite panels: the front's true entries are
 * matrix − lower · upperᵀ, and a row or column is brought up to date in a copy when it is looked
 * at. So a candidate that fails changes nothing, and the updates are still matrix products. */
#ifndef ILIUM_PIVOT_TRIAL_H
#define ILIUM_PIVOT_TRIAL_H

#include "pivot/pivot.h"
#include "support/scalar.h"

/* Pivots between updates, and the side of the blocks into which threads cut an update. */
enum { PANEL_WIDTH = 64, UPDATE_BLOCK = 256 };

/* Local indices below `done` are eliminated, and those from there to `summed` are candidates. */
struct trial {
  const struct pivot_search *rules;
  int threads;
  int32_t order, summed, done;
  int32_t *rows, *columns; /* positions in the tree, by local index */
  uint8_t *paired;

  scalar *matrix;         /* by columns; only the lower triangle for a symmetric method */
  scalar *lower, *upper;  /* `pending` columns each */
  scalar *first, *second; /* the rows or columns being looked at */
  int32_t pending;

  int32_t cursor;      /* the next candidate to try */
  int32_t piece_start; /* where the amended tree will last have split this front */
};

static inline bool trial_is_symmetric(const struct trial *trial) {
  return trial->rules->method != METHOD_LU;
}

/* An entry's mirror image, for a symmetric method. */
static inline scalar trial_mirror(const struct trial *trial, scalar value) {
  return conjugate_if(trial->rules->method == METHOD_LDLH, value);
}

static inline scalar *trial_at(const struct trial *trial, scalar *array, int32_t row,
                               int32_t column) {
  return array + (int64_t)column * trial->order + row;
}

/* Copy an up-to-date column or row, from index `done` on. */
void TYPED(trial_read_column)(const struct trial *trial, int32_t column, scalar *copy);
void TYPED(trial_read_row)(const struct trial *trial, int32_t row, scalar *copy);

/* For LU, where `first` is a column and `second` a row. */
void TYPED(trial_swap_rows)(struct trial *trial, int32_t a, int32_t b);
void TYPED(trial_swap_columns)(struct trial *trial, int32_t a, int32_t b);

/* For a symmetric method, where both are columns. */
void TYPED(trial_swap_both)(struct trial *trial, int32_t a, int32_t b);

/* Applies the pending updates to the matrix. */
void TYPED(trial_flush)(struct trial *trial);

/* Each eliminates the next pivot, or gives false if no candidate passes. */
bool TYPED(trial_pivot_lu)(struct trial *trial);
bool TYPED(trial_pivot_symmetric)(struct trial *trial);

/* For LU, after the last pivot and a flush: passes over null columns, each with some row. */
void TYPED(trial_pass_null_columns)(struct trial *trial);

/* The next candidate, going round those that remain. */
static inline int32_t trial_next_candidate(struct trial *trial) {
  if (trial->cursor < trial->done || trial->cursor >= trial->summed) trial->cursor = trial->done;
  return trial->cursor++;
}

/* The largest entries of a copied row or column, leaving out up to two indices. */
struct peaks {
  double overall, among_candidates;
  int32_t candidate; /* where the second lies, or -1 if it is zero */
};

struct peaks TYPED(trial_peaks)(const struct trial *trial, const scalar *copy, int32_t skipped,
                                int32_t also_skipped);

#endif
