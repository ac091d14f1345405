/* Lists of indices: cutting them into parts, sorting items into them, and transposing them. */
#include "matrix/lists.h"

#include "support/memory.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Up to this length an insertion sort beats qsort, which calls a function for each comparison. */
enum { SHORT_LIST = 64 };

void lengths_to_starts(int64_t *starts, int32_t n) {
  starts[0] = 0;
  for (int32_t i = 0; i < n; i++) starts[i + 1] += starts[i];
}

static int compare_indices(const void *a, const void *b) {
  const int32_t first = *(const int32_t *)a, second = *(const int32_t *)b;
  return (first > second) - (first < second);
}

void sort_indices(int32_t *indices, int64_t count) {
  if (count > SHORT_LIST) {
    qsort(indices, (size_t)count, sizeof *indices, compare_indices);
    return;
  }
  for (int64_t sorted = 1; sorted < count; sorted++) {
    const int32_t index = indices[sorted];
    int64_t k = sorted;
    for (; k > 0 && indices[k - 1] > index; k--) indices[k] = indices[k - 1];
    indices[k] = index;
  }
}

int32_t pattern_part_start(const struct pattern *pattern, int part, int parts) {
  const int64_t work_before = (pattern->starts[pattern->n] + pattern->n) * part / parts;
  int32_t low = 0, high = pattern->n;
  while (low < high) {
    const int32_t middle = low + (high - low) / 2;
    if (pattern->starts[middle] + middle < work_before)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

int pattern_threads(const struct context *context, const struct pattern *pattern) {
  return context_threads_for(context, pattern->starts[pattern->n] + pattern->n);
}

/* There are few enough parts that the cursors never outnumber the items and lists. */
ilium_status buckets_create(struct context *context, int32_t n, int64_t items,
                            struct buckets *buckets) {
  const int threads = context_threads_for(context, items);
  const int parts = (int)MIN(threads, 1 + items / MAX(n, 1));
  *buckets = (struct buckets){n, parts, threads, NEW(context, int64_t, (int64_t)parts * n)};
  if (!buckets->cursors) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(buckets->threads)
  for (int part = 0; part < parts; part++)
    memset(buckets_cursors(buckets, part), 0, (size_t)n * sizeof(int64_t));
  return ILIUM_OK;
}

void buckets_settle(const struct buckets *buckets, int64_t *starts) {
#pragma omp parallel for num_threads(buckets->threads)
  for (int32_t i = 0; i < buckets->n; i++) {
    int64_t length = 0;
    for (int part = 0; part < buckets->parts; part++) length += buckets_cursors(buckets, part)[i];
    starts[i + 1] = length;
  }
  lengths_to_starts(starts, buckets->n);
#pragma omp parallel for num_threads(buckets->threads)
  for (int32_t i = 0; i < buckets->n; i++) {
    int64_t place = starts[i];
    for (int part = 0; part < buckets->parts; part++) {
      const int64_t count = buckets_cursors(buckets, part)[i];
      buckets_cursors(buckets, part)[i] = place;
      place += count;
    }
  }
}

void buckets_free(struct buckets *buckets) {
  memory_free(buckets->cursors);
  *buckets = (struct buckets){0};
}

static void transpose_through(const struct buckets *buckets, const struct pattern *pattern,
                              struct pattern *transposed, int64_t *origins) {
  const int parts = buckets->parts;
#pragma omp parallel for num_threads(buckets->threads)
  for (int part = 0; part < parts; part++) {
    int64_t *counts = buckets_cursors(buckets, part);
    const int64_t end = pattern->starts[pattern_part_start(pattern, part + 1, parts)];
    for (int64_t e = pattern->starts[pattern_part_start(pattern, part, parts)]; e < end; e++)
      counts[pattern->indices[e]]++;
  }
  buckets_settle(buckets, transposed->starts);
#pragma omp parallel for num_threads(buckets->threads)
  for (int part = 0; part < parts; part++) {
    int64_t *cursors = buckets_cursors(buckets, part);
    const int32_t end = pattern_part_start(pattern, part + 1, parts);
    for (int32_t i = pattern_part_start(pattern, part, parts); i < end; i++)
      for (int64_t e = pattern->starts[i], stop = pattern->starts[i + 1]; e < stop; e++) {
        const int64_t place = cursors[pattern->indices[e]]++;
        transposed->indices[place] = i;
        if (origins) origins[place] = e;
      }
  }
}

ilium_status pattern_transpose(struct context *context, const struct pattern *pattern,
                               struct pattern *transposed, int64_t **origins) {
  const int32_t n = pattern->n;
  const int64_t entries = pattern->starts[n];
  struct buckets buckets = {0};
  *transposed = (struct pattern){n, NEW(context, int64_t, n + 1), NEW(context, int32_t, entries)};
  int64_t *places = origins ? NEW(context, int64_t, entries) : NULL;
  const ilium_status status = transposed->starts && transposed->indices && (places || !origins)
                                  ? buckets_create(context, n, entries, &buckets)
                                  : OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) {
    transpose_through(&buckets, pattern, transposed, places);
  } else {
    pattern_free(transposed);
    memory_free(places);
    places = NULL;
  }
  if (origins) *origins = places;
  buckets_free(&buckets);
  return status;
}

void pattern_free(struct pattern *pattern) {
  if (!pattern) return;
  memory_free(pattern->starts);
  memory_free(pattern->indices);
  *pattern = (struct pattern){0};
}
