#include "plan/ranks/share.h"

#include "support/memory.h"

#include <stdlib.h>

struct builder {
  struct context *context;
  const struct assignment *assignment;
  const struct tree *tree;
  const struct group *groups;
  struct share *share;
};

/* The row of front f for a position among its pivots or its border. */
static int32_t tree_front_row(const struct tree *tree, int32_t f, int32_t position) {
  if (position < tree->pivot_starts[f + 1]) return position - tree->pivot_starts[f];
  return tree_pivots(tree, f) +
         count_below(tree->borders + tree->border_starts[f], tree_border_size(tree, f), position);
}

int32_t entry_owner(const struct assignment *assignment, int32_t tile, int32_t i, int32_t j) {
  const struct tree *tree = assignment->tree;
  const int32_t pivot = MIN(i, j), f = assignment->front_of[pivot];
  if (assignment->blocks) return band_owner(assignment, f);
  if (assignment->groups[f].count == 1) return assignment->groups[f].first;
  const struct process_grid grid = grid_of(tree, f, assignment->groups[f], tile);
  return grid_owner(&grid, i < j ? UPPER : LOWER,
                    block_of(&grid, tree_front_row(tree, f, MAX(i, j))),
                    block_of(&grid, pivot - tree->pivot_starts[f]));
}

bool entry_is_in_top(const struct assignment *assignment, int32_t i, int32_t j) {
  return assignment->blocks || assignment->groups[assignment->front_of[MIN(i, j)]].count > 1;
}

int64_t share_entry(const struct share *share, const struct assignment *assignment, int32_t i,
                    int32_t j) {
  if (has_bands(share)) return grid_destination(&share->bands.blocks.grid, i, j);
  const int32_t pivot = MIN(i, j), f = assignment->front_of[pivot];
  const struct spread_front *front = &share->fronts[share->held[f]];
  return share_column(share, front, i < j ? UPPER : LOWER,
                      pivot - assignment->tree->pivot_starts[f]) +
         stacked_row(&front->grid, tree_front_row(assignment->tree, f, MAX(i, j)));
}

int32_t share_forest_position(const struct share *share, const struct assignment *assignment,
                              int32_t f, int32_t position) {
  const struct tree *forest = &share->forest;
  const int32_t home = assignment->front_of[position], root = share->roots[share->held[f]];
  if (assignment->groups[home].count == 1)
    return forest->pivot_starts[share->held[home]] + position -
           assignment->tree->pivot_starts[home];
  const int32_t first = forest->borders[forest->border_starts[root]];
  return first +
         count_below(share->forest_positions + first, tree_border_size(forest, root), position);
}

static int32_t top_position(const struct builder *builder, int32_t position) {
  const int32_t f = builder->assignment->front_of[position];
  return builder->share->fronts[builder->share->held[f]].first_pivot + position -
         builder->tree->pivot_starts[f];
}

static bool is_held(const struct builder *builder, int32_t f, bool spread) {
  return f >= 0 && group_has(builder->groups[f], builder->share->rank) &&
         (builder->groups[f].count > 1) == spread;
}

/* Numbers the rank's fronts, and allocates the forest. */
static ilium_status count_fronts(const struct builder *builder) {
  struct context *context = builder->context;
  const struct tree *tree = builder->tree;
  struct share *share = builder->share;
  int32_t fronts = 0;
  int64_t borders = 0, copies = 0;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    share->held[f] = is_held(builder, f, true) ? share->front_count++ : NOT_HELD;
    if (!is_held(builder, f, false)) continue;
    share->held[f] = fronts++;
    share->forest_pivots += tree_pivots(tree, f);
    borders += tree_border_size(tree, f);
    if (!is_held(builder, tree->parent[f], false)) copies += tree_border_size(tree, f);
  }
  if (share->forest_pivots + copies > INT32_MAX)
    return FAIL(context, ILIUM_RESOURCES, "a rank's subtrees have 2^31 rows; use more ranks");
  TRY(tree_allocate(context, share->forest_pivots + (int32_t)copies, fronts, &share->forest));
  share->forest.border_starts = NEW_ZEROED(context, int64_t, fronts + 1);
  share->forest.borders = NEW(context, int32_t, borders);
  share->roots = NEW(context, int32_t, fronts);
  share->forest_positions = NEW(context, int32_t, share->forest.n);
  share->originals = NEW(context, int32_t, copies);
  const bool allocated = share->forest.border_starts && share->forest.borders && share->roots &&
                         share->forest_positions && share->originals;
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

