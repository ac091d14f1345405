/* The tree for an amended sequence. Rows and columns have only moved towards the root, so every
 * entry still joins a front to an ancestor: the old tree's shape holds, and only borders grow. */
#include "order/order.h"
#include "support/memory.h"
#include "symbolic/borders.h"

#include <string.h>

/* Cuts the sequence where its old front changes or a pair would straddle a boundary. Gives the
 * number of fronts, and writes their starts unless `pivot_starts` is NULL. */
static int32_t cut_into_fronts(int32_t n, const struct amendment *amendment,
                               int32_t *pivot_starts) {
  int32_t count = 0;
  for (int32_t k = 0, start = 0; k < n; k++) {
    const bool straddles = amendment->paired[k] && (k + 1 - start) % PAIR_BOUNDARY == 0;
    if (k > 0 && amendment->front[k] == amendment->front[k - 1] && !straddles) continue;
    if (pivot_starts) pivot_starts[count] = k;
    start = k;
    count++;
  }
  if (pivot_starts) pivot_starts[count] = n;
  return count;
}

/* The pieces of an old front form a chain. Its heir, which takes its children, is its first piece
 * or else its parent's heir. */
static ilium_status link_fronts(struct context *context, const struct tree *old,
                                const struct amendment *amendment, struct tree *tree) {
  int32_t *heirs = NEW(context, int32_t, old->front_count);
  if (!heirs) return OUT_OF_MEMORY(context);
  for (int32_t f = old->front_count - 1, piece = tree->front_count - 1; f >= 0; f--) {
    heirs[f] = old->parent[f] < 0 ? -1 : heirs[old->parent[f]];
    for (; piece >= 0 && amendment->front[tree->pivot_starts[piece]] == f; piece--) {
      tree->parent[piece] = heirs[f];
      heirs[f] = piece;
    }
  }
  memory_free(heirs);
  return ILIUM_OK;
}

static ilium_status graph_of_sequence(struct context *context, const struct pattern *rows,
                                      const struct tree *tree, struct pattern *graph) {
  int32_t *row_of_column = NEW(context, int32_t, tree->n);
  if (!row_of_column) return OUT_OF_MEMORY(context);
  bool moved = false;
  for (int32_t k = 0; k < tree->n; k++) {
    row_of_column[tree->columns[k]] = tree->rows[k];
    moved |= tree->rows[k] != tree->columns[k];
  }
  const ilium_status status = graph_of_matrix(context, rows, moved ? row_of_column : NULL, graph);
  memory_free(row_of_column);
  return status;
}

static ilium_status amend(struct context *context, const struct pattern *rows,
                          const struct tree *old, const struct amendment *amendment,
                          struct pattern *graph, struct tree *tree) {
  const int32_t n = old->n;
  TRY(tree_allocate(context, n, cut_into_fronts(n, amendment, NULL), tree));
  cut_into_fronts(n, amendment, tree->pivot_starts);
  memcpy(tree->rows, amendment->rows, sizeof *tree->rows * n);
  memcpy(tree->columns, amendment->columns, sizeof *tree->columns * n);
  memcpy(tree->paired, amendment->paired, sizeof *tree->paired * n);
  tree->column_count_sum = old->column_count_sum;
  tree->column_count_squares = old->column_count_squares;
  TRY(link_fronts(context, old, amendment, tree));
  TRY(graph_of_sequence(context, rows, tree, graph));
  return find_borders(context, graph, tree);
}

ilium_status tree_amend(struct context *context, const struct pattern *rows, const struct tree *old,
                        const struct amendment *amendment, struct tree *tree) {
  struct pattern graph = {0};
  const ilium_status status = amend(context, rows, old, amendment, &graph, tree);
  pattern_free(&graph);
  if (status != ILIUM_OK) tree_free(tree);
  return status;
}

ilium_status amendment_allocate(struct context *context, int32_t n, struct amendment *amendment) {
  *amendment = (struct amendment){.rows = NEW(context, int32_t, n),
                                  .columns = NEW(context, int32_t, n),
                                  .paired = NEW(context, uint8_t, n),
                                  .front = NEW(context, int32_t, n)};
  if (amendment->rows && amendment->columns && amendment->paired && amendment->front)
    return ILIUM_OK;
  return OUT_OF_MEMORY(context);
}

void amendment_free(struct amendment *amendment) {
  if (!amendment) return;
  memory_free(amendment->rows);
  memory_free(amendment->columns);
  memory_free(amendment->paired);
  memory_free(amendment->front);
  *amendment = (struct amendment){0};
}
