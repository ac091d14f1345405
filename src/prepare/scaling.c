/* Many exponents prove one matching the best. Those that the search leaves make whole chains of
 * entries as large as their pivots, which can turn a benign matrix into one whose condition number
 * is exponential in the length of the chain. So they serve only as potentials: from a moderate
 * target, Dijkstra's algorithm finds the nearest valid column exponents below it and the nearest
 * above it, and their mean is valid too. */
#include "prepare/scaling.h"

#include "matrix/lists.h"
#include "prepare/balance.h"
#include "prepare/frontier.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Ruiz's iteration halves the error in the exponents each time, from at most 2¹¹ bits. Averaging
 * spreads as heat does, and so takes longer. */
enum { RUIZ_SWEEPS = 14, AVERAGING_SWEEPS = 100, SETTLED = WEIGHT_OF_TWO / 4 };

/* One way of looking at a perfect matching: the lines of `matrix` are side `own`. */
struct outlook {
  const struct weighted *matrix;
  const struct side *own, *other;
};

static inline int64_t pivot_weight(struct outlook outlook, int32_t line) {
  return -(outlook.own->exponents[line] + outlook.other->exponents[outlook.own->mates[line]]);
}

/* Whether a line, scaled to bring its pivot to 1, holds a larger entry. */
static bool has_excess(struct outlook outlook, const int64_t *exponents, int32_t line) {
  const struct pattern *lists = &outlook.matrix->lists;
  const int64_t limit = pivot_weight(outlook, line) + exponents[outlook.own->mates[line]];
  for (int64_t e = lists->starts[line]; e < lists->starts[line + 1]; e++) {
    const int32_t weight = outlook.matrix->weights[e];
    if (weight != WEIGHT_OF_ZERO && weight + exponents[lists->indices[e]] > limit) return true;
  }
  return false;
}

/* The exponents of an outlook's other side, on their way down. */
struct descent {
  struct outlook outlook;
  int64_t *exponents;
  uint8_t *excess;
  struct frontier frontier;
};

static void find_excess(const struct context *context, const struct descent *descent) {
  const struct outlook outlook = descent->outlook;
  const struct pattern *lists = &outlook.matrix->lists;
#pragma omp parallel for num_threads(pattern_threads(context, lists))
  for (int32_t line = 0; line < lists->n; line++)
    descent->excess[outlook.own->mates[line]] = has_excess(outlook, descent->exponents, line);
}

/* Lowers a region's exponents as little as leaves none of its entries above its line's pivot. Every
 * step is forced, so their order does not change where the exponents end. */
static void lower_in_region(const struct region *region, void *argument) {
  const struct descent descent = *(const struct descent *)argument;
  const struct outlook outlook = descent.outlook;
  const struct pattern *lists = &outlook.matrix->lists;
  const int64_t *potentials = outlook.other->exponents;
  struct frontier view = frontier_in(&descent.frontier, region), *frontier = &view;
  int64_t *exponents = descent.exponents;
  for (int32_t place = region->begin; place < region->end; place++) {
    const int32_t k = region_member(region, place);
    if (descent.excess[k]) frontier_offer(frontier, k, exponents[k] - potentials[k]);
  }
  while (frontier->size > 0) {
    const int32_t mate = frontier_take(frontier), line = outlook.other->mates[mate];
    const int64_t limit = pivot_weight(outlook, line) + exponents[mate];
    for (int64_t e = lists->starts[line]; e < lists->starts[line + 1]; e++) {
      const int32_t weight = outlook.matrix->weights[e], k = lists->indices[e];
      if (weight == WEIGHT_OF_ZERO || !region_holds(region, k) || weight + exponents[k] <= limit)
        continue;
      exponents[k] = limit - weight;
      frontier_offer(frontier, k, exponents[k] - potentials[k]);
    }
  }
}

enum { OF_COLUMNS, OF_ROWS, DESCENTS };

/* Little is left after these, so a further round would not repay its pass over the matrix. */
enum { DESCENT_ROUNDS = 2 };

