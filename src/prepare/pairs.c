/* Splits the cycles and paths of a matching into pairs and singles, after Duff and Pralet (2005).
 * A pair costs fill, so an unknown takes the next one as its partner only if its own diagonal entry
 * would be a poor pivot. The block's determinant is then near the square of the matched entry. */
#include "prepare/pairs.h"

#include "matrix/lists.h"
#include "support/memory.h"

/* A scaled diagonal entry under 1/16 is poor: it would fail the executors' threshold of 0.1. */
enum { POOR_PIVOT = -4 * WEIGHT_OF_TWO, UNVISITED = -2 };

/* Walks from `first` until the path or cycle ends, and gives the number of pairs made. */
static int32_t pair_along(const int32_t *next, const int32_t *diagonal, int32_t first,
                          int32_t *partner) {
  int32_t pairs = 0;
  for (int32_t i = first; i >= 0 && partner[i] == UNVISITED; i = next[i]) {
    partner[i] = -1;
    if (diagonal[i] >= POOR_PIVOT || next[i] < 0 || partner[next[i]] != UNVISITED) continue;
    partner[i] = next[i];
    partner[next[i]] = i;
    i = next[i];
    pairs++;
  }
  return pairs;
}

/* A cycle's last unknown may be left single, so it is the one with the best diagonal entry. */
static int32_t start_of_cycle(const int32_t *next, const int32_t *diagonal, int32_t member) {
  int32_t best = member;
  for (int32_t i = next[member]; i != member; i = next[i])
    if (diagonal[i] > diagonal[best]) best = i;
  return next[best];
}

static int32_t pair_all(const struct context *context, const struct weighted *matrix,
                        const struct matching *matching, int32_t *diagonal, int32_t *partner) {
  const int32_t n = matrix->lists.n, *next = matching->rows.mates;
#pragma omp parallel for num_threads(pattern_threads(context, &matrix->lists))
  for (int32_t i = 0; i < n; i++) {
    const int64_t e = pattern_find(&matrix->lists, i, i);
    diagonal[i] = e < 0 || matrix->weights[e] == WEIGHT_OF_ZERO
                      ? WEIGHT_OF_ZERO
                      : (int32_t)(matrix->weights[e] + 2 * matching->rows.exponents[i]);
    partner[i] = UNVISITED;
  }
  int32_t pairs = 0;
  for (int32_t i = 0; i < n; i++)
    if (matching->columns.mates[i] < 0) pairs += pair_along(next, diagonal, i, partner);
  for (int32_t i = 0; i < n; i++)
    if (partner[i] == UNVISITED)
      pairs += pair_along(next, diagonal, start_of_cycle(next, diagonal, i), partner);
  return pairs;
}

ilium_status pairs_choose(struct context *context, const struct weighted *matrix,
                          const struct matching *matching, int32_t **partner) {
  int32_t *diagonal = NEW(context, int32_t, matrix->lists.n);
  *partner = NEW(context, int32_t, matrix->lists.n);
  const bool allocated = diagonal && *partner;
  if (!allocated || pair_all(context, matrix, matching, diagonal, *partner) == 0) {
    memory_free(*partner);
    *partner = NULL;
  }
  memory_free(diagonal);
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}
