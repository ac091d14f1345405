/* Building and walking lists of indices on several threads, with results that do not depend on
 * how many there are. */
#ifndef ILIUM_MATRIX_LISTS_H
#define ILIUM_MATRIX_LISTS_H

#include "matrix/matrix.h"

/* Turns the lengths in starts[1 .. n] into starts. */
void lengths_to_starts(int64_t *starts, int32_t n);

void sort_indices(int32_t *indices, int64_t count);

/* Where piece `index` of `count` nearly equal pieces of n items starts. */
static inline int32_t piece_start(int32_t n, int count, int index) {
  return (int32_t)((int64_t)n * index / count);
}

/* The first list of a part, when the lists are cut into `parts` runs of about equal work. Part
 * number `parts` begins at n. */
int32_t pattern_part_start(const struct pattern *pattern, int part, int parts);

/* The threads worth waking for one pass over a pattern. */
int pattern_threads(const struct context *context, const struct pattern *pattern);

/* The first place in a sorted list whose index is at least `index`, or the list's end. */
static inline int64_t pattern_lower_bound(const struct pattern *pattern, int32_t list,
                                          int32_t index) {
  int64_t low = pattern->starts[list], high = pattern->starts[list + 1];
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (pattern->indices[middle] < index)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* The place of an index in a sorted list, or -1. */
static inline int64_t pattern_find(const struct pattern *pattern, int32_t list, int32_t index) {
  const int64_t place = pattern_lower_bound(pattern, list, index);
  return place < pattern->starts[list + 1] && pattern->indices[place] == index ? place : -1;
}

/* For a walk that is at order[k], of `count` lists that may lie anywhere in memory: starts loading
 * those that it will soon reach. Unless it is inlined early, GCC finds that it has no effect. */
__attribute__((always_inline)) static inline void
prefetch_lists(const struct pattern *pattern, const int32_t *order, int32_t k, int32_t count) {
  enum { AHEAD = 8 };
  if (k + 2 * AHEAD >= count) return;
  __builtin_prefetch(&pattern->starts[order[k + 2 * AHEAD]]);
  const int64_t *range = &pattern->starts[order[k + AHEAD]];
  __builtin_prefetch(&pattern->indices[range[0]]);
  __builtin_prefetch(&pattern->indices[range[1]]);
}

/* The same for a walk over all n lists. */
__attribute__((always_inline)) static inline void
pattern_prefetch(const struct pattern *pattern, const int32_t *order, int32_t k) {
  prefetch_lists(pattern, order, k, pattern->n);
}

/* For a walk that is at list i, and looks up each index's own list: starts loading those of the
 * next lists. It pays where neighbours are numbered far apart. `values` may be NULL. */
__attribute__((always_inline)) static inline void
pattern_prefetch_mirrors(const struct pattern *pattern, int32_t i, const char *values,
                         int64_t size) {
  enum { AHEAD = 2 };
  if (i + 2 * AHEAD >= pattern->n) return;
  const int64_t *starts = pattern->starts;
  for (int64_t e = starts[i + 2 * AHEAD]; e < starts[i + 2 * AHEAD + 1]; e++)
    __builtin_prefetch(starts + pattern->indices[e]);
  for (int64_t e = starts[i + AHEAD]; e < starts[i + AHEAD + 1]; e++) {
    const int64_t *list = starts + pattern->indices[e], middle = (list[0] + list[1]) / 2;
    __builtin_prefetch(pattern->indices + middle);
    if (values) __builtin_prefetch(values + middle * size);
  }
}

/* A stable counting sort of items into n lists, with the items cut into consecutive parts. Each
 * part counts its items in its own cursors; once settled, those give each item's place. */
struct buckets {
  int32_t n;
  int parts, threads;
  int64_t *cursors;
};

ilium_status buckets_create(struct context *context, int32_t n, int64_t items,
                            struct buckets *buckets);

static inline int64_t *buckets_cursors(const struct buckets *buckets, int part) {
  return buckets->cursors + (int64_t)part * buckets->n;
}

/* Turns counts into places, and writes the n + 1 starts of the lists. */
void buckets_settle(const struct buckets *buckets, int64_t *starts);

void buckets_free(struct buckets *buckets);

#endif
