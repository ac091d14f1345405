/* The steps that drive the `blocks` layout, and the model that chooses between the layouts. */
#ifndef ILIUM_API_BLOCKS_H
#define ILIUM_API_BLOCKS_H

#include "api/solver.h"

/* blocks.c */

static inline bool uses_blocks(const struct analysis *analysis) {
  return analysis->sequence.rows != NULL;
}

/* Builds a plan of blocks, unless fronts are asked for or look faster. uses_blocks tells which. */
ilium_status plan_blocks(ilium_solver *solver);

/* The tree, or for blocks one that has only the rows and columns by position. */
struct tree eliminated_pivots(const struct analysis *analysis);

/* What blocks do in place of delaying failed pivots. It leaves the analysis to be completed. */
ilium_status pivot_blocks_again(ilium_solver *solver);

/* A number that the scaled matrix's rcond is sure to reach, for the price of one substitution, or
 * 0. It is close for the nearly diagonally dominant matrices of circuits. */
double least_rcond(const ilium_solver *solver);

/* forecast.c: seconds for a refactorization and a solve on the CPU. */

double fronts_seconds(const ilium_solver *solver);
double lean_seconds(const struct analysis *analysis, double entries, double multiply_adds);

/* The faster layout's, as far as the tree can tell. */
double cpu_seconds(const ilium_solver *solver);

/* False where a symbolic factorization for blocks would be wasted. */
bool blocks_may_be_better(const ilium_solver *solver);

#endif
