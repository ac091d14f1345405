/* Column j of L is the matrix's own, joined with the column of each earlier pivot k for which
 * U(k, j) is not zero, and likewise for the rows of U. Once a pivot has met a position that is in
 * both its column and its row, that position passes on all it had: Eisenstat and Liu's symmetric
 * pruning. So a symmetric pattern costs one pass over the words of its factors. */
#include "symbolic/fill.h"

#include "support/memory.h"
#include "support/numbers.h"

#include <stdlib.h>

enum { NONE = -1, FEW_WORDS = 24 };

/* Each earlier pivot waits in the queue of the next position that inherits its list. */
struct waiter {
  int32_t head, next; /* of this position's queue, and after this pivot in the one it waits in */
  int32_t word;       /* of the pivot's other side, counted from its first, where it waits */
  int32_t last;       /* the position that prunes it, or n */
};

struct finder {
  struct context *context;
  struct fill *fill;
  struct pattern given[2]; /* the matrix's entries by pivot and side, as positions */
  struct waiter *waiters[2];
  uint64_t *sum;    /* by word; zero between lists */
  int32_t *touched; /* the words of `sum` that are not zero */
  int32_t touched_count;
};

static uint64_t bits_after(int32_t position) { return ~UINT64_C(1) << position % WORD_BITS; }

/* Counts the entries on the first call, and lists them on the second. */
static void distribute(struct finder *finder, const struct pattern *rows,
                       const struct sequence *sequence, bool listing) {
  for (int32_t row = 0; row < rows->n; ++row) {
    const int32_t i = sequence->row_position[row];
    for (int64_t e = rows->starts[row]; e < rows->starts[row + 1]; ++e) {
      const int32_t j = sequence->column_position[rows->indices[e]];
      struct pattern *given = &finder->given[i < j];
      if (i != j && listing)
        given->indices[--given->starts[MIN(i, j)]] = MAX(i, j);
      else if (i != j)
        ++given->starts[MIN(i, j)];
    }
  }
}

static ilium_status start_side(struct finder *finder, int side) {
  struct context *context = finder->context;
  const int32_t n = finder->fill->n;
  struct pattern *given = &finder->given[side];
  struct triangle *triangle = &finder->fill->sides[side];
  for (int32_t k = 0; k < n; ++k) given->starts[k + 1] += given->starts[k];
  given->indices = NEW(context, int32_t, given->starts[n]);
  triangle->starts = NEW(context, int64_t, n + 1);
  triangle->counts = NEW(context, int32_t, n);
  struct waiter *waiters = finder->waiters[side] = NEW(context, struct waiter, n);
  if (!given->indices || !triangle->starts || !triangle->counts || !waiters)
    return OUT_OF_MEMORY(context);
  triangle->starts[0] = 0;
  for (int32_t k = 0; k < n; ++k) waiters[k].head = NONE;
  TRY(RESERVE(context, triangle->words, triangle->word_capacity, given->starts[n] + 1));
  return RESERVE(context, triangle->bits, triangle->bit_capacity, given->starts[n] + 1);
}

static void add_word(struct finder *finder, int32_t word, uint64_t bits) {
  finder->touched[finder->touched_count] = word;
  finder->touched_count += !finder->sum[word];
  finder->sum[word] |= bits;
}

/* Moves pivot k to the queue of the first position after `done` that inherits from it. */
static void requeue(struct finder *finder, int side, int32_t k, int32_t done) {
  const struct triangle *other = &finder->fill->sides[1 - side];
  struct waiter *waiters = finder->waiters[side];
  if (done >= waiters[k].last) return;
  for (int64_t w; (w = other->starts[k] + waiters[k].word) < other->starts[k + 1];
       ++waiters[k].word) {
    const uint64_t bits =
        other->bits[w] & (other->words[w] == done / WORD_BITS ? bits_after(done) : UINT64_MAX);
    if (!bits) continue;
    const int32_t position = WORD_BITS * other->words[w] + __builtin_ctzll(bits);
    waiters[k].next = waiters[position].head;
    waiters[position].head = k;
    return;
  }
}

static void gather_list(struct finder *finder, int side, int32_t j) {
  const struct pattern *given = &finder->given[side];
  const struct triangle *triangle = &finder->fill->sides[side];
  int32_t *earliest = finder->fill->earliest;
  for (int64_t e = given->starts[j]; e < given->starts[j + 1]; ++e)
    add_word(finder, given->indices[e] / WORD_BITS, UINT64_C(1) << given->indices[e] % WORD_BITS);
  for (int32_t k = finder->waiters[side][j].head, next; k != NONE; k = next) {
    for (int64_t w = triangle->starts[k + 1] - 1;
         w >= triangle->starts[k] && triangle->words[w] >= j / WORD_BITS; --w)
      add_word(finder, triangle->words[w], triangle->bits[w]);
    earliest[j] = MIN(earliest[j], earliest[k]);
    next = finder->waiters[side][k].next;
    requeue(finder, side, k, j);
  }
  finder->sum[j / WORD_BITS] &= bits_after(j);
}

static int descending(const void *a, const void *b) {
  return *(const int32_t *)b - *(const int32_t *)a;
}

