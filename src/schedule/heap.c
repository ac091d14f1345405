#include "schedule/heap.h"

#include "support/memory.h"

static bool comes_first(struct heap_entry a, struct heap_entry b) {
  return a.key > b.key || (a.key == b.key && a.item < b.item);
}

ilium_status heap_push(struct context *context, struct heap *heap, struct heap_entry entry) {
  TRY(RESERVE(context, heap->entries, heap->capacity, heap->count + 1));
  int64_t place = heap->count++;
  for (; place > 0 && comes_first(entry, heap->entries[(place - 1) / 2]); place = (place - 1) / 2)
    heap->entries[place] = heap->entries[(place - 1) / 2];
  heap->entries[place] = entry;
  return ILIUM_OK;
}

struct heap_entry heap_pop(struct heap *heap) {
  struct heap_entry *entries = heap->entries;
  const struct heap_entry top = entries[0], last = entries[--heap->count];
  int64_t place = 0;
  for (int64_t child = 1; child < heap->count; place = child, child = 2 * child + 1) {
    if (child + 1 < heap->count && comes_first(entries[child + 1], entries[child])) ++child;
    if (!comes_first(entries[child], last)) break;
    entries[place] = entries[child];
  }
  entries[place] = last;
  return top;
}

void heap_free(struct heap *heap) {
  memory_free(heap->entries);
  *heap = (struct heap){0};
}
