/* Numbers between the leader's order and scale, and the ranks'. Substitution is as on one device: a
 * conjugated system is the plain one for the conjugates of b and x. */
#include "runtime/mpi/member.h"
#include "support/scalar.h"

#include <string.h>

void TYPED(fill_values)(const struct member *member, int32_t first, int32_t end, void *round,
                        void *largest) {
  const struct matrix_tables *matrix = member->call.matrix;
  const struct factor_tables *factors = member->call.factors;
  const int32_t *slots = member->load.directory.slots;
  const int64_t entries = matrix->starts[end] - matrix->starts[first];
  scalar *dealt = round;
  double most = *(double *)largest;
#pragma omp parallel for reduction(max                                                             \
                                   : most)                                                         \
    num_threads(context_threads_for(member->context, entries))
  for (int32_t i = first; i < end; ++i)
    for (int64_t e = matrix->starts[i]; e < matrix->starts[i + 1]; ++e) {
      if (slots[e] == NOT_DEALT) continue;
      const scalar value = scaled_element(matrix->scalar, matrix->values, e, factors->row_scale[i],
                                          factors->column_scale[matrix->columns[e]]);
      dealt[slots[e]] = value;
      most = MAX(most, is_finite(value) ? magnitude(value) : INFINITY);
    }
  *(double *)largest = most;
}

/* The leader's vectors at one end of a substitution. A packet holds each vector's part in turn. */
struct end {
  const int32_t *unknowns; /* by position */
  const double *scales;
  int64_t n;
  int32_t count;
  bool conjugated;
};

static struct end end_of(const struct command *command, const struct call *call, bool inward) {
  const bool rows = inward != command->orientation.transposed;
  return (struct end){rows ? call->layout->rows : call->layout->columns,
                      rows ? call->factors->row_scale : call->factors->column_scale,
                      call->factors->n, command->count, command->orientation.conjugated};
}

static void scatter_vectors(struct member *member, struct end end, const scalar *b) {
  const struct directory *directory = &member->load.directory;
  for (int rank = member->team.count - 1; rank >= 0; --rank) {
    scalar *next = (scalar *)member->load.packet;
    for (int32_t v = 0; v < end.count; ++v)
      for (int32_t k = directory->owned_starts[rank]; k < directory->owned_starts[rank + 1]; ++k) {
        const int32_t i = end.unknowns[directory->owned[k]];
        *next++ = scaled(conjugate_if(end.conjugated, b[v * end.n + i]), end.scales[i]);
      }
    if (rank != LEADER)
      team_send(&member->team, rank, TAG_PACKET, member->load.packet,
                (char *)next - member->load.packet);
  }
}

static void gather_vectors(struct member *member, struct end end, scalar *x) {
  const struct directory *directory = &member->load.directory;
  for (int rank = 0; rank < member->team.count; ++rank) {
    const int32_t first = directory->owned_starts[rank], last = directory->owned_starts[rank + 1];
    const scalar *next = (const scalar *)member->load.packet;
    if (rank != LEADER)
      team_receive(&member->team, rank, TAG_PACKET, member->load.packet,
                   bytes_of(member, (int64_t)(last - first) * end.count));
    for (int32_t v = 0; v < end.count; ++v)
      for (int32_t k = first; k < last; ++k) {
        const int32_t i = end.unknowns[directory->owned[k]];
        x[v * end.n + i] = scaled(conjugate_if(end.conjugated, *next++), end.scales[i]);
      }
  }
}

static ilium_status sweep_forest(const struct member *member, const struct command *command,
                                 enum sweep_part part) {
  const struct load *load = &member->load;
  const struct device *device = &member->device;
  const struct orientation orientation = {.transposed = command->orientation.transposed,
                                          .part = part};
  const int64_t bytes = bytes_of(member, (int64_t)load->share.forest.n * command->count);
  void *vectors = device->backend->on_host ? load->room.forest : load->room.device_forest;
  if (bytes == 0) return ILIUM_OK;
  if (!device->backend->on_host) TRY(device_copy(device, vectors, load->room.forest, bytes));
  TRY(ON(device, substitute, &load->forest.factors.tables, orientation, command->count, vectors,
         vectors));
  return device->backend->on_host ? ILIUM_OK
                                  : device_copy(device, load->room.forest, vectors, bytes);
}

/* From the rank's packet of right-hand sides to its packet of solutions. */
static ilium_status sweep_packet(struct member *member, const struct command *command) {
  const struct load *load = &member->load;
  const int64_t count = command->count, owned = load->owned_count;
  const int64_t n = load->share.forest.n, pivots = load->share.forest_pivots;
  const int32_t *originals = load->share.originals, *owned_top = load->owned_top;
  scalar *packet = (scalar *)load->packet, *forest = (scalar *)load->room.forest;
  scalar *sums = (scalar *)load->room.sums, *known = (scalar *)load->room.known;
  memset(sums, 0, sizeof *sums * (size_t)(load->share.top_size * count));
  for (int64_t v = 0; v < count; ++v) {
    memcpy(forest + v * n, packet + v * owned, sizeof *forest * (size_t)pivots);
    memset(forest + v * n + pivots, 0, sizeof *forest * (size_t)(n - pivots));
    for (int64_t k = pivots; k < owned; ++k)
      sums[owned_top[k - pivots] * count + v] = packet[v * owned + k];
  }
  ilium_status status = sweep_forest(member, command, FORWARD_ONLY);
  for (int64_t v = 0; v < count; ++v)
    for (int64_t k = pivots; k < n; ++k)
      sums[originals[k - pivots] * count + v] += forest[v * n + k];

  if (has_bands(&load->share))
    TYPED(sweep_bands)(member, command->orientation.transposed, command->count);
  else
    TYPED(sweep_top)(member, command->orientation.transposed, command->count);

  for (int64_t v = 0; v < count; ++v)
    for (int64_t k = pivots; k < n; ++k)
      forest[v * n + k] = known[originals[k - pivots] * count + v];
  if (status == ILIUM_OK) status = sweep_forest(member, command, BACKWARD_ONLY);
  for (int64_t v = 0; v < count; ++v) {
    memcpy(packet + v * owned, forest + v * n, sizeof *forest * (size_t)pivots);
    for (int64_t k = pivots; k < owned; ++k)
      packet[v * owned + k] = known[owned_top[k - pivots] * count + v];
  }
  return status;
}

ilium_status TYPED(substitute_together)(struct member *member, const struct command *command) {
  const int64_t bytes = bytes_of(member, (int64_t)member->load.owned_count * command->count);
  if (is_leader(member))
    scatter_vectors(member, end_of(command, &member->call, true), member->call.b);
  else
    team_receive(&member->team, LEADER, TAG_PACKET, member->load.packet, bytes);
  const ilium_status status = sweep_packet(member, command);
  if (is_leader(member))
    gather_vectors(member, end_of(command, &member->call, false), member->call.x);
  else
    team_send(&member->team, LEADER, TAG_PACKET, member->load.packet, bytes);
  return status;
}
