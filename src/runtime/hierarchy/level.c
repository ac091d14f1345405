/* One level of merging, for all sheets at once: two batches on the device, between which the host
 * learns the ranks. */
#include "runtime/hierarchy/merger.h"
#include "support/memory.h"

#include <stdlib.h>

/* A skeleton may lose this many times what each block that it stands for may. Its error stays where
 * it is, while a block's also enters every later update. On Poisson's equation, 2 in place of 1
 * saves 9% of the merged bytes for one more iteration in nine. */
static const double SKELETON_LOSS = 2;

/* A sheet whose cores have fewer entries is final, since more links would cost what they save. */
enum { SMALL_SHEET = 256 };

/* A butterfly takes a level where skeletons keep more than this part of their groups, which is
 * where ranks grow. */
static const double GROWING_RANKS = 0.5;

/* A GPU's thread blocks have this many scalars of scratch space together, unless one needs more. */
enum { MOST_SCRATCH = 1 << 25 };

struct member {
  int32_t sheet, own_key, other_key, piece;
};

struct level {
  struct merger *merger;
  struct context *context;
  int64_t scalar_bytes;
  struct member *members; /* sorted for the rows, and then again for the columns */
  int32_t *listed;        /* their pieces */
  struct group *groups;
  struct margin *joined; /* by group: its parent, whose port is at this group's skeleton */
  int32_t *proposed;     /* by group: its interpolation's proposal */
  struct skeleton_tables tables;
  struct holding on_device;

  struct patches next;
  struct move *clearings;
  int32_t clearing_count, sheet_count;
  char *cores; /* the next free byte */
};

ilium_status patches_add(struct context *context, struct patches *patches, struct patch patch,
                         struct piece piece) {
  TRY(RESERVE(context, patches->patches, patches->patch_capacity, patches->count + 1));
  TRY(RESERVE(context, patches->pieces, patches->piece_capacity, patches->count + 1));
  patches->patches[patches->count] = patch;
  patches->pieces[patches->count++] = piece;
  return ILIUM_OK;
}

void patches_free(struct patches *patches) {
  memory_free(patches->patches);
  memory_free(patches->pieces);
  *patches = (struct patches){0};
}

static int compare_members(const void *first, const void *second) {
  const struct member *a = first, *b = second;
  if (a->sheet != b->sheet) return a->sheet - b->sheet;
  if (a->own_key != b->own_key) return a->own_key - b->own_key;
  return a->other_key != b->other_key ? a->other_key - b->other_key : a->piece - b->piece;
}

static void list_groups(struct level *level, int axis) {
  const struct patches *patches = &level->merger->patches;
  const double tolerance = SKELETON_LOSS * level->merger->tables->tolerance;
  struct member *members = level->members + axis * patches->count;
  for (int32_t k = 0; k < patches->count; ++k) {
    const struct patch *patch = &patches->patches[k];
    members[k] =
        (struct member){patch->sheet, patch->margins[axis].key, patch->margins[!axis].key, k};
  }
  qsort(members, (size_t)patches->count, sizeof *members, compare_members);
  for (int32_t k = 0; k < patches->count; ++k) {
    const struct patch *patch = &patches->patches[members[k].piece];
    if (k == 0 || members[k].sheet != members[k - 1].sheet ||
        members[k].own_key != members[k - 1].own_key)
      level->groups[level->tables.group_count++] =
          (struct group){.axis = axis,
                         .size = patch->margins[axis].size,
                         .first_member = axis * patches->count + k};
    struct group *group = &level->groups[level->tables.group_count - 1];
    ++group->member_count;
    group->allowance += (float)(tolerance * tolerance * patch->blocks);
    level->tables.largest_group = MAX(level->tables.largest_group, group->size);
    level->listed[axis * patches->count + k] = members[k].piece;
    patches->pieces[members[k].piece].groups[axis] = level->tables.group_count - 1;
  }
}

/* T is largest at half the size. The weights come first. */
static int64_t weight_bytes(const struct group *group) {
  return ROUND_UP(group->size * (int64_t)sizeof(float), KEPT_ALIGNMENT);
}

static int64_t result_bytes(const struct level *level, const struct group *group) {
  const struct linear_map largest = {NULL, (uint16_t)group->size, (uint16_t)(group->size / 2), true,
                                     false};
  return weight_bytes(group) + ROUND_UP(map_bytes(&largest, level->scalar_bytes), KEPT_ALIGNMENT);
}

