/* Symmetry to rounding. Assembly sums aᵢⱼ and aⱼᵢ in different orders, and where the sum should be
 * zero it leaves noise that differs in every digit. So the difference is held against the scaled
 * matrix's largest entries, as the errors of a factorization are. */
#include "matrix/lists.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/scalar.h"

static inline bool is_rounding(scalar difference, double first, double second) {
  return magnitude(difference) * first * second <= ROUNDING_APART * scalar_epsilon(SCALAR_TYPE);
}

static void compare_row(const struct pattern *rows, const scalar *values, const double *scales,
                        int32_t i, struct value_facts *facts) {
  bool positive = false;
  for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++) {
    const int32_t j = rows->indices[e];
    const int64_t place = pattern_find(rows, j, i);
    const scalar mirror = place < 0 ? 0 : values[place];
    facts->symmetric &= is_rounding(values[e] - mirror, scales[i], scales[j]);
    facts->hermitian &= is_rounding(values[e] - conjugate(mirror), scales[i], scales[j]);
    positive |= j == i && real_part(values[e]) > 0;
  }
  facts->positive_diagonal &= positive;
}

struct value_facts TYPED(matrix_inspect_scaled)(const struct context *context,
                                                const struct pattern *rows, const void *values,
                                                const double *scales) {
  const int parts = pattern_threads(context, rows);
  int symmetric = 1, hermitian = 1, positive = 1;
#pragma omp parallel for num_threads(parts) reduction(& : symmetric, hermitian, positive)
  for (int part = 0; part < parts; part++) {
    struct value_facts found = {true, true, true, true, true};
    const int32_t end = pattern_part_start(rows, part + 1, parts);
    for (int32_t i = pattern_part_start(rows, part, parts);
         i < end && (found.symmetric || found.hermitian); i++)
      compare_row(rows, values, scales, i, &found);
    symmetric &= found.symmetric;
    hermitian &= found.hermitian;
    positive &= found.positive_diagonal;
  }
  return (struct value_facts){true, symmetric, hermitian, hermitian && positive, true};
}

static double scale_of_row(const struct pattern *rows, const scalar *values, int32_t i) {
  double largest = DBL_MIN;
  for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++)
    largest = MAX(largest, magnitude(values[e]));
  return 1 / sqrt(largest);
}

/* A few entries mostly show that a matrix is nowhere near symmetric, and save a pass over all. */
static bool sample_refutes(const struct pattern *rows, const scalar *values) {
  enum { SAMPLES = 8 };
  for (int sample = 0; sample < SAMPLES; sample++) {
    const int32_t i = piece_start(rows->n, SAMPLES, sample);
    const int64_t e = rows->starts[i + 1] - 1;
    if (e < rows->starts[i]) continue;
    const int32_t j = rows->indices[e];
    const int64_t place = pattern_find(rows, j, i);
    const scalar mirror = place < 0 ? 0 : values[place];
    const double first = scale_of_row(rows, values, i), second = scale_of_row(rows, values, j);
    if (!is_rounding(values[e] - mirror, first, second) &&
        !is_rounding(values[e] - conjugate(mirror), first, second))
      return true;
  }
  return false;
}

ilium_status TYPED(matrix_find_facts)(struct context *context, const struct pattern *rows,
                                      const void *values, struct value_facts *facts) {
  *facts = TYPED(matrix_inspect)(context, rows, values);
  if (!facts->finite || facts->symmetric || facts->hermitian || sample_refutes(rows, values))
    return ILIUM_OK;
  double *scales = NEW(context, double, rows->n);
  if (!scales) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(pattern_threads(context, rows))
  for (int32_t i = 0; i < rows->n; i++) scales[i] = scale_of_row(rows, values, i);
  const struct value_facts nearly = TYPED(matrix_inspect_scaled)(context, rows, values, scales);
  memory_free(scales);
  if (nearly.symmetric || nearly.hermitian) *facts = nearly;
  return ILIUM_OK;
}
