#include "plan/ranks/views.h"

struct front strip_view(const struct spread_front *front, int32_t row, int32_t j,
                        const int64_t panels[2]) {
  const struct process_grid *grid = &front->grid;
  return (struct front){.panels = {panels[LOWER], panels[UPPER]},
                        .first_pivot = front->first_pivot + block_begin(grid, j),
                        .pivots = block_size(grid, j),
                        .border_row = block_height(grid, j),
                        .rows = strip_rows(grid, row, j),
                        .stride = strip_stride(grid, j),
                        .parent = -1,
                        .skipped_above = block_height(grid, j)};
}

struct front diagonal_view(struct front strip) {
  strip.rows = strip.border_row = strip.pivots;
  strip.skipped_above = 0;
  return strip;
}

/* An update from pivot 0 would overwrite its destination, so the view has a tile of pivots before
 * those of the strips, which nothing reads. What is left of a trapezoid without its first tile is
 * a trapezoid whose stride is a tile less. */
struct front update_view(const struct share *share, const struct spread_front *front, int32_t k,
                         int32_t j, int side, int64_t own, int64_t facing) {
  const struct process_grid *grid = &front->grid;
  const int64_t strip = strip_of(share, front, side, j);
  const int32_t height = strip_stride(grid, j);
  const int32_t tile = share->tile, row = front->cells[side].row, diagonal_row = j % grid->rows;
  const int32_t pivots = tile + block_size(grid, k), border_row = ROUND_UP(pivots, tile);
  const int32_t stride = strip_stride(grid, k) + tile;
  const int64_t origin = trapezoid_column(stride, tile, tile) + border_row;

  /* The rows of the two operands that are level with the top of the strip. */
  own += strip_shift(grid, row, k) - strip_shift(grid, row, j);
  facing += strip_shift(grid, diagonal_row, k) - strip_shift(grid, diagonal_row, j);
  return (struct front){.panels = {own - origin, facing - origin},
                        .contributions = {strip, strip},
                        .pivots = pivots,
                        .border_row = border_row,
                        .rows = border_row + height,
                        .stride = stride,
                        .parent = -1,
                        .skipped_above =
                            border_row + (row == diagonal_row ? 0 : block_height(grid, j)),
                        .skipped_below = height - strip_rows(grid, row, j)};
}

static int32_t rows_of_operation(const struct front *view, const struct operation *operation) {
  if (operation->kind == GETRF) return operation->column_end - operation->column_begin;
  const int32_t top =
      operation->kind == SSSSM ? operation->column_begin : row_below(view, operation->column_end);
  return view->rows - view->skipped_below - MAX(top, view->skipped_above);
}

struct operation tile_operation(const struct tiling *tiling, const struct front *view,
                                enum operation_kind kind, int32_t column) {
  struct operation operation = {.kind = (int32_t)kind,
                                .column_begin = column,
                                .column_end = MIN(column + tiling->tile, view->pivots),
                                .depth_end = column};
  operation.units =
      kind == GETRF ? 1 : DIVIDE_UP(rows_of_operation(view, &operation), tiling->unit_rows);
  return operation;
}

/* The lower side's units come first, so an operation with only those leaves the upper alone. */
struct operation update_operation(const struct tiling *tiling, const struct front *view,
                                  int32_t width) {
  struct operation operation = {.kind = SSSSM,
                                .column_begin = view->border_row,
                                .column_end = view->border_row + width,
                                .depth_begin = tiling->tile,
                                .depth_end = view->pivots};
  operation.units = DIVIDE_UP(width, tiling->unit_columns) *
                    DIVIDE_UP(rows_of_operation(view, &operation), tiling->unit_rows);
  return operation;
}

double operation_time(const struct costs *costs, int sides, const struct front *view,
                      const struct operation *operation) {
  const double width = operation->column_end - operation->column_begin;
  const double depth = operation->depth_end - operation->depth_begin;
  double entries = width * rows_of_operation(view, operation), fixed = 0;
  if (operation->kind == GETRF) {
    entries *= sides / 2.0;
    fixed = width * costs->pivot;
  } else if (operation->kind == SSSSM && view->skipped_above == view->border_row) {
    entries -= width * width / 2;
  }
  const double products = operation->kind == SSSSM ? depth : depth + width / 2;
  return fixed + operation->units * costs->unit +
         entries * (costs->entry + products * costs->multiply_add);
}