static ilium_status allocate_results(struct level *level) {
  int64_t bytes = 0;
  char *next = NULL;
  for (int32_t g = 0; g < level->tables.group_count; ++g)
    bytes += result_bytes(level, &level->groups[g]);
  TRY(store_borrow(level->merger->device, level->merger->store, &level->merger->interpolations,
                   bytes, &next));
  for (struct group *group = level->groups; group < level->groups + level->tables.group_count;
       next += result_bytes(level, group++)) {
    group->weights = (float *)next;
    group->interpolation = next + weight_bytes(group);
  }
  return ILIUM_OK;
}

static ilium_status find_skeletons(struct level *level) {
  const struct device *device = level->merger->device;
  const struct patches *patches = &level->merger->patches;
  struct skeleton_tables *tables = &level->tables;
  const struct resident_store *store = level->merger->store;
  struct holding *holding = &level->on_device;
  const int32_t largest = tables->largest_group;
  const int64_t scratch = skeleton_scratch(largest);
  const int32_t workers =
      device->backend->on_host ? level->context->threads : 2 * level->merger->tables->slots;
  tables->workers = (int32_t)MIN(MIN(workers, tables->group_count), MOST_SCRATCH / scratch);
  struct random_vector random = {tables->scalar, RANDOM_PLACES + sketch_size(largest) * largest, 0,
                                 NULL, NULL};
  TRY(store_borrow(device, store, holding, tables->workers * scratch * level->scalar_bytes,
                   &tables->scratch));
  TRY(store_borrow(device, store, holding, random.n * level->scalar_bytes, &random.y));
  TRY(ON(device, draw, &random));
  tables->random = random.y;
  TRY(allocate_results(level));
  TRY(STORE_SHARE(device, store, holding, patches->pieces, patches->count, tables->pieces));
  TRY(STORE_SHARE(device, store, holding, level->listed, 2 * patches->count, tables->members));
  TRY(STORE_SHARE(device, store, holding, level->groups, tables->group_count, tables->groups));
  TRY(ON(device, skeletonize, tables));
  return device_copy(device, level->groups, tables->groups,
                     tables->group_count * (int64_t)sizeof *level->groups);
}

static void count_operations(const struct level *level) {
  const struct patches *patches = &level->merger->patches;
  int64_t *sum = &level->merger->store->state.operations;
  for (const struct group *own = level->groups; own < level->groups + level->tables.group_count;
       ++own)
    *sum += (int64_t)own->rank * (own->size - own->rank / 2) *
            (2 * sketch_size(own->size) + own->rank / 2);
  for (const struct piece *own = patches->pieces; own < patches->pieces + patches->count; ++own) {
    const struct group *rows = &level->groups[own->groups[0]];
    const struct group *columns = &level->groups[own->groups[1]];
    const int64_t numbers = own->rank == DENSE ? own->sizes[0] * own->sizes[1]
                                               : own->rank * (own->sizes[0] + own->sizes[1]);
    *sum += numbers * (sketch_size(rows->size) + sketch_size(columns->size)) +
            (int64_t)MAX(own->rank, 0) * rows->rank * columns->rank;
  }
}

static ilium_status propose(struct level *level, struct proposal proposal) {
  struct merger *merger = level->merger;
  const int64_t bytes =
      proposal.original < 0 ? map_bytes(&proposal.wire.map, level->scalar_bytes) : 0;
  TRY(RESERVE(level->context, merger->proposals, merger->proposal_capacity,
              merger->proposal_count + 1));
  merger->proposals[merger->proposal_count++] = proposal;
  merger->bundles[proposal.bundle].bytes += ROUND_UP(bytes, KEPT_ALIGNMENT) + LINK_BYTES;
  return ILIUM_OK;
}

static const struct patch *first_patch(const struct level *level, int32_t group) {
  return &level->merger->patches.patches[level->listed[level->groups[group].first_member]];
}

static bool joins_next(const struct level *level, int32_t g) {
  if (g + 1 == level->tables.group_count) return false;
  const struct group *group = &level->groups[g];
  const struct member *own = &level->members[group[0].first_member];
  const struct member *next = &level->members[group[1].first_member];
  return group[0].axis == group[1].axis && own->sheet == next->sheet &&
         own->own_key / 2 == next->own_key / 2;
}

/* The skeletons of two siblings share a node, unless that would be too large. Their parent's size
 * then tells that it cannot go on. */
