/* Places a rank's strips in its arena. Panels stay. A contribution lives until its parent has been
 * assembled and slots until their front is factored, and each takes the first gap that fits. */
#include "plan/ranks/share.h"
#include "support/memory.h"

#include <string.h>

struct extent {
  int64_t begin, end;
};

/* The extents in use past the panels, in ascending order. */
struct tenants {
  struct extent *extents;
  int32_t count;
};

static int64_t occupy(struct share *share, struct tenants *tenants, int64_t size) {
  struct extent *extents = tenants->extents;
  int64_t begin = share->panel_size;
  if (size == 0) return begin;
  int32_t k = 0;
  while (k < tenants->count && extents[k].begin < begin + size) begin = extents[k++].end;
  memmove(&extents[k + 1], &extents[k], sizeof *extents * (size_t)(tenants->count++ - k));
  extents[k] = (struct extent){begin, begin + size};
  share->arena_size = MAX(share->arena_size, begin + size);
  return begin;
}

static void vacate(struct tenants *tenants, int64_t begin, int64_t size) {
  struct extent *extents = tenants->extents;
  if (size == 0) return;
  int32_t k = 0;
  while (extents[k].begin != begin) ++k;
  memmove(&extents[k], &extents[k + 1], sizeof *extents * (size_t)(--tenants->count - k));
}

/* Places the rank's strips among block columns first .. end from `offset`, and gives their size. */
static int64_t place_strips(const struct share *share, const struct spread_front *front,
                            int32_t first, int32_t end, int64_t offset) {
  const struct process_grid *grid = &front->grid;
  int64_t size = 0;
  for (int32_t j = first; j < end; ++j)
    for (int side = 0; side < method_sides(share->method); ++side) {
      if (j % grid->columns != front->cells[side].column) continue;
      share->strips[strip_number(front, j)][side] = offset + size;
      size += strip_size(grid, share->tile, j);
    }
  return size;
}

static void place_workspace(struct share *share, struct spread_front *front,
                            struct tenants *tenants) {
  const struct process_grid *grid = &front->grid;
  front->contribution_size = place_strips(share, front, grid->pivot_blocks, grid->blocks, 0);
  front->contribution = occupy(share, tenants, front->contribution_size);
  place_strips(share, front, grid->pivot_blocks, grid->blocks, front->contribution);

  for (int32_t k = 0; k < front->child_count; ++k) {
    const struct spread_child *child = &share->children[front->first_child + k];
    if (child->held == NOT_HELD || child->grid.group.count == 1) continue;
    vacate(tenants, share->fronts[child->held].contribution,
           share->fronts[child->held].contribution_size);
  }

  front->slot_size = slot_strips(share->method, front) * strip_size(grid, share->tile, 0) +
                     (grid->rows > 1 ? 2 * triangle_size(grid, share->tile, 0) : 0);
  const int64_t size = MIN(SLOTS, grid->pivot_blocks) * front->slot_size;
  front->slots = occupy(share, tenants, size);
  vacate(tenants, front->slots, size);
}

ilium_status share_lay_out_arena(struct context *context, struct share *share) {
  for (int32_t s = 0; s < share->front_count; ++s) {
    share->fronts[s].first_strip = share->strip_count;
    share->strip_count += DIVIDE_UP(share->fronts[s].grid.blocks, share->fronts[s].grid.columns);
  }
  share->strips = memory_zeroed(context, share->strip_count, sizeof *share->strips);
  if (!share->strips) return OUT_OF_MEMORY(context);
  for (int32_t s = 0; s < share->front_count; ++s) {
    struct spread_front *front = &share->fronts[s];
    front->panels = share->panel_size;
    front->panel_size = place_strips(share, front, 0, front->grid.pivot_blocks, front->panels);
    share->panel_size += front->panel_size;
  }
  share->arena_size = share->panel_size;

  struct tenants tenants = {NEW_ZEROED(context, struct extent, share->front_count + 1), 0};
  if (!tenants.extents) return OUT_OF_MEMORY(context);
  for (int32_t s = 0; s < share->front_count; ++s)
    place_workspace(share, &share->fronts[s], &tenants);
  memory_free(tenants.extents);
  return ILIUM_OK;
}