static int64_t *weigh_pivots(struct context *context, int32_t n, const struct matching *matching) {
  const struct outlook by_columns = {NULL, &matching->columns, &matching->rows};
  int64_t *pivots = NEW(context, int64_t, n);
#pragma omp parallel for num_threads(context_threads_for(context, n))
  for (int32_t j = 0; j < (pivots ? n : 0); j++) pivots[j] = pivot_weight(by_columns, j);
  return pivots;
}

ilium_status scaling_divide(struct context *context, const struct weighted *rows,
                            const struct weighted *columns, enum division division,
                            const struct matching *matching, int64_t *target) {
  const int halves = division == DIVIDE_ROWS ? 0 : division == DIVIDE_BOTH ? 1 : 2;
  int64_t *pivots = weigh_pivots(context, rows->lists.n, matching);
  if (!pivots) return OUT_OF_MEMORY(context);
  for (int32_t j = 0; j < rows->lists.n; j++) target[j] = -pivots[j] * halves / 2;
  const ilium_status status = balance_exponents(context, rows, columns, matching, pivots, target);
  memory_free(pivots);
  return status;
}

static ilium_status lower_until_valid(struct context *context, const struct regions *regions,
                                      struct descent descents[DESCENTS]) {
  const struct region whole = whole_region(descents->outlook.matrix->lists.n);
  for (int d = 0; d < DESCENTS; d++) {
    for (int round = 0; round < MIN(regions->rounds, DESCENT_ROUNDS); round++) {
      find_excess(context, &descents[d]);
      TRY(regions_run(context, regions, round, lower_in_region, &descents[d]));
    }
    find_excess(context, &descents[d]);
  }
#pragma omp parallel for num_threads(context_threads_for(context, 8 * (int64_t)whole.end))
  for (int d = 0; d < DESCENTS; d++) lower_in_region(&whole, &descents[d]);
  return ILIUM_OK;
}

/* `pivots` are the pivots' weights, by column. */
static ilium_status temper(struct context *context, const struct regions *regions,
                           struct descent descents[DESCENTS], const int64_t *pivots,
                           struct matching *matching) {
  const struct weighted *rows = descents[OF_COLUMNS].outlook.matrix;
  const int32_t n = rows->lists.n, *row_of_column = matching->columns.mates;
  int64_t *row_exponents = descents[OF_ROWS].exponents;
  const int64_t *column_exponents = descents[OF_COLUMNS].exponents;
#pragma omp parallel for num_threads(context_threads_for(context, n))
  for (int32_t j = 0; j < n; j++)
    row_exponents[row_of_column[j]] = -pivots[j] - column_exponents[j];
  TRY(lower_until_valid(context, regions, descents));
#pragma omp parallel for num_threads(context_threads_for(context, n))
  for (int32_t j = 0; j < n; j++) {
    const int64_t raised = -pivots[j] - row_exponents[row_of_column[j]];
    matching->columns.exponents[j] = (column_exponents[j] + raised) / 2;
    matching->rows.exponents[row_of_column[j]] = -pivots[j] - matching->columns.exponents[j];
  }
  return ILIUM_OK;
}

ilium_status scaling_temper(struct context *context, const struct weighted *rows,
                            const struct weighted *columns, struct regions *regions,
                            int64_t *target, struct matching *matching) {
  const int32_t n = rows->lists.n;
  struct descent descents[DESCENTS] = {
      [OF_COLUMNS].outlook = {rows, &matching->rows, &matching->columns},
      [OF_ROWS].outlook = {columns, &matching->columns, &matching->rows}};
  TRY(regions_find(context, regions));
  int64_t *pivots = weigh_pivots(context, n, matching);
  ilium_status status = pivots ? ILIUM_OK : OUT_OF_MEMORY(context);
  for (int d = 0; d < DESCENTS && status == ILIUM_OK; d++) {
    descents[d].exponents = d == OF_COLUMNS ? target : NEW(context, int64_t, n);
    descents[d].excess = NEW(context, uint8_t, n);
    status = descents[d].exponents && descents[d].excess
                 ? frontier_create(context, n, &descents[d].frontier)
                 : OUT_OF_MEMORY(context);
  }
  if (status == ILIUM_OK) status = temper(context, regions, descents, pivots, matching);
  for (int d = 0; d < DESCENTS; d++) {
    frontier_free(&descents[d].frontier);
    memory_free(descents[d].excess);
  }
  memory_free(descents[OF_ROWS].exponents);
  memory_free(pivots);
  return status;
}

