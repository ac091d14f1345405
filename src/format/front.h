/* Where the numbers of a front lie, and which of them an operation writes. Both executors and the
 * GPU's kernels include this file, so it holds only plain structs and inline arithmetic.
 *
 * A front's rows and columns are numbered alike: its pivots from 0, a few rows of zeros that align
 * what follows, then its border. It is stored as two lower triangles, called sides. The lower side
 * holds entry (i, j) for i >= j. The upper side holds entry (j, i), for i > j, at (i, j). Every
 * step is then the same on both sides, and a symmetric method has only the lower one:
 *
 *     side(i, j) -= sum over pivots k of  side(i, k) * other side(j, k)
 *
 * with the last factor conjugated for a Hermitian method. A side's pivot columns are its panel, and
 * its border columns are its contribution. The other side of Cholesky is the panel itself. That of
 * LDLᵀ is L D, which lives in the workspace until the front is done.
 *
 * Pivoting stays inside a diagonal tile, and moves nothing stored left of the tile. A finished
 * diagonal tile holds the strict lower triangles of L and Uᵀ. Pivots are kept apart, inverted. */
#ifndef ILIUM_FORMAT_FRONT_H
#define ILIUM_FORMAT_FRONT_H

#include "support/numbers.h"
#include "support/types.h"

enum side { LOWER, UPPER };
enum axis { ROW_AXIS, COLUMN_AXIS, AXES };

/* How an executor wants fronts cut. */
struct tiling {
  int32_t tile;         /* a diagonal tile's width: a power of two, at least PAIR_BOUNDARY */
  int32_t unit_rows;    /* the rows of one unit of work */
  int32_t unit_columns; /* the columns of one unit of an update: a multiple of `tile` */
  int32_t group;        /* pivots that update others together: a multiple of `tile` */
  int32_t strip;        /* the columns of a contribution in one task: a multiple of unit_columns */
  int32_t small_front;  /* a front of at most this many rows is done whole: at most `tile` */
};

/* Offsets count scalars. A front that is not small starts every panel column, and its border
 * within the column, on a multiple of 16 bytes. */
struct front {
  int64_t panels[2];        /* by side: in the factors, or the workspace for LDLᵀ's upper side */
  int64_t contributions[2]; /* by side: in the workspace */
  int64_t border;           /* where its entries start in `borders` and `parent_rows` */
  int64_t child_maps;       /* where its children's maps start, in words */
  int32_t first_pivot;      /* a position */
  int32_t pivots;
  int32_t border_row, rows;         /* the border is rows border_row .. rows */
  int32_t stride;                   /* of the first tile of columns of a panel: at least `rows` */
  int32_t parent;                   /* or -1 */
  int32_t first_child, child_count; /* in `children` */

  /* Units leave out this many of the first rows, and of the last. Both are 0 but in
   * plan/ranks/views.h.
   */
  int32_t skipped_above, skipped_below;
};

enum operation_kind {
  SMALL_FRONT, /* assemble, factor and update a whole front */
  GETRF,       /* factor a diagonal tile, both sides of it */
  TSTRF,       /* solve the lower side's rows below it; LDLᵀ also writes L D */
  GESSM,       /* solve the upper side's */
  SSSSM,       /* update later columns, on each side that the method has */
  BUILD,       /* these two are for compressed fronts, and format/blr.h defines them */
  COMPRESS
};

/* Before the step that its kind names, every operation brings its columns up to date: it adds the
 * children's contributions, in the order of `children`, if depth_begin is 0, and subtracts the
 * products with pivots depth_begin .. depth_end. Panels start out holding the matrix's entries. A
 * contribution starts out as rubbish, which an operation with depth_begin 0 overwrites.
 *
 * Columns lie wholly among the pivots or wholly in the border, and start on a tile of them. */
struct operation {
  int32_t kind, front;
  int32_t column_begin, column_end;
  int32_t depth_begin, depth_end;
  int32_t units;
};

