#include "values.h"

#include "support/scalar.h"

enum { FIRST_CAPACITY = 4096, ROWS_AT_ONCE = 256, NOT_IN_FRONT = -1 };
enum { LINE = 64 / sizeof(scalar), LINES_AHEAD = 32 };

struct collector {
  struct context *context;
  struct entries *entries;
  int64_t capacity;
  double scale;
  bool failed;
};

static void collect(struct collector *to, int64_t row, int64_t column, scalar value) {
  struct entries *entries = to->entries;
  if (entries->count == to->capacity && !to->failed) {
    to->capacity = MAX(2 * to->capacity, FIRST_CAPACITY);
    to->failed = entries_resize(to->context, SCALAR_TYPE, to->capacity, entries) != ILIUM_OK;
  }
  if (to->failed) return;
  entries->rows[entries->count] = (int32_t)row;
  entries->columns[entries->count] = (int32_t)column;
  ((scalar *)entries->values)[entries->count++] = scaled(value, to->scale);
}

/* The first nonzero from `at` on, or else `count`. Nearly all is fill, which this passes over a
 * cache line at a time, whatever the blocks. */
static int64_t next_nonzero(const scalar *values, int64_t at, int64_t count) {
  for (; at + LINE <= count; at += LINE) {
    const real *parts = (const real *)(values + at);
    if (at + LINES_AHEAD * LINE < count) __builtin_prefetch(values + at + LINES_AHEAD * LINE);
    real sum = 0;
    for (int k = 0; k < LINE * (1 + IS_COMPLEX); ++k) sum += fabs(parts[k]);
    if (sum != 0) break;
  }
  while (at < count && values[at] == 0) ++at;
  return at;
}

static void scan_lower(const struct host_blocks *blocks, int32_t k, struct collector *to) {
  const struct strip lower = lower_strip(blocks, k);
  if (lower.height == 0) return;
  const scalar *values = lower.values;
  const int64_t size = (int64_t)lower.height * supernode_width(blocks, k);
  int64_t at = next_nonzero(values, 0, size);
  while (at < size) {
    const int64_t column = at / lower.height, end = (column + 1) * lower.height;
    const int_t *index = lower.index;
    for (int64_t top = end - lower.height; at < end; at = next_nonzero(values, at + 1, size)) {
      for (; at >= top + index[1]; index += LB_DESCRIPTOR + index[1]) top += index[1];
      collect(to, index[LB_DESCRIPTOR + at - top], blocks->firsts[k] + column, values[at]);
    }
  }
}

static void scan_upper(const struct host_blocks *blocks, int32_t k, struct collector *to) {
  const struct strip upper = upper_strip(blocks, k);
  const scalar *values = upper.values;
  const int_t *index = upper.index;
  const int64_t end_row = blocks->firsts[k + 1];
  for (int32_t b = 0; b < upper.block_count; ++b) {
    const int64_t size = index[1];
    for (int64_t at = next_nonzero(values, 0, size), j = -1, end = 0; at < size;
         at = next_nonzero(values, at + 1, size)) {
      while (end <= at) end += end_row - index[UB_DESCRIPTOR + ++j];
      collect(to, end_row - (end - at), blocks->firsts[index[0]] + j, values[at]);
    }
    values += size;
    index += UB_DESCRIPTOR + supernode_width(blocks, index[0]);
  }
}

bool TYPED(find_entries)(struct context *context, const struct host_blocks *blocks, double scale,
                         int part, int parts, struct entries *entries) {
  struct entries own = {0};
  struct collector to = {context, &own, 0, scale, false};
  for (int64_t k = part; k < blocks->supernodes && !to.failed; k += parts) {
    scan_lower(blocks, (int32_t)k, &to);
    scan_upper(blocks, (int32_t)k, &to);
  }
  *entries = own;
  return !to.failed;
}

/* A piece, as both sides see it. Its pivot p is SuperLU's column first + p, and that has the
 * front's row r at numbers[origin + p * stride + r]. */
struct source {
  const struct places *places;
  const struct front *front;
  const scalar *numbers;
  int64_t origin, stride;
  int32_t supernode, first, count;
  int32_t guess; /* the place in the border at which to look first */
};

/* The front's row for one of SuperLU's. Where the front has none, the factor is zero. */
static inline int32_t row_in_front(struct source *from, int64_t row) {
  const struct front *front = from->front;
  const int32_t position = from->places->position_of[row], size = border_size(front);
  if (position < front->first_pivot + front->pivots)
    return position < front->first_pivot ? NOT_IN_FRONT : position - front->first_pivot;
  const int32_t *border = from->places->borders + front->border;
  int32_t place = from->guess;
  if (place >= size || border[place] != position) place = count_below(border, size, position);
  if (place == size || border[place] != position) return NOT_IN_FRONT;
  from->guess = place + 1;
  return front->border_row + place;
}

static inline scalar entry_of(const struct source *from, int64_t pivot, int32_t row) {
  return row == NOT_IN_FRONT ? 0 : from->numbers[from->origin + pivot * from->stride + row];
}