/* What the scaled weights of a line come to, without its own exponent, or INT64_MIN. */
typedef int64_t (*line_measure)(const struct weighted *matrix, const int64_t *other, int32_t line);

static inline int64_t largest_in(const struct weighted *matrix, const int64_t *other,
                                 int32_t line) {
  int64_t largest = INT64_MIN;
  for (int64_t e = matrix->lists.starts[line]; e < matrix->lists.starts[line + 1]; e++)
    if (matrix->weights[e] != WEIGHT_OF_ZERO)
      largest = MAX(largest, matrix->weights[e] + other[matrix->lists.indices[e]]);
  return largest;
}

static inline int64_t mean_in(const struct weighted *matrix, const int64_t *other, int32_t line) {
  int64_t sum = 0, count = 0;
  for (int64_t e = matrix->lists.starts[line]; e < matrix->lists.starts[line + 1]; e++) {
    if (matrix->weights[e] == WEIGHT_OF_ZERO || matrix->lists.indices[e] == line) continue;
    sum += matrix->weights[e] + other[matrix->lists.indices[e]];
    count++;
  }
  return count > 0 ? sum / count : largest_in(matrix, other, line);
}

/* Each line's exponent after dividing it by the square root of its measure. Gives the longest such
 * step. */
static int64_t halve_errors(const struct context *context, const struct weighted *matrix,
                            line_measure measure, const int64_t *own, const int64_t *other,
                            int64_t *next) {
  const struct pattern *lists = &matrix->lists;
  int64_t longest = 0;
#pragma omp parallel for reduction(max : longest) num_threads(pattern_threads(context, lists))
  for (int32_t line = 0; line < lists->n; line++) {
    const int64_t size = measure(matrix, other, line);
    const int64_t exponent = size == INT64_MIN ? 0 : (own[line] - size) / 2;
    longest = MAX(longest, llabs(exponent - own[line]));
    next[line] = exponent;
  }
  return longest;
}

static ilium_status sweep_until_settled(struct context *context, const struct weighted *rows,
                                        const struct weighted *columns, line_measure measure,
                                        int sweeps, struct matching *matching) {
  const size_t bytes = sizeof(int64_t) * (size_t)rows->lists.n;
  int64_t *of_rows = matching->rows.exponents, *of_columns = matching->columns.exponents;
  int64_t *next = NEW(context, int64_t, rows->lists.n), longest = INT64_MAX;
  ilium_status status = next ? ILIUM_OK : OUT_OF_MEMORY(context);
  for (; status == ILIUM_OK && sweeps > 0 && longest > SETTLED; sweeps--) {
    longest = halve_errors(context, rows, measure, of_rows, of_columns, next);
    if (columns == rows) {
      memcpy(of_columns, next, bytes);
    } else {
      const int64_t step = halve_errors(context, columns, measure, of_columns, of_rows, of_columns);
      longest = MAX(longest, step);
    }
    memcpy(of_rows, next, bytes);
    status = context_poll(context);
  }
  memory_free(next);
  return status;
}

ilium_status scaling_average(struct context *context, const struct weighted *rows,
                             const struct weighted *columns, struct matching *matching) {
  return sweep_until_settled(context, rows, columns, mean_in, AVERAGING_SWEEPS, matching);
}

ilium_status scaling_equilibrate(struct context *context, const struct weighted *rows,
                                 const struct weighted *columns, struct matching *matching) {
  return sweep_until_settled(context, rows, columns, largest_in, RUIZ_SWEEPS, matching);
}