static ilium_status join_groups(struct level *level) {
  struct wiring *wiring = &level->merger->store->wiring;
  for (int32_t g = 0, end = 0, size = 0, row = 0; g < level->tables.group_count; ++g) {
    const struct group *group = &level->groups[g];
    const struct patch *patch = first_patch(level, g);
    const struct margin own = patch->margins[group->axis];
    const bool is_first = g == end;
    if (is_first) {
      end = g + 1 + joins_next(level, g);
      size = group->rank + (end > g + 1 ? group[1].rank : 0);
    }
    if (is_first || size > LARGEST_NODE) {
      TRY(wiring_add_node(wiring, size > LARGEST_NODE ? group->rank : size));
      level->merger->bundles[patch->bundle].bytes += size > 0 ? NODE_BYTES : 0;
      row = 0;
    }
    const struct port skeleton = {wiring->node_count - 1, row};
    level->joined[g] = (struct margin){own.key / 2, size, MAX(own.height - 1, 0), skeleton};
    row += group->rank;
    if (group->rank == 0) continue;
    struct wire wire = {.map = {group->interpolation, (uint16_t)group->size, (uint16_t)group->rank,
                                true, group->axis == COLUMN_AXIS}};
    wire.ends[group->axis == ROW_AXIS] = own.port;
    wire.ends[group->axis != ROW_AXIS] = skeleton;
    level->proposed[g] = level->merger->proposal_count;
    TRY(propose(level, (struct proposal){wire, patch->bundle, -1}));
  }
  return ILIUM_OK;
}

/* The end of the run of members, sorted for the rows, that have the core of the first. */
static int32_t core_end(const struct level *level, int32_t first) {
  const struct member *members = level->members;
  int32_t end = first + 1;
  while (end < level->tables.piece_count && members[end].sheet == members[first].sheet &&
         members[end].own_key == members[first].own_key &&
         members[end].other_key == members[first].other_key)
    ++end;
  return end;
}

static const struct group *group_of(const struct level *level, int32_t member, int axis) {
  return &level->groups[level->merger->patches.pieces[level->listed[member]].groups[axis]];
}

static int32_t core_entries(const struct level *level, int32_t member) {
  return group_of(level, member, ROW_AXIS)->rank * group_of(level, member, COLUMN_AXIS)->rank;
}

static int64_t core_bytes(const struct level *level, int32_t member) {
  return ROUND_UP(core_entries(level, member) * level->scalar_bytes, KEPT_ALIGNMENT);
}

/* What becomes of a sheet, whose members end here. */
struct fate {
  int32_t end;
  bool is_final, is_cut;
};

static struct fate judge_sheet(const struct level *level, int32_t first) {
  const struct patch *patch = &level->merger->patches.patches[level->listed[first]];
  int32_t end = first, cores = 0;
  double entries = 0, entries_before = 0;
  for (; end < level->tables.piece_count && level->members[end].sheet == patch->sheet;
       end = core_end(level, end)) {
    cores += core_entries(level, end) > 0;
    entries += core_entries(level, end);
    entries_before +=
        group_of(level, end, ROW_AXIS)->size * group_of(level, end, COLUMN_AXIS)->size;
  }
  const bool is_tall = MIN(patch->margins[0].height, patch->margins[1].height) > 1;
  return (struct fate){end, cores == 1 || entries < SMALL_SHEET,
                       level->merger->tables->format == COMPRESSION_HODBF && is_tall &&
                           entries > GROWING_RANKS * GROWING_RANKS * entries_before};
}

/* Makes a patch of the next level. `patch` is one of those that the core replaces. */
static ilium_status pass_on(struct level *level, struct patch patch, const struct piece *old,
                            struct fate fate) {
  const int32_t rows = level->groups[old->groups[ROW_AXIS]].rank;
  struct piece piece = {.factors = {{old->core, 1, rows}, {old->core, rows, 1}}, .rank = DENSE};
  patch.sheet = level->sheet_count;
  for (int axis = 0; axis < 2; ++axis) {
    const struct group *group = &level->groups[old->groups[axis]];
    struct margin *margin = &patch.margins[axis];
    *margin = level->joined[old->groups[axis]];
    piece.weights[axis] = group->weights;
    piece.sizes[axis] = (int16_t)group->rank;
    piece.offsets[axis] = (int16_t)margin->port.row;
    margin->port.row = 0;
    if (fate.is_cut) patch.sheet += (margin->key >> --margin->height & 1) << axis;
  }
  return patches_add(level->context, &level->next, patch, piece);
}

/* The first of two siblings is solved before the core between them is applied, and the second
 * after. So that core cannot use a node that they share, and repeats an interpolation to have its
 * own. */
static ilium_status part_from_sibling(struct level *level, int32_t g, struct port *skeleton) {
  const struct group *group = &level->groups[g];
  struct wiring *wiring = &level->merger->store->wiring;
  if (wiring->sizes[skeleton->node] == group->rank) return ILIUM_OK;
  struct proposal again = level->merger->proposals[level->proposed[g]];
  again.original = level->proposed[g];
  again.wire.ends[group->axis != ROW_AXIS] = *skeleton = (struct port){wiring->node_count, 0};
  level->merger->bundles[again.bundle].bytes += NODE_BYTES;
  TRY(wiring_add_node(wiring, group->rank));
  return propose(level, again);
}

