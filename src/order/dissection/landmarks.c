/* The levels are those of George and Liu's automatic nested dissection, from several roots. */
#include "order/dissection/landmarks.h"

#include "support/numbers.h"

#include <math.h>
#include <string.h>

enum { DEGREES = 256 };

static int32_t capped_degree(const struct pattern *graph, int32_t v) {
  return (int32_t)MIN(graph->starts[v + 1] - graph->starts[v], DEGREES - 1);
}

struct choice {
  struct survey *survey;
  int pieces;
  int32_t counts[MAX_PIECES][DEGREES];
  int32_t limit, before[MAX_PIECES + 1]; /* the vertices of at most that degree */
};

static void count_degrees(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct choice *choice = argument;
  const struct pattern graph = choice->survey->graph;
  const int32_t end = piece_start(graph.n, choice->pieces, piece + 1);
  for (int32_t v = piece_start(graph.n, choice->pieces, piece); v < end; v++)
    choice->counts[piece][capped_degree(&graph, v)]++;
}

static void find_landmarks(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct choice *choice = argument;
  const struct pattern *graph = &choice->survey->graph;
  int32_t v = piece_start(graph->n, choice->pieces, piece) - 1, seen = choice->before[piece];
  for (int l = 0; l < LANDMARKS; l++) {
    const int32_t wanted = piece_start(choice->before[choice->pieces], LANDMARKS, l);
    if (wanted < choice->before[piece] || wanted >= choice->before[piece + 1]) continue;
    while (seen <= wanted) seen += capped_degree(graph, ++v) <= choice->limit;
    choice->survey->landmarks[l] = v;
  }
}

/* The vertices with the fewest neighbours tend to be the most exposed. Takes them evenly along the
 * numbering, and admits higher degrees until there are enough. */
bool choose_landmarks(struct workspace *workspace, int pieces, struct survey *survey) {
  struct choice choice = {.survey = survey, .pieces = pieces, .limit = -1};
  if (!team_run(workspace, pieces, count_degrees, &choice)) return false;
  while (choice.limit < DEGREES - 1 && choice.before[pieces] < LANDMARKS / 2) {
    choice.limit++;
    for (int32_t piece = 0, sum = 0; piece < pieces; piece++)
      choice.before[piece + 1] += sum += choice.counts[piece][choice.limit];
  }
  return team_run(workspace, pieces, find_landmarks, &choice);
}

/* A landmark that repeats the one before it shares its column. */
static int16_t *column_of(const struct survey *survey, int index) {
  while (index > 0 && survey->landmarks[index] == survey->landmarks[index - 1]) index--;
  return survey->columns + (int64_t)index * survey->graph.n;
}

/* Gives `distance` to the level's unreached neighbours, lists them and gives their number. */
static int32_t advance(const struct pattern *graph, const int32_t *level, int32_t count,
                       int16_t distance, int16_t *distances, int32_t *next) {
  const int64_t *starts = graph->starts;
  const int32_t *indices = graph->indices;
  int32_t found = 0;
  for (int32_t k = 0; k < count; k++) {
    prefetch_lists(graph, level, k, count);
    for (int64_t e = starts[level[k]], end = starts[level[k] + 1]; e < end; e++)
      if (distances[indices[e]] < 0) distances[next[found++] = indices[e]] = distance;
  }
  return found;
}

void search_from_landmark(struct workspace *workspace, void *argument, int index) {
  const struct survey *survey = argument;
  const struct pattern *graph = &survey->graph;
  if (index > 0 && survey->landmarks[index] == survey->landmarks[index - 1]) return;
  int32_t *levels[2] = {TAKE(workspace, int32_t, graph->n), TAKE(workspace, int32_t, graph->n)};
  if (has_failed(workspace)) return;
  int16_t *distances = column_of(survey, index);
  memset(distances, -1, (size_t)graph->n * sizeof *distances);
  distances[levels[0][0] = survey->landmarks[index]] = 0;
  for (int32_t distance = 0, count = 1; count > 0; distance++)
    count = advance(graph, levels[distance % 2], count, (int16_t)MIN(distance + 1, INT16_MAX),
                    distances, levels[(distance + 1) % 2]);
}

struct gathering {
  const struct survey *survey;
  const int32_t *vertices;
  int pieces;
  struct distances *distances;
};

static void gather_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct gathering *g = argument;
  const int32_t n = g->survey->graph.n, end = piece_start(n, g->pieces, piece + 1);
  const int16_t *columns[LANDMARKS];
  for (int l = 0; l < LANDMARKS; l++) columns[l] = column_of(g->survey, l);
  for (int32_t k = piece_start(n, g->pieces, piece); k < end; k++)
    for (int l = 0; l < LANDMARKS; l++)
      g->distances[k].from[l] = columns[l][g->vertices ? g->vertices[k] : k];
}

bool gather_distances(struct workspace *workspace, const struct survey *survey,
                      const int32_t *vertices, int pieces, struct distances *distances) {
  return team_run(workspace, pieces, gather_piece,
                  &(struct gathering){survey, vertices, pieces, distances});
}

