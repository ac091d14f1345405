/* The leader deals the matrix's entries to the ranks that factor them. Each rank has two "lists" of
 * entries, its forest's and its top's. The leader takes the rows a round at a time, and sorts each
 * round into one of two buffers by list while the other is on its way. So it keeps no copy of what
 * it deals, and for each entry only its slot in the round. */
#include "runtime/mpi/member.h"
#include "support/memory.h"

#include <string.h>

/* A round has at least this many entries, which are worth all threads and stay in their caches. */
enum { ROUND_ENTRIES = 1 << 19 };

static int64_t list_count(const struct member *member) { return 2 * (int64_t)member->team.count; }

/* Where each list starts in a round's buffer, and where the last ends. */
static int32_t *list_starts(const struct member *member, int64_t round) {
  return member->load.directory.list_starts + round * (list_count(member) + 1);
}

static void cut_rounds(const struct pattern *rows, struct load *load) {
  int32_t *first_rows = load->directory.first_rows;
  for (int32_t row = first_rows[0] = 0; row < rows->n;) {
    const int64_t begin = rows->starts[row];
    while (row < rows->n && rows->starts[row] - begin < ROUND_ENTRIES) ++row;
    first_rows[++load->round_count] = row;
    load->directory.largest_round = MAX(load->directory.largest_round, rows->starts[row] - begin);
  }
}

/* A slot holds its entry's list at first. */
static void sort_round(const struct member *member, const struct dealer *dealer, int64_t round) {
  const struct assignment *assignment = dealer->assignment;
  const struct pattern *rows = member->call.request->rows;
  const struct directory *directory = &member->load.directory;
  const int32_t first = directory->first_rows[round], end = directory->first_rows[round + 1];
  int32_t *starts = list_starts(member, round), *slots = directory->slots;
  for (int32_t row = first; row < end; ++row)
    for (int64_t e = rows->starts[row]; e < rows->starts[row + 1]; ++e) {
      const int32_t i = dealer->row_position[row], j = dealer->column_position[rows->indices[e]];
      slots[e] = i < j && assignment->method != METHOD_LU
                     ? NOT_DEALT
                     : 2 * entry_owner(assignment, member->load.share.tile, i, j) +
                           entry_is_in_top(assignment, i, j);
      if (slots[e] != NOT_DEALT) ++starts[slots[e]];
    }
  for (int64_t list = 0; list < list_count(member); ++list) starts[list + 1] += starts[list];
  for (int64_t e = rows->starts[end] - 1; e >= rows->starts[first]; --e)
    if (slots[e] != NOT_DEALT) slots[e] = --starts[slots[e]];
}

static ilium_status sort_entries(struct member *member, struct dealer *dealer) {
  struct context *context = member->context;
  const struct layout *layout = member->call.layout;
  const struct pattern *rows = member->call.request->rows;
  struct load *load = &member->load;
  struct directory *directory = &load->directory;
  const int64_t entries = rows->starts[rows->n], most_rounds = entries / ROUND_ENTRIES + 1;
  directory->slots = NEW(context, int32_t, entries);
  directory->first_rows = NEW(context, int32_t, most_rounds + 1);
  directory->list_starts = NEW_ZEROED(context, int32_t, most_rounds * (list_count(member) + 1));
  directory->requests = memory_allocate(context, 2 * list_count(member), sizeof(MPI_Request));
  dealer->row_position = NEW(context, int32_t, layout->n);
  dealer->column_position = NEW(context, int32_t, layout->n);
  if (!directory->slots || !directory->first_rows || !directory->list_starts ||
      !directory->requests || !dealer->row_position || !dealer->column_position)
    return OUT_OF_MEMORY(context);
  for (int32_t k = 0; k < layout->n; ++k)
    dealer->row_position[layout->rows[k]] = dealer->column_position[layout->columns[k]] = k;
  cut_rounds(rows, load);
  directory->buffers = NEW(context, char, bytes_of(member, 2 * directory->largest_round));
  if (!directory->buffers) return OUT_OF_MEMORY(context);
#pragma omp parallel for schedule(dynamic) num_threads(context_threads_for(context, entries))
  for (int64_t round = 0; round < load->round_count; ++round) sort_round(member, dealer, round);
  return ILIUM_OK;
}

