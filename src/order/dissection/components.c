/* The way into a dissection: one breadth-first search finds the components and numbers them, and
 * others measure their distances. */
#include "order/dissection/part.h"

#include "support/numbers.h"

#include <string.h>

/* Labels the component of `root` from `head` on, and gives the next unused label. */
static int32_t label_component(struct dissection *dissection, int32_t root, int32_t head) {
  const int64_t *starts = dissection->input->starts;
  const int32_t *indices = dissection->input->indices;
  int32_t *queue = dissection->vertex_of_label, *labels = dissection->label_of_vertex, tail = head;
  labels[root] = tail;
  for (queue[tail++] = root; head < tail; head++) {
    prefetch_lists(dissection->input, queue, head, tail);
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

static int32_t label_runs(struct dissection *dissection, int32_t *ends) {
  const int32_t n = dissection->input->n;
  dissection->first_edges[0] = 0;
  int32_t count = 0, run_start = 0;
  for (int32_t root = 0, labelled = 0; labelled < n; root++) {
    if (dissection->label_of_vertex[root] >= 0) continue;
    const int32_t end = label_component(dissection, root, labelled);
    dissection->outline.largest_component =
        MAX(dissection->outline.largest_component, end - labelled);
    if (count == 0 || end - run_start > LEAF_SIZE) {
      run_start = labelled;
      count++;
    }
    labelled = ends[count - 1] = end;
  }
  return count;
}

struct labelling {
  struct dissection *dissection;
  int32_t *ends;
  int32_t run_count;
  int pieces, searches;
};

static void fill_piece(void *array, size_t size, int64_t count, int byte, int pieces, int piece) {
  const size_t first = size * (size_t)(count * piece / pieces);
  memset((char *)array + first, byte, size * (size_t)(count * (piece + 1) / pieces) - first);
}

static void clear_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct labelling *labelling = argument;
  const struct dissection *d = labelling->dissection;
  const int32_t n = d->input->n;
  fill_piece(d->label_of_vertex, sizeof(int32_t), n, -1, labelling->pieces, piece);
  fill_piece(d->vertex_of_label, sizeof(int32_t), n, 0, labelling->pieces, piece);
  fill_piece(d->first_edges, sizeof(int64_t), n, 0, labelling->pieces, piece);
}

/* The first split is the first to use the second store. */
static int16_t *room_for_columns(const struct dissection *dissection, int32_t first) {
  _Static_assert(sizeof(struct vertex) >= LANDMARKS * sizeof(int16_t), "the store has room");
  return (int16_t *)(dissection->stores[1].vertices + first);
}

/* The search is serial. Other threads meanwhile search from the landmarks, in the hope that the
 * input is connected, and take the stores' page faults. */
static void label_or_clear(struct workspace *workspace, void *argument, int index) {
  struct labelling *labelling = argument;
  struct dissection *d = labelling->dissection;
  const int32_t n = d->input->n;
  const int pieces = labelling->pieces, piece = index - labelling->searches;
  if (piece < 0) search_from_landmark(workspace, &d->survey, index);
  if (piece == pieces) labelling->run_count = label_runs(d, labelling->ends);
  if (piece < 0 || piece == pieces) return;
  fill_piece(d->separator_sizes, sizeof(int32_t), n, 0, pieces, piece);
  if (pieces == 1) return;
  fill_piece(d->stores[0].vertices, sizeof(struct vertex), n, 0, pieces, piece);
  for (const struct store *store = d->stores; store < d->stores + 2; store++) {
    fill_piece(store->neighbours, sizeof(int32_t), d->input->starts[n], 0, pieces, piece);
    fill_piece(store->labels, sizeof(int32_t), n, 0, pieces, piece);
  }
}

int32_t label_components(struct workspace *workspace, struct dissection *dissection,
                         int32_t *ends) {
  const int threads = dissection->team.size;
  const bool surveys = threads >= LANDMARKS && is_surveyed(dissection, dissection->input->n);
  struct labelling labelling = {dissection, ends, 0, threads, surveys ? LANDMARKS : 0};
  if (surveys) {
    dissection->survey = (struct survey){*dissection->input, {0}, room_for_columns(dissection, 0)};
    (void)choose_landmarks(workspace, pieces_for(dissection, dissection->input->n),
                           &dissection->survey);
  }
  (void)team_run(workspace, threads, clear_piece, &labelling);
  (void)team_run(workspace, labelling.searches + threads + 1, label_or_clear, &labelling);
  return labelling.run_count;
}

/* A connected input has its landmarks chosen by its own numbers, whenever it is surveyed. */
bool measure_distances(struct workspace *workspace, const struct dissection *dissection,
                       const struct part *part) {
  const int32_t n = part->graph.n;
  const int pieces = pieces_for(dissection, n);
  const bool is_whole = n == dissection->input->n;
  struct distances *distances = dissection->distances + part->first;
  if (is_whole && dissection->survey.columns)
    return gather_distances(workspace, &dissection->survey, dissection->vertex_of_label, pieces,
                            distances);
  const struct pattern own = {n, dissection->first_edges + part->first,
                              dissection->stores[0].neighbours};
  struct survey survey = {
      is_whole ? *dissection->input : own, {0}, room_for_columns(dissection, part->first)};
  if (!choose_landmarks(workspace, pieces, &survey)) return false;
  for (int l = 0; is_whole && l < LANDMARKS; l++)
    survey.landmarks[l] = dissection->label_of_vertex[survey.landmarks[l]];
  survey.graph = own;
  return team_run(workspace, LANDMARKS, search_from_landmark, &survey) &&
         gather_distances(workspace, &survey, NULL, pieces, distances);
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
    prefetch_lists(dissection->input, dissection->vertex_of_label + first, v, end);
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
               int32_t end, struct part *part) {
  const int pieces = pieces_for(dissection, end - first);
  *part = part_at(dissection, 0, first, dissection->first_edges[first]);
  part->graph.n = end - first;
  part->graph.entries = dissection->first_edges[end] - part->first_edge;
  struct loading loading = {.dissection = dissection, .part = part, .pieces = pieces};
  if (!team_run(workspace, pieces, load_piece, &loading)) return false;
  for (int piece = 0; piece < pieces; piece++) part->graph.weight += loading.weights[piece];
  return true;
}
