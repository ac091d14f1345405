/* A right checksum shows only that a file is as it was written. These checks establish what the
 * planner and the kernels take for granted, so that no contents can lead them out of bounds. */
#include "driver/saved/contents.h"
#include "matrix/lists.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

/* NULL passes. Otherwise places[order[k]] becomes k. */
static bool is_permutation(const int32_t *order, int32_t n, int32_t *places) {
  if (!order) return true;
  for (int32_t k = 0; k < n; ++k) places[k] = -1;
  for (int32_t k = 0; k < n; ++k) {
    if (order[k] < 0 || order[k] >= n || places[order[k]] >= 0) return false;
    places[order[k]] = k;
  }
  return true;
}

static bool are_equal(const void *a, const void *b, int32_t n, size_t size) {
  return !a || memcmp(a, b, (size_t)n * size) == 0;
}

static bool are_powers_of_two(const double *scales, int32_t n) {
  int exponent = 0;
  for (int32_t k = 0; k < n; ++k)
    if (frexp(scales[k], &exponent) != 0.5) return false;
  return true;
}

static bool partners_are_mutual(const int32_t *partner, int32_t n) {
  for (int32_t k = 0; partner && k < n; ++k) {
    const int32_t other = partner[k];
    if (other != -1 && (other < 0 || other >= n || other == k || partner[other] != k)) return false;
  }
  return true;
}

static bool header_is_consistent(const struct analysis *analysis, const struct saved_sizes *sizes) {
  const ilium_scalar scalar = analysis->matrix.scalar;
  const bool compresses = analysis->approximation.compression > 0;
  const bool contradictions[] = {analysis->method == METHOD_LDLH && !scalar_is_complex(scalar),
                                 analysis->approximation.single && scalar_is_single(scalar),
                                 sizes->tile != 0 && sizes->tile != 32 && sizes->tile != 64,
                                 sizes->tile != 0 ? sizes->has_sequence || compresses
                                                  : sizes->side_scalars != 0,
                                 sizes->has_sequence && method_is_ldlt(analysis->method) &&
                                     analysis->layout_choice != LAYOUT_AUTO,
                                 sizes->has_matching && analysis->method != METHOD_LU,
                                 analysis->inner_tree && !sizes->has_sequence,
                                 analysis->layout_choice == LAYOUT_BLOCKS && compresses,
                                 analysis->scaling == SCALING_FROM_LAST,
                                 analysis->preparation.deficiency > sizes->n};
  for (int k = 0; k < COUNT_OF(contradictions); ++k)
    if (contradictions[k]) return false;
  return true;
}

/* A symmetric method treats rows as it does columns. Only an amended tree parts a column from the
 * row that was matched with it. */
static bool rows_follow_columns(const struct analysis *analysis) {
  const struct preparation *preparation = &analysis->preparation;
  const struct tree *tree = &analysis->tree;
  const int32_t n = tree->n, *matched = preparation->row_of_column;
  const bool is_symmetric = analysis->method != METHOD_LU;
  for (int32_t k = 0; (is_symmetric || !analysis->amended) && k < n; ++k)
    if (tree->rows[k] != (matched ? matched[tree->columns[k]] : tree->columns[k])) return false;
  return !is_symmetric ||
         (are_equal(preparation->row_scale, preparation->column_scale, n, sizeof(double)) &&
          (method_is_ldlt(analysis->method) ||
           are_equal(analysis->sequence.rows, analysis->sequence.columns, n, sizeof(int32_t))));
}

/* In postorder, the front before f is a descendant of f's if f has any, and all fronts between a
 * child and its parent descend from that parent. So the parents that still wait form a stack. */
static bool fronts_are_in_postorder(const struct tree *tree, int32_t *waiting) {
  int32_t depth = 0;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    const int32_t parent = tree->parent[f];
    if (depth > 0 && waiting[depth - 1] == f) --depth;
    if (parent == -1 && depth == 0) continue;
    if (parent <= f || parent >= tree->front_count) return false;
    if (depth > 0 && parent > waiting[depth - 1]) return false;
    if (depth == 0 || parent < waiting[depth - 1]) waiting[depth++] = parent;
  }
  return true;
}

