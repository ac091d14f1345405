/* DO_FETCH_PIVOTS: the pivots stay with the factors until the leader asks for them, to delay some
 * or for a determinant. */
#include "runtime/mpi/member.h"
#include "support/memory.h"

#include <string.h>

/* Any rank of a grid column may have found a pivot too small, so a front's ranks all tell the owner
 * of each block. */
static void join_failures(struct member *member, const struct spread_front *front) {
  const struct process_grid *grid = &front->grid;
  uint8_t *theirs = (uint8_t *)on_host(member, buffer_for(member, 0, false));
  for (int32_t k = front->cells[LOWER].column; k < grid->pivot_blocks; k += grid->columns) {
    uint8_t *failed =
        member->load.top.host.factors.failed + front->first_pivot + block_begin(grid, k);
    if (k % grid->rows != front->cells[LOWER].row) {
      team_send(&member->team, diagonal_owner(grid, k), TAG_SUM, failed, block_size(grid, k));
      continue;
    }
    for (int32_t row = 0; row < grid->rows; ++row) {
      if (row == front->cells[LOWER].row) continue;
      team_receive(&member->team, grid_owner(grid, LOWER, row, k), TAG_SUM, theirs,
                   block_size(grid, k));
      for (int32_t i = 0; i < block_size(grid, k); ++i) failed[i] |= theirs[i];
    }
  }
}

/* One of the arrays by position: on the forest's device, on the top's host, and the leader's. */
struct record {
  const void *forest, *top;
  void *whole; /* NULL on the other ranks */
  int64_t size;
  bool is_position;
};

static ilium_status pack_record(const struct member *member, const struct record *record,
                                char *packet) {
  const struct load *load = &member->load;
  const struct share *share = &load->share;
  const int64_t size = record->size;
  TRY(device_copy(&member->device, packet, record->forest, share->forest_pivots * size));
  for (int32_t k = share->forest_pivots; k < load->owned_count; ++k)
    memcpy(packet + k * size,
           (const char *)record->top + load->owned_top[k - share->forest_pivots] * size,
           (size_t)size);
  int32_t *positions = (int32_t *)packet;
  for (int32_t k = 0; record->is_position && k < load->owned_count; ++k)
    positions[k] +=
        load->owned[k] - (k < share->forest_pivots ? k : load->owned_top[k - share->forest_pivots]);
  return ILIUM_OK;
}

/* A rank's positions come in long runs. */
static void unpack_record(const struct record *record, const int32_t *owned, int32_t count,
                          const char *packet) {
  for (int32_t begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && owned[end] - owned[begin] == end - begin) ++end;
    memcpy((char *)record->whole + owned[begin] * record->size, packet + begin * record->size,
           (size_t)((end - begin) * record->size));
  }
}

/* `owned` is room for another rank's list. */
static ilium_status gather_record(struct member *member, const struct record *record,
                                  int32_t *owned, char *packet) {
  struct team *team = &member->team;
  const struct load *load = &member->load;
  const int64_t index = sizeof *owned;
  const ilium_status status = pack_record(member, record, packet);
  int32_t count = load->owned_count;
  if (!record->whole) {
    team_send(team, LEADER, TAG_PACKET, &count, index);
    team_send(team, LEADER, TAG_PACKET, load->owned, count * index);
    team_send(team, LEADER, TAG_PACKET, packet, count * record->size);
    return status;
  }
  unpack_record(record, load->owned, count, packet);
  for (int rank = 1; rank < team->count; ++rank) {
    team_receive(team, rank, TAG_PACKET, &count, index);
    team_receive(team, rank, TAG_PACKET, owned, count * index);
    team_receive(team, rank, TAG_PACKET, packet, count * record->size);
    if (!team->error) unpack_record(record, owned, count, packet);
  }
  return status;
}

/* A Cholesky factorization that has stopped leaves only the first record. */
static ilium_status gather_records(struct member *member, int32_t *owned, char *packet) {
  const struct factor_tables *forest = &member->load.forest.factors.tables;
  const struct factor_tables *top = &member->load.top.host.factors;
  const struct pivots whole = is_leader(member) ? *member->call.pivots : (struct pivots){0};
  const int64_t size = bytes_of(member, 1);
  const struct record records[] = {
      {forest->failed, top->failed, whole.failed, 1, false},
      {forest->paired, top->paired, whole.paired, 1, false},
      {forest->sources, top->sources, whole.sources, sizeof(int32_t), true},
      {forest->inverse_pivots, top->inverse_pivots, whole.inverses, size, false},
      {forest->inverse_couplings, top->inverse_couplings, whole.couplings, size, false}};
  const int count = member->load.has_stopped ? 1 : COUNT_OF(records) - !method_is_ldlt(top->method);
  for (int32_t s = 0; s < member->load.share.front_count; ++s)
    join_failures(member, &member->load.share.fronts[s]);
  ilium_status status = ILIUM_OK;
  for (int k = 0; k < count; ++k) {
    const ilium_status own = gather_record(member, &records[k], owned, packet);
    if (status == ILIUM_OK) status = own;
  }
  return status;
}

ilium_status member_fetch_pivots(struct member *member) {
  struct team *team = &member->team;
  int32_t most = member->load.owned_count;
  team_reduce(team, &most, 1, MPI_INT32_T, MPI_MAX);
  int32_t *owned = NEW(member->context, int32_t, most);
  char *packet = NEW(member->context, char, bytes_of(member, most));
  ilium_status status =
      team_agree(team, owned && packet ? ILIUM_OK : OUT_OF_MEMORY(member->context));
  if (status == ILIUM_OK) status = team_agree(team, gather_records(member, owned, packet));
  memory_free(owned);
  memory_free(packet);
  return status;
}
