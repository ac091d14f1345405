/* What is read from SuperLU_DIST's blocks: the matrix, and the size of the work. */
#include "values.h"

#include "support/memory.h"

#include <string.h>

/* A few supernodes hold most of the numbers, so one part for each thread would be uneven. */
enum { PARTS_PER_THREAD = 8 };

/* An update multiplies by the columns of U that are not empty, each as deep as the deepest. The
 * solves for those columns are added to `solves`. */
static double update_area(const struct host_blocks *blocks, int32_t k, double *solves) {
  const struct strip upper = upper_strip(blocks, k);
  const int_t *index = upper.index;
  int64_t columns = 0, depth = 0;
  for (int32_t b = 0; b < upper.block_count; ++b) {
    const int32_t width = supernode_width(blocks, index[0]);
    for (int32_t j = 0; j < width; ++j) {
      const int64_t length = blocks->firsts[k + 1] - index[UB_DESCRIPTOR + j];
      columns += length > 0;
      depth = MAX(depth, length);
      *solves += (double)(length * (length + 1));
    }
    index += UB_DESCRIPTOR + width;
  }
  return (double)(columns * depth);
}

static int32_t rows_below(const struct host_blocks *blocks, int32_t k) {
  return lower_strip(blocks, k).height - has_diagonal_block(blocks, k) * supernode_width(blocks, k);
}

/* A rank updates the blocks where the rows of L in its row of the grid meet the columns of U in its
 * column. Only the sum over ranks is reported, so the owner of U counts them for all of L. */
ilium_status count_operations(struct team *team, const struct host_blocks *blocks, double *own) {
  int32_t *below = NEW(team->context, int32_t, blocks->supernodes);
  const ilium_status status = team_agree(team, below ? ILIUM_OK : OUT_OF_MEMORY(team->context));
  if (status == ILIUM_OK && below) {
    double sum = 0, solves = 0; /* it counts the second as real in any case */
#pragma omp parallel for num_threads(team->context->threads)
    for (int32_t k = 0; k < blocks->supernodes; ++k) below[k] = rows_below(blocks, k);
    team_reduce(team, below, blocks->supernodes, MPI_INT32_T, MPI_SUM);
#pragma omp parallel for schedule(dynamic, 64) reduction(+ : sum, solves) num_threads(team->context->threads)
    for (int32_t k = 0; k < blocks->supernodes; ++k) {
      const double w = supernode_width(blocks, k);
      if (has_diagonal_block(blocks, k)) sum += w * (w - 1) * (4 * w + 1) / 6;
      sum += w * (w + 1) * rows_below(blocks, k) + 2 * update_area(blocks, k, &solves) * below[k];
    }
    *own = sum * (scalar_is_complex(blocks->scalar) ? 4 : 1) + solves;
  }
  memory_free(below);
  return status;
}

ilium_status entries_resize(struct context *context, ilium_scalar scalar, int64_t capacity,
                            struct entries *entries) {
  int32_t *rows = memory_resize(context, entries->rows, capacity, sizeof *rows);
  if (rows) entries->rows = rows;
  int32_t *columns = memory_resize(context, entries->columns, capacity, sizeof *columns);
  if (columns) entries->columns = columns;
  void *values = memory_resize(context, entries->values, capacity, scalar_size(scalar));
  if (values) entries->values = values;
  return rows && columns && values ? ILIUM_OK : ILIUM_RESOURCES;
}

void entries_free(struct entries *entries) {
  memory_free(entries->rows);
  memory_free(entries->columns);
  memory_free(entries->values);
  *entries = (struct entries){0};
}

/* Each part becomes the next entries of the whole, which has room. */
static void join_parts(const struct entries *parts, int count, int threads, size_t size,
                       struct entries *all) {
#pragma omp parallel for num_threads(threads)
  for (int p = 0; p < count; ++p) {
    const size_t length = (size_t)parts[p].count;
    int64_t first = 0;
    for (int earlier = 0; earlier < p; ++earlier) first += parts[earlier].count;
    if (length == 0) continue;
    memcpy(all->rows + first, parts[p].rows, length * sizeof *all->rows);
    memcpy(all->columns + first, parts[p].columns, length * sizeof *all->columns);
    memcpy((char *)all->values + first * size, parts[p].values, length * size);
  }
}

/* The leader has its own entries first, and then each other rank's. */
static void send_to_leader(struct team *team, int64_t size, struct entries *all) {
  const int64_t index = sizeof *all->rows;
  if (team->rank != LEADER) {
    team_send(team, LEADER, TAG_PACKET, &all->count, sizeof all->count);
    team_send(team, LEADER, TAG_PACKET, all->rows, all->count * index);
    team_send(team, LEADER, TAG_PACKET, all->columns, all->count * index);
    team_send(team, LEADER, TAG_PACKET, all->values, all->count * size);
    return;
  }
  for (int rank = LEADER + 1; rank < team->count; ++rank) {
    int64_t count = 0;
    team_receive(team, rank, TAG_PACKET, &count, sizeof count);
    team_receive(team, rank, TAG_PACKET, all->rows + all->count, count * index);
    team_receive(team, rank, TAG_PACKET, all->columns + all->count, count * index);
    team_receive(team, rank, TAG_PACKET, (char *)all->values + all->count * size, count * size);
    all->count += count;
  }
}

ilium_status gather_entries(struct team *team, const struct host_blocks *blocks, double scale,
                            struct entries *all) {
  struct context *context = team->context;
  const int threads = context->threads, count = PARTS_PER_THREAD * threads;
  struct entries *parts = NEW_ZEROED(context, struct entries, count);
  int failures = !parts;
  int64_t own = 0;
#pragma omp parallel for schedule(dynamic) num_threads(threads) reduction(+ : failures, own)
  for (int p = 0; p < (parts ? count : 0); ++p) {
    failures += !FOR_HOST(blocks, find_entries)(context, blocks, scale, p, count, &parts[p]);
    own += parts[p].count;
  }
  int64_t total = own;
  team_reduce(team, &total, 1, MPI_INT64_T, MPI_SUM);
  const int64_t room = team->rank == LEADER ? total : own;
  failures += entries_resize(context, blocks->scalar, room, all) != ILIUM_OK;
  const ilium_status status = team_agree(team, failures ? OUT_OF_MEMORY(context) : ILIUM_OK);
  if (status == ILIUM_OK && parts) {
    join_parts(parts, count, threads, scalar_size(blocks->scalar), all);
    all->count = own;
    send_to_leader(team, (int64_t)scalar_size(blocks->scalar), all);
  }
  for (int p = 0; parts && p < count; ++p) entries_free(&parts[p]);
  memory_free(parts);
  return status;
}
