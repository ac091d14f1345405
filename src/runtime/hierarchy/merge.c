/* Cuts fronts into bundles, runs the levels, and keeps the smaller form of each bundle. */
#include "runtime/hierarchy/merger.h"
#include "support/memory.h"

enum { LEAF = CLUSTER / 2 };

/* A block that is not zero. */
struct origin {
  struct lowrank_block block;
  struct port ports[2]; /* by axis */
  int32_t bundle;
};

struct merging {
  struct merger merger;
  const struct layout *layout;
  struct origin *origins;
  struct move *moves; /* to the lasting pages */
  int32_t origin_count, move_count;
  int64_t origin_capacity, move_capacity;
};

/* One side of a front, with the heights of its subtrees of leaves. */
struct triangular_factor {
  struct finished_front finished;
  int side;
  const struct clustering *clustering;
  int32_t pivot_height, border_height;
};

/* The clusters of a bundle's rows and columns, by axis. */
struct extent {
  int32_t begins[2], ends[2], heights[2];
};

static int32_t height_of(int32_t clusters) {
  int32_t height = 1;
  while (1 << height < 2 * clusters) ++height;
  return height;
}

static struct lowrank_block block_at(const struct merging *all,
                                     const struct triangular_factor *factor, int32_t i, int32_t k) {
  return finished_block(all->layout, factor->finished, factor->side, i, k);
}

static int64_t stored_bytes(const struct merging *all, const struct origin *origin) {
  const int32_t *sizes = all->merger.store->wiring.sizes, rank = origin->block.rank;
  const int64_t rows = sizes[origin->ports[ROW_AXIS].node];
  const int64_t columns = sizes[origin->ports[COLUMN_AXIS].node];
  return (int64_t)scalar_size(all->layout->scalar) *
         (rank == DENSE ? rows * columns : rank * (rows + columns));
}

/* Pivots are halved where they were bisected. */
static struct margin leaf_of(const struct triangular_factor *factor, int32_t cluster, int32_t size,
                             struct port port, int half) {
  const int32_t in_border = cluster - factor->clustering->pivot_clusters;
  const int32_t middle = in_border < 0 || size <= LEAF ? MIN(size, LEAF) : size / 2;
  const int32_t first_key =
      in_border < 0 ? 2 * cluster
                    : (1 << MAX(factor->pivot_height, factor->border_height)) + 2 * in_border;
  return (struct margin){.key = first_key + half,
                         .size = half ? size - middle : middle,
                         .port = {port.node, half * middle}};
}

static struct piece piece_of(const struct merging *all, const struct origin *origin,
                             const struct margin margins[2]) {
  const int64_t size = (int64_t)scalar_size(all->layout->scalar);
  const int32_t rows = all->merger.store->wiring.sizes[origin->ports[ROW_AXIS].node];
  const int32_t rank = origin->block.rank, left = margins[COLUMN_AXIS].port.row;
  const char *numbers = origin->block.numbers, *x = numbers + size * margins[ROW_AXIS].port.row;
  struct piece piece = {.sizes = {(int16_t)margins[0].size, (int16_t)margins[1].size},
                        .rank = (int16_t)rank};
  if (rank == DENSE) x += size * left * rows;
  piece.factors[ROW_AXIS] = (struct strided){x, 1, rows};
  piece.factors[COLUMN_AXIS] =
      rank == DENSE ? (struct strided){x, rows, 1}
                    : (struct strided){numbers + size * (rows + left) * rank, rank, 1};
  return piece;
}

static ilium_status add_leaves(struct merging *all, const struct triangular_factor *factor,
                               const struct origin *origin, const int32_t clusters[2],
                               const int32_t heights[2]) {
  const struct wiring *wiring = &all->merger.store->wiring;
  for (int quarter = 0; quarter < 4; ++quarter) {
    struct patch patch = {.bundle = origin->bundle, .sheet = origin->bundle};
    for (int axis = 0; axis < 2; ++axis) {
      const struct port port = origin->ports[axis];
      patch.margins[axis] =
          leaf_of(factor, clusters[axis], wiring->sizes[port.node], port, quarter >> axis & 1);
      patch.margins[axis].height = heights[axis];
    }
    patch.blocks = (float)(patch.margins[0].size * patch.margins[1].size) / (CLUSTER * CLUSTER);
    if (patch.blocks > 0)
      TRY(patches_add(wiring->context, &all->merger.patches, patch,
                      piece_of(all, origin, patch.margins)));
  }
  return ILIUM_OK;
}

/* Without `tries`, the bundle gets no patches, and can only keep its blocks. */
static ilium_status add_bundle(struct merging *all, const struct triangular_factor *factor,
                               struct extent extent, bool tries) {
  struct merger *merger = &all->merger;
  struct context *context = merger->device->context;
  const int32_t front = factor->finished.front;
  TRY(RESERVE(context, merger->bundles, merger->bundle_capacity, merger->bundle_count + 1));
  struct bundle *bundle = &merger->bundles[merger->bundle_count++];
  *bundle = (struct bundle){0, tries ? 0 : INT64_MAX};
  for (int32_t k = extent.begins[COLUMN_AXIS]; k < extent.ends[COLUMN_AXIS]; ++k)
    for (int32_t i = MAX(extent.begins[ROW_AXIS], k + 1); i < extent.ends[ROW_AXIS]; ++i) {
      const struct origin origin = {block_at(all, factor, i, k),
                                    {cluster_port(all->layout, front, factor->side, i),
                                     cluster_port(all->layout, front, factor->side, k)},
                                    merger->bundle_count - 1};
      if (origin.block.rank == 0) continue;
      TRY(RESERVE(context, all->origins, all->origin_capacity, all->origin_count + 1));
      all->origins[all->origin_count++] = origin;
      bundle->bytes_before += stored_bytes(all, &origin) + LINK_BYTES +
                              (origin.block.rank == DENSE ? 0 : LINK_BYTES + NODE_BYTES);
      if (tries) TRY(add_leaves(all, factor, &origin, (const int32_t[]){i, k}, extent.heights));
    }
  return ILIUM_OK;
}

