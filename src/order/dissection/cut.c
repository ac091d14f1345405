/* A minimum vertex cut, by Goldberg and Tarjan's push-relabel method with periodic exact heights.
 *
 * Each vertex is two nodes, an entrance and an exit, joined by an arc as wide as its weight. Each
 * edge is a pair of unbounded arcs from exit to entrance. Few of those ever carry flow, so only
 * they get a record, a "stream". A node's height never exceeds its distance from the sink. */
#include "order/dissection/cut.h"

#include "support/numbers.h"

#include <string.h>

enum { UNREACHABLE = INT32_MAX - 1 };

struct stream {
  int32_t from, to, amount;
  int32_t next_in, next_out; /* among the streams into `to`, and out of `from` */
};

struct junction {
  int32_t through;             /* the flow from entrance to exit */
  int32_t excess;              /* what has reached the exit and not gone on */
  int32_t first_in, first_out; /* streams, or -1 */
  bool queued;
};

struct network {
  const struct graph *graph;
  const uint8_t *terminals;
  struct junction *junctions;
  int32_t *entrance_heights, *exit_heights;
  struct stream *streams;
  int32_t stream_count;
  int32_t *active, *next_active; /* vertices with excess: this round's and the next one's */
  int32_t next_count;
  int32_t *search; /* room for every exit and entrance */
  int64_t work;    /* since the heights were exact */
};

static void activate(struct network *network, int32_t v) {
  network->next_active[network->next_count] = v;
  network->next_count += !network->junctions[v].queued;
  network->junctions[v].queued = true;
}

static void supply_exit(struct network *network, int32_t v, int32_t amount) {
  if (network->terminals[v] & TOUCHES_SINK) return;
  network->junctions[v].excess += amount;
  activate(network, v);
}

static inline int32_t reach(int32_t *heights, int32_t v, int32_t height, bool open, int32_t *list,
                            int32_t count) {
  const bool found = open & (heights[v] == UNREACHABLE);
  list[count] = v;
  heights[v] = found ? height : heights[v];
  return count + found;
}

/* Searches backwards from the sink. Exits lie at even distances and entrances at odd ones. */
static void measure_heights(struct network *network) {
  const struct graph *graph = network->graph;
  const struct junction *junctions = network->junctions;
  int32_t *entrance_heights = network->entrance_heights, *exit_heights = network->exit_heights;
  int32_t *exits = network->search, *entrances = exits + graph->n + 1, exit_count = 0;
  for (int32_t v = 0; v < graph->n; v++) {
    entrance_heights[v] = exit_heights[v] = UNREACHABLE;
    exit_count = reach(exit_heights, v, 0, network->terminals[v] & TOUCHES_SINK, exits, exit_count);
  }
  for (int32_t height = 1; exit_count > 0; height += 2) {
    int32_t count = 0;
    for (int32_t k = 0; k < exit_count; k++) {
      const int32_t v = exits[k];
      const bool has_room = junctions[v].through < graph->vertices[v].weight;
      count = reach(entrance_heights, v, height, has_room, entrances, count);
      for (int32_t s = junctions[v].first_out; s >= 0; s = network->streams[s].next_out) {
        const struct stream *stream = &network->streams[s];
        count = reach(entrance_heights, stream->to, height, stream->amount > 0, entrances, count);
      }
    }
    exit_count = 0;
    for (int32_t k = 0; k < count; k++) {
      prefetch_neighbours(graph, entrances, k, count);
      const int32_t v = entrances[k], degree = graph->vertices[v].degree;
      const int32_t *neighbours = neighbours_of(graph, v);
      exit_count = reach(exit_heights, v, height + 1, junctions[v].through > 0, exits, exit_count);
      for (int32_t j = 0; j < degree; j++)
        if (exit_heights[neighbours[j]] == UNREACHABLE)
          exit_heights[exits[exit_count++] = neighbours[j]] = height + 1;
    }
  }
  network->work = 0;
}

static void widen_stream(struct network *network, int32_t from, int32_t to, int32_t amount) {
  struct junction *source = &network->junctions[from], *target = &network->junctions[to];
  int32_t s = source->first_out;
  for (; s >= 0 && network->streams[s].to != to; network->work++) s = network->streams[s].next_out;
  if (s < 0) {
    s = network->stream_count++;
    network->streams[s] = (struct stream){from, to, 0, target->first_in, source->first_out};
    target->first_in = source->first_out = s;
  }
  network->streams[s].amount += amount;
}

/* Passes flow that arrives at an entrance on to the lowest exits, at once, and leaves the entrance
 * just above the lowest that it can still reach, so that a full one attracts no more. What cannot
 * reach the sink is dropped. */