static void copy_pivots(const struct builder *builder) {
  const struct tree *tree = builder->tree;
  struct share *share = builder->share;
  struct tree *forest = &share->forest;
  forest->pivot_starts[0] = 0;
  for (int32_t f = 0, end = 0; f < tree->front_count; ++f) {
    if (!is_held(builder, f, false)) continue;
    const int32_t own = share->held[f], parent = tree->parent[f];
    for (int32_t k = tree->pivot_starts[f]; k < tree->pivot_starts[f + 1]; ++k)
      share->forest_positions[end++] = k;
    forest->parent[own] = is_held(builder, parent, false) ? share->held[parent] : -1;
    forest->pivot_starts[own + 1] = end;
    forest->border_starts[own + 1] = forest->border_starts[own] + tree_border_size(tree, f);
  }
  for (int32_t k = 0; k < forest->n; ++k) {
    forest->rows[k] = forest->columns[k] = k;
    forest->paired[k] = k < share->forest_pivots && tree->paired[share->forest_positions[k]];
  }
}

/* A subtree's fronts follow its root here, and its positions are consecutive in both trees. */
static ilium_status copy_borders(const struct builder *builder) {
  const struct tree *tree = builder->tree;
  struct share *share = builder->share;
  struct tree *forest = &share->forest;
  int32_t *copies = NEW(builder->context, int32_t, share->top_size); /* of the root's border */
  if (!copies) return OUT_OF_MEMORY(builder->context);
  for (int32_t f = tree->front_count - 1, copy = share->forest_pivots, end = 0; f >= 0; --f) {
    if (!is_held(builder, f, false)) continue;
    const int32_t own = share->held[f], parent = forest->parent[own];
    const int32_t shift = forest->pivot_starts[own] - tree->pivot_starts[f];
    int32_t *border = forest->borders + forest->border_starts[own];
    share->roots[own] = parent < 0 ? own : share->roots[parent];
    if (parent < 0) end = tree->pivot_starts[f + 1];
    for (int32_t k = 0; k < tree_border_size(tree, f); ++k) {
      const int32_t position = tree->borders[tree->border_starts[f] + k];
      if (parent >= 0) {
        border[k] = position < end ? position + shift : copies[top_position(builder, position)];
        continue;
      }
      share->forest_positions[copy] = position;
      share->originals[copy - share->forest_pivots] = top_position(builder, position);
      border[k] = copies[top_position(builder, position)] = copy++;
    }
  }
  memory_free(copies);
  return ILIUM_OK;
}

/* Smaller groups go first, so that the halves of a group work side by side. */
static int compare_fronts(const void *left, const void *right) {
  const struct process_grid *a = &((const struct spread_front *)left)->grid;
  const struct process_grid *b = &((const struct spread_front *)right)->grid;
  return a->group.count != b->group.count ? a->group.count - b->group.count : a->front - b->front;
}

static ilium_status list_fronts(const struct builder *builder) {
  const struct tree *tree = builder->tree;
  struct share *share = builder->share;
  share->fronts = NEW(builder->context, struct spread_front, share->front_count);
  if (!share->fronts) return OUT_OF_MEMORY(builder->context);
  for (int32_t f = 0; f < tree->front_count; ++f) {
    if (!is_held(builder, f, true)) continue;
    const struct process_grid grid = grid_of(tree, f, builder->groups[f], share->tile);
    share->fronts[share->held[f]] = (struct spread_front){
        .grid = grid,
        .cells = {grid_cell(&grid, LOWER, share->rank), grid_cell(&grid, UPPER, share->rank)}};
    share->top_size += grid.pivots;
  }
  qsort(share->fronts, (size_t)share->front_count, sizeof *share->fronts, compare_fronts);
  share->top_positions = NEW(builder->context, int32_t, share->top_size);
  if (!share->top_positions) return OUT_OF_MEMORY(builder->context);
  for (int32_t s = 0, end = share->top_size; s < share->front_count; ++s) {
    struct spread_front *front = &share->fronts[s];
    front->first_pivot = end -= front->grid.pivots;
    share->held[front->grid.front] = s;
    for (int32_t k = 0; k < front->grid.pivots; ++k)
      share->top_positions[front->first_pivot + k] = tree->pivot_starts[front->grid.front] + k;
  }
  return ILIUM_OK;
}

/* The parent of a front, if that is one of the rank's spread fronts. */
static struct spread_front *spread_parent(const struct builder *builder, int32_t f) {
  const int32_t parent = builder->tree->parent[f];
  if (!is_held(builder, parent, true)) return NULL;
  return &builder->share->fronts[builder->share->held[parent]];
}

