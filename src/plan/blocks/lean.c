/* Lays out the lean form. The fill comes by rows and the form is by columns, so one pass over the
 * rows sorts every column, and has at hand the places of all that the row receives. */
#include "plan/blocks/blocks.h"

#include "matrix/lists.h"
#include "support/memory.h"
#include "support/numbers.h"

/* Stages are formed among this many consecutive pivots, whose entries then stay in the cache. */
enum { WINDOW = 1024, HEAVY = INT32_MAX - 1 };

struct builder {
  struct context *context;
  const struct pattern *rows;
  const struct sequence *sequence;
  struct row_fill *fill; /* once a row is placed, its list of U holds entries, not positions */
  struct lean *lean;
  int32_t *stage; /* by pivot, or HEAVY */
  int32_t *above; /* by column: the number, then the next, of its entries in light rows of U or
                     between components */
  int32_t *place; /* scratch: an entry for each position */
};

/* A pivot's stage is after those of the pivots that update its row or its column. It leaves the
 * sizes of the columns of U in `above`, and in the ends of their spans. */
static void assign_stages(const struct builder *builder) {
  struct lean *lean = builder->lean;
  const struct row_lists *lists = builder->fill->rows;
  const int32_t *positions = builder->fill->positions;
  int32_t *stage = builder->stage, count = 0;
  for (int32_t k = 0, first_stage = 0; k < lean->n; ++k) {
    if (k % WINDOW == 0) first_stage = count;
    int32_t own = builder->fill->columns[k].lower > LIGHT_COLUMN ? HEAVY : first_stage;
    for (int32_t e = lists[k].lower; e < lists[k].upper; ++e)
      own = MAX(own, stage[positions[e]] + 1);
    own = stage[k] = MIN(MAX(own, stage[k]), HEAVY);
    const bool heavy = own == HEAVY;
    count = MAX(count, heavy ? 0 : own + 1);
    for (int32_t e = lists[k].upper; e < lists[k + 1].lower; ++e) {
      const int32_t j = positions[e];
      stage[j] = MAX(stage[j], own + 1);
      ++*(heavy ? &lean->by_pivot[j].upper.end : &builder->above[j]);
    }
  }
  lean->stage_count = count;
}

/* Leaves each stage's beginnings one place late, where listing advances them to its ends. */
static ilium_status size_stages(const struct builder *builder) {
  struct context *context = builder->context;
  const struct row_fill *fill = builder->fill;
  struct lean *lean = builder->lean;
  struct stage *stages = lean->stages = NEW_ZEROED(context, struct stage, lean->stage_count + 2);
  if (!stages) return OUT_OF_MEMORY(context);
  for (int32_t k = 0; k < lean->n; ++k) {
    if (builder->stage[k] == HEAVY) continue;
    struct stage *size = &stages[builder->stage[k] + 2];
    const int32_t below = fill->columns[k].lower;
    ++size->pivot;
    size->multiplier += below;
    size->multiply_add += below * (fill->rows[k + 1].lower - fill->rows[k].upper);
  }
  for (int32_t s = 1; s < lean->stage_count + 2; ++s) {
    stages[s].pivot += stages[s - 1].pivot;
    stages[s].multiplier += stages[s - 1].multiplier;
    stages[s].multiply_add += stages[s - 1].multiply_add;
  }
  const struct stage total = stages[lean->stage_count + 1];
  lean->light_count = total.pivot;
  lean->multipliers = NEW(context, int32_t, total.multiplier);
  lean->multiply_adds = NEW(context, struct multiply_add, total.multiply_add);
  return lean->multipliers && lean->multiply_adds ? ILIUM_OK : OUT_OF_MEMORY(context);
}

static void list_pivots(const struct builder *builder) {
  struct lean *lean = builder->lean;
  for (int32_t k = 0, next_heavy = lean->light_count; k < lean->n; ++k) {
    const int32_t stage = builder->stage[k];
    lean->pivots[stage == HEAVY ? next_heavy++ : lean->stages[stage + 1].pivot++] = k;
  }
}

/* Gives an empty span at the end of the entries so far, and leaves it room. */
static struct span open_span(struct lean *lean, int32_t size) {
  const struct span span = {lean->entries, lean->entries};
  lean->entries += size;
  return span;
}