static bool starts_ascend(const struct tree *tree, int64_t borders) {
  const int32_t count = tree->front_count;
  for (int32_t f = 0; f < count; ++f)
    if (tree->pivot_starts[f] >= tree->pivot_starts[f + 1] ||
        tree->border_starts[f] > tree->border_starts[f + 1])
      return false;
  return tree->pivot_starts[0] == 0 && tree->pivot_starts[count] == tree->n &&
         tree->border_starts[0] == 0 && tree->border_starts[count] == borders;
}

/* A border ascends, within the parent's pivots and the parent's border. */
static bool border_is_nested(const struct tree *tree, int32_t f) {
  const int32_t parent = tree->parent[f];
  if (parent < 0) return tree->border_starts[f] == tree->border_starts[f + 1];
  const int32_t *own = tree->borders + tree->border_starts[f];
  const int32_t *end = tree->borders + tree->border_starts[f + 1];
  const int32_t *above = tree->borders + tree->border_starts[parent];
  int32_t left = tree_border_size(tree, parent);
  for (int32_t last = tree->pivot_starts[parent] - 1; own < end; last = *own++) {
    if (*own <= last) return false;
    if (*own < tree->pivot_starts[parent + 1]) continue;
    const int32_t skipped = left > 0 && *above == *own ? 0 : count_below(above, left, *own);
    if (skipped == left || above[skipped] != *own) return false;
    above += skipped + 1;
    left -= skipped + 1;
  }
  return true;
}

static bool borders_are_nested(const struct tree *tree) {
  for (int32_t f = tree->front_count - 1; f >= 0; --f)
    if (!border_is_nested(tree, f)) return false;
  return true;
}

/* No pair overlaps another, or leaves its front or its tile. */
static bool pairs_fit_tiles(const struct tree *tree, const uint8_t *paired, int32_t tile) {
  for (int32_t f = 0; f < tree->front_count; ++f)
    for (int32_t first = tree->pivot_starts[f], end = tree->pivot_starts[f + 1], k = first; k < end;
         ++k)
      if (paired[k] &&
          (paired[k] > 1 || k + 1 == end || (k + 1 - first) % tile == 0 || paired[k + 1]))
        return false;
  return true;
}

bool pivots_fit_tiles(const struct tree *tree, const struct pivots *pivots, int32_t tile) {
  for (int32_t f = 0; f < tree->front_count; ++f)
    for (int32_t first = tree->pivot_starts[f], end = tree->pivot_starts[f + 1], k = first; k < end;
         ++k) {
      const int32_t source = pivots->sources[k], top = first + ((k - first) & -tile);
      if (source < top || source >= MIN(top + tile, end)) return false;
    }
  return pairs_fit_tiles(tree, pivots->paired, tile);
}

/* Only LDLᵀ has pairs, and Cholesky has no swaps. */
static bool pivots_fit_method(const struct pivots *pivots, enum method method) {
  for (int32_t k = 0; !method_is_ldlt(method) && k < pivots->n; ++k)
    if (pivots->paired[k] || (method == METHOD_CHOLESKY && pivots->sources[k] != k)) return false;
  return true;
}

/* Each array has n elements. */
struct scratch {
  int32_t *row_position, *column_position, *front_of;
};

/* An entry at the positions i and j belongs to the front that eliminates the earlier. */
static bool tree_holds_entries(const struct context *context, const struct tree *tree,
                               const struct pattern *rows, struct scratch scratch) {
  const struct pattern borders = {tree->front_count, tree->border_starts, tree->borders};
  for (int32_t f = 0; f < tree->front_count; ++f)
    for (int32_t k = tree->pivot_starts[f]; k < tree->pivot_starts[f + 1]; ++k)
      scratch.front_of[k] = f;
  int strays = 0;
#pragma omp parallel for reduction(| : strays) num_threads(pattern_threads(context, rows))
  for (int32_t row = 0; row < rows->n; ++row)
    for (int64_t e = rows->starts[row]; e < rows->starts[row + 1]; ++e) {
      const int32_t i = scratch.row_position[row], j = scratch.column_position[rows->indices[e]];
      const int32_t f = scratch.front_of[MIN(i, j)], later = MAX(i, j);
      strays |= later >= tree->pivot_starts[f + 1] && pattern_find(&borders, f, later) < 0;
    }
  return !strays;
}

