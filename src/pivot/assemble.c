/* A trial front's local indices are its own pivots, then those that its children delayed, child by
 * child, and then its border. */
#include "pivot/assemble.h"

#include "matrix/lists.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <string.h>

ilium_status TYPED(assembly_begin)(struct assembly *assembly) {
  struct context *context = assembly->context;
  const struct tree *tree = assembly->tree;
  assembly->position_of_row = NEW(context, int32_t, tree->n);
  assembly->position_of_column = NEW(context, int32_t, tree->n);
  struct outcome *outcomes = assembly->outcomes =
      NEW_ZEROED(context, struct outcome, tree->front_count);
  struct taken *taken = assembly->taken = NEW_ZEROED(context, struct taken, 1);
  if (taken) taken->pivots = NEW(context, struct taken_pivot, tree->n);
  if (!assembly->position_of_row || !assembly->position_of_column || !outcomes || !taken ||
      !taken->pivots)
    return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(context_threads_for(context, tree->n))
  for (int32_t k = 0; k < tree->n; k++)
    assembly->position_of_row[tree->rows[k]] = assembly->position_of_column[tree->columns[k]] = k;
  for (int32_t f = 0; f < tree->front_count; f++) outcomes[f].last_child = -1;
  for (int32_t f = 0; f < tree->front_count; f++) {
    if (tree->parent[f] < 0) continue;
    outcomes[f].previous_sibling = outcomes[tree->parent[f]].last_child;
    outcomes[tree->parent[f]].last_child = f;
  }
  if (assembly->rules->method != METHOD_LU) return ILIUM_OK;
  return pattern_transpose(context, assembly->rows, &assembly->columns, &assembly->origins);
}

void TYPED(assembly_free)(struct assembly *assembly) {
  for (int32_t f = 0; assembly->outcomes && f < assembly->tree->front_count; f++) {
    memory_free(assembly->outcomes[f].rows);
    memory_free(assembly->outcomes[f].contribution);
  }
  if (assembly->taken) memory_free(assembly->taken->pivots);
  memory_free(assembly->taken);
  memory_free(assembly->outcomes);
  memory_free(assembly->position_of_row);
  memory_free(assembly->position_of_column);
  memory_free(assembly->origins);
  pattern_free(&assembly->columns);
}

/* For a position among the front's own pivots or in its border. */
static int32_t local_index(const struct tree *tree, int32_t front, const struct trial *trial,
                           int32_t position) {
  if (position < tree->pivot_starts[front + 1]) return position - tree->pivot_starts[front];
  const struct pattern borders = {tree->front_count, tree->border_starts, tree->borders};
  return trial->summed +
         (int32_t)(pattern_lower_bound(&borders, front, position) - tree->border_starts[front]);
}

static inline void add(const struct trial *trial, int32_t row, int32_t column, scalar value) {
  if (trial_is_symmetric(trial) && row < column)
    *trial_at(trial, trial->matrix, column, row) += trial_mirror(trial, value);
  else
    *trial_at(trial, trial->matrix, row, column) += value;
}

static scalar scaled_entry(const struct assembly *assembly, int64_t entry, int32_t i, int32_t j) {
  const scalar value = assembly->values[entry];
  const double row = assembly->rules->row_scale[i], column = assembly->rules->column_scale[j];
  return make_scalar((real)(real_part(value) * row * column),
                     (real)(imaginary_part(value) * row * column));
}

/* Adds a pivot's row from the diagonal on, and for LU its column below the diagonal. */
static void add_arrow(const struct assembly *assembly, int32_t front, const struct trial *trial,
                      int32_t pivot) {
  const struct tree *tree = assembly->tree;
  const struct pattern *rows = assembly->rows, *columns = &assembly->columns;
  const int32_t own = pivot - tree->pivot_starts[front];
  const int32_t row = tree->rows[pivot], column = tree->columns[pivot];
  for (int64_t e = rows->starts[row]; e < rows->starts[row + 1]; e++) {
    const int32_t j = rows->indices[e], position = assembly->position_of_column[j];
    if (position >= pivot)
      add(trial, own, local_index(tree, front, trial, position), scaled_entry(assembly, e, row, j));
  }
  if (trial_is_symmetric(trial)) return;
  for (int64_t e = columns->starts[column]; e < columns->starts[column + 1]; e++) {
    const int32_t i = columns->indices[e], position = assembly->position_of_row[i];
    if (position > pivot)
      add(trial, local_index(tree, front, trial, position), own,
          scaled_entry(assembly, assembly->origins[e], i, column));
  }
}

/* The child's delayed pivots take the local indices from `first_delayed` on. Its list of rows is
 * turned into local indices, from `done` on, where it is no longer needed. */
