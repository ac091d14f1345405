/* Maximum-product matching by shortest augmenting paths, as in Duff and Koster (2001).
 *
 * An entry's slack is how far its weight, with the exponents of its row and column, lies below 0.
 * No slack is negative and matched entries count as having none, so Dijkstra's algorithm finds the
 * cheapest way to match one more row, and its distances move the exponents so that this stays true.
 */
#include "prepare/matching.h"

#include "matrix/lists.h"
#include "prepare/auction.h"
#include "prepare/frontier.h"
#include "support/memory.h"
#include "support/numbers.h"

/* A column that a failed search reached can lie on no later path, and is hopeless. */
#define UNREACHED INT64_MAX
#define HOPELESS INT64_MIN

/* Among entries of like size the last searches cover much of the matrix each. An auction takes over
 * after PASSES_BEFORE_AUCTION passes' worth, or as soon as the latest pass foretells
 * PASSES_FORESEEN more. A random matrix of order 80,000 then takes 0.6 s in place of 12. */
enum { PASSES_BEFORE_AUCTION = 16, PASSES_FORESEEN = 32 };

/* A region gives up after this many passes' worth of its share of the entries. */
enum { PASSES_IN_A_REGION = 8 };

struct search {
  const struct weighted *matrix;
  struct matching *matching;
  struct region region; /* it touches only these columns, and the rows matched to them */
  bool strayed;         /* the latest search would have had to leave the region */
  struct frontier frontier;
  int64_t *distance; /* by column */
  int32_t *from_row; /* by column */
  int32_t *reached;  /* the columns with a distance */
  int32_t reached_count, end_column;
  int64_t shortest; /* the distance of end_column, the nearest free column so far */
  int64_t scanned;
};

static inline int64_t slack(const struct weighted *matrix, const struct matching *matching,
                            int32_t row, int64_t entry) {
  return -(matrix->weights[entry] + matching->rows.exponents[row] +
           matching->columns.exponents[matrix->lists.indices[entry]]);
}

static inline void match(struct matching *matching, int32_t row, int32_t column) {
  matching->rows.mates[row] = column;
  matching->columns.mates[column] = row;
}

static inline void lower_to(int64_t *shared, int64_t value) {
  int64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);
  while (value < seen && !__atomic_compare_exchange_n(shared, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
}

/* Brings each row's largest weight to 0, and then each column's. `gaps` is workspace. */
static void start_exponents(const struct context *context, const struct weighted *matrix,
                            int64_t *gaps, struct matching *matching) {
  const struct pattern *rows = &matrix->lists;
  int64_t *column_exponents = matching->columns.exponents;
#pragma omp parallel for num_threads(context_threads_for(context, rows->n))
  for (int32_t k = 0; k < rows->n; k++) {
    matching->rows.mates[k] = matching->columns.mates[k] = -1;
    gaps[k] = INT32_MAX;
  }
#pragma omp parallel for num_threads(pattern_threads(context, rows))
  for (int32_t i = 0; i < rows->n; i++) {
    const int64_t begin = rows->starts[i], end = rows->starts[i + 1];
    int64_t largest = WEIGHT_OF_ZERO;
    for (int64_t e = begin; e < end; e++)
      if (matrix->weights[e] != WEIGHT_OF_ZERO)
        largest = MAX(largest, matrix->weights[e] + column_exponents[rows->indices[e]]);
    matching->rows.exponents[i] = -largest;
    for (int64_t e = begin; e < end; e++)
      if (matrix->weights[e] != WEIGHT_OF_ZERO)
        lower_to(&gaps[rows->indices[e]], slack(matrix, matching, i, e));
  }
#pragma omp parallel for num_threads(context_threads_for(context, rows->n))
  for (int32_t j = 0; j < rows->n; j++) column_exponents[j] += gaps[j];
}

static inline bool is_tight(const struct weighted *matrix, const struct matching *matching,
                            int32_t row, int64_t entry) {
  return matrix->weights[entry] != WEIGHT_OF_ZERO && slack(matrix, matching, row, entry) == 0;
}

/* Proposes for each row a column without slack: its own, or else its largest such entry's. */
static void propose_mates(const struct context *context, const struct weighted *matrix,
                          const struct matching *matching, int32_t *proposals) {
  const struct pattern *rows = &matrix->lists;
#pragma omp parallel for num_threads(pattern_threads(context, rows))
  for (int32_t i = 0; i < rows->n; i++) {
    int32_t best = WEIGHT_OF_ZERO;
    proposals[i] = -1;
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1] && proposals[i] != i; e++) {
      if (matrix->weights[e] <= best && rows->indices[e] != i) continue;
      if (!is_tight(matrix, matching, i, e)) continue;
      best = matrix->weights[e];
      proposals[i] = rows->indices[e];
    }
  }
}