static void lay_out_component(const struct builder *builder, const int32_t *pivots, int32_t count) {
  struct lean *lean = builder->lean;
  const struct column_counts *counts = builder->fill->columns;
  for (int32_t turn = 0; turn < count; ++turn)
    lean->by_pivot[pivots[turn]].lower = open_span(lean, counts[pivots[turn]].lower);
  if (lean->entries > lean->upper_spans[lean->upper_span_count - 1].end)
    lean->upper_spans[lean->upper_span_count++].begin = lean->entries;
  for (int32_t turn = count - 1; turn >= 0; --turn) {
    const int32_t j = pivots[turn];
    lean->by_pivot[j].upper = open_span(lean, lean->by_pivot[j].upper.end);
    builder->above[j] = open_span(lean, builder->above[j] + counts[j].joining).begin;
  }
  lean->upper_spans[lean->upper_span_count - 1].end = lean->entries;
}

/* Each component's pivots go by stage, so that a solve seldom waits for the column before. */
static ilium_status lay_out(const struct builder *builder) {
  struct lean *lean = builder->lean;
  const int32_t *component = builder->sequence->component, *pivots = lean->pivots;
  int32_t *next = NEW(builder->context, int32_t, builder->sequence->component_count);
  if (!next) return OUT_OF_MEMORY(builder->context);
  for (int32_t k = lean->n - 1; k >= 0; --k) next[component[k]] = k;
  for (int32_t p = 0; p < lean->n; ++p) builder->place[next[component[pivots[p]]]++] = pivots[p];
  lean->upper_spans[lean->upper_span_count++] = (struct span){0, 0};
  for (int32_t c = builder->sequence->component_count - 1; c >= 0; --c) {
    const int32_t first = c > 0 ? next[c - 1] : 0;
    lay_out_component(builder, builder->place + first, next[c] - first);
  }
  memory_free(next);
  return ILIUM_OK;
}

static inline int32_t enter(const struct builder *builder, int32_t entry, int32_t i, int32_t j) {
  builder->lean->rows[entry] = i;
  builder->lean->columns[entry] = j;
  return builder->place[j] = entry;
}

/* Enters row i of L and U in their columns, and finds the places of the matrix's entries in it. */
static void place_row(const struct builder *builder, int32_t i) {
  struct lean *lean = builder->lean;
  const struct sequence *sequence = builder->sequence;
  const struct row_lists *lists = builder->fill->rows + i;
  int32_t *positions = builder->fill->positions;
  const bool heavy = builder->stage[i] == HEAVY;
  for (int32_t e = lists->lower; e < lists->upper; ++e)
    enter(builder, lean->by_pivot[positions[e]].lower.end++, i, positions[e]);
  builder->place[i] = lean->entries + i;
  for (int32_t e = lists->upper; e < lists[1].lower; ++e) {
    const int32_t j = positions[e];
    positions[e] =
        enter(builder, heavy ? lean->by_pivot[j].upper.end++ : builder->above[j]++, i, j);
  }
  const int32_t row = sequence->rows[i], own = sequence->component[i];
  const int64_t begin = builder->rows->starts[row], end = builder->rows->starts[row + 1];
  int32_t length = lists[1].lower - lists->lower;
  for (int64_t e = begin; e < end; ++e) {
    const int32_t j = sequence->column_position[builder->rows->indices[e]];
    if (sequence->component[j] != own) {
      enter(builder, builder->above[j]++, i, j);
      ++length;
    }
    lean->arrivals[e] = (struct arrival){row, builder->place[j]};
  }
  lean->longest_row = MAX(lean->longest_row, length);
}

/* Lists what the light pivots subtract from row i, which was placed last. */
static void list_multiply_adds(const struct builder *builder, int32_t i) {
  const struct lean *lean = builder->lean;
  const struct row_lists *lists = builder->fill->rows;
  const int32_t *positions = builder->fill->positions, *place = builder->place;
  for (int32_t e = lists[i].lower; e < lists[i].upper; ++e) {
    const int32_t k = positions[e], lower = place[k];
    if (builder->stage[k] == HEAVY) continue;
    struct stage *next = &lean->stages[builder->stage[k] + 1];
    struct multiply_add *own = lean->multiply_adds + next->multiply_add;
    const int32_t *upper = positions + lists[k].upper, *end = positions + lists[k + 1].lower;
    lean->multipliers[next->multiplier++] = lower;
    next->multiply_add += (int32_t)(end - upper);
    for (; upper < end; ++upper)
      *own++ = (struct multiply_add){place[lean->columns[*upper]], lower, *upper};
  }
}