/* Lists are gathered from their ends, so they are often in this order already. */
static void sort_descending(int32_t *words, int32_t count) {
  if (count > FEW_WORDS) {
    int32_t sorted = 1;
    while (sorted < count && words[sorted] < words[sorted - 1]) ++sorted;
    if (sorted < count) qsort(words, (size_t)count, sizeof *words, descending);
    return;
  }
  for (int32_t k = 1; k < count; ++k) {
    const int32_t word = words[k];
    int32_t place = k;
    for (; place > 0 && words[place - 1] < word; --place) words[place] = words[place - 1];
    words[place] = word;
  }
}

static ilium_status store_list(struct finder *finder, int side, int32_t j) {
  struct triangle *triangle = &finder->fill->sides[side];
  int64_t end = triangle->starts[j];
  const int64_t most = end + finder->touched_count;
  TRY(RESERVE(finder->context, triangle->words, triangle->word_capacity, most));
  TRY(RESERVE(finder->context, triangle->bits, triangle->bit_capacity, most));
  sort_descending(finder->touched, finder->touched_count);
  triangle->counts[j] = 0;
  while (finder->touched_count > 0) {
    const int32_t word = finder->touched[--finder->touched_count];
    triangle->words[end] = word;
    triangle->bits[end] = finder->sum[word];
    triangle->counts[j] += __builtin_popcountll(finder->sum[word]);
    end += finder->sum[word] != 0;
    finder->sum[word] = 0;
  }
  triangle->starts[j + 1] = end;
  return ILIUM_OK;
}

static int32_t first_common_position(const struct fill *fill, int32_t k) {
  const struct triangle *lower = &fill->sides[0], *upper = &fill->sides[1];
  for (int64_t a = lower->starts[k], b = upper->starts[k];
       a < lower->starts[k + 1] && b < upper->starts[k + 1];) {
    const int32_t down = lower->words[a], across = upper->words[b];
    if (down == across && (lower->bits[a] & upper->bits[b]))
      return WORD_BITS * down + __builtin_ctzll(lower->bits[a] & upper->bits[b]);
    a += down <= across;
    b += across <= down;
  }
  return fill->n;
}

static ilium_status eliminate(struct finder *finder, int32_t j) {
  struct fill *fill = finder->fill;
  fill->earliest[j] = j;
  for (int side = 0; side < 2; ++side) {
    gather_list(finder, side, j);
    TRY(store_list(finder, side, j));
  }
  const int32_t below = fill->sides[0].counts[j], beside = fill->sides[1].counts[j];
  fill->entries += 1 + (int64_t)below + beside;
  fill->multiply_adds += (double)below * beside;
  if (below == 0 || beside == 0) return ILIUM_OK;
  const int32_t last = first_common_position(fill, j);
  for (int side = 0; side < 2; ++side) {
    finder->waiters[side][j].word = 0;
    finder->waiters[side][j].last = last;
    requeue(finder, side, j, j);
  }
  return ILIUM_OK;
}

static ilium_status find(struct finder *finder, const struct pattern *rows,
                         const struct sequence *sequence) {
  struct context *context = finder->context;
  struct fill *fill = finder->fill;
  const int32_t n = rows->n, words = n / WORD_BITS + 1;
  for (int side = 0; side < 2; ++side)
    finder->given[side].starts = NEW_ZEROED(context, int64_t, n + 1);
  finder->sum = NEW_ZEROED(context, uint64_t, words);
  finder->touched = NEW(context, int32_t, words + 1);
  fill->earliest = NEW(context, int32_t, n);
  if (!finder->given[0].starts || !finder->given[1].starts || !finder->sum || !finder->touched ||
      !fill->earliest)
    return OUT_OF_MEMORY(context);
  distribute(finder, rows, sequence, false);
  for (int side = 0; side < 2; ++side) TRY(start_side(finder, side));
  distribute(finder, rows, sequence, true);
  for (int32_t j = 0; j < n; ++j) {
    TRY(eliminate(finder, j));
    TRY(context_poll_at(finder->context, j));
  }
  return ILIUM_OK;
}

ilium_status fill_find(struct context *context, const struct pattern *rows,
                       const struct sequence *sequence, struct fill *fill) {
  struct finder finder = {.context = context, .fill = fill};
  *fill = (struct fill){.n = rows->n};
  const ilium_status status = find(&finder, rows, sequence);
  for (int side = 0; side < 2; ++side) {
    pattern_free(&finder.given[side]);
    memory_free(finder.waiters[side]);
  }
  memory_free(finder.sum);
  memory_free(finder.touched);
  return status;
}

int32_t triangle_list(const struct triangle *triangle, int32_t pivot, int32_t *positions) {
  int32_t count = 0;
  for (int64_t w = triangle->starts[pivot]; w < triangle->starts[pivot + 1]; ++w)
    for (uint64_t bits = triangle->bits[w]; bits; bits &= bits - 1)
      positions[count++] = WORD_BITS * triangle->words[w] + __builtin_ctzll(bits);
  return count;
}

void fill_free(struct fill *fill) {
  for (int side = 0; side < 2; ++side) {
    memory_free(fill->sides[side].starts);
    memory_free(fill->sides[side].words);
    memory_free(fill->sides[side].bits);
    memory_free(fill->sides[side].counts);
  }
  memory_free(fill->earliest);
  *fill = (struct fill){0};
}
