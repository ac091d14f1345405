/* Places contributions, and LDLᵀ's L D panels, in the workspace's arenas. */
#include "plan/arenas.h"
#include "plan/planner.h"
#include "support/memory.h"

enum { BLOCK_BYTES = 128 };

/* Compressed fronts are chains, so more of them must run side by side. */
static const double COMPRESSED_BUDGET = 3;

static int64_t padded(const struct planner *planner, int64_t scalars) {
  const int64_t block = BLOCK_BYTES >> __builtin_ctzll(scalar_size(planner->scalar));
  return (scalars + block - 1) & -block;
}

static int64_t side_size(const struct planner *planner, const struct front *front) {
  const int32_t size = border_size(front);
  return padded(planner, trapezoid_size(size, planner->layout->tiling.tile, size));
}

int64_t contribution_size(const struct planner *planner, const struct front *front) {
  const struct layout *layout = planner->layout;
  const struct clustering *clusterings = layout->lowrank.clusterings;
  const int64_t packed = clusterings ? clusterings[front - layout->fronts].packed_bytes : 0;
  return packed > 0 ? padded(planner, DIVIDE_UP(packed, (int64_t)scalar_size(planner->scalar)))
                    : method_sides(layout->method) * side_size(planner, front);
}

static int64_t scratch_size(const struct planner *planner, const struct front *front) {
  const struct layout *layout = planner->layout;
  const int32_t f = (int32_t)(front - layout->fronts);
  if (is_compressed(layout->lowrank.clusterings, f)) return panels_size(planner, f);
  if (!method_is_ldlt(layout->method) || front_is_small(&layout->tiling, front)) return 0;
  return padded(planner, trapezoid_size(front->stride, layout->tiling.tile, front->pivots));
}

double workspace_budget(const struct planner *planner) {
  const struct machine *machine = planner->machine;
  const struct layout *layout = planner->layout;
  const double factors = (double)(layout->size + likely_store_size(layout));
  const double usual =
      machine->workspace_share * factors * (layout->lowrank.clusterings ? COMPRESSED_BUDGET : 1) +
      (double)machine->workspace_bytes / (double)scalar_size(planner->scalar);
  return planner->request->room_bytes > 0 ? MIN(usual, workspace_room(planner)) : usual;
}

static void assign_offsets(struct planner *planner, const struct space *spaces) {
  struct layout *layout = planner->layout;
#pragma omp parallel for num_threads(planner_threads(planner))
  for (int32_t f = 0; f < layout->front_count; ++f) {
    struct front *front = &layout->fronts[f];
    const int64_t start = spaces[f].offset;
    front->contributions[LOWER] = start;
    front->contributions[UPPER] = start + side_size(planner, front);
    if (method_is_ldlt(layout->method))
      front->panels[UPPER] = start + contribution_size(planner, front);
    if (is_compressed(layout->lowrank.clusterings, f))
      place_panels(planner, f, start + contribution_size(planner, front));
  }
}

ilium_status lay_out_workspace(struct planner *planner) {
  struct plan *plan = planner->plan;
  struct space *spaces = NEW(planner->context, struct space, plan->layout->front_count + 1);
  if (!spaces) return OUT_OF_MEMORY(planner->context);
  int64_t apart = 0; /* the tiny fronts' contributions follow the arenas */
#pragma omp parallel for reduction(+ : apart) num_threads(planner_threads(planner))
  for (int32_t f = 0; f <= plan->layout->front_count; ++f) {
    const struct front *front = &plan->layout->fronts[f];
    spaces[f] = (struct space){0};
    *(planner->is_tiny[f] ? &apart : &spaces[f].kept) += contribution_size(planner, front);
    if (!planner->is_tiny[f]) spaces[f].scratch = scratch_size(planner, front);
  }
  const struct arenas arenas = {plan->layout, planner->subtree, planner->predecessor, spaces};
  plan->workspace_size = arenas_pack(&arenas, workspace_budget(planner) - (double)apart);
  for (int32_t f = 0; f < plan->layout->front_count; ++f) {
    if (!planner->is_tiny[f]) continue;
    spaces[f].offset = plan->workspace_size;
    plan->workspace_size += contribution_size(planner, &plan->layout->fronts[f]);
  }
  assign_offsets(planner, spaces);
  memory_free(spaces);
  return ILIUM_OK;
}
