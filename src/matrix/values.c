/* A matrix's values: gathering them into entry order, and finding what they are like. */
#include "matrix/lists.h"
#include "support/numbers.h"
#include "support/scalar.h"

#include <string.h>

/* Each thread remembers this many places in earlier rows. A mesh's row reaches back into a few
 * runs of rows, which then seldom collide. */
enum { HINTS = 4096 };

/* Nearby rows tend to be alike, so the same place this many rows on is loaded early. */
enum { ROWS_AHEAD = 6 };

/* These stay in the cache from one look at their values to the next. */
enum { ROWS_AT_ONCE = 64 };

static inline scalar source_value(ilium_symmetry symmetry, const scalar *given, int64_t source) {
  const scalar value = given[source >> 1];
  if (!(source & 1)) return value;
  return symmetry == ILIUM_SKEW_SYMMETRIC ? -value
                                          : conjugate_if(symmetry == ILIUM_HERMITIAN, value);
}

static void gather_range(const struct matrix *matrix, const scalar *given, int64_t begin,
                         int64_t end, scalar *values) {
  const int64_t *starts = matrix->source_starts, *sources = matrix->sources;
  if (!sources) {
    if (begin < end) memcpy(values + begin, given + begin, (size_t)(end - begin) * sizeof(scalar));
    return;
  }
  if (!starts && (matrix->symmetry == ILIUM_GENERAL || matrix->symmetry == ILIUM_SYMMETRIC)) {
    for (int64_t e = begin; e < end; e++) values[e] = given[sources[e] >> 1];
    return;
  }
  for (int64_t e = begin; e < end; e++) {
    scalar sum = source_value(matrix->symmetry, given, sources[starts ? starts[e] : e]);
    if (starts)
      for (int64_t s = starts[e] + 1; s < starts[e + 1]; s++)
        sum += source_value(matrix->symmetry, given, sources[s]);
    values[e] = sum;
  }
}

void TYPED(matrix_gather)(const struct context *context, const struct matrix *matrix,
                          const void *given, void *values) {
  const int64_t entries = matrix->rows.starts[matrix->rows.n];
  const int parts = context_threads_for(context, entries);
#pragma omp parallel for num_threads(parts)
  for (int part = 0; part < parts; part++)
    gather_range(matrix, given, entries * part / parts, entries * (part + 1) / parts, values);
}

/* What some rows show. The matrix has a symmetry if each nonzero below the diagonal finds its
 * mirror image, and there are no more nonzeros above it than below. */
struct inspection {
  struct value_facts facts;
  int64_t surplus_above;
};

/* Rows are visited in order, so the mirror image in row j mostly follows the last one found. */
static inline scalar mirror_value(const struct pattern *rows, const scalar *values, int32_t i,
                                  int32_t j, int64_t *hints, int64_t *searches) {
  int64_t place = hints[j % HINTS];
  if (place < rows->starts[j] || place >= rows->starts[j + 1] || rows->indices[place] != i) {
    place = pattern_find(rows, j, i);
    ++*searches;
  }
  hints[j % HINTS] = place + 1;
  const int64_t ahead = rows->starts[MIN(j + ROWS_AHEAD, i)] + MAX(place - rows->starts[j], 0);
  __builtin_prefetch(values + MIN(ahead, rows->starts[i]));
  __builtin_prefetch(rows->indices + MIN(ahead, rows->starts[i]));
  return place < 0 ? 0 : values[place];
}

static void compare_with_mirror(const struct pattern *rows, const scalar *values, int32_t i,
                                int64_t *hints, struct inspection *found) {
  const int64_t end = rows->starts[i + 1];
  int64_t e = rows->starts[i], surplus = 0, searches = 0;
  bool symmetric = true, hermitian = true;
  for (; e < end && rows->indices[e] < i; e++) {
    const scalar mirror = mirror_value(rows, values, i, rows->indices[e], hints, &searches);
    symmetric &= mirror == values[e];
    hermitian &= mirror == conjugate(values[e]);
    surplus -= values[e] != 0;
  }
  if (2 * searches >= e - rows->starts[i])
    pattern_prefetch_mirrors(rows, i, (const char *)values, sizeof *values);
  if (e < end && rows->indices[e] == i) hermitian &= imaginary_part(values[e++]) == 0;
  for (; e < end; e++) surplus += values[e] != 0;
  found->facts.symmetric &= symmetric;
  found->facts.hermitian &= hermitian;
  found->surplus_above += surplus;
}

