#include "factors/layout.h"

#include "support/memory.h"

void blocks_free(struct blocks *blocks) {
  const struct block_grid *grid = &blocks->grid;
  const struct lean *lean = &blocks->lean;
  void *const arrays[] = {grid->band_starts,
                          grid->band_of,
                          grid->block_starts,
                          grid->blocks,
                          grid->row_bands,
                          grid->subcolumn_rows,
                          grid->subcolumn_offsets,
                          grid->source_starts,
                          grid->sources,
                          grid->bands_by_level,
                          grid->chunks,
                          grid->jobs,
                          lean->mirrors,
                          lean->rows,
                          lean->columns,
                          lean->arrivals,
                          lean->by_pivot,
                          lean->stages,
                          lean->pivots,
                          lean->multipliers,
                          lean->multiply_adds,
                          lean->upper_spans};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  *blocks = (struct blocks){0};
}

void layout_free(struct layout *layout) {
  const struct lowrank_layout *lowrank = &layout->lowrank;
  void *const arrays[] = {layout->row_position, layout->column_position, layout->fronts,
                          layout->children,     layout->front_of,        layout->parent_rows,
                          lowrank->clusterings, lowrank->cuts,           lowrank->entry_ends};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  blocks_free(&layout->blocks);
  *layout = (struct layout){0};
}
