/* How a spread front is dealt, 2D block-cyclically, to a grid of its group's ranks.
 *
 * Its rows, and so its columns, count its pivots and then its border, and each of the two is cut
 * into blocks. One side of block (i, j), for i >= j, belongs to the rank whose cell for that side
 * is in grid row i mod rows and grid column j mod columns.
 *
 * A rank keeps its part of one side of block column j as a "strip": room for the diagonal block,
 * and then its own blocks below that. A strip is shaped like the panel of an ordinary front, so the
 * ordinary kernels factor it, and it travels as one piece of memory.
 *
 * The grid's rows divide its columns, so it is a row of squares, and a rank's two cells are mirror
 * images within their square. Its updates of both sides then need the same two strips: L's for its
 * lower cell's row, and U's for its upper cell's. A diagonal block's sides have one owner. */
#ifndef ILIUM_PLAN_RANKS_GRID_H
#define ILIUM_PLAN_RANKS_GRID_H

#include "format/front.h"
#include "plan/ranks/mapping.h"

enum {
  BLOCK_TILES = 4,       /* a block's width, unless the front is too small for that */
  BLOCKS_PER_COLUMN = 8, /* it is, if a grid column would get fewer blocks than this */
  ROW_ALIGNMENT = 16     /* rows of zeros pad a block to a multiple of this */
};

struct process_grid {
  struct group group;
  int32_t front; /* in the whole tree. It turns the grid, so that small fronts differ in owner */
  int32_t rows, columns;
  int32_t pivots, size; /* the front's pivots, and all its rows */
  int32_t width, pivot_blocks, blocks;
};

struct cell {
  int32_t row, column;
};

static inline struct process_grid grid_of(const struct tree *tree, int32_t f, struct group group,
                                          int32_t tile) {
  struct process_grid grid = {
      .group = group, .front = f, .rows = 1, .pivots = tree_pivots(tree, f)};
  for (int32_t rows = 2; rows * rows <= group.count; ++rows)
    if (group.count % (rows * rows) == 0) grid.rows = rows;
  grid.columns = group.count / grid.rows;
  grid.size = grid.pivots + tree_border_size(tree, f);
  grid.width = BLOCK_TILES * tile;
  while (grid.width > tile && grid.size / grid.width < BLOCKS_PER_COLUMN * grid.columns)
    grid.width /= 2;
  grid.pivot_blocks = DIVIDE_UP(grid.pivots, grid.width);
  grid.blocks = grid.pivot_blocks + DIVIDE_UP(grid.size - grid.pivots, grid.width);
  return grid;
}

static inline struct cell cell_for_side(const struct process_grid *grid, int side,
                                        struct cell cell) {
  const int32_t within = cell.column % grid->rows;
  return side == LOWER ? cell : (struct cell){within, cell.column - within + cell.row};
}

/* The owner of a side of block (i, j), which for small i and j is the rank in that cell. */
static inline int32_t grid_owner(const struct process_grid *grid, int side, int32_t i, int32_t j) {
  const struct cell cell =
      cell_for_side(grid, side, (struct cell){i % grid->rows, j % grid->columns});
  const int32_t place = cell.row * grid->columns + cell.column;
  return grid->group.first + (place + grid->front % grid->group.count) % grid->group.count;
}

static inline int32_t diagonal_owner(const struct process_grid *grid, int32_t j) {
  return grid_owner(grid, LOWER, j, j);
}

static inline struct cell grid_cell(const struct process_grid *grid, int side, int32_t rank) {
  const int32_t count = grid->group.count;
  const int32_t place = (rank - grid->group.first + count - grid->front % count) % count;
  return cell_for_side(grid, side, (struct cell){place / grid->columns, place % grid->columns});
}

static inline int32_t block_of(const struct process_grid *grid, int32_t row) {
  return row < grid->pivots ? row / grid->width
                            : grid->pivot_blocks + (row - grid->pivots) / grid->width;
}

static inline int32_t block_begin(const struct process_grid *grid, int32_t block) {
  return block < grid->pivot_blocks ? block * grid->width
                                    : grid->pivots + (block - grid->pivot_blocks) * grid->width;
}

static inline int32_t block_size(const struct process_grid *grid, int32_t block) {
  const int32_t end = block < grid->pivot_blocks ? grid->pivots : grid->size;
  return MIN(grid->width, end - block_begin(grid, block));
}

static inline int32_t block_height(const struct process_grid *grid, int32_t block) {
  return ROUND_UP(block_size(grid, block), ROW_ALIGNMENT);
}

/* The first block from `block` on that lies in a grid column. It may be past the last. */
static inline int32_t next_block_in(const struct process_grid *grid, int32_t column,
                                    int32_t block) {
  return block + (column + grid->columns - block % grid->columns) % grid->columns;
}

/* The height of a grid row's blocks before `block`, stacked. Only two blocks can be short. */
static inline int32_t stacked_before(const struct process_grid *grid, int32_t row, int32_t block) {
  const int32_t last_pivots = grid->pivot_blocks - 1, last = grid->blocks - 1;
  int32_t height = DIVIDE_UP(block - row, grid->rows) * grid->width;
  if (last_pivots < block && last_pivots % grid->rows == row)
    height -= grid->width - block_height(grid, last_pivots);
  if (last != last_pivots && last < block && last % grid->rows == row)
    height -= grid->width - block_height(grid, last);
  return height;
}

/* Where a row of the front lies in the stack of its grid row. */
static inline int32_t stacked_row(const struct process_grid *grid, int32_t front_row) {
  const int32_t block = block_of(grid, front_row);
  return stacked_before(grid, block % grid->rows, block) + front_row - block_begin(grid, block);
}

/* What to add to a stacked row, to get its row in a grid row's strip of block column j. */
static inline int32_t strip_shift(const struct process_grid *grid, int32_t row, int32_t j) {
  return block_height(grid, j) - stacked_before(grid, row, j + 1);
}

static inline int32_t strip_rows(const struct process_grid *grid, int32_t row, int32_t j) {
  return stacked_before(grid, row, grid->blocks) + strip_shift(grid, row, j);
}

/* One stride serves all grid rows, since a product's two operands must share theirs. */
static inline int32_t strip_stride(const struct process_grid *grid, int32_t j) {
  int32_t stride = 0;
  for (int32_t row = 0; row < grid->rows; ++row) stride = MAX(stride, strip_rows(grid, row, j));
  return stride;
}

/* The scalars of one side. */
static inline int64_t strip_size(const struct process_grid *grid, int32_t tile, int32_t j) {
  return trapezoid_size(strip_stride(grid, j), tile, block_size(grid, j));
}

#endif
