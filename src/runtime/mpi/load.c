/* DO_LOAD: every rank gets the tree and plans its own share, and the holders tell it which entries
 * it will be sent. The tree is dropped again, and so is a grid of blocks. */
#include "runtime/mpi/member.h"
#include "support/memory.h"

#include <string.h>

struct loader {
  struct member *member;
  struct tree copy;     /* of the leader's, or the grid's outline */
  struct blocks blocks; /* the leader's, or a copy */
  struct assignment assignment;
  int32_t *positions[2]; /* of the rows that the rank holds, and of the columns of those numbers */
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
                      void *argument) {
  const struct dealer *dealer = argument;
  const int32_t *slots = member->load.dealing.slots;
  for (int32_t row = first; row < end; ++row)
    for (int64_t e = dealer->rows.starts[row]; e < dealer->rows.starts[row + 1]; ++e)
      if (slots[e] != NOT_DEALT) ((int32_t *)round)[slots[e]] = dealer->row_position[row];
}

static void fill_columns(const struct member *member, int32_t first, int32_t end, void *round,
                         void *argument) {
  const struct dealer *dealer = argument;
  const int32_t *slots = member->load.dealing.slots;
  for (int64_t e = dealer->rows.starts[first]; e < dealer->rows.starts[end]; ++e)
    if (slots[e] != NOT_DEALT)
      ((int32_t *)round)[slots[e]] = dealer->column_position[dealer->rows.columns[e]];
}

/* For what is about to be dealt. */
static ilium_status allocate_lists(struct loader *loader) {
  struct context *context = loader->member->context;
  struct load *load = &loader->member->load;
  const int64_t count = load->entries[0] + load->entries[1];
  loader->rows = NEW(context, int32_t, count);
  loader->columns = NEW(context, int32_t, count);
  load->values = NEW(context, char, bytes_of(loader->member, count));
  return loader->rows && loader->columns && load->values ? ILIUM_OK : OUT_OF_MEMORY(context);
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
  TRY(program_build(member->context, &load->share, &member->machine,
                    member->device.backend->on_host, &load->program));
  return list_owned(member, &loader->assignment);
}

static ilium_status deal_positions(struct loader *loader, const struct command *command) {
  struct member *member = loader->member;
  const struct layout *layout = is_leader(member) ? member->call.layout : &(struct layout){0};
  const struct pattern whole =
      is_leader(member) ? *member->call.request->rows : (struct pattern){0};
  const int last = command->has_one_order ? BY_ROWS : BY_COLUMNS;
  for (int by = BY_ROWS; by <= last; ++by)
    TRY(find_way(member, &loader->assignment, by == BY_ROWS ? layout->rows : layout->columns,
                 &member->load.ways[by], &loader->positions[by]));
  struct dealer dealer = {.assignment = &loader->assignment,
                          .rows =
                              own_rows(member, &(struct matrix_tables){.n = whole.n,
                                                                       .starts = whole.starts,
                                                                       .columns = whole.indices}),
                          .row_position = loader->positions[BY_ROWS]};
  TRY(reach_columns(member, loader->positions[last], sizeof(int32_t), &dealer.column_position));
  TRY(plan_dealing(member, &dealer));
  TRY(team_agree(&member->team, allocate_lists(loader)));
  deal(member, loader->rows, sizeof(int32_t), fill_rows, &dealer);
  deal(member, loader->columns, sizeof(int32_t), fill_columns, &dealer);
  return ILIUM_OK;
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
      .runtime = {.device = &member->device}, .scalar = share->scalar, .order = share->forest.n};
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
  TRY(deal_positions(loader, command));
  TRY(team_agree(team, team->error ? ILIUM_OK : take_entries(loader)));
  int compresses = member->load.forest.factors.compresses;
  team_reduce(team, &compresses, 1, MPI_INT, MPI_MAX);
  member->call.compresses = compresses;
  return ILIUM_OK;
}

ilium_status member_load(struct member *member, const struct command *command) {
  struct loader loader = {.member = member,
                          .assignment = {.method = command->method,
                                         .scalar = command->scalar,
                                         .rates = command->rates}};
  load_free(&member->load);
  if (!command->has_slices) slices_close(member);
  const ilium_status status = load_together(&loader, command);
  tree_free(&loader.copy);
  if (!is_leader(member)) blocks_free(&loader.blocks);
  assignment_free(&loader.assignment);
  memory_free(loader.positions[BY_ROWS]);
  memory_free(loader.positions[BY_COLUMNS]);
  memory_free(loader.rows);
  memory_free(loader.columns);
  if (status != ILIUM_OK) load_free(&member->load);
  return status;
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
  dealing_free(&load->dealing);
  way_free(&load->ways[BY_ROWS]);
  way_free(&load->ways[BY_COLUMNS]);
  void *const arrays[] = {load->forest.ones, load->values, load->owned, load->owned_top};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  *load = (struct load){0};
}
