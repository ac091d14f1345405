/* Plain dense elimination in a tree's sequence, with no pivoting of its own. */
#ifndef ILIUM_TESTS_PIVOT_REPLAY_H
#define ILIUM_TESTS_PIVOT_REPLAY_H

#include "matrix/samples.h"
#include "pivot/pivot.h"

struct replay {
  double largest_l; /* the largest multiplier */
  double largest_u; /* likewise of U, with each row divided by its 1x1 pivot */
  double growth;    /* the largest entry of any pivot's row */
  int32_t null_pivots;
};

/* A pivot whose column is negligible is passed over. Any other zero pivot gives an infinity. */
struct replay replay_sequence(const struct sample *sample, const struct tree *tree,
                              const struct pivot_search *rules);

#endif
