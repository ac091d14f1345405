/* Counts the matrix's entries in compressed fronts by block. Such a front has no panels to hold
 * them when a factorization starts, so they wait at the end of the workspace. */
#include "plan/blr/blr.h"
#include "support/memory.h"

/* For the entry at positions (i, j). */
static void count_entry(const struct layout *layout, int32_t i, int32_t j) {
  const struct lowrank_layout *lowrank = &layout->lowrank;
  const int side = i < j ? UPPER : LOWER;
  const int32_t f = layout->front_of[MIN(i, j)];
  if (side >= method_sides(layout->method) || !is_compressed(lowrank->clusterings, f)) return;
  const struct front *front = &layout->fronts[f];
  struct spot spot;
  ++lowrank->entry_ends[block_of_entry(&lowrank->clusterings[f], lowrank->cuts, layout->method,
                                       side, row_of_position(front, layout->borders, MAX(i, j)),
                                       MIN(i, j) - front->first_pivot, &spot)];
}

/* The ancestors of a compressed front are compressed, so the rows of other fronts have no entry in
 * one. */
ilium_status count_block_entries(struct context *context, const struct pattern *rows,
                                 struct plan *plan) {
  const struct layout *layout = plan->layout;
  struct lowrank_layout *lowrank = &plan->layout->lowrank;
  if (!lowrank->clusterings) return ILIUM_OK;
  const struct front *last = &layout->fronts[layout->front_count - 1];
  int64_t *ends = lowrank->entry_ends = NEW_ZEROED(context, int64_t, lowrank->block_count + 1);
  if (!ends) return OUT_OF_MEMORY(context);
  for (int32_t row = 0; row < rows->n; ++row) {
    const int32_t i = layout->row_position[row];
    if (i < last->first_pivot + last->pivots &&
        !is_compressed(lowrank->clusterings, layout->front_of[i]))
      continue;
    for (int64_t e = rows->starts[row]; e < rows->starts[row + 1]; ++e)
      count_entry(layout, i, layout->column_position[rows->indices[e]]);
  }
  for (int64_t block = 0; block < lowrank->block_count; ++block) ends[block + 1] += ends[block];
  lowrank->first_entry = plan->workspace_size;
  plan->workspace_size += ends[lowrank->block_count];
  return ILIUM_OK;
}
