#include "schedule/container.h"

#include <math.h>

ilium_status container_hold(struct context *context, struct container *container, int32_t task,
                            double rank) {
  return heap_push(context, &container->waiting, (struct heap_entry){.key = rank, .item = task});
}

bool container_is_empty(const struct container *container) { return container->waiting.count == 0; }

double container_best_rank(const struct container *container) {
  return container_is_empty(container) ? -INFINITY : container->waiting.entries[0].key;
}

int32_t container_best(const struct container *container) {
  return container->waiting.entries[0].item;
}

int32_t container_take(struct container *container) { return heap_pop(&container->waiting).item; }

int32_t container_merge(const struct task_graph *graph, const struct prioritizer *prioritizer,
                        int32_t task, int32_t max_depth) {
  int64_t depth = graph->tasks[task].depth;
  for (int32_t next = prioritizer->next[task]; next != NO_TASK; next = prioritizer->next[task]) {
    const bool waits_only_for_its_turn = prioritizer->waiting[next] == 1;
    depth += graph->tasks[next].depth;
    if (!waits_only_for_its_turn || depth > max_depth) break;
    task = next;
  }
  return task;
}

void container_free(struct container *container) { heap_free(&container->waiting); }
