/* Improves a separator by moving single vertices: Fiduccia and Mattheyses's method, in Ashcraft and
 * Liu's form for vertex separators.
 *
 * A pass moves middle vertices to one side only, and each drags its neighbours from the far side
 * into the middle. So no vertex comes back, and a gain can only rise. The pass goes on through
 * losses for a while, and then returns to the best separator that it saw. */
#include "order/dissection/separator.h"

#include "support/numbers.h"

#include <string.h>

/* Gains are rounded to a fraction of the mean weight, so that 64 buckets hold those that matter. */
enum { BUCKETS = 64, BUCKET_OF_ZERO = 48, BUCKETS_PER_WEIGHT = 4 };

/* A middle vertex in its bucket's ring. The buckets' own links follow the vertices'. */
struct link {
  int32_t next, previous;
  int32_t gain; /* by how much the middle would shrink */
};

struct pass {
  const struct graph *graph;
  uint8_t *sides;
  enum side near, far;
  int32_t weights[3];
  struct link *links;
  uint64_t used_buckets; /* a bit for each bucket that may hold a vertex */
  int gain_shift;
  int32_t *moved, *dragged; /* in order: into the near side, and into the middle */
  int32_t moved_count, dragged_count;
};

static void enqueue(struct pass *pass, int32_t v, int32_t gain) {
  const int32_t rank = BUCKET_OF_ZERO + (gain >> pass->gain_shift);
  const int32_t bucket = MAX(0, MIN(rank, BUCKETS - 1)), head = pass->graph->n + bucket;
  struct link *links = pass->links;
  links[v] = (struct link){links[head].next, head, gain};
  links[links[head].next].previous = v;
  links[head].next = v;
  pass->used_buckets |= UINT64_C(1) << bucket;
}

static void dequeue(struct link *links, int32_t v) {
  links[links[v].previous].next = links[v].next;
  links[links[v].next].previous = links[v].previous;
}

/* The latest vertex among those of the highest gain, or -1. */
static int32_t pop_best(struct pass *pass) {
  while (pass->used_buckets) {
    const int bucket = BUCKETS - 1 - __builtin_clzll(pass->used_buckets);
    const int32_t v = pass->links[pass->graph->n + bucket].next;
    if (v < pass->graph->n) {
      dequeue(pass->links, v);
      return v;
    }
    pass->used_buckets ^= UINT64_C(1) << bucket;
  }
  return -1;
}

/* Gives a vertex's gain, and lists its neighbours in the middle. */
static inline int32_t survey(const struct pass *pass, int32_t v, int32_t *beside, int32_t *count) {
  const struct vertex *vertices = pass->graph->vertices;
  const int32_t *neighbours = neighbours_of(pass->graph, v);
  const int32_t degree = vertices[v].degree;
  const uint8_t *sides = pass->sides, far = (uint8_t)pass->far;
  const bool unit_weights = pass->graph->weight == pass->graph->n;
  int32_t gain = vertices[v].weight, found = 0;
  for (int32_t k = 0; k < degree; k++) {
    const int32_t u = neighbours[k];
    const uint8_t side = sides[u];
    gain -= (unit_weights ? 1 : vertices[u].weight) & -(side == far);
    if (beside) beside[found] = u;
    found += side >> 1;
  }
  if (count) *count = found;
  return gain;
}

static void drag(struct pass *pass, int32_t v) {
  const int32_t weight = pass->graph->vertices[v].weight;
  int32_t *beside = pass->moved + pass->moved_count, count = 0; /* the list's unused end */
  const int32_t gain = survey(pass, v, beside, &count);
  for (int32_t k = 0; k < count; k++) {
    dequeue(pass->links, beside[k]);
    enqueue(pass, beside[k], pass->links[beside[k]].gain + weight);
  }
  enqueue(pass, v, gain);
  pass->sides[v] = MIDDLE;
  pass->weights[pass->far] -= weight;
  pass->weights[MIDDLE] += weight;
  pass->dragged[pass->dragged_count++] = v;
}

