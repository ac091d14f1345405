/* The passes over the values that matching and scaling need, each on all threads. */
#include "prepare/sizes.h"

#include "matrix/lists.h"
#include "support/numbers.h"
#include "support/scalar.h"

#include <string.h>

/* Sums are taken over this many parts, however many threads share them. */
enum { SURVEY_PARTS = 64 };

/* The modulus, without cabs's cost where nothing can overflow or vanish. */
static inline double size_of(scalar x) {
  const double re = real_part(x), im = imaginary_part(x), sum = fabs(re) + fabs(im);
  if (!IS_COMPLEX) return sum;
  return sum > 1e-150 && sum < 1e150 ? sqrt(re * re + im * im) : fmin(modulus(x), DBL_MAX);
}

void TYPED(sizes_weigh)(const struct context *context, const struct pattern *rows,
                        const void *values, int32_t *weights) {
  const int64_t entries = rows->starts[rows->n];
#pragma omp parallel for num_threads(context_threads_for(context, 4 * entries))
  for (int64_t e = 0; e < entries; e++) {
    const double size = size_of(((const scalar *)values)[e]);
    weights[e] = size > 0 ? (int32_t)lrint(log2(size) * WEIGHT_OF_TWO) : WEIGHT_OF_ZERO;
  }
}

/* The leading bits of a double are its logarithm, with straight lines between the powers of two. */
void TYPED(sizes_weigh_roughly)(const struct pattern *rows, const void *values, int32_t *weights) {
  const uint64_t step = (UINT64_C(1) << (DBL_MANT_DIG - 1)) / WEIGHT_OF_TWO;
  for (int64_t e = 0, end = rows->starts[rows->n]; e < end; e++) {
    const double size = size_of(((const scalar *)values)[e]);
    uint64_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    const int32_t weight = (int32_t)(bits / step) - (DBL_MAX_EXP - 1) * WEIGHT_OF_TWO;
    weights[e] = size > 0 ? weight : WEIGHT_OF_ZERO;
  }
}

void TYPED(sizes_largest)(const struct context *context, const struct pattern *rows,
                          const void *values, int32_t *column_of_row) {
#pragma omp parallel for num_threads(pattern_threads(context, rows))
  for (int32_t i = 0; i < rows->n; i++) {
    double largest = 0;
    int32_t column = -1;
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++) {
      const double size = size_of(((const scalar *)values)[e]);
      if (size > largest || (size == largest && size > 0 && rows->indices[e] == i)) {
        largest = size;
        column = rows->indices[e];
      }
    }
    column_of_row[i] = column;
  }
}

void TYPED(sizes_of_pivots)(const struct context *context, const struct pattern *rows,
                            const void *values, const int32_t *column_of_row, double *pivots) {
#pragma omp parallel for num_threads(pattern_threads(context, rows))
  for (int32_t i = 0; i < rows->n; i++) {
    const int32_t column = column_of_row ? column_of_row[i] : i;
    const int64_t e = pattern_find(rows, i, column);
    pivots[column] = e < 0 ? 0 : size_of(((const scalar *)values)[e]);
  }
}

static struct survey survey_rows(const struct pattern *rows, const scalar *values,
                                 const int32_t *column_of_row, const double *pivots, int32_t begin,
                                 int32_t end) {
  struct survey found = {{0}, {0}};
  for (int32_t i = begin; i < end; i++) {
    const double inverse = 1 / pivots[column_of_row ? column_of_row[i] : i];
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++) {
      const double size = size_of(values[e]);
      const double by_row = size * inverse, by_column = size / pivots[rows->indices[e]];
      const double squares[DIVISIONS] = {[DIVIDE_BOTH] = by_row * by_column,
                                         [DIVIDE_ROWS] = by_row * by_row,
                                         [DIVIDE_COLUMNS] = by_column * by_column};
      for (int way = 0; way < DIVISIONS; way++) {
        found.squares[way] += squares[way];
        found.largest_square[way] = MAX(found.largest_square[way], squares[way]);
      }
    }
  }
  return found;
}

struct survey TYPED(sizes_survey)(const struct context *context, const struct pattern *rows,
                                  const void *values, const int32_t *column_of_row,
                                  const double *pivots) {
  int tiny = 0;
#pragma omp parallel for reduction(| : tiny) num_threads(context_threads_for(context, rows->n))
  for (int32_t j = 0; j < rows->n; j++) tiny |= pivots[j] < DBL_MIN;
  if (tiny) return (struct survey){{INFINITY, INFINITY, INFINITY}, {INFINITY, INFINITY, INFINITY}};
  struct survey parts[SURVEY_PARTS], total = {{0}, {0}};
#pragma omp parallel for schedule(dynamic) num_threads(pattern_threads(context, rows))
  for (int part = 0; part < SURVEY_PARTS; part++)
    parts[part] = survey_rows(rows, values, column_of_row, pivots,
                              pattern_part_start(rows, part, SURVEY_PARTS),
                              pattern_part_start(rows, part + 1, SURVEY_PARTS));
  for (int way = 0; way < DIVISIONS; way++) {
    for (int part = 0; part < SURVEY_PARTS; part++) {
      total.squares[way] += parts[part].squares[way];
      total.largest_square[way] = MAX(total.largest_square[way], parts[part].largest_square[way]);
    }
    if (!isfinite(total.squares[way])) total.squares[way] = total.largest_square[way] = INFINITY;
  }
  return total;
}
