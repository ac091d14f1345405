/* One rank's share of a factorization: a forest of subtrees, which has an ordinary plan, and then
 * its strips of the spread fronts, which lie in one arena.
 *
 * The two number their positions apart. The forest has its pivots, and then a copy of each root's
 * border, so that no two subtrees share a position. The "top" has the spread fronts' pivots,
 * from the last front to the first, so that all ranks of a front's group number its rows alike.
 *
 * Under the `blocks` layout there are only bands, in the arena, and the top has all positions. */
#ifndef ILIUM_PLAN_RANKS_SHARE_H
#define ILIUM_PLAN_RANKS_SHARE_H

#include "plan/plan.h"
#include "plan/ranks/bands.h"
#include "plan/ranks/grid.h"

/* A rank holds the strips of this many block columns at once, which bounds the look-ahead. */
enum { SLOTS = 3 };

enum { NOT_HELD = -1 };

/* Offsets count scalars in the arena. */
struct spread_front {
  struct process_grid grid;
  struct cell cells[2]; /* by side */
  int32_t first_pivot;  /* in the top */
  int32_t first_child, child_count;
  int32_t first_strip; /* block column j has the strip first_strip + j / grid.columns */
  int64_t stacks[2];   /* by side: where its grid row starts in `stacked_positions` */

  int64_t panels, panel_size;              /* all its pivots' strips */
  int64_t contribution, contribution_size; /* all its border's strips */
  int64_t slots, slot_size;                /* room for strips in transit */
};

struct spread_child {
  struct process_grid grid;
  int32_t held; /* its number in the forest or among the spread fronts, or NOT_HELD */
  int64_t rows; /* where its border starts in `parent_rows` */
};

struct share {
  int32_t rank;
  enum method method;
  ilium_scalar scalar;
  int32_t tile;

  struct tree forest;
  int32_t forest_pivots, top_size;
  int32_t *roots;                            /* by front of the forest */
  int32_t *forest_positions, *top_positions; /* the whole tree's */
  int32_t *originals; /* the top's position for each of the forest's past its pivots */
  int32_t *held;      /* by front of the whole tree, as in struct spread_child */

  /* In the order in which they are factored, which all ranks agree on. */
  int32_t front_count, child_count, strip_count;
  struct spread_front *fronts;
  struct spread_child *children;
  int64_t (*strips)[2]; /* by side */
  int32_t *parent_rows;
  int32_t *stacked_positions; /* in the top; NOT_HELD for a row of padding */
  int64_t stacked_count;

  struct bands bands;
  int64_t panel_size, arena_size; /* the factors come first in the arena */
};

static inline bool has_bands(const struct share *share) { return share->bands.owners != NULL; }

/* The caller frees the share, after a failure too. */
ilium_status share_build(struct context *context, const struct assignment *assignment,
                         const struct machine *machine, int32_t rank, struct share *share);
void share_free(struct share *share);

/* The last step of share_build: places the strips and the slots in the arena. */
ilium_status share_lay_out_arena(struct context *context, struct share *share);

/* The forest's number for a position among the rows of f, a front of the whole tree. */
int32_t share_forest_position(const struct share *share, const struct assignment *assignment,
                              int32_t f, int32_t position);

/* The rank that holds entry (i, j) of the factors, and whether it does so in its arena. */
int32_t entry_owner(const struct assignment *assignment, int32_t tile, int32_t i, int32_t j);
bool entry_is_in_top(const struct assignment *assignment, int32_t i, int32_t j);

/* Where in the arena such an entry lies. */
int64_t share_entry(const struct share *share, const struct assignment *assignment, int32_t i,
                    int32_t j);

static inline int32_t strip_number(const struct spread_front *front, int32_t j) {
  return front->first_strip + j / front->grid.columns;
}

/* Where one of the rank's strips starts. */
static inline int64_t strip_of(const struct share *share, const struct spread_front *front,
                               int side, int32_t j) {
  return share->strips[strip_number(front, j)][side];
}

/* Where stacked row 0 of one of the rank's columns of a front would be. */
static inline int64_t share_column(const struct share *share, const struct spread_front *front,
                                   int side, int32_t column) {
  const struct process_grid *grid = &front->grid;
  const int32_t j = block_of(grid, column);
  return strip_of(share, front, side, j) + strip_shift(grid, front->cells[side].row, j) +
         trapezoid_column(strip_stride(grid, j), share->tile, column - block_begin(grid, j));
}

/* LDLᵀ's upper side, L D, exists only in slots. */
static inline int operand_sides(enum method method) { return method == METHOD_CHOLESKY ? 1 : 2; }

/* A slot holds a step's two operands, unless they are one strip, and then two triangles. */
static inline int slot_strips(enum method method, const struct spread_front *front) {
  return front->cells[LOWER].row == front->cells[UPPER].row ? operand_sides(method) : 2;
}

/* One side of a factored diagonal block in transit, with room for the records of its pivots. */
static inline int64_t triangle_size(const struct process_grid *grid, int32_t tile, int32_t j) {
  enum { RECORDS = 4 };
  const int32_t height = block_height(grid, j);
  return trapezoid_size(height, tile, height) + (int64_t)RECORDS * height;
}

#endif
