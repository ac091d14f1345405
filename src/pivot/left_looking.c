/* Gilbert and Peierls's algorithm: each column is a sparse triangular solve with the columns of L
 * so far, whose pattern a depth-first search finds. The search reads only what is left of them
 * after symmetric pruning (symbolic/row_fill.c). Only L is kept, and only until the end. Rows are
 * named by their positions in the old sequence. */
#include "pivot/left_looking.h"

#include "support/memory.h"
#include "support/scalar.h"

struct row {
  int32_t position; /* in the new sequence, which is final for those before the current column */
  int32_t seen;     /* the latest column that reached it, plus one */
  int32_t caller;   /* in the search, or -1 */
  bool is_pruned;
  int64_t next; /* its next entry there */
  int64_t end;  /* of the part of its column that the search reads; 0 until it is a pivot's */
};

struct multiplier {
  scalar value;
  int32_t row;
};

struct elimination {
  struct context *context;
  const struct row_search *search;
  const struct sequence *sequence;
  struct pattern columns;
  int64_t *origins;
  struct row *rows;
  int32_t *row_at; /* by new position */
  int64_t *starts; /* of the columns of L */
  struct multiplier *lower;
  int64_t capacity, exchanges;
  scalar *x;
  int32_t *reached; /* each after all that it updates */
  int32_t reached_count;
  double multiply_adds;
};

static int32_t enter(struct elimination *work, int32_t column, int32_t i, int32_t caller) {
  struct row *row = &work->rows[i];
  row->seen = column + 1;
  row->caller = caller;
  row->next = row->position < column ? work->starts[row->position] : 0;
  work->x[i] = 0;
  return i;
}

static void reach_from(struct elimination *work, int32_t column, int32_t root) {
  for (int32_t i = enter(work, column, root, -1); i >= 0;) {
    struct row *row = &work->rows[i];
    const int64_t end = row->end;
    while (row->next < end && work->rows[work->lower[row->next].row].seen > column) ++row->next;
    if (row->next < end) {
      i = enter(work, column, work->lower[row->next].row, i);
    } else {
      work->reached[work->reached_count++] = i;
      i = row->caller;
    }
  }
}

static void load_column(struct elimination *work, int32_t k) {
  const struct sequence *sequence = work->sequence;
  const struct preparation *preparation = work->search->preparation;
  const scalar *values = work->search->values;
  const int32_t column = sequence->columns[k];
  work->reached_count = 0;
  reach_from(work, k, work->row_at[k]);
  for (int64_t e = work->columns.starts[column]; e < work->columns.starts[column + 1]; ++e) {
    const int32_t row = work->columns.indices[e], i = sequence->row_position[row];
    if (sequence->component[i] != sequence->component[k]) continue;
    if (work->rows[i].seen <= k) reach_from(work, k, i);
    work->x[i] = scaled_twice(values[work->origins[e]], preparation->row_scale[row],
                              preparation->column_scale[column]);
  }
}

/* Gives the row, among those not yet taken, with the largest entry. */
static int32_t update_column(struct elimination *work, int32_t k) {
  scalar *x = work->x;
  int32_t best = work->row_at[k];
  real largest = 0;
  for (int32_t r = work->reached_count - 1; r >= 0; --r) {
    const int32_t i = work->reached[r], position = work->rows[i].position;
    if (position < k) {
      const scalar upper = x[i];
      for (int64_t e = work->starts[position]; upper != 0 && e < work->starts[position + 1]; ++e)
        x[work->lower[e].row] -= work->lower[e].value * upper;
      work->multiply_adds += (double)(work->starts[position + 1] - work->starts[position]);
    } else if (magnitude(x[i]) > largest) {
      largest = magnitude(x[i]);
      best = i;
    }
  }
  return best;
}