static ilium_status place_core(struct level *level, int32_t first, int32_t end, struct fate fate) {
  const struct patches *patches = &level->merger->patches;
  const struct piece *piece = &patches->pieces[level->listed[first]];
  const struct margin *rows = &level->joined[piece->groups[ROW_AXIS]];
  const struct margin *columns = &level->joined[piece->groups[COLUMN_AXIS]];
  const bool is_final =
      fate.is_final || rows->key == columns->key || MAX(rows->size, columns->size) > LARGEST_NODE;
  struct patch patch = patches->patches[level->listed[first]];
  int32_t uncovered = patch.margins[ROW_AXIS].size * patch.margins[COLUMN_AXIS].size;
  patch.blocks = 0;
  for (int32_t k = first; k < end; ++k) {
    struct piece *own = &patches->pieces[level->listed[k]];
    own->core = level->cores;
    own->is_final = is_final;
    uncovered -= own->sizes[0] * own->sizes[1];
    patch.blocks += patches->patches[level->listed[k]].blocks;
  }
  level->cores += core_bytes(level, first);
  if (uncovered > 0)
    level->clearings[level->clearing_count++] =
        (struct move){.to = piece->core, .count = core_entries(level, first)};
  if (!is_final) return pass_on(level, patch, piece, fate);
  const struct linear_map map = {.numbers = piece->core,
                                 .rows = (uint16_t)group_of(level, first, ROW_AXIS)->rank,
                                 .columns = (uint16_t)group_of(level, first, COLUMN_AXIS)->rank};
  struct wire wire = {map, {columns->port, rows->port}};
  for (int axis = 0; axis < 2 && rows->key == columns->key; ++axis)
    TRY(part_from_sibling(level, piece->groups[axis], &wire.ends[axis == ROW_AXIS]));
  return propose(level, (struct proposal){wire, patch.bundle, -1});
}

static ilium_status gather_cores(struct level *level) {
  struct merger *merger = level->merger;
  const int32_t count = merger->patches.count;
  int64_t bytes = 0;
  for (int32_t k = 0; k < count; k = core_end(level, k)) bytes += core_bytes(level, k);
  TRY(store_borrow(merger->device, merger->store, &merger->cores, bytes, &level->cores));
  for (int32_t first = 0; first < count;) {
    const struct fate fate = judge_sheet(level, first);
    const bool goes_on =
        pays(&merger->bundles[merger->patches.patches[level->listed[first]].bundle]);
    for (; first < fate.end; first = core_end(level, first))
      if (goes_on && core_entries(level, first) > 0)
        TRY(place_core(level, first, core_end(level, first), fate));
    level->sheet_count += fate.is_cut ? 4 : 1;
  }
  TRY(device_move(merger->device, merger->scalar, level->clearings, level->clearing_count));
  TRY(device_copy(merger->device, (void *)level->tables.pieces, merger->patches.pieces,
                  count * (int64_t)sizeof(struct piece)));
  level->tables.step = GATHER_CORES;
  return ON(merger->device, skeletonize, &level->tables);
}

static ilium_status run_level(struct level *level) {
  if (!level->members || !level->listed || !level->groups || !level->joined || !level->proposed ||
      !level->clearings)
    return OUT_OF_MEMORY(level->context);
  list_groups(level, ROW_AXIS);
  list_groups(level, COLUMN_AXIS);
  TRY(find_skeletons(level));
  count_operations(level);
  TRY(join_groups(level));
  return gather_cores(level);
}

ilium_status merge_level(struct merger *merger) {
  struct context *context = merger->device->context;
  const int32_t count = merger->patches.count;
  struct level level = {
      .merger = merger,
      .context = context,
      .scalar_bytes = (int64_t)scalar_size(merger->scalar),
      .members = NEW(context, struct member, 2 * count),
      .listed = NEW(context, int32_t, 2 * count),
      .groups = NEW(context, struct group, 2 * count),
      .joined = NEW(context, struct margin, 2 * count),
      .proposed = NEW(context, int32_t, 2 * count),
      .clearings = NEW(context, struct move, count),
      .tables = {.scalar = merger->scalar, .step = FIND_SKELETONS, .piece_count = count}};
  const ilium_status status = run_level(&level);
  holding_release(&level.on_device);
  void *const arrays[] = {level.members, level.listed,   level.groups,
                          level.joined,  level.proposed, level.clearings};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  patches_free(&merger->patches);
  merger->patches = level.next;
  return status;
}
