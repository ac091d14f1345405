/* DO_LOAD: every rank gets the tree and plans its own share, and the leader tells it which entries
 * it will be sent. The tree is dropped again, so no rank but the leader keeps anything of order n.
 */
#include "mpi/member.h"
#include "support/memory.h"

#include <string.h>

struct loader {
  struct member *member;
  struct tree copy; /* of the leader's */
  struct assignment assignment;
  int32_t *row_position, *column_position;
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

static void broadcast_tree(struct team *team, const struct command *command,
                           const struct tree *tree) {
  BROADCAST(team, tree->paired, tree->n);
  BROADCAST(team, tree->parent, tree->front_count);
  BROADCAST(team, tree->pivot_starts, tree->front_count + 1);
  BROADCAST(team, tree->border_starts, tree->front_count + 1);
  BROADCAST(team, tree->borders, command->border_count);
}

static ilium_status list_owned(struct member *member) {
  struct load *load = &member->load;
  const struct share *share = &load->share;
  load->owned = NEW(member->context, int32_t, share->forest_pivots + share->top_size);
  load->owned_top = NEW(member->context, int32_t, share->top_size);
  if (!load->owned || !load->owned_top) return OUT_OF_MEMORY(member->context);
  memcpy(load->owned, share->forest_positions, sizeof(int32_t) * (size_t)share->forest_pivots);
  load->owned_count = share->forest_pivots;
  for (const struct spread_front *front = share->fronts; front < share->fronts + share->front_count;
       ++front)
    for (int32_t k = 0; k < front->grid.pivots; ++k) {
      const int32_t block = block_of(&front->grid, k);
      if (grid_owner(&front->grid, block, block) != share->rank) continue;
      load->owned_top[load->owned_count - share->forest_pivots] = front->first_pivot + k;
      load->owned[load->owned_count++] = share->top_positions[front->first_pivot + k];
    }
  return ILIUM_OK;
}

/* The first pass counts the entries of each list, and the second gives them their slots. */
static void pass_over_entries(const struct loader *loader, bool counting) {
  const struct member *member = loader->member;
  const struct assignment *assignment = &loader->assignment;
  const struct pattern *rows = &member->solver->analysis.matrix.rows;
  const struct ledger *ledger = &member->load.ledger;
  for (int32_t row = 0; row < rows->n; ++row)
    for (int64_t e = rows->starts[row]; e < rows->starts[row + 1]; ++e) {
      const int32_t i = loader->row_position[row], j = loader->column_position[rows->indices[e]];
      int64_t *slot = &ledger->slots[e];
      if (i < j && assignment->method != METHOD_LU) {
        *slot = -1;
      } else if (counting) {
        *slot =
            2 * (int64_t)entry_owner(assignment, member->load.share.tile, MAX(i, j), MIN(i, j)) +
            (assignment->groups[assignment->front_of[MIN(i, j)]].count > 1);
        ++ledger->entry_starts[*slot + 2];
      } else {
        *slot = ledger->entry_starts[*slot + 1]++;
        loader->rows[*slot] = i;
        loader->columns[*slot] = j;
      }
    }
}

static ilium_status allocate_entries(struct loader *loader, int64_t count) {
  struct context *context = loader->member->context;
  loader->rows = NEW(context, int32_t, count);
  loader->columns = NEW(context, int32_t, count);
  loader->member->load.values = NEW(context, char, bytes_of(loader->member, count));
  return loader->rows && loader->columns && loader->member->load.values ? ILIUM_OK
                                                                        : OUT_OF_MEMORY(context);
}

static ilium_status open_ledger(struct loader *loader) {
  struct member *member = loader->member;
  struct context *context = member->context;
  const struct tree *tree = loader->assignment.tree;
  struct ledger *ledger = &member->load.ledger;
  const int64_t lists = 2 * (int64_t)member->team.count;
  ledger->slots = NEW(context, int64_t, member->solver->analysis.matrix.rows.starts[tree->n]);
  ledger->entry_starts = NEW_ZEROED(context, int64_t, lists + 2);
  ledger->owned = NEW(context, int32_t, tree->n);
  ledger->owned_starts = NEW_ZEROED(context, int32_t, member->team.count + 1);
  loader->row_position = NEW(context, int32_t, tree->n);
  loader->column_position = NEW(context, int32_t, tree->n);
  if (!ledger->slots || !ledger->entry_starts || !ledger->owned || !ledger->owned_starts ||
      !loader->row_position || !loader->column_position)
    return OUT_OF_MEMORY(context);
  for (int32_t k = 0; k < tree->n; ++k)
    loader->row_position[tree->rows[k]] = loader->column_position[tree->columns[k]] = k;
  pass_over_entries(loader, true);
  for (int64_t k = 1; k <= lists; ++k) ledger->entry_starts[k + 1] += ledger->entry_starts[k];
  TRY(allocate_entries(loader, ledger->entry_starts[lists + 1]));
  pass_over_entries(loader, false);
  return ILIUM_OK;
}

static ilium_status plan_share(struct loader *loader, const struct command *command) {
  struct member *member = loader->member;
  struct load *load = &member->load;
  TRY(assign_fronts(member->context, (enum mapping)command->mapping, member->team.count,
                    &loader->assignment));
  TRY(share_build(member->context, &loader->assignment, &member->machine, member->team.rank,
                  &load->share));
  TRY(program_build(member->context, &load->share, &member->machine, &load->program));
  TRY(list_owned(member));
  return is_leader(member) ? open_ledger(loader) : ILIUM_OK;
}

/* The leader learns what each rank owns, and each rank how many entries it gets. */
static ilium_status exchange_lists(struct loader *loader) {
  struct member *member = loader->member;
  struct team *team = &member->team;
  struct load *load = &member->load;
  const struct ledger *ledger = &load->ledger;
  const int64_t index = sizeof(int32_t);
  load->largest_parcel = load->owned_count;
  if (!is_leader(member)) {
    team_send(team, LEADER, TAG_PARCEL, &load->owned_count, index);
    team_send(team, LEADER, TAG_PARCEL, load->owned, load->owned_count * index);
    team_receive(team, LEADER, TAG_PARCEL, load->entries, sizeof load->entries);
    return allocate_entries(loader, load->entries[0] + load->entries[1]);
  }
  memcpy(ledger->owned, load->owned, (size_t)(load->owned_count * index));
  ledger->owned_starts[1] = load->owned_count;
  for (int rank = 0; rank < team->count; ++rank) {
    const int64_t *starts = ledger->entry_starts + 2 * (int64_t)rank;
    const int64_t entries[2] = {starts[1] - starts[0], starts[2] - starts[1]};
    if (rank == LEADER) {
      memcpy(load->entries, entries, sizeof entries);
      continue;
    }
    int32_t count = 0;
    team_receive(team, rank, TAG_PARCEL, &count, index);
    team_receive(team, rank, TAG_PARCEL, ledger->owned + ledger->owned_starts[rank], count * index);
    team_send(team, rank, TAG_PARCEL, entries, sizeof entries);
    ledger->owned_starts[rank + 1] = ledger->owned_starts[rank] + count;
    load->largest_parcel = MAX(load->largest_parcel, count);
  }
  return ILIUM_OK;
}

void scatter_entries(struct member *member, void *array, int64_t size) {
  const struct load *load = &member->load;
  if (!is_leader(member))
    team_receive(&member->team, LEADER, TAG_PARCEL, array,
                 (load->entries[0] + load->entries[1]) * size);
  for (int rank = 1; is_leader(member) && rank < member->team.count; ++rank) {
    const int64_t *starts = load->ledger.entry_starts + 2 * (int64_t)rank;
    team_send(&member->team, rank, TAG_PARCEL, (char *)array + starts[0] * size,
              (starts[2] - starts[0]) * size);
  }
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
  TRY(resident_plan_load(&member->device, &member->machine, share->scalar, &share->forest,
                         &share->plan, &forest->resident_plan));
  const struct preparation unscaled = {.row_scale = forest->ones, .column_scale = forest->ones};
  return resident_plan_scale(&member->device, &unscaled, &forest->resident_plan);
}

static ilium_status take_entries(const struct loader *loader) {
  struct member *member = loader->member;
  struct load *load = &member->load;
  TRY(load_forest(loader));
  load->top.destinations = NEW(member->context, int64_t, load->entries[1]);
  if (!load->top.destinations) return OUT_OF_MEMORY(member->context);
  for (int64_t e = 0; e < load->entries[1]; ++e) {
    const int32_t i = loader->rows[load->entries[0] + e], j = loader->columns[load->entries[0] + e];
    load->top.destinations[e] =
        share_entry(&load->share, &loader->assignment, i < j ? UPPER : LOWER, MAX(i, j), MIN(i, j));
  }
  return top_load(member, loader->assignment.tree);
}

static ilium_status load_together(struct loader *loader, const struct command *command) {
  struct member *member = loader->member;
  struct team *team = &member->team;
  TRY(team_agree(team, is_leader(member) ? ILIUM_OK
                                         : allocate_tree(member->context, command, &loader->copy)));
  broadcast_tree(team, command, loader->assignment.tree);
  TRY(team_agree(team, team->error ? ILIUM_OK : plan_share(loader, command)));
  TRY(team_agree(team, exchange_lists(loader)));
  scatter_entries(member, loader->rows, sizeof(int32_t));
  scatter_entries(member, loader->columns, sizeof(int32_t));
  return team_agree(team, team->error ? ILIUM_OK : take_entries(loader));
}

ilium_status member_load(struct member *member, const struct command *command) {
  struct loader loader = {.member = member,
                          .assignment = {.method = command->method, .scalar = command->scalar}};
  loader.assignment.tree = is_leader(member) ? &member->solver->analysis.tree : &loader.copy;
  load_free(&member->load);
  const ilium_status status = load_together(&loader, command);
  tree_free(&loader.copy);
  assignment_free(&loader.assignment);
  memory_free(loader.row_position);
  memory_free(loader.column_position);
  memory_free(loader.rows);
  memory_free(loader.columns);
  if (status != ILIUM_OK) load_free(&member->load);
  return status;
}

ilium_status reserve_parcel(struct member *member, int64_t bytes) {
  struct load *load = &member->load;
  bytes *= load->largest_parcel;
  if (load->parcel && bytes <= load->parcel_bytes) return ILIUM_OK;
  memory_free(load->parcel);
  load->parcel = NEW(member->context, char, bytes);
  load->parcel_bytes = bytes;
  return load->parcel ? ILIUM_OK : OUT_OF_MEMORY(member->context);
}

void load_free(struct load *load) {
  sweep_room_free(&load->room);
  top_free(&load->top);
  resident_plan_free(&load->forest.resident_plan);
  resident_matrix_free(&load->forest.resident_matrix);
  matrix_free(&load->forest.matrix);
  program_free(&load->program);
  share_free(&load->share);
  void *const arrays[] = {load->forest.ones,  load->ledger.slots,        load->ledger.entry_starts,
                          load->ledger.owned, load->ledger.owned_starts, load->values,
                          load->owned,        load->owned_top,           load->parcel};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  *load = (struct load){0};
}