static void add_child(const struct assembly *assembly, int32_t front, const struct trial *trial,
                      struct outcome *child, int32_t first_delayed) {
  const int32_t order = child->order - child->done, delayed = child->summed - child->done;
  int32_t *local = child->rows + child->done;
  memcpy(trial->rows + first_delayed, local, sizeof(int32_t) * delayed);
  memcpy(trial->columns + first_delayed, child->columns + child->done, sizeof(int32_t) * delayed);
  for (int32_t k = 0; k < order; k++)
    local[k] =
        k < delayed ? first_delayed + k : local_index(assembly->tree, front, trial, local[k]);
  for (int32_t j = 0; j < order; j++) {
    const scalar *column = child->contribution + (int64_t)j * order;
    for (int32_t i = trial_is_symmetric(trial) ? j : 0; i < order; i++)
      add(trial, local[i], local[j], column[i]);
  }
  memory_free(child->contribution);
  memory_free(child->rows);
  child->contribution = NULL;
  child->rows = child->columns = NULL;
}

static bool allocate_front(struct context *context, struct trial *trial, struct outcome *outcome) {
  const int64_t order = trial->order, width = MIN(trial->summed, PANEL_WIDTH + 1);
  outcome->rows = NEW_ZEROED(context, int32_t, 2 * order + DIVIDE_UP(order, (int)sizeof(int32_t)));
  trial->matrix = outcome->rows ? NEW(context, scalar, order * (order + 2 * width + 2)) : NULL;
  if (!trial->matrix) return false;
  trial->rows = outcome->rows;
  trial->columns = outcome->columns = trial->rows + order;
  trial->paired = (uint8_t *)(trial->columns + order);
  trial->first = trial->matrix + order * order;
  trial->second = trial->first + order;
  trial->lower = trial->second + order;
  trial->upper = trial->lower + order * width;
  memset(trial->first, 0, sizeof(scalar) * 2 * order);
  for (int32_t j = 0; j < order; j++) { /* updates reach a block's width above the diagonal */
    const int32_t top = trial_is_symmetric(trial) ? MAX(j - UPDATE_BLOCK, 0) : 0;
    memset(trial_at(trial, trial->matrix, top, j), 0, sizeof(scalar) * (order - top));
  }
  return true;
}

bool TYPED(assembly_open_front)(const struct assembly *assembly, int32_t front, int threads,
                                struct trial *trial) {
  const struct tree *tree = assembly->tree;
  struct outcome *outcomes = assembly->outcomes;
  const int32_t begin = tree->pivot_starts[front], own = tree->pivot_starts[front + 1] - begin;
  const int32_t border = tree_border_size(tree, front);
  int32_t summed = own;
  for (int32_t c = outcomes[front].last_child; c >= 0; c = outcomes[c].previous_sibling)
    summed += outcomes[c].summed - outcomes[c].done;
  *trial = (struct trial){
      .rules = assembly->rules, .threads = threads, .order = summed + border, .summed = summed};
  if (!allocate_front(assembly->context, trial, &outcomes[front])) return false;
  for (int32_t k = 0; k < own; k++) {
    trial->rows[k] = trial->columns[k] = begin + k;
    add_arrow(assembly, front, trial, begin + k);
  }
  for (int32_t k = 0; k < border; k++)
    trial->rows[summed + k] = tree->borders[tree->border_starts[front] + k];
  for (int32_t c = outcomes[front].last_child; c >= 0; c = outcomes[c].previous_sibling) {
    summed -= outcomes[c].summed - outcomes[c].done;
    add_child(assembly, front, trial, &outcomes[c], summed);
  }
  return true;
}

bool TYPED(assembly_close_front)(const struct assembly *assembly, int32_t front,
                                 struct trial *trial) {
  struct outcome *outcome = &assembly->outcomes[front];
  const int32_t done = trial->done, order = trial->order - done;
  outcome->order = trial->order;
  outcome->summed = trial->summed;
  outcome->done = done;
  outcome->first_taken = atomic_fetch_add(&assembly->taken->count, done);
  for (int32_t k = 0; k < done; k++)
    assembly->taken->pivots[outcome->first_taken + k] =
        (struct taken_pivot){trial->rows[k], trial->columns[k], trial->paired[k]};
  outcome->contribution = NEW(assembly->context, scalar, (int64_t)order * order);
  for (int32_t j = 0; outcome->contribution && j < order; j++) {
    const int32_t top = trial_is_symmetric(trial) ? j : 0;
    memcpy(outcome->contribution + (int64_t)j * order + top,
           trial_at(trial, trial->matrix, done + top, done + j), sizeof(scalar) * (order - top));
  }
  memory_free(trial->matrix);
  return outcome->contribution != NULL;
}
