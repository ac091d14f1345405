/* A binary heap that gives up its highest key first, and of equal keys the lowest item. */
#ifndef ILIUM_SCHEDULE_HEAP_H
#define ILIUM_SCHEDULE_HEAP_H

#include "support/context.h"

struct heap_entry {
  double key;
  int32_t item, amount;
};

struct heap {
  struct heap_entry *entries; /* entries[0] is the top */
  int64_t count, capacity;
};

ilium_status heap_push(struct context *context, struct heap *heap, struct heap_entry entry);
struct heap_entry heap_pop(struct heap *heap);
void heap_free(struct heap *heap);

#endif