/* If no block is of low rank, larger ones will not be. */
static bool is_worth_trying(const struct merging *all, const struct triangular_factor *factor) {
  for (int32_t k = 0; k < factor->clustering->pivot_clusters; ++k)
    for (int32_t i = k + 1; i < factor->clustering->clusters; ++i)
      if (block_at(all, factor, i, k).rank != DENSE) return true;
  return false;
}

static ilium_status add_factor(struct merging *all, struct finished_front finished, int side) {
  const struct clustering *clustering = &all->layout->lowrank.clusterings[finished.front];
  const int32_t pivots = clustering->pivot_clusters, rows = clustering->clusters;
  const struct triangular_factor factor = {finished, side, clustering, height_of(pivots),
                                           height_of(rows - pivots)};
  const bool tries = is_worth_trying(all, &factor);
  if (all->merger.tables->format == COMPRESSION_HSS) {
    const int32_t height = MAX(factor.pivot_height, factor.border_height) + 1;
    return add_bundle(all, &factor, (struct extent){{0, 0}, {rows, pivots}, {height, height}},
                      tries);
  }
  for (int32_t width = 1, height = 1; width < pivots; width *= 2, ++height)
    for (int32_t middle = width; middle < pivots; middle += 2 * width)
      TRY(add_bundle(all, &factor,
                     (struct extent){{middle, middle - width},
                                     {MIN(middle + width, pivots), middle},
                                     {height, height}},
                     tries));
  return add_bundle(
      all, &factor,
      (struct extent){{pivots, 0}, {rows, pivots}, {factor.border_height, factor.pivot_height}},
      tries);
}

/* Lists the copy of some numbers, as floats, and points to their new place. */
static ilium_status keep_numbers(struct merging *all, const void **numbers, int64_t bytes) {
  const struct merger *merger = &all->merger;
  void *kept = NULL;
  TRY(store_keep(merger->device, merger->tables, merger->store, bytes, &kept));
  TRY(RESERVE(merger->device->context, all->moves, all->move_capacity, all->move_count + 1));
  all->moves[all->move_count++] = (struct move){
      .to = kept, .from = *numbers, .count = (int32_t)DIVIDE_UP(bytes, (int64_t)sizeof(float))};
  *numbers = kept;
  return ILIUM_OK;
}

static ilium_status keep_bundles(struct merging *all) {
  const struct merger *merger = &all->merger;
  struct wiring *wiring = &merger->store->wiring;
  for (int32_t k = 0; k < all->origin_count; ++k) {
    struct origin origin = all->origins[k];
    if (pays(&merger->bundles[origin.bundle])) continue;
    TRY(keep_numbers(all, &origin.block.numbers, stored_bytes(all, &origin)));
    TRY(wiring_add_block(wiring, origin.block, origin.ports[COLUMN_AXIS], origin.ports[ROW_AXIS]));
  }
  for (int32_t k = 0; k < merger->proposal_count; ++k) {
    struct proposal *own = &merger->proposals[k];
    struct linear_map *map = &own->wire.map;
    if (!pays(&merger->bundles[own->bundle])) continue;
    if (own->original >= 0)
      map->numbers = merger->proposals[own->original].wire.map.numbers;
    else
      TRY(keep_numbers(all, &map->numbers, map_bytes(map, (int64_t)scalar_size(merger->scalar))));
    TRY(wiring_add_wire(wiring, own->wire));
  }
  return device_move(merger->device, ILIUM_FLOAT, all->moves, all->move_count);
}

static ilium_status run_merging(struct merging *all, const struct finished_front *fronts,
                                int32_t count) {
  for (int32_t k = 0; k < count; ++k)
    for (int side = 0; side < method_sides(all->layout->method); ++side)
      TRY(add_factor(all, fronts[k], side));
  while (all->merger.patches.count > 0) {
    TRY(merge_level(&all->merger));
    TRY(context_poll(all->merger.device->context));
  }
  return keep_bundles(all);
}

ilium_status merge_fronts(const struct device *device, const struct lowrank_tables *tables,
                          const struct finished_front *fronts, int32_t count,
                          struct resident_store *store) {
  const struct layout *layout = store->wiring.layout;
  struct merging all = {
      .merger = {.device = device, .tables = tables, .store = store, .scalar = layout->scalar},
      .layout = layout};
  const ilium_status status = run_merging(&all, fronts, count);
  holding_release(&all.merger.interpolations);
  holding_release(&all.merger.cores);
  patches_free(&all.merger.patches);
  void *const arrays[] = {all.merger.bundles, all.merger.proposals, all.origins, all.moves};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  return status;
}