/* Only heavy columns are asked, and all that a heavy pivot updates is heavy. */
static void find_nested_columns(struct lean *lean) {
  for (int32_t p = lean->n - 1; p >= lean->light_count; --p) {
    const int32_t k = lean->pivots[p];
    struct lean_column *own = &lean->by_pivot[k];
    const int32_t size = own->lower.end - own->lower.begin;
    bool nests = size > 0 && lean->rows[own->lower.begin] == k + 1 &&
                 own[1].lower.end - own[1].lower.begin == size - 1;
    for (int32_t i = 1; nests && i < size; ++i)
      nests = lean->rows[own->lower.begin + i] == lean->rows[own[1].lower.begin + i - 1];
    own->nested = nests ? own[1].nested + 1 : 1;
  }
}

static ilium_status build(const struct builder *builder) {
  struct lean *lean = builder->lean;
  if (!builder->stage || !builder->above || !builder->place || !lean->rows || !lean->columns ||
      !lean->arrivals || !lean->by_pivot || !lean->pivots || !lean->upper_spans)
    return OUT_OF_MEMORY(builder->context);
  assign_stages(builder);
  TRY(size_stages(builder));
  list_pivots(builder);
  TRY(lay_out(builder));
  for (int32_t i = 0; i < lean->n; ++i) {
    place_row(builder, i);
    list_multiply_adds(builder, i);
  }
  find_nested_columns(lean);
  return ILIUM_OK;
}

ilium_status lean_build(struct context *context, const struct pattern *rows,
                        const struct sequence *sequence, struct row_fill *fill, struct lean *lean) {
  const int32_t n = rows->n;
  *lean = (struct lean){.n = n,
                        .rows = NEW(context, int32_t, fill->entries - n),
                        .columns = NEW(context, int32_t, fill->entries - n),
                        .arrivals = NEW(context, struct arrival, rows->starts[n]),
                        .by_pivot = NEW_ZEROED(context, struct lean_column, n),
                        .pivots = NEW(context, int32_t, n),
                        .upper_spans = NEW(context, struct span, sequence->component_count + 1)};
  const struct builder builder = {.context = context,
                                  .rows = rows,
                                  .sequence = sequence,
                                  .fill = fill,
                                  .lean = lean,
                                  .stage = NEW_ZEROED(context, int32_t, n),
                                  .above = NEW_ZEROED(context, int32_t, n),
                                  .place = NEW(context, int32_t, n)};
  const ilium_status status = build(&builder);
  memory_free(builder.stage);
  memory_free(builder.above);
  memory_free(builder.place);
  return status;
}

/* Rows come in order, so an entry's mirror image is the next one left in its row. */
static bool list_mirrors(const struct pattern *rows, bool with_diagonal, int32_t *next,
                         struct lean *lean) {
  for (int32_t i = 0; i < rows->n; ++i) next[i] = (int32_t)rows->starts[i];
  for (int32_t i = 0; i < rows->n; ++i)
    for (int32_t e = next[i]; e < rows->starts[i + 1]; ++e) {
      const int32_t j = rows->indices[e], facing = j == i ? e : next[j]++;
      if (j < i || facing == rows->starts[j + 1] || rows->indices[facing] != i) return false;
      if (j != i || with_diagonal) lean->mirrors[lean->mirror_count++] = (struct mirror){e, facing};
    }
  return true;
}

ilium_status lean_find_mirrors(struct context *context, const struct pattern *rows,
                               bool with_diagonal, struct lean *lean) {
  int32_t *next = NEW(context, int32_t, rows->n);
  lean->mirrors = NEW(context, struct mirror, (rows->starts[rows->n] + rows->n) / 2);
  const bool allocated = next && lean->mirrors;
  if (!allocated || !list_mirrors(rows, with_diagonal, next, lean)) {
    memory_free(lean->mirrors);
    lean->mirrors = NULL;
  }
  memory_free(next);
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}
