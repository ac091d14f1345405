/* DO_LOAD: every rank gets the tree and plans its own share, and the leader tells it which entries
 * it will be sent. The tree is dropped again, and so is a grid of blocks. */
#include "runtime/mpi/member.h"
#include "support/memory.h"

#include <string.h>

struct loader {
  struct member *member;
  struct tree copy;     /* of the leader's, or the grid's outline */
  struct blocks blocks; /* the leader's, or a copy */
  struct assignment assignment;
  struct dealer dealer;
  int32_t *rows, *columns; /* the positions of each entry, in the order of the values */
};

static ilium_status allocate_tree(struct context *context, const struct command *command,
                                  struct tree *tree) {
  TRY(tree_allocate(context, command->n, command->front_count, tree));
  tree->border_starts = NEW(context, int64_t, command->front_count + 1);
  tree->borders = NEW(context, int32_t, command->border_count);
  return tree->border_starts && tree->borders ? ILIUM_OK : OUT_OF_MEMORY(context);
}

#define BROADCAST(team, array, count)                                                              \
  team_broadcast(team, LEADER, array, (count) * (int64_t)sizeof *(array))

static ilium_status share_tree(struct loader *loader, const struct command *command) {
  struct member *member = loader->member;
  struct team *team = &member->team;
  const struct tree *tree = is_leader(member) ? member->call.request->tree : &loader->copy;
  loader->assignment.tree = tree;
  TRY(team_agree(team, is_leader(member) ? ILIUM_OK
                                         : allocate_tree(member->context, command, &loader->copy)));
  BROADCAST(team, tree->paired, tree->n);
  BROADCAST(team, tree->parent, tree->front_count);
  BROADCAST(team, tree->pivot_starts, tree->front_count + 1);
  BROADCAST(team, tree->border_starts, tree->front_count + 1);
  BROADCAST(team, tree->borders, command->border_count);
  return ILIUM_OK;
}

enum { GRID_ARRAYS = 10 };

struct grid_array {
  void *address; /* of the pointer */
  int64_t bytes;
};

static void list_grid(struct block_grid *grid, int32_t n, struct grid_array arrays[GRID_ARRAYS]) {
#define ARRAY(name, count)                                                                         \
  { &grid->name, (int64_t)(count) * (int64_t)sizeof *grid->name }
  const struct grid_array list[GRID_ARRAYS] = {ARRAY(band_starts, grid->band_count + 1),
                                               ARRAY(band_of, n),
                                               ARRAY(block_starts, 2 * grid->band_count + 1),
                                               ARRAY(blocks, grid->block_count),
                                               ARRAY(row_bands, grid->block_count),
                                               ARRAY(subcolumn_rows, grid->subcolumn_count),
                                               ARRAY(subcolumn_offsets, grid->subcolumn_count),
                                               ARRAY(source_starts, grid->band_count + 1),
                                               ARRAY(sources, grid->source_count),
                                               ARRAY(bands_by_level, grid->band_count)};
  memcpy(arrays, list, sizeof list);
}

static ilium_status share_grid(struct loader *loader, const struct command *command) {
  struct member *member = loader->member;
  const struct block_grid *grid = &command->blocks.grid;
  struct grid_array arrays[GRID_ARRAYS];
  void *data[GRID_ARRAYS];
  ilium_status status = ILIUM_OK;
  loader->blocks = is_leader(member)
                       ? command->blocks
                       : (struct blocks){.definite = command->blocks.definite,
                                         .grid = {.band_count = grid->band_count,
                                                  .block_count = grid->block_count,
                                                  .source_count = grid->source_count,
                                                  .subcolumn_count = grid->subcolumn_count}};
  list_grid(&loader->blocks.grid, command->n, arrays);
  for (int k = 0; k < GRID_ARRAYS; ++k) {
    memcpy(&data[k], arrays[k].address, sizeof data[k]);
    if (is_leader(member)) continue;
    data[k] = NEW(member->context, char, arrays[k].bytes);
    if (!data[k]) status = OUT_OF_MEMORY(member->context);
    memcpy(arrays[k].address, &data[k], sizeof data[k]);
  }
  TRY(team_agree(&member->team, status));
  for (int k = 0; k < GRID_ARRAYS; ++k)
    team_broadcast(&member->team, LEADER, data[k], arrays[k].bytes);
  loader->assignment.blocks = &loader->blocks;
  loader->assignment.tree = &loader->copy;
  return team_agree(&member->team,
                    member->team.error
                        ? ILIUM_OK
                        : bands_outline(member->context, &loader->blocks.grid, &loader->copy));
}

