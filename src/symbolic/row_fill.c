/* Row i of L and U is the matrix's own, joined with row k of U for each L(i, k) that is not zero.
 * If U(k, i) is not zero either, then a later row that reaches k reaches i too, and through it all
 * of row k that lies beyond i. So that part is not read again: Eisenstat and Liu's symmetric
 * pruning. The lists are too short for branches to be foreseen, so entries are sorted without. */
#include "symbolic/row_fill.h"

#include "support/memory.h"

struct finder {
  const struct pattern *rows;
  const struct sequence *sequence;
  struct row_fill *fill;
  int32_t *seen;      /* by position: the latest row that has it */
  int32_t *read_ends; /* by row: where the part of U that is still read ends */
  int32_t *upper;     /* the current row's, until its part of L is known */
  int64_t capacity;
};

/* The current row. Each list has a spare place, which takes what is not kept. */
struct row {
  int32_t i, *seen;
  int32_t *lower_end, *upper_end;
};

static inline void add(struct row *row, int32_t j, bool is_inner) {
  const bool is_new = (row->seen[j] != row->i) & is_inner;
  row->seen[j] = row->i;
  *row->lower_end = *row->upper_end = j;
  row->lower_end += is_new & (j < row->i);
  row->upper_end += is_new & (j > row->i);
}

/* Moves the positions up to i to the front of a list, and gives their end. */
static int32_t prune(int32_t *positions, int32_t begin, int32_t end, int32_t i) {
  for (int32_t e = begin; e < end; ++e) {
    const int32_t j = positions[e];
    positions[e] = positions[begin];
    positions[begin] = j;
    begin += j <= i;
  }
  return begin;
}

static inline void inherit(const struct finder *finder, struct row *row, int32_t k) {
  int32_t *positions = finder->fill->positions;
  const int32_t begin = finder->fill->rows[k].upper, end = finder->read_ends[k];
  bool is_mirrored = false;
  for (int32_t e = begin; e < end; ++e) {
    is_mirrored |= positions[e] == row->i;
    add(row, positions[e], true);
  }
  if (is_mirrored) finder->read_ends[k] = prune(positions, begin, end, row->i);
}

/* The row's component ends at position `end`. */
static void find_row(const struct finder *finder, int32_t i, int32_t end) {
  struct row_fill *fill = finder->fill;
  const int64_t *starts = finder->rows->starts + finder->sequence->rows[i];
  const int32_t *columns = finder->rows->indices, *position = finder->sequence->column_position;
  int32_t *lower = fill->positions + fill->rows[i].lower;
  struct row row = {i, finder->seen, lower, finder->upper};
  int64_t joining = 0, multiply_adds = 0;
  for (int64_t e = starts[0]; e < starts[1]; ++e) {
    const int32_t j = position[columns[e]];
    fill->columns[j].joining += j >= end;
    joining += j >= end;
    add(&row, j, j < end);
  }
  for (const int32_t *k = lower; k < row.lower_end; ++k) {
    ++fill->columns[*k].lower;
    multiply_adds += fill->rows[*k + 1].lower - fill->rows[*k].upper;
    inherit(finder, &row, *k);
  }
  int32_t next = fill->rows[i].upper = (int32_t)(row.lower_end - fill->positions);
  for (const int32_t *j = finder->upper; j < row.upper_end; ++j) fill->positions[next++] = *j;
  finder->read_ends[i] = fill->rows[i + 1].lower = next;
  fill->lower_entries += row.lower_end - lower;
  fill->entries += 1 + joining + next - fill->rows[i].lower;
  fill->multiply_adds += (double)multiply_adds;
}

static ilium_status find(struct context *context, struct finder *finder,
                         struct fill_limits limits) {
  struct row_fill *fill = finder->fill;
  const int32_t n = finder->rows->n, *component = finder->sequence->component;
  if (!finder->seen || !finder->read_ends || !finder->upper || !fill->rows || !fill->columns ||
      !fill->positions)
    return OUT_OF_MEMORY(context);
  for (int32_t j = 0; j < n; ++j) finder->seen[j] = -1;
  fill->rows[0].lower = 0;
  for (int32_t i = 0, end = 0; i < n; ++i) {
    while (end < n && component[end] == component[i]) ++end;
    TRY(RESERVE(context, fill->positions, finder->capacity, (int64_t)fill->rows[i].lower + n));
    find_row(finder, i, end);
    if (fill->entries > limits.entries || fill->multiply_adds > limits.multiply_adds)
      return ILIUM_OK;
    TRY(context_poll_at(context, i));
  }
  fill->is_complete = true;
  return ILIUM_OK;
}

ilium_status row_fill_find(struct context *context, const struct pattern *rows,
                           const struct sequence *sequence, struct fill_limits limits,
                           struct row_fill *fill) {
  const int32_t n = rows->n;
  *fill = (struct row_fill){0};
  if (rows->starts[n] > limits.entries || n > limits.entries) return ILIUM_OK;
  const int64_t capacity = 3 * rows->starts[n] / 2 + n;
  fill->positions = NEW(context, int32_t, capacity);
  fill->rows = NEW(context, struct row_lists, n + 1);
  fill->columns = NEW_ZEROED(context, struct column_counts, n);
  struct finder finder = {.rows = rows,
                          .sequence = sequence,
                          .fill = fill,
                          .seen = NEW(context, int32_t, n),
                          .read_ends = NEW(context, int32_t, n),
                          .upper = NEW(context, int32_t, n),
                          .capacity = capacity};
  const ilium_status status = find(context, &finder, limits);
  memory_free(finder.seen);
  memory_free(finder.read_ends);
  memory_free(finder.upper);
  return status;
}

void row_fill_free(struct row_fill *fill) {
  memory_free(fill->rows);
  memory_free(fill->positions);
  memory_free(fill->columns);
  *fill = (struct row_fill){0};
}