static void pass_entrance(struct network *network, int32_t v, int32_t excess) {
  struct junction *junction = &network->junctions[v];
  for (;;) {
    const int32_t room = network->graph->vertices[v].weight - junction->through;
    int32_t lowest = room > 0 ? network->exit_heights[v] : UNREACHABLE;
    struct stream *back = NULL;
    for (int32_t s = junction->first_in; s >= 0; s = network->streams[s].next_in, network->work++) {
      struct stream *stream = &network->streams[s];
      if (stream->amount == 0 || network->exit_heights[stream->from] >= lowest) continue;
      lowest = network->exit_heights[stream->from];
      back = stream;
    }
    network->entrance_heights[v] = MIN(lowest + 1, UNREACHABLE);
    if (excess == 0 || lowest >= UNREACHABLE - 1) return;
    const int32_t amount = MIN(excess, back ? back->amount : room);
    if (back)
      back->amount -= amount;
    else
      junction->through += amount;
    supply_exit(network, back ? back->from : v, amount);
    excess -= amount;
  }
}

/* Raises an exit to just above the lowest entrance that it can reach, and pushes there. */
static void push_from_exit(struct network *network, int32_t v) {
  struct junction *junction = &network->junctions[v];
  const int32_t *neighbours = neighbours_of(network->graph, v);
  const int32_t degree = network->graph->vertices[v].degree;
  int64_t best = (int64_t)UNREACHABLE << 32;
  for (int32_t k = 0; k < degree; k++) {
    const int64_t key = (int64_t)network->entrance_heights[neighbours[k]] << 32 | neighbours[k];
    best = MIN(best, key);
  }
  network->work += degree + 1;
  const bool back = junction->through > 0 && network->entrance_heights[v] < best >> 32;
  const int32_t target = back ? v : (int32_t)(best & INT32_MAX);
  const int32_t lowest = back ? network->entrance_heights[v] : (int32_t)(best >> 32);
  network->exit_heights[v] = MIN(lowest + 1, UNREACHABLE);
  if (lowest >= UNREACHABLE - 1) return;
  const int32_t amount = back ? MIN(junction->excess, junction->through) : junction->excess;
  junction->excess -= amount;
  if (junction->excess > 0) activate(network, v);
  if (back)
    junction->through -= amount;
  else
    widen_stream(network, v, target, amount);
  pass_entrance(network, target, amount);
}

static void run_round(struct network *network) {
  int32_t *active = network->next_active;
  const int32_t count = network->next_count;
  network->next_active = network->active;
  network->active = active;
  network->next_count = 0;
  for (int32_t k = 0; k < count; k++) {
    prefetch_neighbours(network->graph, active, k, count);
    const int32_t v = active[k];
    network->junctions[v].queued = false;
    if (network->exit_heights[v] < UNREACHABLE) push_from_exit(network, v);
  }
}

bool minimum_vertex_cut(struct workspace *workspace, const struct graph *graph,
                        const uint8_t *terminals, uint8_t *sides) {
  const int32_t n = graph->n;
  struct network network = {.graph = graph, .terminals = terminals};
  network.junctions = TAKE(workspace, struct junction, n);
  network.entrance_heights = TAKE(workspace, int32_t, n);
  network.exit_heights = TAKE(workspace, int32_t, n);
  network.active = TAKE(workspace, int32_t, n + 1);
  network.next_active = TAKE(workspace, int32_t, n + 1);
  network.search = TAKE(workspace, int32_t, 2 * ((int64_t)n + 1));
  network.streams = TAKE(workspace, struct stream, graph->entries);
  if (has_failed(workspace)) return false;
  for (int32_t v = 0; v < n; v++) {
    network.junctions[v] = (struct junction){.first_in = -1, .first_out = -1};
    if (!(terminals[v] & TOUCHES_SOURCE)) continue;
    network.junctions[v].through = graph->vertices[v].weight;
    supply_exit(&network, v, graph->vertices[v].weight);
  }

  measure_heights(&network);
  while (network.next_count > 0) {
    if (must_stop(workspace)) return false;
    run_round(&network);
    if (network.next_count == 0 || network.work > REMEASURE_WORK * (double)(graph->entries + n))
      measure_heights(&network);
  }
  for (int32_t v = 0; v < n; v++) {
    const bool enters = network.entrance_heights[v] < UNREACHABLE;
    if (enters && !(terminals[v] & TOUCHES_SOURCE))
      sides[v] = RIGHT;
    else
      sides[v] = enters || network.exit_heights[v] < UNREACHABLE ? MIDDLE : LEFT;
  }
  return true;
}