static ilium_status list_owned(struct member *member, const struct assignment *assignment) {
  struct load *load = &member->load;
  const struct share *share = &load->share;
  load->owned = NEW(member->context, int32_t, share->forest_pivots + share->top_size);
  load->owned_top = NEW(member->context, int32_t, share->top_size);
  if (!load->owned || !load->owned_top) return OUT_OF_MEMORY(member->context);
  for (int32_t k = 0; k < share->forest_pivots; ++k) load->owned[k] = share->forest_positions[k];
  load->owned_count = share->forest_pivots;
  for (int32_t k = 0; k < share->top_size; ++k) {
    const int32_t position = share->top_positions[k];
    if (entry_owner(assignment, share->tile, position, position) != share->rank) continue;
    load->owned_top[load->owned_count - share->forest_pivots] = k;
    load->owned[load->owned_count++] = position;
  }
  return ILIUM_OK;
}

static void fill_rows(const struct member *member, int32_t first, int32_t end, void *round,
                      void *positions) {
  const struct pattern *rows = member->call.request->rows;
  const int32_t *slots = member->load.directory.slots;
  for (int32_t row = first; row < end; ++row)
    for (int64_t e = rows->starts[row]; e < rows->starts[row + 1]; ++e)
      if (slots[e] != NOT_DEALT) ((int32_t *)round)[slots[e]] = ((const int32_t *)positions)[row];
}

static void fill_columns(const struct member *member, int32_t first, int32_t end, void *round,
                         void *positions) {
  const struct pattern *rows = member->call.request->rows;
  const int32_t *slots = member->load.directory.slots;
  for (int64_t e = rows->starts[first]; e < rows->starts[end]; ++e)
    if (slots[e] != NOT_DEALT)
      ((int32_t *)round)[slots[e]] = ((const int32_t *)positions)[rows->indices[e]];
}

