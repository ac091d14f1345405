/* The levels are those of George and Liu's automatic nested dissection, from several roots. */
#include "order/dissection/landmarks.h"

#include "support/numbers.h"

#include <math.h>
#include <string.h>

struct survey {
  const struct graph *graph;
  int pieces;
  int32_t landmarks[LANDMARKS];
  int16_t *columns[LANDMARKS]; /* each search's own distances, so that threads share no lines */
  struct distances *distances;
};

/* The vertices with the fewest neighbours tend to be the most exposed. Takes them evenly along the
 * numbering, and admits higher degrees until there are enough. */
static void choose_landmarks(const struct graph *graph, int32_t landmarks[LANDMARKS]) {
  enum { DEGREES = 256 };
  int32_t counts[DEGREES] = {0};
  for (int32_t v = 0; v < graph->n; v++) counts[MIN(graph->vertices[v].degree, DEGREES - 1)]++;
  int32_t limit = 0, eligible = counts[0];
  while (limit < DEGREES - 1 && eligible < LANDMARKS / 2) eligible += counts[++limit];
  for (int32_t v = 0, seen = 0, chosen = 0; chosen < LANDMARKS; v++) {
    if (MIN(graph->vertices[v].degree, DEGREES - 1) > limit) continue;
    while (chosen < LANDMARKS && piece_start(eligible, LANDMARKS, chosen) == seen)
      landmarks[chosen++] = v;
    seen++;
  }
}

/* Gives `distance` to the level's unreached neighbours, lists them and gives their number. */
static int32_t advance(const struct graph *graph, const int32_t *level, int32_t count,
                       int16_t distance, int16_t *distances, int32_t *next) {
  int32_t found = 0;
  for (int32_t k = 0; k < count; k++) {
    if (k + 2 * PREFETCH_DISTANCE < count) {
      __builtin_prefetch(&graph->vertices[level[k + 2 * PREFETCH_DISTANCE]]);
      __builtin_prefetch(neighbours_of(graph, level[k + PREFETCH_DISTANCE]));
    }
    const int32_t *neighbours = neighbours_of(graph, level[k]);
    for (int32_t j = 0, degree = graph->vertices[level[k]].degree; j < degree; j++)
      if (distances[neighbours[j]] < 0) distances[next[found++] = neighbours[j]] = distance;
  }
  return found;
}

static void search_from_landmark(struct workspace *workspace, void *argument, int index) {
  const struct survey *survey = argument;
  const struct graph *graph = survey->graph;
  if (index > 0 && survey->landmarks[index] == survey->landmarks[index - 1]) return;
  int32_t *levels[2] = {TAKE(workspace, int32_t, graph->n), TAKE(workspace, int32_t, graph->n)};
  if (has_failed(workspace)) return;
  int16_t *distances = survey->columns[index];
  memset(distances, -1, (size_t)graph->n * sizeof *distances);
  distances[levels[0][0] = survey->landmarks[index]] = 0;
  for (int32_t distance = 0, count = 1; count > 0; distance++)
    count = advance(graph, levels[distance % 2], count, (int16_t)MIN(distance + 1, INT16_MAX),
                    distances, levels[(distance + 1) % 2]);
}

static void interleave_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct survey *survey = argument;
  const int32_t end = piece_start(survey->graph->n, survey->pieces, piece + 1);
  for (int32_t v = piece_start(survey->graph->n, survey->pieces, piece); v < end; v++)
    for (int l = 0; l < LANDMARKS; l++) survey->distances[v].from[l] = survey->columns[l][v];
}

bool measure_distances(struct workspace *workspace, const struct graph *graph, int pieces,
                       struct distances *distances) {
  const struct workspace_mark mark = workspace->top;
  struct survey survey = {.graph = graph, .pieces = pieces, .distances = distances};
  choose_landmarks(graph, survey.landmarks);
  for (int l = 0; l < LANDMARKS; l++) {
    const bool repeated = l > 0 && survey.landmarks[l] == survey.landmarks[l - 1];
    survey.columns[l] = repeated ? survey.columns[l - 1] : TAKE(workspace, int16_t, graph->n);
  }
  const bool measured = team_run(workspace, LANDMARKS, search_from_landmark, &survey) &&
                        team_run(workspace, pieces, interleave_piece, &survey);
  workspace->top = mark;
  return measured;
}

/* Gives the number of levels that the widest-ranging landmark needs. */
static int32_t find_nearest(int32_t n, const struct distances *distances, const int32_t *labels,
                            struct distances *nearest) {
  struct distances low = distances[labels[0]], high = low;
  for (int32_t v = 1; v < n; v++) {
    const struct distances own = distances[labels[v]];
#pragma omp simd
    for (int l = 0; l < LANDMARKS; l++) {
      low.from[l] = (int16_t)MIN(low.from[l], own.from[l]);
      high.from[l] = (int16_t)MAX(high.from[l], own.from[l]);
    }
  }
  int32_t span = 0;
  for (int l = 0; l < LANDMARKS; l++) span = MAX(span, high.from[l] - low.from[l]);
  *nearest = low;
  return span + 1;
}

bool separate_by_level(struct workspace *workspace, const struct graph *graph,
                       const struct distances *distances, const int32_t *labels,
                       struct separator *separator) {
  const struct workspace_mark mark = workspace->top;
  struct distances nearest;
  const int32_t levels = find_nearest(graph->n, distances, labels, &nearest);
  int32_t *histogram = TAKE(workspace, int32_t, levels * LANDMARKS);
  if (has_failed(workspace)) return false;
  memset(histogram, 0, (size_t)levels * LANDMARKS * sizeof *histogram);
  for (int32_t v = 0; v < graph->n; v++) {
    const struct distances *own = &distances[labels[v]];
    const int32_t weight = graph->vertices[v].weight;
    for (int l = 0; l < LANDMARKS; l++)
      histogram[(own->from[l] - nearest.from[l]) * LANDMARKS + l] += weight;
  }

  double best = INFINITY;
  int landmark = 0, distance = 0;
  for (int l = 0; l < LANDMARKS; l++) {
    int32_t weights[3] = {[RIGHT] = graph->weight};
    for (int32_t level = 0; weights[RIGHT] > 0; level++) {
      weights[LEFT] += weights[MIDDLE];
      weights[MIDDLE] = histogram[level * LANDMARKS + l];
      weights[RIGHT] -= weights[MIDDLE];
      const double cost = separator_cost(weights);
      if (cost >= best) continue;
      best = cost;
      landmark = l;
      distance = nearest.from[l] + level;
    }
  }
  uint8_t *sides = separator->sides;
  for (int32_t v = 0, n = graph->n; v < n; v++) {
    const int own = distances[labels[v]].from[landmark];
    sides[v] = (uint8_t)(RIGHT * (own > distance) + MIDDLE * (own == distance));
  }
  separator_tally(graph, separator);
  workspace->top = mark;
  return true;
}
