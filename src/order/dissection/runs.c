/* Numbers each separator's vertices by their earliest neighbours.
 *
 * A separator becomes one dense block, so its inner order costs no fill. But a subtree holds
 * consecutive positions, so in this order it touches few and long runs of the separator. */
#include "order/dissection/part.h"

#include "support/numbers.h"

#include <stdlib.h>

struct sorting {
  struct dissection *dissection;
  int32_t *positions; /* by vertex, before any separator is sorted */
  int64_t *keys;      /* by position: the earliest neighbour's position, then the vertex */
  int pieces;
};

static int compare_keys(const void *a, const void *b) {
  const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
  return (first > second) - (first < second);
}

static void invert_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct sorting *sorting = argument;
  const int32_t n = sorting->dissection->input->n;
  const int32_t end = piece_start(n, sorting->pieces, piece + 1);
  for (int32_t k = piece_start(n, sorting->pieces, piece); k < end; k++)
    sorting->positions[sorting->dissection->order[k]] = k;
}

static void sort_separator(const struct sorting *sorting, int32_t first, int32_t count) {
  const struct pattern *input = sorting->dissection->input;
  int32_t *vertices = sorting->dissection->order + first;
  int64_t *keys = sorting->keys + first;
  for (int32_t k = 0; k < count; k++) {
    prefetch_lists(input, vertices, k, count);
    int32_t earliest = first;
    for (int64_t e = input->starts[vertices[k]]; e < input->starts[vertices[k] + 1]; e++)
      earliest = MIN(earliest, sorting->positions[input->indices[e]]);
    keys[k] = (int64_t)earliest << 32 | vertices[k];
  }
  qsort(keys, (size_t)count, sizeof *keys, compare_keys);
  for (int32_t k = 0; k < count; k++) vertices[k] = (int32_t)(keys[k] & INT32_MAX);
}

/* Sorts the separators that start in the piece. */
static void sort_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct sorting *sorting = argument;
  const int32_t n = sorting->dissection->input->n, *sizes = sorting->dissection->separator_sizes;
  const int32_t end = piece_start(n, sorting->pieces, piece + 1);
  for (int32_t k = piece_start(n, sorting->pieces, piece); k < end; k++)
    if (sizes[k] > 1) sort_separator(sorting, k, sizes[k]);
}

bool sort_separators(struct workspace *workspace, struct dissection *dissection, int pieces) {
  /* The labels and their edges have served, and their arrays are the right size. */
  struct sorting sorting = {.dissection = dissection,
                            .positions = dissection->label_of_vertex,
                            .keys = dissection->first_edges,
                            .pieces = pieces};
  return team_run(workspace, pieces, invert_piece, &sorting) &&
         team_run(workspace, pieces, sort_piece, &sorting);
}
