/* Improves a separator by the minimum cut through a band around it, after Pellegrini and Roman's
 * band graphs and Sanders and Schulz's flow refinement. A cut sees at once what single moves reach
 * only through long runs of losses. It ignores balance, so the band's weight is bounded.
 *
 * The first band is narrow. A wide one follows if that cut gains, and if it can be much wider. */
#include "order/dissection/cut.h"

#include "support/numbers.h"

#include <string.h>

enum { OUTSIDE = -1 };

struct band {
  const struct graph *whole;
  const uint8_t *sides; /* of that */
  int pieces;           /* in which threads list the band's edges, each from its first on */
  int64_t first_edges[MAX_PIECES];
  int32_t *places;  /* by vertex of the whole graph: its number in the band, or OUTSIDE */
  int32_t *members; /* the inverse */
  struct graph graph;
  uint8_t *terminals;
  enum side sink; /* the heavier side, since the cut that is found lies nearest to it */
  bool lighter;   /* whether the latest cut weighed less than the separator */
};

/* Takes in vertices breadth first from the middle, until each side's allowance is spent. */
static void gather(const struct graph *graph, const struct separator *separator,
                   int32_t allowances[2], struct band *band) {
  int32_t count = separator->middle_count;
  for (int32_t k = 0; k < count; k++) band->places[band->members[k] = separator->middle[k]] = k;
  band->graph.entries = 0;
  for (int32_t k = 0; k < count; k++) {
    prefetch_neighbours(graph, band->members, k, count);
    const int32_t v = band->members[k], degree = graph->vertices[v].degree;
    const int32_t *neighbours = neighbours_of(graph, v);
    band->graph.entries += degree;
    if (k >= separator->middle_count && allowances[separator->sides[v]] <= 0) continue;
    for (int32_t j = 0; j < degree; j++) {
      const int32_t u = neighbours[j];
      if (band->places[u] != OUTSIDE || allowances[separator->sides[u]] <= 0) continue;
      allowances[separator->sides[u]] -= graph->vertices[u].weight;
      band->places[u] = count;
      band->members[count++] = u;
    }
  }
  band->graph.n = count;
}

/* What lies outside the band keeps its side, so LEFT and RIGHT there are the terminals. */
static void connect_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  const struct band *band = argument;
  const struct graph *graph = band->whole;
  const int32_t *places = band->places, end = piece_start(band->graph.n, band->pieces, piece + 1);
  const uint8_t *sides = band->sides;
  uint8_t flags[3] = {TOUCHES_SOURCE, TOUCHES_SOURCE, 0};
  flags[band->sink] = TOUCHES_SINK;
  int64_t start = band->first_edges[piece];
  for (int32_t k = piece_start(band->graph.n, band->pieces, piece); k < end; k++) {
    prefetch_neighbours(graph, band->members, k, end);
    const struct vertex vertex = graph->vertices[band->members[k]];
    const int32_t *neighbours = graph->neighbours + vertex.start;
    int32_t *list = band->graph.neighbours + start, degree = 0;
    for (int32_t j = 0; j < vertex.degree; j++) {
      const int32_t place = list[degree] = places[neighbours[j]];
      degree += place != OUTSIDE;
    }
    uint8_t terminals = 0;
    for (int32_t j = 0; j < vertex.degree && degree < vertex.degree; j++)
      terminals |= flags[places[neighbours[j]] == OUTSIDE ? sides[neighbours[j]] : MIDDLE];
    band->terminals[k] = terminals;
    band->graph.vertices[k] = (struct vertex){start, degree, vertex.weight};
    start += degree;
  }
}

static bool connect(struct workspace *workspace, struct band *band) {
  int64_t start = 0;
  band->pieces = MIN(MAX_PIECES, 1 + band->graph.n / PIECE_SIZE);
  for (int32_t piece = 0, k = 0; piece < band->pieces; piece++) {
    for (; k < piece_start(band->graph.n, band->pieces, piece); k++)
      start += band->whole->vertices[band->members[k]].degree;
    band->first_edges[piece] = start;
  }
  return team_run(workspace, band->pieces, connect_piece, band);
}

