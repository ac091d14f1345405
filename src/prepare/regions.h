/* Shortest-path searches mostly stay near their start, so threads can run them side by side in
 * separate regions of the graph: the Voronoi cells of some scattered seeds. Each round has other
 * seeds, for what lay on a border before.
 *
 * The regions depend on the pattern alone, so the result is the same on any number of threads. */
#ifndef ILIUM_PREPARE_REGIONS_H
#define ILIUM_PREPARE_REGIONS_H

#include "matrix/matrix.h"

enum { REGION_ROUNDS = 3, MOST_REGIONS = 16 };

struct partition {
  uint8_t *region_of; /* by index; MOST_REGIONS for one that no seed reaches */
  int32_t *order;     /* region by region, each breadth first */
  int32_t starts[MOST_REGIONS + 1];
};

struct regions {
  const struct pattern *lists; /* whose regions are yet to be found, or NULL */
  int count, rounds;           /* no rounds where the graph is too small to be worth it */
  struct partition partitions[REGION_ROUNDS];
};

/* Places begin .. end of a partition's order. Without a partition it holds every index. */
struct region {
  const struct partition *partition;
  int32_t begin, end;
  int number;
};

static inline struct region whole_region(int32_t n) { return (struct region){.end = n}; }

static inline int32_t region_member(const struct region *region, int32_t place) {
  return region->partition ? region->partition->order[place] : place;
}

static inline bool region_holds(const struct region *region, int32_t index) {
  return !region->partition || region->partition->region_of[index] == region->number;
}

/* Finds them unless that is done. The caller frees them, after a failure too. */
ilium_status regions_find(struct context *context, struct regions *regions);
void regions_free(struct regions *regions);

/* Does the work in each region of one round, on the context's threads. */
ilium_status regions_run(struct context *context, const struct regions *regions, int round,
                         void (*work)(const struct region *region, void *argument), void *argument);

#endif