/* What one unit writes: the entries of this rectangle that belong to its side. It may be empty. */
struct region {
  int32_t side;
  int32_t row_begin, row_end, column_begin, column_end;
};

EVERYWHERE int method_sides(int method) { return method == METHOD_LU ? 2 : 1; }

EVERYWHERE bool method_is_ldlt(int method) {
  return method == METHOD_LDLT || method == METHOD_LDLH;
}

EVERYWHERE bool method_conjugates(int method) {
  return method == METHOD_CHOLESKY || method == METHOD_LDLH;
}

EVERYWHERE int32_t border_size(const struct front *front) {
  return front->rows - front->border_row;
}

/* A GPU keeps a map for each child, from the parent's rows to the child's: gpu/child_maps.cuh. */
enum { MAP_HEADER_WORDS = 4, MAP_WORD_ROWS = 32 };

EVERYWHERE int32_t child_map_words(const struct front *parent) {
  return MAP_HEADER_WORDS + DIVIDE_UP(parent->rows, MAP_WORD_ROWS);
}

/* Panels and contributions are trapezoids: each tile of columns is column-major, and leaves out the
 * rows above it. This is the distance between columns in the tile that holds `column`. */
EVERYWHERE int32_t trapezoid_stride(int32_t stride, int32_t tile, int32_t column) {
  return stride - (column & -tile);
}

/* Where row 0 of a column would be. A contribution's stride is its border's size, and it counts
 * rows and columns from the border's first. */
EVERYWHERE int64_t trapezoid_column(int32_t stride, int32_t tile, int32_t column) {
  const int64_t top = column & -tile;
  return top * stride - top * (top - tile) / 2 + (column - top) * (stride - top) - top;
}

EVERYWHERE int64_t trapezoid_size(int32_t stride, int32_t tile, int32_t columns) {
  return trapezoid_column(stride, tile, columns) + (columns & -tile);
}

/* The first row under the diagonal tile that ends at this column. */
EVERYWHERE int32_t row_below(const struct front *front, int32_t column_end) {
  return column_end < front->pivots ? column_end : front->border_row;
}

/* The region of a unit of TSTRF, GESSM or SSSSM. Units that share rows are numbered together. */
EVERYWHERE struct region unit_region(const struct tiling *tiling, const struct front *front,
                                     const struct operation *operation, int32_t unit) {
  struct region region = {operation->kind == GESSM, 0, 0, operation->column_begin,
                          operation->column_end};
  if (operation->kind == SSSSM) {
    const int32_t across = DIVIDE_UP(region.column_end - region.column_begin, tiling->unit_columns);
    const int32_t down = DIVIDE_UP(front->rows - region.column_begin, tiling->unit_rows);
    region.side = unit >= across * down;
    unit -= region.side * across * down;
    region.column_begin += unit % across * tiling->unit_columns;
    region.column_end = MIN(region.column_end, region.column_begin + tiling->unit_columns);
    unit /= across;
    region.row_begin = region.column_begin;
  } else {
    region.row_begin = row_below(front, region.column_end);
  }
  region.row_begin = MAX(region.row_begin, front->skipped_above) + unit * tiling->unit_rows;
  region.row_end = MIN(front->rows - front->skipped_below, region.row_begin + tiling->unit_rows);
  return region;
}

/* How many of `count` ascending numbers are less than `bound`. */
EVERYWHERE int32_t count_below(const int32_t *numbers, int32_t count, int32_t bound) {
  int32_t low = 0;
  while (low < count) {
    const int32_t middle = low + (count - low) / 2;
    if (numbers[middle] < bound)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

/* A front's row for a position among its pivots or in its border. */
EVERYWHERE int32_t row_of_position(const struct front *front, const int32_t *borders,
                                   int32_t position) {
  return position < front->first_pivot + front->pivots
             ? position - front->first_pivot
             : front->border_row +
                   count_below(borders + front->border, border_size(front), position);
}

#endif
