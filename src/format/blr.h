/* Where the numbers of a compressed front lie. Both executors and the GPU's kernels include this
 * file, so it holds only plain structs and inline arithmetic.
 *
 * The front's rows are cut into clusters, first the pivots and then the border. Block (i, k) of a
 * side has the rows of cluster i and the pivots of cluster k. The front is factored from the left,
 * a panel of one or a few clusters at a time, and only that panel's columns are ever dense:
 *
 *   BUILD     sums the matrix's entries, the children's contributions and the products of earlier
 *             blocks into a panel in the workspace. At the end it makes the contribution likewise.
 *   GETRF, TSTRF and GESSM   factor the panel, which to them is a front without children.
 *   COMPRESS  moves its triangles to the factors, and its blocks to the store.
 *
 * A large contribution is packed: each of its blocks is compressed as soon as it has been built.
 *
 * The columns of a BUILD or a COMPRESS count clusters. LDLᵀ stores the blocks of L D, whose errors
 * are those of the matrix however small a pivot is. */
#ifndef ILIUM_FORMAT_BLR_H
#define ILIUM_FORMAT_BLR_H

#include "format/front.h"
#include "format/network.h"

/* It follows the option `compression`. All formats start as blocks, which the last three merge. */
enum compression {
  COMPRESSION_NONE,
  COMPRESSION_BLR,
  COMPRESSION_HODLR,
  COMPRESSION_HSS,
  COMPRESSION_HODBF
};

EVERYWHERE bool is_hierarchical(int compression) { return compression > COMPRESSION_BLR; }

/* The most rows in a cluster. On a 70³ Poisson problem, 256 in the large fronts took 6% more memory
 * and 44% more operations. */
enum { CLUSTER = 128, HIGHEST_RANK = CLUSTER * 3 / 8 };

enum { MOST_PAGES = 48, STORE_ALIGNMENT = 64, DENSE = -1 };

/* A product of two blocks leaves out terms that sum to less than this part of the tolerance. */
#define PRODUCT_SHARE 0.25F

struct clustering {
  int64_t first_block;
  int64_t packed_bytes; /* the room for its contribution, or 0 if that is dense */
  int32_t clusters;
  int32_t pivot_clusters; /* all full but the last; 0 for an exact front */
  int32_t first_cut;      /* in `cuts`: each cluster's first row, and then the front's rows */
  int32_t first_panel;    /* in `fronts`: for each cluster of pivots, its panel from there on */
  int32_t panel_clusters; /* in each panel but the last */
  int32_t span;           /* the clusters of rows in one unit of a BUILD */
};

/* A dense block is its entries X. Any other is -X R, where X has `rank` orthonormal columns, and R
 * follows it. Both are column-major. Then come `rank` floats: the norm of what is left of the block
 * without its first 0, 1, 2 ... terms. Norms are Frobenius's. */
struct lowrank_block {
  const void *numbers;
  int32_t rank; /* or DENSE */
  float weight; /* its norm, times the largest entry of its pivots' D⁻¹ for LDLᵀ */
};

/* The place of a matrix entry within its block. */
struct spot {
  uint16_t row, column;
};

/* Blocks are sized by their values, so they take room as they come, from pages of equal size. */
struct store {
  int64_t used;       /* bytes, counted through the pages in turn */
  int64_t operations; /* multiply-adds of BUILD and COMPRESS */
  char *pages[MOST_PAGES];
  int32_t refused; /* nonzero once a page could not be had */
};

/* The scalars of scratch space for each CPU thread, and for each of a GPU's thread blocks. A
 * block that will be packed is built in its last square. */
enum { THREAD_SCRATCH = 8 * CLUSTER * CLUSTER, BLOCK_SCRATCH = 4 * CLUSTER * CLUSTER };

/* All NULL and zero unless a front is compressed. */
struct lowrank_tables {
  double tolerance; /* the norm of what a block of the scaled matrix's factors may lose */
  enum compression format;
  const struct clustering *clusterings; /* by front */
  const int32_t *cuts;

  /* Block b's entries of the matrix wait in the workspace, from first_entry + entry_starts[b], in
   * any order. An executor is given the ends, and lowers them by one for each entry that it loads.
   */
  int64_t first_entry;
  int64_t *entry_starts;
  struct spot *spots;

  struct lowrank_block *blocks;
  struct store *store;
  int64_t page_bytes;
  struct context *context; /* on the host, from which the CPU's threads take pages */

  struct network_tables network; /* what substitution reads of them */

  /* Not for the CPU. */
  int32_t slots;
  void *scratch; /* for that many thread blocks */
};