/* For what the leader is about to send. */
static ilium_status allocate_lists(struct loader *loader) {
  struct member *member = loader->member;
  struct context *context = member->context;
  struct load *load = &member->load;
  const int64_t count = load->entries[0] + load->entries[1];
  TRY(reserve_packet(member, bytes_of(member, MAX(load->largest_packet, member->team.count))));
  loader->rows = NEW(context, int32_t, count);
  loader->columns = NEW(context, int32_t, count);
  load->values = NEW(context, char, bytes_of(member, count));
  for (int by = BY_ROWS; by <= BY_COLUMNS; ++by)
    load->vector_places[by] = NEW(context, int32_t, load->owned_count);
  const bool allocated = loader->rows && loader->columns && load->values &&
                         load->vector_places[BY_ROWS] && load->vector_places[BY_COLUMNS];
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

static ilium_status open_directory(struct member *member) {
  struct context *context = member->context;
  struct directory *directory = &member->load.directory;
  const int32_t n = member->call.layout->n;
  directory->owned = NEW(context, int32_t, n);
  directory->owned_starts = NEW_ZEROED(context, int32_t, member->team.count + 1);
  for (int by = BY_ROWS; by <= BY_COLUMNS; ++by)
    directory->vector_places[by] = NEW(context, int32_t, n);
  const bool allocated = directory->owned && directory->owned_starts &&
                         directory->vector_places[BY_ROWS] && directory->vector_places[BY_COLUMNS];
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

static ilium_status plan_share(struct loader *loader, const struct command *command) {
  struct member *member = loader->member;
  struct load *load = &member->load;
  describe_machine(&member->device, command->scalar, command->driven, &member->machine);
  load->forest.compresses = command->compresses;
  TRY(assign_fronts(member->context, (enum mapping)member->mapping, member->team.count,
                    &loader->assignment));
  TRY(share_build(member->context, &loader->assignment, &member->machine, member->team.rank,
                  &load->share));
  TRY(program_build(member->context, &load->share, &member->machine, &load->program));
  TRY(list_owned(member, &loader->assignment));
  return is_leader(member) ? open_directory(member) : ILIUM_OK;
}

/* The leader learns what each rank owns. */
static void gather_owned(struct member *member) {
  struct team *team = &member->team;
  struct load *load = &member->load;
  const struct directory *directory = &load->directory;
  const int64_t index = sizeof(int32_t);
  load->largest_packet = load->owned_count;
  if (!is_leader(member)) {
    team_send(team, LEADER, TAG_PACKET, &load->owned_count, index);
    team_send(team, LEADER, TAG_PACKET, load->owned, load->owned_count * index);
    return;
  }
  memcpy(directory->owned, load->owned, (size_t)(load->owned_count * index));
  directory->owned_starts[1] = load->owned_count;
  for (int rank = 1; rank < team->count; ++rank) {
    int32_t count = 0;
    team_receive(team, rank, TAG_PACKET, &count, index);
    team_receive(team, rank, TAG_PACKET, directory->owned + directory->owned_starts[rank],
                 count * index);
    directory->owned_starts[rank + 1] = directory->owned_starts[rank] + count;
    load->largest_packet = MAX(load->largest_packet, count);
  }
}

/* Gives each row, or column, the next place in its owner's packet, and tells the owners. `room`
 * holds a packet of places, or one for each rank. */
static void place_vectors(struct member *member, int by, int32_t *room) {
  const struct directory *directory = &member->load.directory;
  const struct layout *layout = member->call.layout;
  const int32_t *unknowns = by == BY_ROWS ? layout->rows : layout->columns;
  const int32_t *starts = directory->owned_starts;
  int32_t *places = directory->vector_places[by];
  for (int rank = 0; rank < member->team.count; ++rank) {
    room[rank] = starts[rank];
    for (int32_t k = starts[rank]; k < starts[rank + 1]; ++k)
      places[unknowns[directory->owned[k]]] = rank;
  }
  for (int32_t i = 0; i < layout->n; ++i) places[i] = room[places[i]]++;
  for (int rank = 0; rank < member->team.count; ++rank) {
    int32_t *list = rank == LEADER ? member->load.vector_places[by] : room;
    const int32_t count = starts[rank + 1] - starts[rank];
    for (int32_t k = 0; k < count; ++k)
      list[k] = places[unknowns[directory->owned[starts[rank] + k]]] - starts[rank];
    if (rank != LEADER)
      team_send(&member->team, rank, TAG_PACKET, list, count * (int64_t)sizeof *list);
  }
}

static void share_vector_places(struct member *member) {
  struct load *load = &member->load;
  for (int by = BY_ROWS; by <= BY_COLUMNS; ++by)
    if (is_leader(member))
      place_vectors(member, by, (int32_t *)load->packet);
    else
      team_receive(&member->team, LEADER, TAG_PACKET, load->vector_places[by],
                   load->owned_count * (int64_t)sizeof(int32_t));
}

ilium_status plan_forest(struct member *member) {
  const struct share *share = &member->load.share;
  struct forest *forest = &member->load.forest;
  const struct plan_request request = {.rows = &forest->matrix.rows,
                                       .tree = &share->forest,
                                       .method = share->method,
                                       .scalar = share->scalar,
                                       .machine = member->machine,
                                       .compresses = forest->compresses};
  if (forest->plan.is_loaded && forest->factors.row_scale) return ILIUM_OK;
  resident_plan_free(&forest->plan);
  factors_free(&forest->factors);
  forest->factors = (struct factors){
      .runtime = {&member->device, NULL}, .scalar = share->scalar, .order = share->forest.n};
  TRY(resident_plan_build(&request, &forest->plan, &forest->factors));
  TRY(resident_plan_load(&forest->plan, &forest->factors));
  return factors_scale(&forest->factors, forest->ones, forest->ones);
}

static ilium_status load_forest(const struct loader *loader) {
  struct member *member = loader->member;
  const struct share *share = &member->load.share;
  struct forest *forest = &member->load.forest;
  if (share->forest.n == 0) return ILIUM_OK;
  for (int64_t e = 0; e < member->load.entries[0]; ++e) {
    const int32_t f = loader->assignment.front_of[MIN(loader->rows[e], loader->columns[e])];
    loader->rows[e] = share_forest_position(share, &loader->assignment, f, loader->rows[e]);
    loader->columns[e] = share_forest_position(share, &loader->assignment, f, loader->columns[e]);
  }
  const ilium_matrix view = {.n = share->forest.n,
                             .entries = member->load.entries[0],
                             .rows = loader->rows,
                             .columns = loader->columns,
                             .format = ILIUM_TRIPLETS,
                             .scalar = share->scalar};
  TRY(matrix_import(member->context, &view, &forest->matrix));
  forest->ones = NEW(member->context, double, share->forest.n);
  if (!forest->ones) return OUT_OF_MEMORY(member->context);
  for (int32_t k = 0; k < share->forest.n; ++k) forest->ones[k] = 1;
  TRY(resident_matrix_load(&member->device, &forest->matrix, &forest->resident_matrix));
  return plan_forest(member);
}

static ilium_status take_entries(const struct loader *loader) {
  struct member *member = loader->member;
  struct load *load = &member->load;
  TRY(load_forest(loader));
  load->top.destinations = NEW(member->context, int64_t, load->entries[1]);
  if (!load->top.destinations) return OUT_OF_MEMORY(member->context);
  for (int64_t e = 0; e < load->entries[1]; ++e) {
    const int32_t i = loader->rows[load->entries[0] + e], j = loader->columns[load->entries[0] + e];
    load->top.destinations[e] = share_entry(&load->share, &loader->assignment, i, j);
  }
  return top_load(member, loader->assignment.tree);
}

static ilium_status load_together(struct loader *loader, const struct command *command) {
  struct member *member = loader->member;
  struct team *team = &member->team;
  TRY((command->blocks.grid.band_count > 0 ? share_grid : share_tree)(loader, command));
  TRY(team_agree(team, team->error ? ILIUM_OK : plan_share(loader, command)));
  gather_owned(member);
  loader->dealer.assignment = &loader->assignment;
  TRY(plan_dealing(member, &loader->dealer));
  TRY(team_agree(team, allocate_lists(loader)));
  share_vector_places(member);
  deal(member, loader->rows, sizeof(int32_t), fill_rows, loader->dealer.row_position);
  deal(member, loader->columns, sizeof(int32_t), fill_columns, loader->dealer.column_position);
  TRY(team_agree(team, team->error ? ILIUM_OK : take_entries(loader)));
  int compresses = member->load.forest.factors.compresses;
  team_reduce(team, &compresses, 1, MPI_INT, MPI_MAX);
  member->call.compresses = compresses;
  return ILIUM_OK;
}

ilium_status member_load(struct member *member, const struct command *command) {
  struct loader loader = {.member = member,
                          .assignment = {.method = command->method, .scalar = command->scalar}};
  load_free(&member->load);
  const ilium_status status = load_together(&loader, command);
  tree_free(&loader.copy);
  if (!is_leader(member)) blocks_free(&loader.blocks);
  assignment_free(&loader.assignment);
  memory_free(loader.dealer.row_position);
  memory_free(loader.dealer.column_position);
  memory_free(loader.rows);
  memory_free(loader.columns);
  if (status != ILIUM_OK) load_free(&member->load);
  return status;
}

ilium_status reserve_packet(struct member *member, int64_t bytes) {
  struct load *load = &member->load;
  if (load->packet && bytes <= load->packet_bytes) return ILIUM_OK;
  memory_free(load->packet);
  load->packet = NEW(member->context, char, bytes);
  load->packet_bytes = bytes;
  return load->packet ? ILIUM_OK : OUT_OF_MEMORY(member->context);
}

void load_free(struct load *load) {
  sweep_room_free(&load->room);
  top_free(&load->top);
  resident_plan_free(&load->forest.plan);
  factors_free(&load->forest.factors);
  resident_matrix_free(&load->forest.resident_matrix);
  matrix_free(&load->forest.matrix);
  program_free(&load->program);
  share_free(&load->share);
  void *const arrays[] = {load->forest.ones,
                          load->directory.slots,
                          load->directory.first_rows,
                          load->directory.list_starts,
                          load->directory.buffers,
                          load->directory.requests,
                          load->lengths,
                          load->directory.owned,
                          load->directory.owned_starts,
                          load->values,
                          load->owned,
                          load->owned_top,
                          load->vector_places[BY_ROWS],
                          load->vector_places[BY_COLUMNS],
                          load->directory.vector_places[BY_ROWS],
                          load->directory.vector_places[BY_COLUMNS],
                          load->packet};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  *load = (struct load){0};
}
