/* Sizes the fronts, places their panels, and maps each child's border to its parent's rows. */
#include "plan/planner.h"
#include "support/memory.h"

/* Kernels copy 16 bytes at a time. Large fronts can afford to start columns on a GPU cache line. */
enum { VECTOR_BYTES = 16, LINE_BYTES = 128, LARGE_FRONT_ROWS = 1024 };

static int32_t alignment_of(const struct planner *planner, int32_t rows) {
  if (rows <= planner->layout->tiling.small_front) return 1;
  return (rows < LARGE_FRONT_ROWS ? VECTOR_BYTES : LINE_BYTES) /
         (int32_t)scalar_size(planner->scalar);
}

static void size_fronts(const struct planner *planner) {
  const struct tree *tree = planner->tree;
  struct layout *layout = planner->layout;
#pragma omp parallel for num_threads(planner_threads(planner))
  for (int32_t f = 0; f < layout->front_count; ++f) {
    const int32_t pivots = tree_pivots(tree, f);
    const int32_t border = tree_border_size(tree, f);
    const int32_t alignment = alignment_of(planner, pivots + border);
    const int32_t border_row = border > 0 ? ROUND_UP(pivots, alignment) : pivots;
    layout->fronts[f] = (struct front){
        .border = tree->border_starts[f],
        .first_pivot = tree->pivot_starts[f],
        .pivots = pivots,
        .border_row = border_row,
        .rows = border_row + border,
        .stride = ROUND_UP(border_row + border, alignment),
        .parent = tree->parent[f],
    };
  }
  layout->fronts[layout->front_count] = (struct front){.parent = NO_FRONT};
}

/* All lower panels come first and all upper ones after, so that a sweep reads one stream. Gives the
 * distance between the two. */
static int64_t place_lower_panels(const struct planner *planner) {
  struct layout *layout = planner->layout;
  int64_t end = 0;
  for (int32_t f = 0; f < layout->front_count; ++f) {
    struct front *front = &layout->fronts[f];
    const int64_t alignment = alignment_of(planner, front->pivots + border_size(front));
    front->panels[LOWER] = (end + alignment - 1) & -alignment;
    layout->largest_front = MAX(layout->largest_front, front->rows);
    end = front->panels[LOWER] +
          (is_compressed(layout->lowrank.clusterings, f)
               ? triangles_size(layout, f)
               : trapezoid_size(front->stride, layout->tiling.tile, front->pivots));
  }
  const int64_t side_size = ROUND_UP(end, alignment_of(planner, LARGE_FRONT_ROWS));
  layout->size = side_size * method_sides(layout->method);
  return layout->size - side_size;
}

/* A front's children all come before it, and have been counted by its turn. */
static void list_children(const struct tree *tree, int64_t to_upper, struct layout *layout) {
  struct front *fronts = layout->fronts;
  int64_t maps = 0;
  for (int32_t f = 0, end = 0; f <= layout->front_count; ++f) {
    fronts[f].first_child = end += fronts[f].child_count;
    fronts[f].child_maps = maps;
    if (f == layout->front_count) break;
    maps += (int64_t)fronts[f].child_count * child_map_words(&fronts[f]);
    fronts[f].panels[UPPER] = fronts[f].panels[LOWER] + to_upper;
    ++fronts[parent_or_top(tree, f)].child_count;
  }
  for (int32_t f = layout->front_count - 1; f >= 0; --f)
    layout->children[--fronts[parent_or_top(tree, f)].first_child] = f;
}

static void map_border(const struct tree *tree, const struct layout *layout,
                       const struct front *child) {
  const struct front *parent = &layout->fronts[child->parent];
  const int32_t *parent_border = tree->borders + parent->border;
  int32_t found = 0; /* both borders ascend, and most often the next entry is the one */
  for (int64_t k = child->border; k < child->border + border_size(child); ++k) {
    const int32_t position = tree->borders[k];
    if (position < parent->first_pivot + parent->pivots) {
      layout->parent_rows[k] = position - parent->first_pivot;
      continue;
    }
    if (parent_border[found] != position)
      found += count_below(parent_border + found, border_size(parent) - found, position);
    layout->parent_rows[k] = parent->border_row + found++;
  }
}

static void fill_maps(const struct planner *planner) {
  const struct tree *tree = planner->tree;
  const struct layout *layout = planner->layout;
#pragma omp parallel for schedule(dynamic, 64)                                                     \
    num_threads(context_threads_for(planner->context, layout->n + layout->border_count))
  for (int32_t f = 0; f <= layout->front_count; ++f) {
    const struct front *front = &layout->fronts[f];
    const int32_t end = f < layout->front_count ? tree->pivot_starts[f + 1] : layout->n;
    for (int32_t k = tree->pivot_starts[f]; k < end; ++k) {
      layout->front_of[k] = f;
      layout->row_position[tree->rows[k]] = k;
      layout->column_position[tree->columns[k]] = k;
    }
    if (front->parent != NO_FRONT) map_border(tree, layout, front);
  }
}

ilium_status lay_out_fronts(struct planner *planner) {
  struct context *context = planner->context;
  struct layout *layout = planner->layout;
  layout->fronts =
      NEW(context, struct front, layout->front_count + 1 + layout->lowrank.panel_count);
  layout->children = NEW(context, int32_t, layout->front_count);
  layout->parent_rows = NEW(context, int32_t, layout->border_count);
  layout->front_of = NEW(context, int32_t, layout->n);
  if (!layout->fronts || !layout->children || !layout->parent_rows || !layout->front_of)
    return OUT_OF_MEMORY(context);
  size_fronts(planner);
  list_children(planner->tree, place_lower_panels(planner), layout);
  fill_maps(planner);
  return ILIUM_OK;
}