static void move(struct pass *pass, int32_t v) {
  const struct vertex vertex = pass->graph->vertices[v];
  const int32_t *neighbours = neighbours_of(pass->graph, v);
  pass->sides[v] = (uint8_t)pass->near;
  pass->weights[MIDDLE] -= vertex.weight;
  pass->weights[pass->near] += vertex.weight;
  pass->moved[pass->moved_count++] = v;
  const int32_t far_after = pass->weights[pass->far] - (vertex.weight - pass->links[v].gain);
  for (int32_t k = 0; pass->weights[pass->far] > far_after; k++)
    if (pass->sides[neighbours[k]] == pass->far) drag(pass, neighbours[k]);
}

/* Undoes all but the first moves and drags, and brings the separator's list up to date. */
static void keep_first(struct pass *pass, int32_t moves, int32_t drags,
                       struct separator *separator) {
  for (int32_t k = moves; k < pass->moved_count; k++) pass->sides[pass->moved[k]] = MIDDLE;
  for (int32_t k = drags; k < pass->dragged_count; k++)
    pass->sides[pass->dragged[k]] = (uint8_t)pass->far;
  if (moves == 0) return;
  int32_t *middle = separator->middle, count = 0;
  memcpy(middle + separator->middle_count, pass->dragged, (size_t)drags * sizeof *middle);
  for (int32_t k = 0; k < separator->middle_count + drags; k++) {
    middle[count] = middle[k];
    count += pass->sides[middle[k]] == MIDDLE;
  }
  separator->middle_count = count;
}

static void run_pass(struct pass *pass, struct separator *separator) {
  for (int32_t head = pass->graph->n; head < pass->graph->n + BUCKETS; head++)
    pass->links[head] = (struct link){head, head, 0};
  pass->used_buckets = 0;
  pass->moved_count = pass->dragged_count = 0;
  memcpy(pass->weights, separator->weights, sizeof pass->weights);
  for (int32_t k = 0; k < separator->middle_count; k++) {
    prefetch_neighbours(pass->graph, separator->middle, k, separator->middle_count);
    enqueue(pass, separator->middle[k], survey(pass, separator->middle[k], NULL, NULL));
  }

  const int32_t patience =
      (int32_t)MIN(PATIENCE_PER_VERTEX * separator->middle_count + 2, MAX_PATIENCE);
  double best = separator_cost(separator->weights);
  int32_t moves = 0, drags = 0;
  for (int32_t v; pass->moved_count - moves < patience && (v = pop_best(pass)) >= 0;) {
    move(pass, v);
    const double cost = separator_cost(pass->weights);
    if (cost > HOPELESS_COST * best) break;
    if (cost >= best) continue;
    best = cost;
    moves = pass->moved_count;
    drags = pass->dragged_count;
    memcpy(separator->weights, pass->weights, sizeof pass->weights);
  }
  keep_first(pass, moves, drags, separator);
}

bool refine_by_moves(struct workspace *workspace, const struct graph *graph,
                     struct separator *separator) {
  const struct workspace_mark mark = workspace->top;
  struct pass pass = {.graph = graph, .sides = separator->sides};
  pass.links = TAKE(workspace, struct link, graph->n + BUCKETS);
  pass.moved = TAKE(workspace, int32_t, graph->n + 1);
  pass.dragged = TAKE(workspace, int32_t, graph->n);
  if (has_failed(workspace)) return false;
  while ((int64_t)graph->n * BUCKETS_PER_WEIGHT << (pass.gain_shift + 1) <= graph->weight)
    pass.gain_shift++;

  pass.far = separator->weights[LEFT] < separator->weights[RIGHT] ? LEFT : RIGHT;
  for (int count = 0; count < MAX_PASSES; count++) {
    const double before = separator_cost(separator->weights);
    pass.near = pass.far;
    pass.far = pass.near == LEFT ? RIGHT : LEFT;
    run_pass(&pass, separator);
    if (must_stop(workspace)) return false;
    if (count > 0 && separator_cost(separator->weights) > (1 - WORTHWHILE_GAIN) * before) break;
  }
  workspace->top = mark;
  return true;
}