/* The leader's own come last, and stay. */
static void tell_lengths(struct member *member) {
  struct load *load = &member->load;
  const int64_t bytes = load->round_count * (int64_t)sizeof *load->lengths;
  if (!is_leader(member)) team_receive(&member->team, LEADER, TAG_PACKET, load->lengths, bytes);
  for (int rank = member->team.count - 1; is_leader(member) && rank >= 0; --rank) {
    for (int64_t round = 0; round < load->round_count; ++round) {
      const int32_t *starts = list_starts(member, round) + 2 * (int64_t)rank;
      for (int list = 0; list < 2; ++list)
        load->lengths[round][list] = starts[list + 1] - starts[list];
    }
    if (rank != LEADER) team_send(&member->team, rank, TAG_PACKET, load->lengths, bytes);
  }
  for (int64_t round = 0; !member->team.error && round < load->round_count; ++round)
    for (int list = 0; list < 2; ++list) load->entries[list] += load->lengths[round][list];
}

ilium_status plan_dealing(struct member *member, struct dealer *dealer) {
  struct team *team = &member->team;
  struct load *load = &member->load;
  TRY(team_agree(team, is_leader(member) ? sort_entries(member, dealer) : ILIUM_OK));
  team_broadcast(team, LEADER, &load->round_count, sizeof load->round_count);
  load->lengths = memory_allocate(member->context, load->round_count, sizeof *load->lengths);
  TRY(team_agree(team, load->lengths ? ILIUM_OK : OUT_OF_MEMORY(member->context)));
  tell_lengths(member);
  return ILIUM_OK;
}

/* Fills the round's buffer, and starts to send the other ranks their lists. */
static const char *start_round(struct member *member, int64_t round, int64_t size, deal_fill fill,
                               void *argument) {
  const struct directory *directory = &member->load.directory;
  const int64_t lists = list_count(member);
  const int32_t *starts = list_starts(member, round);
  char *buffer = directory->buffers + round % 2 * bytes_of(member, directory->largest_round);
  MPI_Request *requests = directory->requests + round % 2 * lists;
  team_wait(&member->team, (int)lists, requests);
  fill(member, directory->first_rows[round], directory->first_rows[round + 1], buffer, argument);
  for (int64_t list = 2; list < lists; ++list)
    if (starts[list + 1] > starts[list])
      requests[list] =
          team_post_send(&member->team, (int)(list / 2), TAG_PACKET, buffer + starts[list] * size,
                         (starts[list + 1] - starts[list]) * size);
  return buffer;
}

void deal(struct member *member, void *own, int64_t size, deal_fill fill, void *argument) {
  struct team *team = &member->team;
  const struct load *load = &member->load;
  const int requests = is_leader(member) ? 2 * (int)list_count(member) : 0;
  char *ends[2] = {own, (char *)own + load->entries[0] * size};
  for (int k = 0; k < requests; ++k) load->directory.requests[k] = MPI_REQUEST_NULL;
  for (int64_t round = 0; round < load->round_count; ++round) {
    const char *buffer =
        is_leader(member) ? start_round(member, round, size, fill, argument) : NULL;
    for (int list = 0; list < 2; ++list) {
      const int64_t bytes = load->lengths[round][list] * size;
      if (buffer) {
        memcpy(ends[list], buffer + list_starts(member, round)[list] * size, (size_t)bytes);
      } else if (bytes > 0) {
        MPI_Request request = team_post_receive(team, LEADER, TAG_PACKET, ends[list], bytes);
        team_wait(team, 1, &request);
      }
      ends[list] += bytes;
    }
  }
  team_wait(team, requests, load->directory.requests);
}
