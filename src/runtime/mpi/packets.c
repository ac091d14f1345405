/* Numbers between their holders' order and scale, and their owners'. Substitution is as on one
 * device: a conjugated system is the plain one for the conjugates of b and x. */
#include "runtime/mpi/member.h"
#include "support/scalar.h"

#include <string.h>

/* Vectors are transposed this many rows at a time, which then stay in the first-level cache. */
enum { SORTED_ROWS = 128 };

void TYPED(fill_values)(const struct member *member, int32_t first, int32_t end, void *round,
                        void *rows) {
  struct scaled_rows *own = rows;
  const struct matrix_tables *matrix = &own->matrix;
  const int32_t *slots = member->load.dealing.slots;
  scalar *dealt = round;
  double most = own->largest;
#pragma omp parallel for reduction(max                                                             \
                                   : most)                                                         \
    num_threads(context_threads_for(member->context, matrix->starts[end] - matrix->starts[first]))
  for (int32_t i = first; i < end; ++i)
    for (int64_t e = matrix->starts[i]; e < matrix->starts[i + 1]; ++e) {
      if (slots[e] == NOT_DEALT) continue;
      const scalar value = scaled_element(matrix->scalar, matrix->values, e, own->row_scale[i],
                                          own->column_scale[matrix->columns[e]]);
      dealt[slots[e]] = value;
      most = MAX(most, is_finite(value) ? magnitude(value) : INFINITY);
    }
  own->largest = most;
}

static int end_of(const struct command *command, bool inward) {
  return inward != command->orientation.transposed ? BY_ROWS : BY_COLUMNS;
}

/* From the rank's rows of b to its packet, or from that to its rows of x. A packet's row holds one
 * unknown of every vector. */
static void sort_vectors(const struct member *member, const struct command *command, bool inward) {
  const int by = end_of(command, inward);
  const int32_t *places = way_of(&member->load, by)->held_places;
  const double *scales = own_part(member, command->scales[by]);
  const int64_t n = member->load.held_count, count = command->count;
  const bool conjugated = command->orientation.conjugated;
  const scalar *b = own_part(member, command->b);
  scalar *x = own_part(member, command->x), *packets = (scalar *)member->load.room.held;
#pragma omp parallel for num_threads(context_threads_for(member->context, n *count))
  for (int64_t top = 0; top < n; top += SORTED_ROWS)
    for (int64_t v = 0, end = MIN(top + SORTED_ROWS, n); v < count; ++v)
      for (int64_t i = top; i < end; ++i)
        if (inward)
          packets[places[i] * count + v] =
              scaled(conjugate_if(conjugated, b[v * n + i]), scales[i]);
        else
          x[v * n + i] =
              scaled(conjugate_if(conjugated, packets[places[i] * count + v]), scales[i]);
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
  const int32_t *in = way_of(load, end_of(command, true))->owned_places;
  const int32_t *out = way_of(load, end_of(command, false))->owned_places;
  scalar *packet = (scalar *)load->room.owned, *forest = (scalar *)load->room.forest;
  scalar *sums = (scalar *)load->room.sums, *known = (scalar *)load->room.known;
  memset(sums, 0, sizeof *sums * (size_t)(load->share.top_size * count));
  for (int64_t v = 0; v < count; ++v) {
    for (int64_t k = 0; k < pivots; ++k) forest[v * n + k] = packet[in[k] * count + v];
    memset(forest + v * n + pivots, 0, sizeof *forest * (size_t)(n - pivots));
    for (int64_t k = pivots; k < owned; ++k)
      sums[owned_top[k - pivots] * count + v] = packet[in[k] * count + v];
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
    for (int64_t k = 0; k < pivots; ++k) packet[out[k] * count + v] = forest[v * n + k];
    for (int64_t k = pivots; k < owned; ++k)
      packet[out[k] * count + v] = known[owned_top[k - pivots] * count + v];
  }
  return status;
}

ilium_status TYPED(substitute_together)(struct member *member, const struct command *command) {
  const struct sweep_room *room = &member->load.room;
  const struct vector_way *in = way_of(&member->load, end_of(command, true));
  const struct vector_way *out = way_of(&member->load, end_of(command, false));
  const int64_t row = bytes_of(member, command->count);
  sort_vectors(member, command, true);
  team_trade(&member->team, room->held, in->held_starts, room->owned, in->owned_starts, row);
  const ilium_status status = sweep_packet(member, command);
  team_trade(&member->team, room->owned, out->owned_starts, room->held, out->held_starts, row);
  sort_vectors(member, command, false);
  return status;
}