static bool has_positive_diagonal(const struct pattern *rows, const scalar *values, int32_t i) {
  const int64_t e = pattern_find(rows, i, i);
  return e >= 0 && isgreater(real_part(values[e]), 0) && imaginary_part(values[e]) == 0;
}

static bool all_finite(const scalar *values, int64_t begin, int64_t end) {
  int faults = 0;
  for (int64_t e = begin; e < end; e++) faults |= !is_finite(values[e]);
  return !faults;
}

static struct inspection inspect_rows(const struct pattern *rows, const scalar *values,
                                      int32_t begin, int32_t end) {
  struct inspection found = {{true, true, true, true, false}, 0};
  int64_t hints[HINTS];
  memset(hints, 0, sizeof *hints * (size_t)MIN(HINTS, rows->n));
  for (int32_t i = begin; i < end; i++) {
    if ((i - begin) % ROWS_AT_ONCE == 0)
      found.facts.finite &=
          all_finite(values, rows->starts[i], rows->starts[MIN(i + ROWS_AT_ONCE, end)]);
    if (found.facts.positive_diagonal)
      found.facts.positive_diagonal = has_positive_diagonal(rows, values, i);
    if (found.facts.symmetric || found.facts.hermitian)
      compare_with_mirror(rows, values, i, hints, &found);
  }
  return found;
}

struct value_facts TYPED(matrix_inspect)(const struct context *context, const struct pattern *rows,
                                         const void *values) {
  const int parts = pattern_threads(context, rows);
  int finite = 1, symmetric = 1, hermitian = 1, positive = 1;
  int64_t surplus = 0;
#pragma omp parallel for num_threads(parts) reduction(+ : surplus)                                 \
    reduction(& : finite, symmetric, hermitian, positive)
  for (int part = 0; part < parts; part++) {
    const struct inspection found =
        inspect_rows(rows, values, pattern_part_start(rows, part, parts),
                     pattern_part_start(rows, part + 1, parts));
    finite &= found.facts.finite;
    symmetric &= found.facts.symmetric;
    hermitian &= found.facts.hermitian;
    positive &= found.facts.positive_diagonal;
    surplus += found.surplus_above;
  }
  return (struct value_facts){finite, symmetric && !surplus, hermitian && !surplus, positive,
                              false};
}

static bool diagonal_is_allowed(const struct matrix *matrix, const scalar *values, int32_t i) {
  if (matrix->symmetry != ILIUM_HERMITIAN && matrix->symmetry != ILIUM_SKEW_SYMMETRIC) return true;
  const int64_t e = pattern_find(&matrix->rows, i, i);
  if (e < 0) return true;
  return matrix->symmetry == ILIUM_HERMITIAN ? imaginary_part(values[e]) == 0 : values[e] == 0;
}

static ilium_status explain_row(struct context *context, const struct matrix *matrix,
                                const scalar *values, int32_t i) {
  const struct pattern *rows = &matrix->rows;
  const int32_t row = i + context->base;
  for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++) {
    if (is_finite(values[e])) continue;
    const int64_t *starts = matrix->source_starts;
    const bool mirrored = matrix->sources && matrix->sources[starts ? starts[e] : e] % 2;
    const int32_t column = rows->indices[e] + context->base;
    const bool is_nan = isnan(real_part(values[e])) || isnan(imaginary_part(values[e]));
    return FAIL(context, ILIUM_INVALID,
                "the matrix's value at row %d, column %d is %s; every value must be finite",
                mirrored ? column : row, mirrored ? row : column, is_nan ? "NaN" : "infinite");
  }
  const bool hermitian = matrix->symmetry == ILIUM_HERMITIAN;
  return FAIL(context, ILIUM_INVALID,
              "the matrix is declared %s, but its diagonal entry in row %d is not %s; correct the "
              "entry or the symmetry",
              hermitian ? "Hermitian" : "skew-symmetric", row, hermitian ? "real" : "zero");
}

ilium_status TYPED(matrix_check_values)(struct context *context, const struct matrix *matrix,
                                        const void *values) {
  const struct pattern *rows = &matrix->rows;
  int32_t bad = rows->n;
#pragma omp parallel for reduction(min : bad) num_threads(pattern_threads(context, rows))
  for (int32_t i = 0; i < rows->n; i++)
    if (!all_finite(values, rows->starts[i], rows->starts[i + 1]) ||
        !diagonal_is_allowed(matrix, values, i))
      bad = MIN(bad, i);
  return bad == rows->n ? ILIUM_OK : explain_row(context, matrix, values, bad);
}
