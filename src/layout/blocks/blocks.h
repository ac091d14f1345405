/* The `blocks` layout: LU with a fixed sequence of pivots, on the matrix's own unsymmetric pattern.
 */
#ifndef ILIUM_LAYOUT_BLOCKS_BLOCKS_H
#define ILIUM_LAYOUT_BLOCKS_BLOCKS_H

#include "layout/blocks/lean.h"
#include "layout/plan.h"

/* The workspace holds this many vectors, for substitution. */
enum { BLOCKS_SOLVE_WIDTH = 8 };

struct blocks {
  bool definite;   /* it stands for Cholesky, so every pivot must be positive */
  int64_t entries; /* as in struct fill */
  double multiply_adds;
  struct lean lean;
};

/* Also fills in what a plan has apart from fronts: its sizes, its schedule, and the kind of each
 * job. The caller frees both results, after a failure too. */
ilium_status blocks_plan_lean(struct context *context, const struct matrix *matrix,
                              const struct sequence *sequence, const struct fill *fill,
                              struct blocks *blocks, struct plan *plan);

void blocks_free(struct blocks *blocks);

#endif
