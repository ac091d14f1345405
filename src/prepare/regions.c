#include "prepare/regions.h"

#include "matrix/lists.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/uniform.h"

#include <math.h>
#include <string.h>

/* Searches reach up to a few thousand indices, which a region must dwarf. */
enum { LEAST_REGION = 1 << 15, NO_REGION = MOST_REGIONS };

/* One breadth-first search from all seeds. It does not pass through a dense list, which would bring
 * everything near. Gives the length of the queue. */
static int32_t grow_cells(const struct pattern *lists, int round, int count, uint8_t *region_of,
                          int32_t *queue) {
  enum { AHEAD = 16 };
  const int64_t dense = (int64_t)(10 * sqrt(lists->n));
  int32_t tail = 0;
  memset(region_of, NO_REGION, (size_t)lists->n);
  for (int number = 0; number < count; number++) {
    const int32_t seed = (int32_t)(scrambled(round * MOST_REGIONS + number) % lists->n);
    if (region_of[seed] == NO_REGION) region_of[queue[tail++] = seed] = (uint8_t)number;
  }
  for (int32_t head = 0; head < tail; head++) {
    if (head + AHEAD < tail) pattern_prefetch(lists, queue, head);
    const int64_t begin = lists->starts[queue[head]], end = lists->starts[queue[head] + 1];
    const uint8_t number = region_of[queue[head]];
    for (int64_t e = begin; e < end && end - begin <= dense; e++)
      if (region_of[lists->indices[e]] == NO_REGION)
        region_of[queue[tail++] = lists->indices[e]] = number;
  }
  return tail;
}

static void sort_by_region(const int32_t *queue, int32_t length, struct partition *partition) {
  int32_t places[MOST_REGIONS];
  for (int32_t k = 0; k < length; k++) partition->starts[partition->region_of[queue[k]] + 1]++;
  for (int number = 0; number < MOST_REGIONS; number++)
    partition->starts[number + 1] += places[number] = partition->starts[number];
  for (int32_t k = 0; k < length; k++)
    partition->order[places[partition->region_of[queue[k]]]++] = queue[k];
}

ilium_status regions_find(struct context *context, struct regions *regions) {
  const struct pattern *lists = regions->lists;
  if (!lists) return ILIUM_OK;
  const int64_t n = lists->n;
  *regions = (struct regions){.count = (int)MIN(MOST_REGIONS, n / LEAST_REGION)};
  if (regions->count < 4) return ILIUM_OK;
  for (int round = 0; round < REGION_ROUNDS; round++) {
    struct partition *partition = &regions->partitions[round];
    partition->region_of = NEW(context, uint8_t, n);
    partition->order = NEW(context, int32_t, n);
    if (!partition->region_of || !partition->order) return OUT_OF_MEMORY(context);
  }
  int32_t *queues = NEW(context, int32_t, REGION_ROUNDS * n);
  if (!queues) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(context->threads)
  for (int round = 0; round < REGION_ROUNDS; round++) {
    struct partition *partition = &regions->partitions[round];
    int32_t *queue = queues + round * n;
    sort_by_region(queue, grow_cells(lists, round, regions->count, partition->region_of, queue),
                   partition);
  }
  memory_free(queues);
  regions->rounds = REGION_ROUNDS;
  return context_poll(context);
}

void regions_free(struct regions *regions) {
  for (int round = 0; round < REGION_ROUNDS; round++) {
    memory_free(regions->partitions[round].region_of);
    memory_free(regions->partitions[round].order);
  }
  *regions = (struct regions){0};
}

/* They go in waves, between which the caller may cancel. */
ilium_status regions_run(struct context *context, const struct regions *regions, int round,
                         void (*work)(const struct region *region, void *argument),
                         void *argument) {
  const struct partition *partition = &regions->partitions[round];
  const int wave = 4 * context->threads;
  for (int first = 0; first < regions->count; first += wave) {
#pragma omp parallel for schedule(dynamic) num_threads(context->threads)
    for (int number = first; number < MIN(regions->count, first + wave); number++)
      work(&(struct region){partition, partition->starts[number], partition->starts[number + 1],
                            number},
           argument);
    TRY(context_poll(context));
  }
  return ILIUM_OK;
}
