/* The assembly tree: which unknowns each front eliminates, and which it passes on.
 *
 * A "position" is a place in the elimination order. A front's pivots are consecutive positions,
 * and its border is the later positions that they touch. Fronts are numbered in postorder, every
 * front has a pivot, and a border lies within the parent's pivots and border.
 *
 * A tree for a Schur complement leaves its last positions to no front, so its roots have borders.
 * Its plan is replayed for their contributions, and never solved with. */
#ifndef ILIUM_SYMBOLIC_TREE_H
#define ILIUM_SYMBOLIC_TREE_H

#include "prepare/prepare.h"
#include "support/numbers.h"

/* Tiles are multiples of this wide, so a pair that straddles no multiple of it, counted from its
 * front's first pivot, lies in one tile. */
enum { PAIR_BOUNDARY = 32 };

struct tree {
  int32_t n, front_count;
  int32_t *rows, *columns; /* the matrix's row and column at each position */
  uint8_t *paired;         /* 1 where this position and the next make a likely 2x2 pivot */

  int32_t *parent;        /* by front; -1 for a root */
  int32_t *pivot_starts;  /* front f eliminates positions pivot_starts[f] .. pivot_starts[f + 1] */
  int64_t *border_starts; /* and its border is borders[border_starts[f] .. border_starts[f + 1]] */
  int32_t *borders;       /* positions, ascending */

  /* What the order needs without padding: the sums of c and of c² over the columns of the
   * Cholesky factor of the graph, where c counts a column's entries with its diagonal. */
  int64_t column_count_sum;
  double column_count_squares;
};

static inline int32_t tree_pivots(const struct tree *tree, int32_t f) {
  return tree->pivot_starts[f + 1] - tree->pivot_starts[f];
}

static inline int32_t tree_border_size(const struct tree *tree, int32_t f) {
  return (int32_t)(tree->border_starts[f + 1] - tree->border_starts[f]);
}

/* For arrays with one place more, which stands for the parent of the roots. */
static inline int32_t parent_or_top(const struct tree *tree, int32_t f) {
  return tree->parent[f] < 0 ? tree->front_count : tree->parent[f];
}

/* Eliminating all but b of a front's m rows takes (m³ - b³) / 6 for each side. */
static inline double tree_multiply_adds(const struct tree *tree, int32_t f) {
  const double border = tree_border_size(tree, f), rows = border + tree_pivots(tree, f);
  return (rows * rows * rows - border * border * border) / 6;
}

/* A device of many slots ends no sooner than its slowest chain of fronts from a leaf to a root.
 * These are the microseconds that a refactorization and a solve spend on a link. All are zero for a
 * device that its work keeps busy. */
struct chain_costs {
  int32_t tile;
  double small_front;       /* one of at most a tile's rows */
  double tile_step, border; /* another: for each tile of its pivots, and if it has a border */
  double pivot, child;

  /* What an unknown and a multiply-add take of the whole device. They tell how short a chain is
   * that does not matter. */
  double unknown, multiply_add;
};

static inline double chain_link(const struct chain_costs *costs, int32_t pivots, int32_t border,
                                int32_t children) {
  const int32_t tiles = DIVIDE_UP(pivots, costs->tile);
  const double steps = pivots + border <= costs->tile
                           ? costs->small_front
                           : costs->tile_step * tiles + (border > 0 ? costs->border : 0);
  return steps + costs->pivot * pivots + costs->child * children;
}

/* How freely small supernodes are merged, which depends on what runs them. */
struct amalgamation {
  /* A merge is taken when it wastes fewer multiply-adds than it saves: this many for the front that
   * vanishes, and this many for each entry of its contribution block's triangle. Whatever these
   * are, the zeros stored stay a modest part of a large factor. */
  double front_cost, contribution_cost;
  double more_zeros; /* that a pivot may add beyond the usual, as a share of the mean column */
  bool sparing;      /* the leaves of a nearly diagonal factor stay apart, to spare memory */
  int32_t ranks;     /* among which the tree will be dealt, or 0 */
  struct chain_costs chain;
};

/* `graph` and `order` are the previous stage's, for the same preparation. Partners stay in one
 * front, and are brought together if the order has them apart. */
ilium_status tree_build(struct context *context, const struct pattern *graph, const int32_t *order,
                        const struct preparation *preparation,
                        const struct amalgamation *amalgamation, struct tree *tree);

/* A new elimination sequence for an old tree, in which rows and columns have moved within their
 * fronts or up to ancestors. Each array is by new position. */
struct amendment {
  int32_t *rows, *columns;
  uint8_t *paired;
  int32_t *front; /* the old tree's front that eliminates the position; never decreasing */
};

/* The caller frees the amendment, after a failure too. */
ilium_status amendment_allocate(struct context *context, int32_t n, struct amendment *amendment);

void amendment_free(struct amendment *amendment);

/* The tree for an amended sequence. Fronts left without pivots vanish, and a front is split where
 * a pair would straddle a boundary. `rows` is the matrix's pattern. */
ilium_status tree_amend(struct context *context, const struct pattern *rows, const struct tree *old,
                        const struct amendment *amendment, struct tree *tree);

/* All of a tree's arrays but its borders. The caller frees the tree, after a failure too. */
ilium_status tree_allocate(struct context *context, int32_t n, int32_t front_count,
                           struct tree *tree);

void tree_free(struct tree *tree);

#endif
