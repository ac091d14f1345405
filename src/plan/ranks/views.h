/* Describes work on strips as operations on fronts, so that no executor needs kernels for them. */
#ifndef ILIUM_PLAN_RANKS_VIEWS_H
#define ILIUM_PLAN_RANKS_VIEWS_H

#include "plan/ranks/share.h"

/* A grid row's strips of pivots j as a front, whose border is the blocks below the diagonal one.
 * Operations on it leave the diagonal block alone. */
struct front strip_view(const struct spread_front *front, int32_t row, int32_t j,
                        const int64_t panels[2]);

/* The same front without its border. */
struct front diagonal_view(struct front strip);

/* One side of the rank's strip j as the contribution of a front, whose pivots are those of block
 * column k. `own` and `facing` are the offsets of the two strips of k that multiply. */
struct front update_view(const struct share *share, const struct spread_front *front, int32_t k,
                         int32_t j, int side, int64_t own, int64_t facing);

/* The operation of a kind for the tile of a view's pivots that starts at a column. It has no units
 * if it has no rows. */
struct operation tile_operation(const struct tiling *tiling, const struct front *view,
                                enum operation_kind kind, int32_t column);

/* The operation that updates `width` columns of an update_view. */
struct operation update_operation(const struct tiling *tiling, const struct front *view,
                                  int32_t width);

/* What one slot of a device takes for all units of an operation, in microseconds. */
double operation_time(const struct costs *costs, int sides, const struct front *view,
                      const struct operation *operation);

#endif
