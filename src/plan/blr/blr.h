/* Block low-rank fronts: what they add to the tree and to the plan. format/blr.h has the scheme. */
#ifndef ILIUM_PLAN_BLR_BLR_H
#define ILIUM_PLAN_BLR_BLR_H

#include "plan/plan.h"

struct planner;
struct lister;

/* Whether a front is large enough to compress. Its ancestors then are compressed too. */
bool worth_compressing(const struct tree *tree, int32_t front);

/* Reorders the pivots of large fronts so that every aligned run of a power of two of them is a
 * compact piece of the graph. `graph` is the one that the tree was built from. */
ilium_status cluster_pivots(struct context *context, const struct pattern *graph,
                            struct tree *tree);

/* The steps of planning. The first comes before all others, the second once the fronts have their
 * sizes, and the third once the workspace has its offsets. */
ilium_status choose_clusterings(struct planner *planner);
ilium_status cut_clusterings(struct planner *planner);
void place_panels(struct planner *planner, int32_t front, int64_t start);

/* The scalars that a compressed front needs on each side of the factors, and in the workspace. */
int64_t triangles_size(const struct layout *layout, int32_t front);
int64_t panels_size(const struct planner *planner, int32_t front);

/* A guess at the scalars that the compressed blocks will take, for budgets and advice. */
int64_t likely_store_size(const struct layout *layout);

ilium_status list_compressed_front(struct planner *planner, struct lister *lister, int32_t front);

/* Completes a plan with room for the matrix's entries in compressed fronts. */
ilium_status count_block_entries(struct context *context, const struct pattern *rows,
                                 struct plan *plan);

#endif
