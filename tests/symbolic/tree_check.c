#include "symbolic/tree_check.h"

#include "matrix/lists.h"
#include "matrix/samples.h"
#include "support/numbers.h"

#include <stdlib.h>

static int32_t *inverse_of(const int32_t *permutation, int32_t n) {
  int32_t *inverse = calloc(n + 1, sizeof *inverse);
  for (int32_t k = 0; k < n; k++) {
    assert_true(permutation[k] >= 0 && permutation[k] < n);
    inverse[permutation[k]] = k;
  }
  for (int32_t k = 0; k < n; k++) assert_int_equal(inverse[permutation[k]], k);
  return inverse;
}

static void assert_postorder(const struct tree *tree) {
  int32_t *waiting = calloc(tree->front_count + 1, sizeof *waiting), depth = 0;
  for (int32_t f = 0; f < tree->front_count; f++) {
    while (depth > 0 && tree->parent[waiting[depth - 1]] == f) depth--;
    if (tree->parent[f] >= 0)
      waiting[depth++] = f;
    else
      assert_int_equal(depth, 0);
  }
  assert_int_equal(depth, 0);
  free(waiting);
}

static void assert_pivots_in_order(const struct tree *tree) {
  assert_int_equal(tree->pivot_starts[0], 0);
  assert_int_equal(tree->pivot_starts[tree->front_count], tree->n);
  for (int32_t f = 0; f < tree->front_count; f++) {
    const int32_t begin = tree->pivot_starts[f], end = tree->pivot_starts[f + 1];
    assert_true(begin < end);
    for (int32_t k = begin; k < end; k++)
      if (tree->paired[k])
        assert_true(k + 1 < end && !tree->paired[k + 1] && (k + 1 - begin) % PAIR_BOUNDARY != 0);
    int32_t previous = end - 1;
    for (int64_t b = tree->border_starts[f]; b < tree->border_starts[f + 1]; b++) {
      assert_true(tree->borders[b] > previous);
      previous = tree->borders[b];
    }
  }
}

/* Marks a position in each border from a front up to the front that eliminates it. */
static void mark_upwards(const struct tree *tree, int32_t front, int32_t position, bool *needed) {
  const struct pattern borders = {tree->front_count, tree->border_starts, tree->borders};
  while (position >= tree->pivot_starts[front + 1]) {
    const int64_t place = pattern_find(&borders, front, position);
    assert_true(place >= 0);
    if (needed[place]) return;
    needed[place] = true;
    front = tree->parent[front];
    assert_true(front >= 0 && position >= tree->pivot_starts[front]);
  }
}

void assert_tree_fits(const struct tree *tree, const struct pattern *rows) {
  const int32_t n = rows->n;
  assert_int_equal(tree->n, n);
  assert_postorder(tree);
  assert_pivots_in_order(tree);
  const int64_t border_entries = tree->border_starts[tree->front_count];
  int32_t *of_row = inverse_of(tree->rows, n), *of_column = inverse_of(tree->columns, n);
  int32_t *front = calloc(n + 1, sizeof *front);
  bool *needed = calloc(border_entries + 1, sizeof *needed);
  for (int32_t k = 0, f = 0; k < n; k++) front[k] = f += k == tree->pivot_starts[f + 1];
  for (int32_t i = 0; i < n; i++)
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++) {
      const int32_t a = of_row[i], b = of_column[rows->indices[e]];
      mark_upwards(tree, front[MIN(a, b)], MAX(a, b), needed);
    }
  for (int64_t b = 0; b < border_entries; b++) assert_true(needed[b]);
  free(of_row);
  free(of_column);
  free(front);
  free(needed);
}

void assert_trees_equal(const struct tree *a, const struct tree *b) {
  assert_int_equal(a->front_count, b->front_count);
  assert_memory_equal(a->rows, b->rows, a->n * sizeof *a->rows);
  assert_memory_equal(a->columns, b->columns, a->n * sizeof *a->columns);
  assert_memory_equal(a->paired, b->paired, a->n);
  assert_memory_equal(a->parent, b->parent, a->front_count * sizeof *a->parent);
  assert_memory_equal(a->pivot_starts, b->pivot_starts, a->front_count * sizeof *a->pivot_starts);
}
