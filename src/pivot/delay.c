/* Moves failed pivots one front up, by a stable sort on where each pivot is to go. */
#include "pivot/pivot.h"

#include "support/memory.h"

/* Each front has two slots: its own good pivots, and then those that it takes in. */
static int64_t slot_of(const struct tree *tree, const struct pivot_record *record, bool symmetric,
                       int32_t front, int32_t k) {
  const bool opens_pair = symmetric && record->paired[k] && k + 1 < tree->n;
  const bool closes_pair = symmetric && k > 0 && record->paired[k - 1];
  if (!record->failed[k] && !record->failed[k + opens_pair - closes_pair]) return 2 * front;
  return 2 * (tree->parent[front] < 0 ? front : tree->parent[front]) + 1;
}

static int64_t write_sequence(const struct tree *tree, const struct pivot_record *record,
                              bool symmetric, int32_t *cursors, struct amendment *amendment) {
  for (int32_t f = 0; f < tree->front_count; f++)
    for (int32_t k = tree->pivot_starts[f]; k < tree->pivot_starts[f + 1]; k++)
      cursors[slot_of(tree, record, symmetric, f, k) + 1]++;
  for (int32_t slot = 0; slot < 2 * tree->front_count; slot++) cursors[slot + 1] += cursors[slot];
  int64_t delayed = 0;
  for (int32_t f = 0; f < tree->front_count; f++)
    for (int32_t k = tree->pivot_starts[f]; k < tree->pivot_starts[f + 1]; k++) {
      const int64_t slot = slot_of(tree, record, symmetric, f, k);
      const int32_t place = cursors[slot]++;
      amendment->rows[place] = tree->rows[record->source[k]];
      amendment->columns[place] = tree->columns[symmetric ? record->source[k] : k];
      amendment->paired[place] = symmetric && record->paired[k];
      amendment->front[place] = (int32_t)(slot / 2);
      delayed += slot / 2 != f;
    }
  return delayed;
}

ilium_status pivot_delay(struct context *context, const struct pattern *rows,
                         const struct tree *tree, enum method method,
                         const struct pivot_record *record, struct tree *amended,
                         int64_t *delayed) {
  struct amendment amendment = {0};
  *amended = (struct tree){0};
  int32_t *cursors = NEW_ZEROED(context, int32_t, 2 * tree->front_count + 1);
  ilium_status status =
      cursors ? amendment_allocate(context, tree->n, &amendment) : OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) {
    *delayed = write_sequence(tree, record, method != METHOD_LU, cursors, &amendment);
    status = tree_amend(context, rows, tree, &amendment, amended);
  }
  memory_free(cursors);
  amendment_free(&amendment);
  return status;
}
