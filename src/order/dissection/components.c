/* The way into a dissection: one breadth-first search finds the components and numbers them. */
#include "order/dissection/part.h"

#include "support/numbers.h"

#include <string.h>

enum { PREFETCH_DISTANCE = 8 };

/* Labels the component of `root` from `head` on, and gives the next unused label. */
static int32_t label_component(struct dissection *dissection, int32_t root, int32_t head) {
  const int64_t *starts = dissection->input->starts;
  const int32_t *indices = dissection->input->indices;
  int32_t *queue = dissection->vertex_of_label, *labels = dissection->label_of_vertex, tail = head;
  labels[root] = tail;
  for (queue[tail++] = root; head < tail; head++) {
    if (head + 2 * PREFETCH_DISTANCE < tail) {
      __builtin_prefetch(&starts[queue[head + 2 * PREFETCH_DISTANCE]]);
      __builtin_prefetch(&indices[starts[queue[head + PREFETCH_DISTANCE]]]);
    }
    const int32_t v = queue[head];
    for (int64_t e = starts[v], end = starts[v + 1]; e < end; e++) {
      const int32_t u = indices[e];
      if (labels[u] >= 0) continue;
      labels[u] = tail;
      queue[tail++] = u;
    }
    dissection->first_edges[head + 1] = dissection->first_edges[head] + starts[v + 1] - starts[v];
  }
  return tail;
}

int32_t label_components(struct dissection *dissection, int32_t *ends) {
  const int32_t n = dissection->input->n;
  memset(dissection->label_of_vertex, -1, (size_t)n * sizeof *dissection->label_of_vertex);
  dissection->first_edges[0] = 0;
  int32_t count = 0, run_start = 0;
  for (int32_t root = 0, labelled = 0; labelled < n; root++) {
    if (dissection->label_of_vertex[root] >= 0) continue;
    const int32_t end = label_component(dissection, root, labelled);
    if (count == 0 || end - run_start > LEAF_SIZE) {
      run_start = labelled;
      count++;
    }
    labelled = ends[count - 1] = end;
  }
  return count;
}

struct loading {
  const struct dissection *dissection;
  const struct part *part;
  int pieces;
  int32_t weights[MAX_PIECES];
};

static void load_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct loading *loading = argument;
  const struct dissection *dissection = loading->dissection;
  const struct part *part = loading->part;
  const int32_t *weights = dissection->request->weights, first = part->first;
  const int32_t end = piece_start(part->graph.n, loading->pieces, piece + 1);
  int32_t total = 0;
  for (int32_t v = piece_start(part->graph.n, loading->pieces, piece); v < end; v++) {
    const int32_t original = dissection->vertex_of_label[first + v];
    const int32_t *list = dissection->input->indices + dissection->input->starts[original];
    const int64_t *range = dissection->first_edges + first + v;
    const struct vertex vertex = {range[0] - part->first_edge, (int32_t)(range[1] - range[0]),
                                  weights ? weights[original] : 1};
    for (int32_t k = 0; k < vertex.degree; k++)
      part->graph.neighbours[vertex.start + k] = dissection->label_of_vertex[list[k]] - first;
    part->graph.vertices[v] = vertex;
    part->labels[v] = first + v;
    total += vertex.weight;
  }
  loading->weights[piece] = total;
}

bool load_part(struct workspace *workspace, struct dissection *dissection, int32_t first,
               int32_t end, int pieces, struct part *part) {
  *part = part_at(dissection, 0, first, dissection->first_edges[first]);
  part->graph.n = end - first;
  part->graph.entries = dissection->first_edges[end] - part->first_edge;
  struct loading loading = {.dissection = dissection, .part = part, .pieces = pieces};
  if (!team_run(workspace, pieces, load_piece, &loading)) return false;
  for (int piece = 0; piece < pieces; piece++) part->graph.weight += loading.weights[piece];
  return true;
}