static void match_greedily(const struct weighted *matrix, const int32_t *proposals,
                           struct matching *matching) {
  const struct pattern *rows = &matrix->lists;
  const int32_t *row_of_column = matching->columns.mates;
  for (int32_t i = 0; i < rows->n; i++)
    if (proposals[i] == i) match(matching, i, i);
  for (int32_t i = 0; i < rows->n; i++) {
    if (proposals[i] >= 0 && row_of_column[proposals[i]] < 0) match(matching, i, proposals[i]);
    for (int64_t e = rows->starts[i]; matching->rows.mates[i] < 0 && e < rows->starts[i + 1]; e++)
      if (row_of_column[rows->indices[e]] < 0 && is_tight(matrix, matching, i, e))
        match(matching, i, rows->indices[e]);
  }
}

static void scan_row(struct search *search, int32_t row, int64_t row_distance) {
  const struct weighted *matrix = search->matrix;
  const int64_t begin = matrix->lists.starts[row], end = matrix->lists.starts[row + 1];
  search->scanned += end - begin;
  for (int64_t e = begin; e < end && row_distance < search->shortest; e++) {
    if (matrix->weights[e] == WEIGHT_OF_ZERO) continue;
    const int32_t column = matrix->lists.indices[e];
    search->strayed = !region_holds(&search->region, column);
    if (search->strayed) return;
    const int64_t distance = row_distance + slack(matrix, search->matching, row, e);
    if (distance >= search->shortest || distance >= search->distance[column]) continue;
    if (search->distance[column] == UNREACHED) search->reached[search->reached_count++] = column;
    search->distance[column] = distance;
    search->from_row[column] = row;
    if (search->matching->columns.mates[column] >= 0) {
      frontier_offer(&search->frontier, column, distance);
    } else {
      search->shortest = distance;
      search->end_column = column;
    }
  }
}

/* Among equally short paths, takes one that ends in the first row's own column. In a symmetric
 * pattern the free rows then stay beside the free columns. Otherwise they drift apart, as the
 * pressures of a flow do, and the last searches cross the whole mesh. */
static void prefer_own_column(struct search *search, int32_t first_row) {
  const struct matching *matching = search->matching;
  const int32_t row = search->from_row[search->end_column], mate = matching->rows.mates[row];
  if (!region_holds(&search->region, first_row) || matching->columns.mates[first_row] >= 0) return;
  const int64_t e = pattern_find(&search->matrix->lists, row, first_row);
  if (e < 0 || search->matrix->weights[e] == WEIGHT_OF_ZERO) return;
  const int64_t row_distance = row == first_row ? 0 : search->distance[mate];
  if (row_distance + slack(search->matrix, matching, row, e) > search->shortest) return;
  search->from_row[first_row] = row;
  search->end_column = first_row;
}

static void augment(const struct search *search, int32_t first_row) {
  struct matching *matching = search->matching;
  matching->rows.exponents[first_row] += search->shortest;
  for (int32_t k = 0; k < search->reached_count; k++) {
    const int32_t column = search->reached[k];
    const int64_t shift = search->shortest - search->distance[column];
    if (shift <= 0) continue;
    matching->columns.exponents[column] -= shift;
    matching->rows.exponents[matching->columns.mates[column]] += shift;
  }
  for (int32_t column = search->end_column; column >= 0;) {
    const int32_t row = search->from_row[column], released = matching->rows.mates[row];
    match(matching, row, column);
    column = released;
  }
}

static bool match_row(struct search *search, int32_t row) {
  struct frontier *frontier = &search->frontier;
  search->reached_count = 0;
  search->shortest = UNREACHED;
  search->strayed = false;
  scan_row(search, row, 0);
  while (!search->strayed && frontier->size > 0 && frontier->items[1].key < search->shortest) {
    const int32_t column = frontier_take(frontier);
    scan_row(search, search->matching->columns.mates[column], search->distance[column]);
  }
  frontier_clear(frontier);
  const bool found = !search->strayed && search->shortest != UNREACHED;
  if (found) prefer_own_column(search, row);
  if (found) augment(search, row);
  for (int32_t k = 0; k < search->reached_count; k++)
    search->distance[search->reached[k]] = found || search->strayed ? UNREACHED : HOPELESS;
  return found;
}

/* A row's mate may be another region's to change, so `free_rows` says which had none. */
struct regional_searches {
  const struct search *whole;
  const uint8_t *free_rows;
};

static void match_in_region(const struct region *region, void *argument) {
  const struct regional_searches *searches = argument;
  struct search search = *searches->whole;
  const struct pattern *rows = &search.matrix->lists;
  const double allowance =
      PASSES_IN_A_REGION * (double)rows->starts[rows->n] / rows->n * (region->end - region->begin);
  search.region = *region;
  search.frontier = frontier_in(&search.frontier, region);
  search.reached += region->begin;
  for (int32_t k = region->begin; k < region->end && (double)search.scanned < allowance; k++)
    if (searches->free_rows[region_member(region, k)])
      (void)match_row(&search, region_member(region, k));
}