static void choose_pivot(struct elimination *work, int32_t k, int32_t best) {
  const int32_t own = work->row_at[k], other = work->rows[best].position;
  if (!(magnitude(work->x[own]) < work->search->threshold * magnitude(work->x[best]))) return;
  work->rows[work->row_at[k] = best].position = k;
  work->rows[work->row_at[other] = own].position = other;
  ++work->exchanges;
}

static ilium_status store_column(struct elimination *work, int32_t k) {
  int64_t end = work->starts[k];
  TRY(RESERVE(work->context, work->lower, work->capacity, end + work->reached_count));
  const scalar pivot = work->x[work->row_at[k]];
  const real negligible = (real)work->search->negligible;
  const scalar inverse = 1 / (magnitude(pivot) < negligible ? negligible : pivot);
  for (int32_t r = 0; r < work->reached_count; ++r) {
    const int32_t i = work->reached[r];
    work->lower[end] = (struct multiplier){work->x[i] * inverse, i};
    end += work->rows[i].position > k;
  }
  work->rows[work->row_at[k]].end = work->starts[k + 1] = end;
  return ILIUM_OK;
}

/* A column that has updated column k and holds its pivot's row reaches all later rows through it.
 */
static void prune(struct elimination *work, int32_t k) {
  struct multiplier *lower = work->lower;
  for (int32_t r = 0; r < work->reached_count; ++r) {
    struct row *row = &work->rows[work->reached[r]];
    if (row->position >= k || row->is_pruned) continue;
    int64_t kept = work->starts[row->position];
    for (int64_t e = kept; e < row->end; ++e) row->is_pruned |= lower[e].row == work->row_at[k];
    if (!row->is_pruned) continue;
    for (int64_t e = kept; e < row->end; ++e) {
      const struct multiplier own = lower[e];
      lower[e] = lower[kept];
      lower[kept] = own;
      kept += work->rows[own.row].position <= k;
    }
    row->end = kept;
  }
}

static ilium_status eliminate(struct elimination *work, struct sequence *sequence) {
  const int32_t n = sequence->n;
  if (!work->rows || !work->row_at || !work->starts || !work->x || !work->reached)
    return OUT_OF_MEMORY(work->context);
  TRY(pattern_transpose(work->context, work->search->rows, &work->columns, &work->origins));
  TRY(RESERVE(work->context, work->lower, work->capacity, work->columns.starts[n]));
  for (int32_t k = 0; k < n; ++k) work->rows[k].position = work->row_at[k] = k;
  for (int32_t k = 0; k < n; ++k) {
    load_column(work, k);
    choose_pivot(work, k, update_column(work, k));
    TRY(store_column(work, k));
    prune(work, k);
    TRY(context_poll_at(work->context, k));
    if (work->multiply_adds > work->search->most_multiply_adds) {
      work->exchanges = -1;
      return ILIUM_OK;
    }
  }
  for (int32_t row = 0; row < n; ++row) {
    sequence->row_position[row] = work->rows[sequence->row_position[row]].position;
    sequence->rows[sequence->row_position[row]] = row;
  }
  return ILIUM_OK;
}

ilium_status TYPED(pivot_rows_again)(struct context *context, const struct row_search *search,
                                     struct sequence *sequence, int64_t *exchanges) {
  const int32_t n = sequence->n;
  struct elimination work = {.context = context,
                             .search = search,
                             .sequence = sequence,
                             .rows = NEW_ZEROED(context, struct row, n),
                             .row_at = NEW(context, int32_t, n),
                             .starts = NEW_ZEROED(context, int64_t, n + 1),
                             .x = NEW(context, scalar, n),
                             .reached = NEW(context, int32_t, n)};
  const ilium_status status = eliminate(&work, sequence);
  *exchanges = work.exchanges;
  pattern_free(&work.columns);
  memory_free(work.origins);
  memory_free(work.rows);
  memory_free(work.row_at);
  memory_free(work.starts);
  memory_free(work.lower);
  memory_free(work.x);
  memory_free(work.reached);
  return status;
}