/* `cut` holds the band's new sides, with RIGHT for the sink's. */
static void adopt_if_better(struct band *band, uint8_t *cut, struct separator *separator) {
  int32_t weights[3];
  memcpy(weights, separator->weights, sizeof weights);
  for (int32_t k = 0; k < band->graph.n; k++) {
    if (band->sink == LEFT && cut[k] != MIDDLE) cut[k] = cut[k] == LEFT ? RIGHT : LEFT;
    weights[separator->sides[band->members[k]]] -= band->graph.vertices[k].weight;
    weights[cut[k]] += band->graph.vertices[k].weight;
  }
  band->lighter = weights[MIDDLE] < separator->weights[MIDDLE];
  if (separator_cost(weights) >= separator_cost(separator->weights)) return;
  memcpy(separator->weights, weights, sizeof weights);
  separator->middle_count = 0;
  for (int32_t k = 0; k < band->graph.n; k++) {
    separator->sides[band->members[k]] = cut[k];
    if (cut[k] == MIDDLE) separator->middle[separator->middle_count++] = band->members[k];
  }
}

static double widest_band(const struct graph *graph) {
  return WIDE_BAND_SIZE * (double)graph->weight / graph->n;
}

/* `scale` is the part of the usual allowances that the band gets. */
static bool cut_band(struct workspace *workspace, const struct graph *graph, bool wide,
                     double scale, struct band *band, struct separator *separator) {
  const int32_t *weights = separator->weights;
  const double widest = wide ? widest_band(graph) : 0;
  int32_t allowances[2];
  for (int side = LEFT; side <= RIGHT; side++) {
    const double wanted =
        MAX(BAND_WIDTH * weights[MIDDLE], MIN(WIDE_BAND_WIDTH * weights[MIDDLE], widest));
    allowances[side] = (int32_t)(scale * MIN(wanted, BAND_SHARE * weights[side]));
  }
  band->sink = weights[LEFT] > weights[RIGHT] ? LEFT : RIGHT;
  gather(graph, separator, allowances, band);

  const struct workspace_mark mark = workspace->top;
  band->graph.vertices = TAKE(workspace, struct vertex, band->graph.n);
  band->graph.neighbours = TAKE(workspace, int32_t, band->graph.entries);
  band->terminals = TAKE(workspace, uint8_t, band->graph.n);
  uint8_t *cut = TAKE(workspace, uint8_t, band->graph.n);
  if (has_failed(workspace)) return false;
  if (band->graph.entries < INT32_MAX) { /* the streams of a cut have 32-bit numbers */
    if (!connect(workspace, band) ||
        !minimum_vertex_cut(workspace, &band->graph, band->terminals, cut))
      return false;
    adopt_if_better(band, cut, separator);
  }
  for (int32_t k = 0; k < band->graph.n; k++) band->places[band->members[k]] = OUTSIDE;
  workspace->top = mark;
  return true;
}

bool refine_by_flow(struct workspace *workspace, const struct graph *graph, int cuts,
                    struct separator *separator) {
  const struct workspace_mark mark = workspace->top;
  struct band band = {.whole = graph, .sides = separator->sides};
  band.places = TAKE(workspace, int32_t, graph->n);
  band.members = TAKE(workspace, int32_t, graph->n);
  if (has_failed(workspace)) return false;
  memset(band.places, OUTSIDE, (size_t)graph->n * sizeof *band.places);
  bool done = true;
  for (int cut = 0; done && cut < cuts; cut++) {
    const bool wide = cut > 0;
    if (wide && widest_band(graph) < WIDENING * BAND_WIDTH * separator->weights[MIDDLE]) break;
    const double before = separator_cost(separator->weights);
    done = cut_band(workspace, graph, wide, 1, &band, separator);
    /* A cut that was lighter but too unbalanced is sought again, closer by. */
    if (done && band.lighter && separator_cost(separator->weights) >= before)
      done = cut_band(workspace, graph, wide, NARROWING, &band, separator);
    if (separator_cost(separator->weights) > (1 - WORTHWHILE_CUT) * before) break;
  }
  workspace->top = mark;
  return done;
}