/* The first fault, or NULL. Each check relies on those before it. */
static const char *find_fault(const struct context *context, const struct analysis *analysis,
                              const struct contents *contents, struct scratch scratch) {
  const struct preparation *preparation = &analysis->preparation;
  const struct tree *tree = &analysis->tree;
  const struct pivots *pivots = &contents->pivots;
  const int32_t n = tree->n;
  const int32_t *const orders[] = {
      preparation->row_of_column, analysis->given_order, analysis->sequence.rows,
      analysis->sequence.columns, pivots->sources,       tree->rows};
  for (int k = 0; k < COUNT_OF(orders); ++k)
    if (!is_permutation(orders[k], n, scratch.row_position)) return "an order is no permutation";
  if (!is_permutation(tree->columns, n, scratch.column_position))
    return "an order is no permutation";
  if (!are_powers_of_two(preparation->row_scale, n) ||
      !are_powers_of_two(preparation->column_scale, n))
    return "a scale is no power of two";
  if (!partners_are_mutual(preparation->partner, n) || !rows_follow_columns(analysis))
    return "the rows do not go with the columns";
  if (!starts_ascend(tree, contents->sizes.borders) ||
      !fronts_are_in_postorder(tree, scratch.front_of) || !borders_are_nested(tree) ||
      !pairs_fit_tiles(tree, tree->paired, PAIR_BOUNDARY))
    return "the fronts form no assembly tree";
  if (!analysis->inner_tree && !tree_holds_entries(context, tree, &analysis->matrix.rows, scratch))
    return "an entry of the matrix lies in no front";
  if (contents->sizes.tile == 0) return NULL;
  if (count_side_scalars(tree) != contents->sizes.side_scalars)
    return "the panels do not have the size of the fronts";
  if (!pivots_fit_tiles(tree, pivots, (int32_t)contents->sizes.tile) ||
      !pivots_fit_method(pivots, analysis->method))
    return "a swap or a pair of pivots is out of place";
  return NULL;
}

/* Entries that were given as sorted rows need no gathering, as they needed none before. */
static void forget_plain_sources(struct matrix *matrix) {
  const int64_t entries = matrix->rows.starts[matrix->rows.n];
  if (matrix->source_starts || matrix->symmetry != ILIUM_GENERAL) return;
  for (int64_t e = 0; e < entries; ++e)
    if (matrix->sources[e] != 2 * e) return;
  memory_free(matrix->sources);
  matrix->sources = NULL;
}

static ilium_status check_values(struct context *context, const struct matrix *matrix,
                                 const void *given) {
  if (!matrix->sources)
    return FOR_SCALAR(matrix->scalar, matrix_check_values)(context, matrix, given);
  void *values =
      memory_allocate(context, matrix->rows.starts[matrix->rows.n], scalar_size(matrix->scalar));
  if (!values) return OUT_OF_MEMORY(context);
  FOR_SCALAR(matrix->scalar, matrix_gather)(context, matrix, given, values);
  const ilium_status status =
      FOR_SCALAR(matrix->scalar, matrix_check_values)(context, matrix, values);
  memory_free(values);
  return status;
}

static ilium_status import_matrix(const struct saved_file *file, const struct contents *contents,
                                  struct matrix *matrix) {
  const ilium_matrix view = view_of(contents, matrix);
  ilium_status status = matrix_import(file->context, &view, matrix);
  if (status == ILIUM_OK) {
    forget_plain_sources(matrix);
    status = check_values(file->context, matrix, contents->values);
  }
  if (status != ILIUM_INVALID) return status;
  return DAMAGED(file, "the matrix has an entry out of place, or a value that it cannot have");
}

ilium_status check_contents(struct saved_file *file, struct analysis *analysis,
                            const struct contents *contents) {
  const int64_t n = contents->sizes.n;
  if (!header_is_consistent(analysis, &contents->sizes))
    return DAMAGED(file, "the header contradicts itself");
  TRY(import_matrix(file, contents, &analysis->matrix));
  int32_t *block = NEW(file->context, int32_t, 3 * n);
  if (!block) return OUT_OF_MEMORY(file->context);
  const char *fault = find_fault(file->context, analysis, contents,
                                 (struct scratch){block, block + n, block + 2 * n});
  memory_free(block);
  return fault ? DAMAGED(file, fault) : ILIUM_OK;
}
