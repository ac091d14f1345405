/* The indexed add of children's contributions to their parent, always in the children's order. */
#include "backend/cpu/factor.h"

/* Rows are added as vectors when their runs average this length, and one by one otherwise. Runs
 * are found for this many rows at a time. */
enum { LEAST_MEAN_RUN = 5, ROWS_AT_A_TIME = 768 };

/* The part of a child's contribution that falls in a region. */
struct overlap {
  const struct front *child;
  const int32_t *parent_rows;
  struct region own; /* in the child's border */
};

static int32_t find_runs(const struct overlap *overlap, struct run *runs) {
  const int32_t *rows = overlap->parent_rows;
  int32_t count = 0;
  for (int32_t i = overlap->own.row_begin, end = overlap->own.row_end; i < end; ++i) {
    runs[count] = (struct run){i, rows[i], 0};
    count += i == overlap->own.row_begin || rows[i] != rows[i - 1] + 1;
  }
  for (int32_t r = 0; r < count; ++r)
    runs[r].rows = (r + 1 < count ? runs[r + 1].from : overlap->own.row_end) - runs[r].from;
  return count;
}

static void add_overlap(const struct bench *bench, const struct overlap *overlap) {
  const struct region own = overlap->own;
  const int32_t *rows = overlap->parent_rows, height = own.row_end - own.row_begin;
  struct run runs[ROWS_AT_A_TIME];
  const int32_t count = height >= 3 * LEAST_MEAN_RUN ? find_runs(overlap, runs) : 0;
  const bool by_runs = count > 0 && count * LEAST_MEAN_RUN <= height;
  for (int32_t j = own.column_begin, run = 0; j < MIN(own.column_end, own.row_end); ++j) {
    const struct columns source = contribution_columns(bench->plan, overlap->child, own.side, j);
    const struct columns target = front_columns(bench, own.side, rows[j]);
    const scalar *restrict from = source.at;
    scalar *restrict to = target.at;
    if (by_runs) {
      while (run + 1 < count && runs[run + 1].from <= j) ++run;
      bench->kernels->add_runs(runs + run, count - run, j, from, to, 2 * source.stride,
                               2 * target.stride);
    } else {
      for (int32_t i = MAX(own.row_begin, j); i < own.row_end; ++i) to[rows[i]] += from[i];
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
    struct overlap overlap = {child, rows, {.side = region.side}};
    struct region *own = &overlap.own;
    own->column_begin = rows_below(rows, size, region.column_begin);
    own->column_end = rows_below(rows, size, region.column_end);
    if (own->column_begin == own->column_end) continue;
    const int32_t end = rows_below(rows, size, region.row_end);
    own->row_begin = region.row_begin == region.column_begin
                         ? own->column_begin
                         : rows_below(rows, size, region.row_begin);
    for (; own->row_begin < end; own->row_begin = own->row_end) {
      own->row_end = MIN(end, own->row_begin + ROWS_AT_A_TIME);
      add_overlap(bench, &overlap);
    }
  }
}
