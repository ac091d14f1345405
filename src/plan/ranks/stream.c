#include "plan/ranks/stream.h"

#include "support/memory.h"

#include <string.h>

static int32_t border_of(const struct spread_child *child) {
  return child->grid.size - child->grid.pivots;
}

ilium_status stream_allocate(struct context *context, const struct share *share,
                             struct stream *stream) {
  int64_t picks = 0, rows = 0;
  for (int32_t s = 0; s < share->front_count; ++s) {
    const struct spread_front *front = &share->fronts[s];
    int64_t borders = 0;
    for (int32_t c = 0; c < front->child_count; ++c)
      borders += border_of(&share->children[front->first_child + c]);
    picks = MAX(picks, borders);
    rows = MAX(rows, (int64_t)front->grid.blocks * front->grid.width);
  }
  *stream = (struct stream){.share = share};
  if (picks + rows > INT32_MAX)
    return FAIL(context, ILIUM_RESOURCES,
                "the children of one front have 2^31 rows; use another ordering, or one rank");
  stream->child_places = NEW(context, int32_t, picks);
  stream->sum_places = NEW(context, int32_t, picks);
  stream->parent_places = NEW(context, int32_t, picks + rows);
  stream->runs = NEW(context, struct run, picks);
  stream->heads = NEW(context, int32_t, rows);
  stream->marks = NEW(context, int32_t, rows);
  const bool allocated = stream->child_places && stream->sum_places && stream->parent_places &&
                         stream->runs && stream->heads && stream->marks;
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}

void stream_free(struct stream *stream) {
  void *const arrays[] = {stream->child_places, stream->sum_places, stream->parent_places,
                          stream->runs,         stream->heads,      stream->marks};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  *stream = (struct stream){0};
}

struct tally {
  int32_t picks, runs;
};

/* Rows first .. end of a child's border, which lie in one of its blocks and one of its parent's. */
struct row_span {
  int32_t first, end;
  bool has_rows, has_columns; /* that belong to the stream */
};

static void list_span(struct stream *stream, int32_t c, struct row_span span, struct tally *tally) {
  const struct spread_child *child = &stream->share->children[c];
  const struct process_grid *grid = &child->grid;
  const int32_t *rows = stream->share->parent_rows + child->rows;
  const bool skips_diagonal = span.has_rows && stream->side == UPPER;
  for (int32_t i = span.first; span.has_columns && i < span.end; ++i) {
    const int32_t pick = tally->picks + span.has_rows * (i - span.first) + skips_diagonal;
    stream->runs[tally->runs] = (struct run){c, i, pick, 0, stream->heads[rows[i]]};
    stream->heads[rows[i]] = tally->runs++;
  }
  if (!span.has_rows) return;
  const int32_t own_shift =
      grid->group.count > 1 ? stacked_row(grid, grid->pivots + span.first) - span.first : 0;
  const int32_t parent_shift =
      stacked_row(&stream->front->grid, rows[span.first]) - rows[span.first];
  int32_t *own = stream->child_places + tally->picks,
          *parent = stream->parent_places + tally->picks;
  for (int32_t i = span.first; i < span.end; ++i) {
    *own++ = i + own_shift;
    *parent++ = rows[i] + parent_shift;
  }
  tally->picks += span.end - span.first;
}

/* A rank lists a stream for every other of its group, so it goes by spans, and skips most. */
static void list_child(struct stream *stream, int32_t c, int32_t source, struct cell target,
                       struct tally *tally) {
  const struct spread_child *child = &stream->share->children[c];
  const struct process_grid *grid = &child->grid, *parent = &stream->front->grid;
  const int32_t *rows = stream->share->parent_rows + child->rows, first = tally->runs;
  const struct cell cell = grid_cell(grid, stream->side, source);
  for (int32_t i = 0, end = 0; i < border_of(child); i = end) {
    const int32_t from = block_of(grid, grid->pivots + i), to = block_of(parent, rows[i]);
    const bool has_row = from % grid->rows == cell.row;
    const bool has_column = from % grid->columns == cell.column;
    end = block_begin(grid, from) + block_size(grid, from) - grid->pivots;
    if (!has_row && !has_column) continue;
    end = i + count_below(rows + i, end - i, block_begin(parent, to) + block_size(parent, to));
    const bool wants_column = target.column == ALL_COLUMNS || to % parent->columns == target.column;
    list_span(stream, c,
              (struct row_span){i, end, has_row && to % parent->rows == target.row,
                                has_column && wants_column},
              tally);
  }
  for (int32_t r = first; r < tally->runs; ++r) stream->runs[r].end = tally->picks;
}

static void list_distinct(struct stream *stream, int32_t row, int32_t picks) {
  const struct process_grid *grid = &stream->front->grid;
  const int32_t height = stacked_before(grid, row, grid->blocks);
  int32_t *places = stream->parent_places, *marks = stream->marks, end = picks;
  memset(marks, 0, sizeof *marks * (size_t)height);
  for (int32_t k = 0; k < picks; ++k) marks[places[k]] = 1;
  for (int32_t place = 0; place < height; ++place) {
    if (!marks[place]) continue;
    marks[place] = end - picks;
    places[end++] = place;
  }
  for (int32_t k = 0; k < picks; ++k) stream->sum_places[k] = marks[places[k]];
  stream->first_distinct = picks;
  stream->sum = (struct run){.end = end, .next = NO_RUN};
}

void stream_open(struct stream *stream, const struct spread_front *front, int side, int32_t source,
                 struct cell target) {
  struct tally tally = {0, 0};
  stream->front = front;
  stream->side = side;
  for (int32_t j = 0; j < front->grid.size; ++j) stream->heads[j] = NO_RUN;
  for (int32_t c = front->first_child + front->child_count - 1; c >= front->first_child; --c)
    if (group_has(stream->share->children[c].grid.group, source))
      list_child(stream, c, source, target, &tally);
  list_distinct(stream, target.row, tally.picks);
  stream->column = -1;
  stream_advance(stream);
}

static void measure_column(struct stream *stream) {
  int64_t apart = 0;
  stream->sum.first = stream->sum.end;
  for (const struct run *run = first_run(stream); run; run = next_run(stream, run)) {
    if (run->first == run->end) continue;
    apart += run->end - run->first;
    stream->sum.first =
        MIN(stream->sum.first, stream->first_distinct + stream->sum_places[run->first]);
  }
  stream->summed = stream->sum.end - stream->sum.first < apart;
  stream->length = (int32_t)MIN(apart, stream->sum.end - stream->sum.first);
}

void stream_advance(struct stream *stream) {
  for (stream->length = 0; stream->length == 0;) {
    if (++stream->column == stream->front->grid.size) return;
    if (stream->heads[stream->column] != NO_RUN) measure_column(stream);
  }
}
