/* Threshold pivoting with 1x1 and 2x2 pivots among a front's fully summed unknowns, by the tests
 * of Duff and Reid: no entry of L exceeds the inverse of the threshold. For thresholds up to 1/2,
 * a front without a border always has a pivot that passes. */
#include "pivot/trial.h"

#include "support/numbers.h"

/* A pair across a tile boundary would split the front, so this many candidates are first tried
 * there as single pivots. */
enum { SINGLES_TRIED_AT_BOUNDARY = 64 };

/* A determinant must keep this part of its larger product, or rounding would decide it. */
static const double LEAST_AFTER_CANCELLATION = 0.25;

/* The inverse of a 2x2 pivot. */
struct inverse {
  scalar first, second, below, above;
};

static bool passes_alone(const struct trial *trial, scalar pivot, struct peaks others) {
  return magnitude(pivot) > trial->rules->negligible &&
         magnitude(pivot) >= trial->rules->threshold * others.overall;
}

/* Everything is divided by the size of the entry off the diagonal before any product is formed, so
 * that none overflows or vanishes needlessly. */
static bool passes_as_pair(const struct trial *trial, int32_t j, int32_t r,
                           struct inverse *inverse) {
  const double unit = 1 / (double)magnitude(trial->first[r]);
  const scalar a = scaled(trial->first[j], unit), c = scaled(trial->second[r], unit);
  const scalar below = scaled(trial->first[r], unit), above = trial_mirror(trial, below);
  const scalar determinant = a * c - below * above;
  if (!(magnitude(determinant) >=
        LEAST_AFTER_CANCELLATION * MAX(magnitude(a * c), magnitude(below * above))))
    return false;
  const scalar factor = scaled(1 / determinant, unit);
  *inverse = (struct inverse){c * factor, a * factor, -below * factor, -above * factor};
  const double first = TYPED(trial_peaks)(trial, trial->first, j, r).overall;
  const double second = TYPED(trial_peaks)(trial, trial->second, j, r).overall;
  const double off = magnitude(inverse->below), threshold = trial->rules->threshold;
  return threshold * (magnitude(inverse->first) * first + off * second) <= 1 &&
         threshold * (off * first + magnitude(inverse->second) * second) <= 1;
}

/* `column` is the copy that holds the pivot's column. */
static void eliminate_single(struct trial *trial, int32_t j, const scalar *column) {
  const scalar inverse = 1 / column[j];
  TYPED(trial_swap_both)(trial, j, trial->done);
  trial->done++;
  scalar *lower = trial_at(trial, trial->lower, 0, trial->pending);
  scalar *upper = trial_at(trial, trial->upper, 0, trial->pending++);
  for (int32_t i = trial->done; i < trial->order; i++) {
    lower[i] = column[i] * inverse;
    upper[i] = trial_mirror(trial, column[i]);
  }
}

static bool at_boundary(const struct trial *trial) {
  return (trial->done + 1 - trial->piece_start) % PAIR_BOUNDARY == 0;
}

static void eliminate_pair(struct trial *trial, int32_t j, int32_t r, struct inverse inverse) {
  const int32_t next = trial->done, order = trial->order;
  if (at_boundary(trial)) trial->piece_start = next;
  TYPED(trial_swap_both)(trial, j, next);
  TYPED(trial_swap_both)(trial, r == next ? j : r, next + 1);
  trial->paired[next] = true;
  trial->done += 2;
  scalar *lower = trial_at(trial, trial->lower, 0, trial->pending);
  scalar *upper = trial_at(trial, trial->upper, 0, trial->pending);
  trial->pending += 2;
  for (int32_t i = trial->done; i < order; i++) {
    const scalar first = trial->first[i], second = trial->second[i];
    lower[i] = first * inverse.first + second * inverse.below;
    lower[order + i] = first * inverse.above + second * inverse.second;
    upper[i] = trial_mirror(trial, first);
    upper[order + i] = trial_mirror(trial, second);
  }
}

/* Tries an unknown alone, then with the candidate most strongly tied to it, then that one alone. */
static bool try_unknown(struct trial *trial, int32_t j, bool may_pair) {
  const double negligible = trial->rules->negligible;
  TYPED(trial_read_column)(trial, j, trial->first);
  const struct peaks others = TYPED(trial_peaks)(trial, trial->first, j, -1);
  if (others.overall <= negligible && magnitude(trial->first[j]) <= negligible) {
    TYPED(trial_swap_both)(trial, j, trial->done);
    trial->done++;
    return true;
  }
  if (passes_alone(trial, trial->first[j], others)) {
    eliminate_single(trial, j, trial->first);
    return true;
  }
  if (!may_pair || others.among_candidates <= negligible) return false;
  const int32_t r = others.candidate;
  struct inverse inverse;
  TYPED(trial_read_column)(trial, r, trial->second);
  if (passes_as_pair(trial, j, r, &inverse)) {
    eliminate_pair(trial, j, r, inverse);
    return true;
  }
  if (!passes_alone(trial, trial->second[r], TYPED(trial_peaks)(trial, trial->second, r, -1)))
    return false;
  eliminate_single(trial, r, trial->second);
  return true;
}

bool TYPED(trial_pivot_symmetric)(struct trial *trial) {
  const int32_t candidates = trial->summed - trial->done;
  if (at_boundary(trial))
    for (int32_t tries = MIN(candidates, SINGLES_TRIED_AT_BOUNDARY); tries > 0; tries--)
      if (try_unknown(trial, trial_next_candidate(trial), false)) return true;
  for (int32_t tries = candidates; tries > 0; tries--)
    if (try_unknown(trial, trial_next_candidate(trial), true)) return true;
  return false;
}
