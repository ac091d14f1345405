/* Plans the layout `blocks`, in either of its forms. */
#ifndef ILIUM_PLAN_BLOCKS_BLOCKS_H
#define ILIUM_PLAN_BLOCKS_BLOCKS_H

#include "plan/plan.h"
#include "symbolic/fill.h"
#include "symbolic/row_fill.h"

struct blocks_request {
  const struct sequence *sequence;
  struct row_fill *lean_fill; /* for the lean form, which spoils its lists */
  const struct fill *fill;    /* for a grid */
  int32_t block_size;         /* at most WIDEST_BAND, or 0 for the lean form */
  bool atomic;
  bool lists_mirrors; /* the symmetry of each set of values is to be checked */
};

/* As plan_build, for a request that has blocks. */
ilium_status plan_blocks(struct context *context, const struct plan_request *request,
                         struct plan *plan);

/* lean.c. The second lists the mirrors if every entry has one, which makes a check of symmetry one
 * quick pass. */
ilium_status lean_build(struct context *context, const struct pattern *rows,
                        const struct sequence *sequence, struct row_fill *fill, struct lean *lean);
ilium_status lean_find_mirrors(struct context *context, const struct pattern *rows,
                               bool with_diagonal, struct lean *lean);

#endif