struct levelling {
  const struct graph *graph;
  const struct distances *distances;
  const int32_t *labels;
  struct separator *separator;
  int pieces;
  struct distances nearest[MAX_PIECES], farthest[MAX_PIECES]; /* in the end, the first is of all */
  int32_t cells;       /* of a histogram: the weight at each level, from each landmark */
  int32_t *histograms; /* likewise by piece */
  int landmark, distance;
  int32_t middle_counts[MAX_PIECES];
};

static inline void widen(struct distances *nearest, struct distances *farthest,
                         struct distances own) {
#pragma omp simd
  for (int l = 0; l < LANDMARKS; l++) {
    nearest->from[l] = (int16_t)MIN(nearest->from[l], own.from[l]);
    farthest->from[l] = (int16_t)MAX(farthest->from[l], own.from[l]);
  }
}

static void bound_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct levelling *s = argument;
  const int32_t begin = piece_start(s->graph->n, s->pieces, piece);
  const int32_t end = piece_start(s->graph->n, s->pieces, piece + 1);
  struct distances nearest = s->distances[s->labels[begin]], farthest = nearest;
  for (int32_t v = begin + 1; v < end; v++) widen(&nearest, &farthest, s->distances[s->labels[v]]);
  s->nearest[piece] = nearest;
  s->farthest[piece] = farthest;
}

static void weigh_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct levelling *s = argument;
  const struct graph graph = *s->graph;
  const struct distances nearest = s->nearest[0];
  const int32_t end = piece_start(graph.n, s->pieces, piece + 1);
  int32_t *histogram = s->histograms + (int64_t)piece * s->cells;
  memset(histogram, 0, (size_t)s->cells * sizeof *histogram);
  for (int32_t v = piece_start(graph.n, s->pieces, piece); v < end; v++) {
    const struct distances *own = &s->distances[s->labels[v]];
    const int32_t weight = graph.weight == graph.n ? 1 : graph.vertices[v].weight;
    for (int l = 0; l < LANDMARKS; l++)
      histogram[((int64_t)own->from[l] - nearest.from[l]) * LANDMARKS + l] += weight;
  }
}

/* No separator costs less than it weighs. */
static void choose_level(struct levelling *s) {
  double best = INFINITY;
  for (int l = 0; l < LANDMARKS; l++) {
    int32_t weights[3] = {[RIGHT] = s->graph->weight};
    for (int32_t level = 0; weights[RIGHT] > 0; level++) {
      weights[LEFT] += weights[MIDDLE];
      weights[MIDDLE] = s->histograms[level * LANDMARKS + l];
      weights[RIGHT] -= weights[MIDDLE];
      if (weights[MIDDLE] >= best || separator_cost(weights) >= best) continue;
      best = separator_cost(weights);
      memcpy(s->separator->weights, weights, sizeof weights);
      s->landmark = l;
      s->distance = s->nearest[0].from[l] + level;
    }
  }
}

/* Lists the piece's share of the middle at the piece's own start. */
static void divide_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct levelling *s = argument;
  const int32_t begin = piece_start(s->graph->n, s->pieces, piece);
  const int32_t end = piece_start(s->graph->n, s->pieces, piece + 1), *labels = s->labels;
  const struct distances *distances = s->distances;
  const int landmark = s->landmark, distance = s->distance;
  uint8_t *sides = s->separator->sides;
  int32_t *middle = s->separator->middle + begin, count = 0;
  for (int32_t v = begin; v < end; v++) {
    const int own = distances[labels[v]].from[landmark];
    sides[v] = (uint8_t)(RIGHT * (own > distance) + MIDDLE * (own == distance));
    middle[count] = v;
    count += own == distance;
  }
  s->middle_counts[piece] = count;
}

bool separate_by_level(struct workspace *workspace, const struct graph *graph, int pieces,
                       const struct distances *distances, const int32_t *labels,
                       struct separator *separator) {
  const struct workspace_mark mark = workspace->top;
  struct levelling s = {graph, distances, labels, separator, .pieces = pieces};
  if (!team_run(workspace, pieces, bound_piece, &s)) return false;
  for (int piece = 1; piece < pieces; piece++) {
    widen(s.nearest, s.farthest, s.nearest[piece]);
    widen(s.nearest, s.farthest, s.farthest[piece]);
  }
  for (int l = 0; l < LANDMARKS; l++)
    s.cells = MAX(s.cells, (s.farthest->from[l] - s.nearest->from[l] + 1) * LANDMARKS);
  s.histograms = TAKE(workspace, int32_t, (int64_t)pieces * s.cells);
  if (!team_run(workspace, pieces, weigh_piece, &s)) return false;
  for (int64_t piece = 1; piece < pieces; piece++)
    for (int32_t k = 0; k < s.cells; k++) s.histograms[k] += s.histograms[piece * s.cells + k];
  choose_level(&s);
  if (!team_run(workspace, pieces, divide_piece, &s)) return false;
  separator->middle_count = 0;
  for (int piece = 0; piece < pieces; piece++) {
    memmove(separator->middle + separator->middle_count,
            separator->middle + piece_start(graph->n, pieces, piece),
            (size_t)s.middle_counts[piece] * sizeof *separator->middle);
    separator->middle_count += s.middle_counts[piece];
  }
  workspace->top = mark;
  return true;
}
