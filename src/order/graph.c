/* The graph of a matrix: its rows are copied without the diagonal, and only a copy that turns out
 * not to be symmetric is united with its transpose. */
#include "order/order.h"

#include "matrix/lists.h"
#include "support/memory.h"

#include <string.h>

enum { ROWS_PER_CHUNK = 1024, CURSOR_COUNT = 4096 };

/* The first place in a sorted list that holds `index` or more. */
static int32_t lower_bound(const int32_t *list, int32_t length, int32_t index) {
  int32_t low = 0;
  while (length > 1) {
    const int32_t half = length / 2;
    low += list[low + half - 1] < index ? half : 0;
    length -= half;
  }
  return low + (length == 1 && list[low] < index);
}

/* Turns the lengths in starts[1 ..] into offsets, and allocates the lists. */
static ilium_status allocate_lists(struct context *context, struct pattern *pattern) {
  lengths_to_starts(pattern->starts, pattern->n);
  pattern->indices = NEW(context, int32_t, pattern->starts[pattern->n]);
  return pattern->indices ? ILIUM_OK : OUT_OF_MEMORY(context);
}

/* Gives the length of a row without column `skipped`, and writes it if `copy` is not NULL. */
static int32_t copy_row(const struct pattern *rows, int32_t row, int32_t skipped, int32_t *copy) {
  const int32_t *list = rows->indices + rows->starts[row];
  const int32_t length = (int32_t)(rows->starts[row + 1] - rows->starts[row]);
  const int32_t before = lower_bound(list, length, skipped);
  const int32_t resume = before + (before < length && list[before] == skipped);
  if (copy) {
    memcpy(copy, list, (size_t)before * sizeof *copy);
    memcpy(copy + before, list + resume, (size_t)(length - resume) * sizeof *copy);
  }
  return before + length - resume;
}

static ilium_status copy_without_diagonal(struct context *context, const struct pattern *rows,
                                          const int32_t *row_of_column, struct pattern *copy) {
  const int32_t n = copy->n = rows->n;
  copy->starts = NEW(context, int64_t, (int64_t)n + 1);
  if (!copy->starts) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(pattern_threads(context, rows))
  for (int32_t j = 0; j < n; j++)
    copy->starts[j + 1] = copy_row(rows, row_of_column ? row_of_column[j] : j, j, NULL);
  TRY(allocate_lists(context, copy));
#pragma omp parallel for num_threads(pattern_threads(context, rows))
  for (int32_t j = 0; j < n; j++)
    copy_row(rows, row_of_column ? row_of_column[j] : j, j, copy->indices + copy->starts[j]);
  return ILIUM_OK;
}

/* Counts the entries of row i right of the diagonal, or gives -1 if one has no mirror image.
 * Rows come in ascending order, so a mirror image usually follows the last one found in its row:
 * `cursors` remembers those places, and a wrong one only costs a search. */
static int32_t count_mirrored(const struct pattern *pattern, int32_t i, int32_t *cursors) {
  int32_t count = 0, searches = 0;
  for (int64_t e = pattern->starts[i + 1] - 1; e >= pattern->starts[i]; e--, count++) {
    const int32_t j = pattern->indices[e];
    if (j < i) break;
    const int32_t *list = pattern->indices + pattern->starts[j];
    const int32_t length = (int32_t)(pattern->starts[j + 1] - pattern->starts[j]);
    int32_t place = cursors[(uint32_t)j % CURSOR_COUNT];
    if (place >= length || list[place] != i) {
      place = lower_bound(list, length, i);
      if (place == length || list[place] != i) return -1;
      searches++;
    }
    cursors[(uint32_t)j % CURSOR_COUNT] = place + 1;
  }
  if (2 * searches >= count) pattern_prefetch_mirrors(pattern, i, NULL, 0);
  return count;
}

/* Symmetric means that every upper entry has its mirror image, and that they are half of all. */
static bool is_symmetric(const struct context *context, const struct pattern *pattern) {
  const int64_t entries = pattern->starts[pattern->n];
  int64_t mirrored = 0;
#pragma omp parallel num_threads(pattern_threads(context, pattern)) reduction(+ : mirrored)
  {
    int32_t cursors[CURSOR_COUNT] = {0};
    bool refuted = false;
#pragma omp for schedule(dynamic, ROWS_PER_CHUNK) nowait
    for (int32_t i = 0; i < pattern->n; i++) {
      if (refuted) continue;
      const int32_t count = count_mirrored(pattern, i, cursors);
      refuted = count < 0;
      mirrored += refuted ? -entries : count;
    }
  }
  return 2 * mirrored == entries;
}

/* Gives the length of the union of two patterns' lists i, and writes it if `united` is not NULL. */
static int32_t unite_lists(const struct pattern *a, const struct pattern *b, int32_t i,
                           int32_t *united) {
  int64_t p = a->starts[i], q = b->starts[i];
  const int64_t p_end = a->starts[i + 1], q_end = b->starts[i + 1];
  int32_t length = 0;
  for (; p < p_end || q < q_end; length++) {
    const int32_t from_a = p < p_end ? a->indices[p] : INT32_MAX;
    const int32_t from_b = q < q_end ? b->indices[q] : INT32_MAX;
    if (united) united[length] = from_a < from_b ? from_a : from_b;
    p += from_a <= from_b;
    q += from_b <= from_a;
  }
  return length;
}

static ilium_status unite(struct context *context, const struct pattern *a, const struct pattern *b,
                          struct pattern *united) {
  const int32_t n = united->n = a->n;
  united->starts = NEW(context, int64_t, (int64_t)n + 1);
  if (!united->starts) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(pattern_threads(context, a)) schedule(dynamic, ROWS_PER_CHUNK)
  for (int32_t i = 0; i < n; i++) united->starts[i + 1] = unite_lists(a, b, i, NULL);
  TRY(allocate_lists(context, united));
#pragma omp parallel for num_threads(pattern_threads(context, a)) schedule(dynamic, ROWS_PER_CHUNK)
  for (int32_t i = 0; i < n; i++) unite_lists(a, b, i, united->indices + united->starts[i]);
  return ILIUM_OK;
}

static ilium_status symmetrize(struct context *context, struct pattern *pattern) {
  struct pattern original = *pattern, transposed = {0};
  *pattern = (struct pattern){0};
  ilium_status status = pattern_transpose(context, &original, &transposed, NULL);
  if (status == ILIUM_OK) status = unite(context, &original, &transposed, pattern);
  pattern_free(&original);
  pattern_free(&transposed);
  return status;
}

ilium_status graph_of_matrix(struct context *context, const struct pattern *rows,
                             const int32_t *row_of_column, struct pattern *graph) {
  *graph = (struct pattern){0};
  ilium_status status = copy_without_diagonal(context, rows, row_of_column, graph);
  if (status == ILIUM_OK && !is_symmetric(context, graph)) status = symmetrize(context, graph);
  if (status != ILIUM_OK) pattern_free(graph);
  return status;
}
