/* The indexed add of children's contributions to their parent, always in the children's order. */
#include "backend/cpu/factor.h"

/* Adds a region of a child's contribution, whose rows and columns count from its border's first. */
static void add_child(const struct bench *bench, const struct front *child, struct region own) {
  struct scatter scatter;
  scatter.rows = bench->plan->parent_rows + child->border;
  for (int32_t first = own.column_begin; first < MIN(own.column_end, own.row_end);
       first += SCATTER_COLUMNS) {
    const int32_t columns = MIN(SCATTER_COLUMNS, own.column_end - first);
    for (int32_t j = 0; j < columns; ++j) {
      scatter.from[j] = contribution_columns(bench->plan, child, own.side, first + j).at;
      scatter.to[j] = front_columns(bench, own.side, scatter.rows[first + j]).at;
    }
    scatter.first_column = first;
    for (int32_t top = MAX(own.row_begin, first); top < own.row_end; top += SCATTER_ROWS) {
      scatter.row_begin = top;
      scatter.row_end = MIN(top + SCATTER_ROWS, own.row_end);
      scatter.columns = MIN(columns, scatter.row_end - first);
      bench->kernels->scatter(&scatter);
    }
  }
}

/* As count_below, but at once for a bound outside the numbers, which is the common case. */
static inline int32_t rows_below(const int32_t *rows, int32_t count, int32_t bound) {
  if (count == 0 || bound <= rows[0]) return 0;
  return bound > rows[count - 1] ? count : count_below(rows, count, bound);
}

void TYPED(assemble_region)(const struct bench *bench, struct region region) {
  const struct plan_tables *plan = bench->plan;
  for (int32_t k = 0; k < bench->front->child_count; ++k) {
    const struct front *child = &plan->fronts[plan->children[bench->front->first_child + k]];
    const int32_t *rows = plan->parent_rows + child->border, size = border_size(child);
    struct region own = {.side = region.side,
                         .column_begin = rows_below(rows, size, region.column_begin),
                         .column_end = rows_below(rows, size, region.column_end)};
    if (own.column_begin == own.column_end) continue;
    own.row_begin = region.row_begin == region.column_begin
                        ? own.column_begin
                        : rows_below(rows, size, region.row_begin);
    own.row_end = rows_below(rows, size, region.row_end);
    add_child(bench, child, own);
  }
}
