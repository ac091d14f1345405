/* Threshold partial and rook pivoting among a front's fully summed rows and columns, preferring
 * the diagonal. The tests run over the whole front, so a pivot that passes bounds all of its column
 * of L, and under rook pivoting its row of U. */
#include "pivot/trial.h"

#include "support/numbers.h"

/* A null column should meet a null row, since any other row's equation would be lost. Up to this
 * many go to the parent to look for one. */
enum { MOST_NULL_COLUMNS_DELAYED = 32 };

static bool passes(const struct trial *trial, double pivot, double largest) {
  return pivot > trial->rules->negligible && pivot >= trial->rules->threshold * largest;
}

/* The row that stood beside the pivot's column takes the pivot row's place, and others keep theirs.
 */
static void bring_forward(struct trial *trial, int32_t row, int32_t column) {
  const int32_t next = trial->done;
  TYPED(trial_swap_rows)(trial, row, column);
  TYPED(trial_swap_rows)(trial, column, next);
  TYPED(trial_swap_columns)(trial, column, next);
  trial->done++;
}

static void eliminate(struct trial *trial, int32_t row, int32_t column) {
  const scalar inverse = 1 / trial->first[row];
  bring_forward(trial, row, column);
  scalar *lower = trial_at(trial, trial->lower, 0, trial->pending);
  scalar *upper = trial_at(trial, trial->upper, 0, trial->pending++);
  for (int32_t k = trial->done; k < trial->order; k++) {
    lower[k] = trial->first[k] * inverse;
    upper[k] = trial->second[k];
  }
}

/* A rook moves on from an entry that is too small for its row, to ever larger ones. */
static bool try_column(struct trial *trial, int32_t column) {
  for (double previous = 0;;) {
    TYPED(trial_read_column)(trial, column, trial->first);
    const struct peaks down = TYPED(trial_peaks)(trial, trial->first, -1, -1);
    const bool diagonal =
        previous == 0 && passes(trial, magnitude(trial->first[column]), down.overall);
    const double pivot = diagonal ? magnitude(trial->first[column]) : down.among_candidates;
    if (pivot <= previous || !passes(trial, pivot, down.overall)) return false;
    const int32_t row = diagonal ? column : down.candidate;
    TYPED(trial_read_row)(trial, row, trial->second);
    const struct peaks across =
        trial->rules->rook ? TYPED(trial_peaks)(trial, trial->second, -1, -1) : (struct peaks){0};
    if (passes(trial, pivot, across.overall)) {
      eliminate(trial, row, column);
      return true;
    }
    if (across.candidate < 0) return false;
    column = across.candidate;
    previous = pivot;
  }
}

bool TYPED(trial_pivot_lu)(struct trial *trial) {
  for (int32_t tries = trial->summed - trial->done; tries > 0; tries--)
    if (try_column(trial, trial_next_candidate(trial))) return true;
  return false;
}

/* Leaves the largest entry of each candidate row in `first`, and of each candidate column in
 * `second`, where swaps keep them beside their lines. Gives the number of null columns. */
static int32_t measure_candidates(struct trial *trial) {
  int32_t null_columns = 0;
  for (int32_t k = trial->done; k < trial->summed; k++) trial->first[k] = trial->second[k] = 0;
  for (int32_t j = trial->done; j < trial->order; j++) {
    const scalar *column = trial_at(trial, trial->matrix, 0, j);
    for (int32_t i = trial->done; i < trial->summed; i++)
      trial->first[i] = MAX(real_part(trial->first[i]), magnitude(column[i]));
    if (j >= trial->summed) continue;
    const double largest = TYPED(trial_peaks)(trial, column, -1, -1).overall;
    trial->second[j] = (real)largest;
    null_columns += largest <= trial->rules->negligible;
  }
  return null_columns;
}

static int32_t smallest_candidate(const struct trial *trial, const scalar *sizes) {
  int32_t best = trial->done;
  for (int32_t k = best + 1; k < trial->summed; k++)
    if (real_part(sizes[k]) < real_part(sizes[best])) best = k;
  return best;
}

void TYPED(trial_pass_null_columns)(struct trial *trial) {
  if (trial->done == trial->summed) return;
  for (int32_t left = measure_candidates(trial); left > 0; left--) {
    const int32_t row = smallest_candidate(trial, trial->first);
    if (real_part(trial->first[row]) > trial->rules->negligible &&
        left <= MOST_NULL_COLUMNS_DELAYED)
      return;
    bring_forward(trial, row, smallest_candidate(trial, trial->second));
  }
}
