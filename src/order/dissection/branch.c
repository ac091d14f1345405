/* A branch is a part with all that another process needs to dissect it as this one would: its
 * vertices' lists in the input, which reach into the separators around it, and its place in the
 * whole. Its vertices are numbered as in the part, and those of the separators after them. */
#include "order/dissection/part.h"

#include "support/memory.h"

#include <string.h>

struct heading {
  struct outline outline;
  struct record record;
  enum bisection bisection;
  int depth;
  int32_t n, reached;
};

/* The arrays that follow the heading. */
struct branch {
  int64_t *starts;
  struct distances *distances;
  int32_t *weights, *indices;
};

static struct branch arrays_after(const struct heading *heading) {
  struct branch branch = {.starts = (int64_t *)(heading + 1)};
  branch.distances = (struct distances *)(branch.starts + heading->n + 1);
  branch.weights = (int32_t *)(branch.distances + heading->n);
  branch.indices = branch.weights + heading->n;
  return branch;
}

/* The order, the separators' sizes by position, and the heaviest's weight. */
static int64_t outcome_length(int32_t n) { return 2 * (int64_t)n + 1; }

static void pack(const struct dissection *dissection, const struct part *part,
                 const int32_t *vertices, int32_t *numbers, struct heading *heading) {
  const struct pattern *input = dissection->input;
  const int32_t n = part->graph.n;
  *heading = (struct heading){
      dissection->outline, part->record, dissection->request->bisection, part->depth, n, n};
  heading->outline.origin += part->first;
  const struct branch branch = arrays_after(heading);
  memset(numbers, -1, sizeof *numbers * (size_t)input->n);
  for (int32_t v = 0; v < n; v++) numbers[vertices[v]] = v;
  int64_t end = branch.starts[0] = 0;
  for (int32_t v = 0; v < n; v++) {
    prefetch_lists(input, vertices, v, n);
    for (int64_t e = input->starts[vertices[v]]; e < input->starts[vertices[v] + 1]; e++) {
      int32_t *number = &numbers[input->indices[e]];
      if (*number < 0) *number = heading->reached++;
      branch.indices[end++] = *number;
    }
    branch.starts[v + 1] = end;
    branch.weights[v] = part->graph.vertices[v].weight;
    branch.distances[v] = part->record.level_credit > 0 ? dissection->distances[part->labels[v]]
                                                        : (struct distances){{0}};
  }
}

bool hand_over(struct workspace *workspace, struct dissection *dissection, const struct part *part,
               int helpers) {
  const struct pattern *input = dissection->input;
  const struct workspace_mark mark = workspace->top;
  const int32_t n = part->graph.n;
  int32_t *numbers = TAKE(workspace, int32_t, input->n), *vertices = part->labels;
  int32_t *originals = TAKE(workspace, int32_t, n);
  int64_t bytes = sizeof(struct heading) + sizeof(int64_t) +
                  n * (int64_t)(sizeof(int64_t) + sizeof(struct distances) + sizeof(int32_t));
  for (int32_t v = 0; originals && v < n; v++) {
    const int64_t *range = &input->starts[originals[v] = dissection->vertex_of_label[vertices[v]]];
    bytes += (range[1] - range[0]) * (int64_t)sizeof(int32_t);
  }
  struct heading *heading = workspace_take(workspace, bytes);
  workspace->top = mark;
  if (has_failed(workspace)) return false;
  pack(dissection, part, originals, numbers, heading);
  memcpy(vertices, originals, sizeof *vertices * (size_t)n);
  struct crew *crew = dissection->request->crew;
  dissection->loans[dissection->loan_count++] =
      (struct loan){crew->hand(crew, helpers, heading, bytes), part->first, n, vertices};
  return true;
}

/* An outcome arrives in its part's range of a store, which nothing else uses. */
void take_back(struct dissection *dissection) {
  struct crew *crew = dissection->request->crew;
  while (dissection->loan_count > 0) {
    const struct loan *loan = &dissection->loans[--dissection->loan_count];
    int32_t *outcome = (int32_t *)(dissection->stores[0].vertices + loan->first);
    _Static_assert(sizeof(struct vertex) >= 3 * sizeof(int32_t), "the part's store has room");
    if (!crew->collect(crew, loan->helper, outcome,
                       outcome_length(loan->n) * (int64_t)sizeof *outcome))
      dissection->team.failed = dissection->team.cancelled = true;
    if (dissection->team.failed) continue;
    for (int32_t k = 0; k < loan->n; k++) {
      dissection->order[loan->first + k] = loan->vertices[outcome[k]];
      dissection->separator_sizes[loan->first + k] = outcome[loan->n + k];
    }
    dissection->heaviest_separator =
        MAX(dissection->heaviest_separator, outcome[2 * (int64_t)loan->n]);
  }
}

static struct part unpack(struct dissection *dissection, const struct heading *heading) {
  const struct branch branch = arrays_after(heading);
  struct part part = part_at(dissection, heading->depth, 0, 0);
  struct graph *graph = &part.graph;
  graph->n = heading->n;
  part.record = heading->record;
  for (int32_t v = 0; v < graph->n; v++) {
    const int64_t start = graph->entries;
    for (int64_t e = branch.starts[v]; e < branch.starts[v + 1]; e++)
      if (branch.indices[e] < graph->n) graph->neighbours[graph->entries++] = branch.indices[e];
    graph->vertices[v] =
        (struct vertex){start, (int32_t)(graph->entries - start), branch.weights[v]};
    graph->weight += branch.weights[v];
    part.labels[v] = dissection->vertex_of_label[v] = v;
    dissection->distances[v] = branch.distances[v];
    dissection->separator_sizes[v] = 0;
  }
  return part;
}

ilium_status dissect_branch(struct context *context, struct crew *crew, const void *packed,
                            int32_t **outcome, int64_t *bytes) {
  const struct heading *heading = packed;
  const struct branch branch = arrays_after(heading);
  const int64_t n = heading->n;
  const struct pattern input = {heading->reached, branch.starts, branch.indices};
  const struct dissection_request request = {.bisection = heading->bisection, .crew = crew};
  *bytes = outcome_length(heading->n) * (int64_t)sizeof **outcome;
  *outcome = NEW(context, int32_t, outcome_length(heading->n));
  if (!*outcome) return OUT_OF_MEMORY(context);
  struct dissection dissection = {
      .input = &input, .request = &request, .outline = heading->outline, .order = *outcome};
  const ilium_status status = dissection_allocate(context, heading->n, &dissection);
  if (status == ILIUM_OK) {
    const struct part part = unpack(&dissection, heading);
#pragma omp parallel num_threads(dissection.team.size)
#pragma omp master
    dissect(&dissection, part, true);
    take_back(&dissection);
    memcpy(*outcome + n, dissection.separator_sizes, sizeof **outcome * (size_t)n);
    (*outcome)[2 * n] = dissection.heaviest_separator;
  }
  return dissection_end(&dissection, status);
}