EVERYWHERE bool is_compressed(const struct clustering *clusterings, int32_t front) {
  return clusterings && clusterings[front].pivot_clusters > 0;
}

EVERYWHERE int64_t block_number(const struct clustering *clustering, int method, int side,
                                int32_t i, int32_t k) {
  const int sides = method_sides(method);
  return clustering->first_block +
         ((int64_t)i * sides + side % sides) * clustering->pivot_clusters + k;
}

/* The block with entry (row, column) of a side of a front, and its spot there. */
EVERYWHERE int64_t block_of_entry(const struct clustering *clustering, const int32_t *all_cuts,
                                  int method, int side, int32_t row, int32_t column,
                                  struct spot *spot) {
  const int32_t *cuts = all_cuts + clustering->first_cut;
  const int32_t cluster = count_below(cuts, clustering->clusters, row + 1) - 1;
  spot->row = (uint16_t)(row - cuts[cluster]);
  spot->column = (uint16_t)(column % CLUSTER);
  return block_number(clustering, method, side, cluster, column / CLUSTER);
}

/* The rows of a cluster, without the zeros that follow the last pivot. `cuts` are the front's. */
EVERYWHERE int32_t cluster_size(const struct front *front, const int32_t *cuts, int32_t i) {
  return (cuts[i] < front->pivots ? MIN(cuts[i + 1], front->pivots) : cuts[i + 1]) - cuts[i];
}

/* The triangle of a cluster of pivots in the factors, as a front with no border and no children. */
EVERYWHERE struct front cluster_triangle(const struct front *front, int32_t tile, int32_t k) {
  struct front triangle = *front;
  for (int side = LOWER; side <= UPPER; ++side)
    triangle.panels[side] += k * trapezoid_size(CLUSTER, tile, CLUSTER);
  triangle.first_pivot += k * CLUSTER;
  triangle.pivots = MIN(CLUSTER, front->pivots - k * CLUSTER);
  triangle.border_row = triangle.rows = triangle.stride = triangle.pivots;
  triangle.child_count = 0;
  return triangle;
}

/* A packed contribution starts with the count of its bytes that are used, and a table of its
 * blocks. Those on the diagonal stay dense. */
EVERYWHERE int64_t packed_block_offset(const struct clustering *clustering, int side, int32_t i,
                                       int32_t j) {
  const int64_t first = clustering->pivot_clusters, count = clustering->clusters - first;
  return (int64_t)sizeof(struct lowrank_block) *
         (1 + (side * count + i - first) * count + j - first);
}

EVERYWHERE int64_t packed_table_bytes(const struct clustering *clustering, int method) {
  const int32_t first = clustering->pivot_clusters;
  return ROUND_UP(packed_block_offset(clustering, method_sides(method), first, first),
                  STORE_ALIGNMENT);
}

/* What one unit writes: block (i, column) of a side, for i from row_begin to row_end. */
struct block_run {
  int32_t side, column, row_begin, row_end;
};

EVERYWHERE int32_t units_down(const struct clustering *clustering,
                              const struct operation *operation) {
  return DIVIDE_UP(clustering->clusters - operation->column_begin,
                   operation->kind == BUILD ? clustering->span : 1);
}

EVERYWHERE struct block_run unit_blocks(const struct clustering *clustering,
                                        const struct operation *operation, int32_t unit) {
  const int32_t span = operation->kind == BUILD ? clustering->span : 1;
  const int32_t down = units_down(clustering, operation);
  const int32_t across = operation->column_end - operation->column_begin;
  const int32_t column = operation->column_begin + unit / down % across;
  const int32_t row = column + unit % down * span;
  const struct block_run run = {unit / down / across, column, row,
                                MIN(row + span, clustering->clusters)};
  return run;
}

EVERYWHERE bool packs_column(const struct clustering *clustering, int32_t column) {
  return clustering->packed_bytes > 0 && column >= clustering->pivot_clusters;
}

/* The highest rank at which a block saves enough to repay its slower products. */
EVERYWHERE int32_t highest_rank(int32_t rows, int32_t columns) {
  return rows * columns * 3 / (4 * (rows + columns + 1));
}

EVERYWHERE int64_t block_bytes(int32_t rows, int32_t columns, int32_t rank, int64_t scalar_bytes) {
  const int64_t bytes = rank == DENSE
                            ? scalar_bytes * rows * columns
                            : rank * (scalar_bytes * (rows + columns) + (int64_t)sizeof(float));
  return ROUND_UP(bytes, STORE_ALIGNMENT);
}

#endif