/* The piece's columns of L in the diagonal block with its pivots, or its rows of U there. */
static void store_diagonal(const struct host_blocks *blocks, struct source *from, int side) {
  const struct strip lower = lower_strip(blocks, from->supernode);
  if (lower.block_count == 0) return;
  const int64_t corner = blocks->firsts[from->supernode], skipped = from->first - corner;
  const int64_t along = side == LOWER ? 1 : lower.height, across = lower.height + 1 - along;
  const double factor = side == LOWER ? 1 : 1 / from->places->scale;
  const scalar *inverses = from->places->inverse_pivots;
  scalar *to = (scalar *)lower.values + skipped * (lower.height + 1);
  for (int64_t i = 0; i < blocks->firsts[from->supernode + 1] - from->first; ++i) {
    const int32_t row = row_in_front(from, from->first + i);
    for (int64_t p = 0; p < MIN(i, from->count); ++p)
      to[i * along + p * across] = scaled(entry_of(from, p, row), factor);
    if (side == UPPER && i < from->count)
      to[i * (along + across)] = scaled(1 / inverses[from->front->first_pivot + row], factor);
  }
}

static void copy_rows(const struct source *from, const int32_t *rows, int count, scalar *to,
                      int64_t height) {
  for (int64_t p = 0; p < from->count; ++p)
    for (int i = 0; i < count; ++i) to[p * height + i] = entry_of(from, p, rows[i]);
}

/* A slice is a range of the rows under the diagonal block. */
static void store_lower(const struct host_blocks *blocks, const struct piece *piece,
                        struct source *from) {
  const struct strip lower = lower_strip(blocks, from->supernode);
  if (lower.block_count == 0) return;
  const int64_t top = has_diagonal_block(blocks, from->supernode) ? lower.index[1] : 0;
  const int64_t begin = top + (lower.height - top) * piece->slice / piece->slices;
  const int64_t end = top + (lower.height - top) * (piece->slice + 1) / piece->slices;
  scalar *to = (scalar *)lower.values +
               (from->first - blocks->firsts[from->supernode]) * (int64_t)lower.height;
  const int_t *index = lower.index;
  int32_t rows[ROWS_AT_ONCE];
  int count = 0;
  for (int64_t i = begin, block_top = 0; i < end; ++i) {
    for (; i >= block_top + index[1]; index += LB_DESCRIPTOR + index[1]) block_top += index[1];
    rows[count++] = row_in_front(from, index[LB_DESCRIPTOR + i - block_top]);
    if (count < ROWS_AT_ONCE && i + 1 < end) continue;
    copy_rows(from, rows, count, to + i + 1 - count, lower.height);
    count = 0;
  }
}

/* A slice is a range of the blocks. Ilium holds U transposed. */
static void store_upper(const struct host_blocks *blocks, const struct piece *piece,
                        struct source *from) {
  const struct strip upper = upper_strip(blocks, from->supernode);
  const int64_t begin = (int64_t)upper.block_count * piece->slice / piece->slices;
  const int64_t end = (int64_t)upper.block_count * (piece->slice + 1) / piece->slices;
  const double factor = 1 / from->places->scale;
  const int_t *index = upper.index;
  scalar *block = upper.values;
  for (int64_t b = 0; b < end; ++b) {
    const int32_t width = supernode_width(blocks, index[0]);
    scalar *to = block;
    for (int32_t j = 0; b >= begin && j < width; ++j) {
      const int64_t top = index[UB_DESCRIPTOR + j], missing = top - from->first;
      if (missing < from->count) {
        const int32_t row = row_in_front(from, blocks->firsts[index[0]] + j);
        for (int64_t p = MAX(missing, 0); p < from->count; ++p)
          to[p - missing] = scaled(entry_of(from, p, row), factor);
      }
      to += blocks->firsts[from->supernode + 1] - top;
    }
    block += index[1];
    index += UB_DESCRIPTOR + width;
  }
}

void TYPED(store_piece)(const struct host_blocks *blocks, const struct places *places,
                        const struct piece *piece, int side, const void *held, int64_t first) {
  const struct front *front = &places->fronts[piece->front];
  const int32_t column = places->columns[front->first_pivot + piece->column];
  struct source from = {.places = places,
                        .front = front,
                        .numbers = held,
                        .origin = front->panels[side] - first +
                                  trapezoid_column(front->stride, places->tile, piece->column),
                        .stride = trapezoid_stride(front->stride, places->tile, piece->column),
                        .supernode = (int32_t)blocks->supernode_of[column],
                        .first = column,
                        .count = piece->count};
  if (piece->slice == 0 && has_diagonal_block(blocks, from.supernode))
    store_diagonal(blocks, &from, side);
  (side == LOWER ? store_lower : store_upper)(blocks, piece, &from);
}

int32_t TYPED(find_zero_pivot)(const struct places *places, int32_t n, double least) {
  const double rounding = 1 - 8 * DBL_EPSILON;
  const scalar *inverses = places->inverse_pivots;
  for (int32_t j = 0; j < n; ++j)
    if (magnitude(inverses[places->position_of[j]]) * least >= rounding) return j + 1;
  return 0;
}
