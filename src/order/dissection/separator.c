/* What all ways of finding a separator share. */
#include "order/dissection/separator.h"

#include <string.h>

bool separator_take(struct workspace *workspace, int32_t n, struct separator *separator) {
  *separator = (struct separator){0};
  separator->sides = TAKE(workspace, uint8_t, n);
  separator->middle = TAKE(workspace, int32_t, n);
  return !has_failed(workspace);
}

void separator_tally(const struct graph *graph, struct separator *separator) {
  const uint8_t *sides = separator->sides;
  int32_t count = 0, right = 0, middle = 0;
  for (int32_t v = 0; v < graph->n; v++) {
    const int32_t weight = graph->vertices[v].weight;
    separator->middle[count] = v;
    count += sides[v] >> 1;
    right += weight * (sides[v] & 1);
    middle += weight * (sides[v] >> 1);
  }
  separator->middle_count = count;
  separator->weights[LEFT] = graph->weight - right - middle;
  separator->weights[RIGHT] = right;
  separator->weights[MIDDLE] = middle;
}

void separator_copy(int32_t n, const struct separator *from, struct separator *to) {
  memcpy(to->sides, from->sides, (size_t)n);
  memcpy(to->middle, from->middle, (size_t)from->middle_count * sizeof *to->middle);
  memcpy(to->weights, from->weights, sizeof to->weights);
  to->middle_count = from->middle_count;
}

void separator_keep_better(int32_t n, const struct separator *candidate, struct separator *best) {
  if (separator_cost(candidate->weights) < separator_cost(best->weights))
    separator_copy(n, candidate, best);
}
