/* Sizes are summed from the leaves up, and each subtree's places dealt from the roots down. */
#include "order/postorder.h"

#include "matrix/lists.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <string.h>

/* Slot 0 is the parent of the roots. `largest` is a size, and 0 once that child is placed. */
struct slot {
  int32_t largest, room;
};

struct walk {
  struct forest forest;
  bool largest_is_last;
  struct slot *slots;
  int32_t *places, *sizes;
};

/* The next node from k on, up or down, that is shared or else is not. At `end` there is none. */
static inline int32_t next_up(const struct forest *forest, int32_t k, int32_t end, bool shared) {
  if (forest->stretches <= 1 || k == end || forest->shared[k] == shared) return k;
  const uint8_t *found = memchr(forest->shared + k, shared, (size_t)(end - k));
  return found ? (int32_t)(found - forest->shared) : end;
}

static inline int32_t next_down(const struct forest *forest, int32_t k, int32_t end, bool shared) {
  if (forest->stretches <= 1 || k == end || forest->shared[k] == shared) return k;
  const uint8_t *found = memrchr(forest->shared + end + 1, shared, (size_t)(k - end));
  return found ? (int32_t)(found - forest->shared) : end;
}

static void sum_sizes(struct walk walk, int32_t begin, int32_t end, bool shared) {
  for (int32_t k = begin; (k = next_up(&walk.forest, k, end, shared)) < end; k++) {
    struct slot *above = &walk.slots[walk.forest.parent[k] + 1];
    const int32_t size = walk.sizes[k] = walk.slots[k + 1].room + 1;
    above->room += size;
    above->largest = MAX(above->largest, size);
  }
}

static void deal_places(struct walk walk, int32_t begin, int32_t end, bool shared) {
  int32_t *places = walk.places;
  const int32_t *sizes = walk.sizes;
  for (int32_t k = end - 1; (k = next_down(&walk.forest, k, begin - 1, shared)) >= begin; k--) {
    const int32_t parent = walk.forest.parent[k];
    struct slot *above = &walk.slots[parent + 1];
    if (sizes[k] == above->largest) {
      places[k] = places[parent] - (walk.largest_is_last ? 1 : sizes[parent] - sizes[k]);
      above->largest = 0;
    } else {
      places[k] = above->room - 1;
      above->room -= sizes[k];
    }
    walk.slots[k + 1].room = places[k] - (walk.largest_is_last ? walk.slots[k + 1].largest : 0);
  }
}

static void walk_stretches(struct walk walk, void (*step)(struct walk, int32_t, int32_t, bool)) {
  const int count = walk.forest.stretches;
  if (count <= 1) return;
#pragma omp parallel for num_threads(count)
  for (int k = 0; k < count; k++)
    step(walk, piece_start(walk.forest.n, count, k), piece_start(walk.forest.n, count, k + 1),
         false);
}

ilium_status forest_postorder(struct context *context, struct forest forest,
                              enum largest_child largest_child, int32_t *places, int32_t *sizes) {
  struct slot *slots = NEW(context, struct slot, forest.n + 1);
  if (!slots) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(context_threads_for(context, forest.n))
  for (int32_t k = 0; k <= forest.n; k++) slots[k] = (struct slot){0};
  const struct walk walk = {forest, largest_child == LARGEST_CHILD_LAST, slots, places, sizes};
  walk_stretches(walk, sum_sizes);
  sum_sizes(walk, 0, forest.n, true);
  slots[0].largest = 0;
  deal_places(walk, 0, forest.n, true);
  walk_stretches(walk, deal_places);
  memory_free(slots);
  return ILIUM_OK;
}