static ilium_status match_in_regions(struct context *context, struct regions *regions,
                                     const struct search *whole) {
  enum { RAREST_FREE_ROW = 1000 }; /* fewer searches take less time than finding the regions */
  const int32_t n = whole->matrix->lists.n;
  int32_t left = 0;
  for (int32_t k = 0; k < n; k++) left += whole->matching->rows.mates[k] < 0;
  if (left <= n / RAREST_FREE_ROW) return ILIUM_OK;
  TRY(regions_find(context, regions));
  if (regions->rounds == 0) return ILIUM_OK;
  uint8_t *free_rows = NEW(context, uint8_t, n);
  ilium_status status = free_rows ? ILIUM_OK : OUT_OF_MEMORY(context);
  for (int round = 0; round < regions->rounds && status == ILIUM_OK; round++) {
#pragma omp parallel for num_threads(context_threads_for(context, n))
    for (int32_t k = 0; k < n; k++) {
      whole->distance[k] = UNREACHED;
      free_rows[k] = whole->matching->rows.mates[k] < 0;
    }
    status = regions_run(context, regions, round, match_in_region,
                         &(struct regional_searches){whole, free_rows});
  }
  memory_free(free_rows);
  return status;
}

/* The searches since the latest forecast. */
struct pace {
  int64_t began; /* at this many scanned entries */
  int32_t matched, left;
};

/* A failed search says nothing of those to come, since what it reached is not scanned again. */
static bool is_too_slow(const struct search *search, bool matched, struct pace *pace) {
  const int64_t pass = search->matrix->lists.starts[search->matrix->lists.n];
  pace->left--;
  pace->matched++;
  if (pace->left > 0 && search->scanned > PASSES_BEFORE_AUCTION * pass) return true;
  if (matched && search->scanned - pace->began < pass) return false;
  const bool slow = matched && pace->left > PASSES_FORESEEN * (int64_t)pace->matched;
  *pace = (struct pace){.began = search->scanned, .left = pace->left};
  return slow;
}

/* Matches the rows that are left. If `gave_up` is not NULL, it stops once that proves slow. */
static ilium_status match_rows(struct context *context, struct search *search, bool *gave_up) {
  struct matching *matching = search->matching;
  const int32_t n = search->matrix->lists.n;
  struct pace pace = {0};
  for (int32_t k = 0; k < n; k++) {
    search->distance[k] = UNREACHED;
    pace.left += matching->rows.mates[k] < 0;
  }
  matching->deficiency = 0;
  search->scanned = 0;
  int64_t polled = 0;
  for (int32_t row = 0; row < n; row++) {
    if (matching->rows.mates[row] >= 0) continue;
    const bool matched = match_row(search, row);
    matching->deficiency += !matched;
    if (gave_up) *gave_up = is_too_slow(search, matched, &pace);
    if (gave_up && *gave_up) break;
    if (search->scanned - polled < ENTRIES_PER_POLL) continue;
    polled = search->scanned;
    TRY(context_poll(context));
  }
  return ILIUM_OK;
}

static ilium_status match_all(struct context *context, struct regions *regions,
                              struct search *search) {
  bool gave_up = false;
  TRY(frontier_create(context, search->matrix->lists.n, &search->frontier));
  start_exponents(context, search->matrix, search->distance, search->matching);
  propose_mates(context, search->matrix, search->matching, search->from_row);
  match_greedily(search->matrix, search->from_row, search->matching);
  TRY(match_in_regions(context, regions, search));
  TRY(match_rows(context, search, &gave_up));
  search->matching->by_auction = gave_up;
  if (!gave_up) return ILIUM_OK;
  TRY(auction_run(context, search->matrix, search->matching, search->reached));
  return match_rows(context, search, NULL);
}

ilium_status matching_find(struct context *context, const struct weighted *matrix,
                           struct regions *regions, struct matching *matching) {
  const int32_t n = matrix->lists.n;
  struct search search = {.matrix = matrix,
                          .matching = matching,
                          .region = whole_region(n),
                          .distance = NEW(context, int64_t, n),
                          .from_row = NEW(context, int32_t, n),
                          .reached = NEW(context, int32_t, n)};
  const bool allocated = search.distance && search.from_row && search.reached;
  const ilium_status status =
      allocated ? match_all(context, regions, &search) : OUT_OF_MEMORY(context);
  frontier_free(&search.frontier);
  memory_free(search.distance);
  memory_free(search.from_row);
  memory_free(search.reached);
  return status;
}

ilium_status matching_create(struct context *context, int32_t n, struct matching *matching) {
  *matching =
      (struct matching){.rows = {NEW(context, int32_t, n), NEW_ZEROED(context, int64_t, n)},
                        .columns = {NEW(context, int32_t, n), NEW_ZEROED(context, int64_t, n)}};
  const bool allocated = matching->rows.mates && matching->rows.exponents &&
                         matching->columns.mates && matching->columns.exponents;
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

void matching_free(struct matching *matching) {
  memory_free(matching->rows.mates);
  memory_free(matching->rows.exponents);
  memory_free(matching->columns.mates);
  memory_free(matching->columns.exponents);
  *matching = (struct matching){0};
}