static ilium_status list_children(const struct builder *builder) {
  const struct tree *tree = builder->tree;
  struct share *share = builder->share;
  int64_t rows = 0;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    struct spread_front *parent = spread_parent(builder, f);
    if (!parent) continue;
    ++parent->child_count;
    rows += tree_border_size(tree, f);
  }
  for (int32_t s = 0; s < share->front_count; ++s)
    share->fronts[s].first_child = share->child_count += share->fronts[s].child_count;
  share->children = NEW(builder->context, struct spread_child, share->child_count);
  share->parent_rows = NEW(builder->context, int32_t, rows);
  if (!share->children || !share->parent_rows) return OUT_OF_MEMORY(builder->context);

  for (int32_t f = tree->front_count - 1; f >= 0; --f) {
    struct spread_front *parent = spread_parent(builder, f);
    if (!parent) continue;
    for (int64_t k = tree->border_starts[f + 1] - 1; k >= tree->border_starts[f]; --k)
      share->parent_rows[--rows] = tree_front_row(tree, tree->parent[f], tree->borders[k]);
    share->children[--parent->first_child] = (struct spread_child){
        grid_of(tree, f, builder->groups[f], share->tile), share->held[f], rows};
  }
  return ILIUM_OK;
}

static ilium_status stack_positions(const struct builder *builder) {
  struct share *share = builder->share;
  for (int32_t s = 0; s < share->front_count; ++s) {
    struct spread_front *front = &share->fronts[s];
    for (int side = 0; side < method_sides(share->method); ++side) {
      front->stacks[side] = share->stacked_count;
      share->stacked_count +=
          stacked_before(&front->grid, front->cells[side].row, front->grid.blocks);
    }
  }
  share->stacked_positions = NEW(builder->context, int32_t, share->stacked_count);
  if (!share->stacked_positions) return OUT_OF_MEMORY(builder->context);
  for (int64_t k = 0; k < share->stacked_count; ++k) share->stacked_positions[k] = NOT_HELD;

  for (int32_t s = 0; s < share->front_count; ++s) {
    const struct spread_front *front = &share->fronts[s];
    const struct process_grid *grid = &front->grid;
    const int32_t *border = builder->tree->borders + builder->tree->border_starts[grid->front];
    for (int32_t row = 0; row < grid->size; ++row)
      for (int side = 0; side < method_sides(share->method); ++side)
        if (block_of(grid, row) % grid->rows == front->cells[side].row)
          share->stacked_positions[front->stacks[side] + stacked_row(grid, row)] =
              row < grid->pivots ? front->first_pivot + row
                                 : top_position(builder, border[row - grid->pivots]);
  }
  return ILIUM_OK;
}

static ilium_status share_bands(struct context *context, const struct assignment *assignment,
                                struct share *share) {
  share->top_size = assignment->tree->n;
  share->top_positions = NEW(context, int32_t, share->top_size);
  if (!share->top_positions) return OUT_OF_MEMORY(context);
  for (int32_t k = 0; k < share->top_size; ++k) share->top_positions[k] = k;
  return bands_build(context, assignment, share->rank, &share->bands, &share->panel_size,
                     &share->arena_size);
}

ilium_status share_build(struct context *context, const struct assignment *assignment,
                         const struct machine *machine, int32_t rank, struct share *share) {
  *share = (struct share){.rank = rank,
                          .method = assignment->method,
                          .scalar = assignment->scalar,
                          .tile = machine->tiling.tile};
  if (assignment->blocks) return share_bands(context, assignment, share);
  share->held = NEW(context, int32_t, assignment->tree->front_count);
  if (!share->held) return OUT_OF_MEMORY(context);
  const struct builder builder = {context, assignment, assignment->tree, assignment->groups, share};
  TRY(count_fronts(&builder));
  TRY(list_fronts(&builder));
  copy_pivots(&builder);
  TRY(copy_borders(&builder));
  TRY(list_children(&builder));
  TRY(stack_positions(&builder));
  return share_lay_out_arena(context, share);
}

void share_free(struct share *share) {
  tree_free(&share->forest);
  bands_free(&share->bands);
  memory_free(share->roots);
  memory_free(share->forest_positions);
  memory_free(share->top_positions);
  memory_free(share->originals);
  memory_free(share->held);
  memory_free(share->fronts);
  memory_free(share->children);
  memory_free(share->strips);
  memory_free(share->parent_rows);
  memory_free(share->stacked_positions);
  *share = (struct share){0};
}
