/* The 3D mapping is Sao, Li and Vuduc's: a group of ranks is halved, some fronts are spread over
 * all of it, and the subtrees below them are dealt to the halves. How many are spread is judged by
 * mapping the halves on trial, since subtrees of equal work need not divide equally well. The flat
 * mapping spreads every front over all ranks, but for small subtrees, which are dealt in turn. */
#include "plan/ranks/mapping.h"

#include "plan/ranks/grid.h"
#include "schedule/heap.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <math.h>
#include <string.h>

/* Work is counted in multiply-adds. An entry of a front costs some, and so does a front itself. */
static const double ENTRY_WORK = 20, FRONT_WORK = 1e4;

/* An entry of a spread front is assembled at the cost of so many ordinary ones, and its busiest
 * rank has this part of a turn of block columns more than the mean. The front and each of its
 * pivots also wait some microseconds for messages. */
static const double SPREAD_ENTRY = 7, UNEVEN_TURN = 0.5, FRONT_LATENCY = 50, PIVOT_LATENCY = 1;

/* A group tries this many splits, or none among more subtrees than this. Without trials, and within
 * them, a split takes its halves for perfect. */
enum { MOST_TRIALS = 12, MOST_TRIED_SUBTREES = 256 };

/* A split is lopsided if one subtree has this much of the work. Those along a chain are not tried.
 * Any other counts as this many times slower, since ranks are also there to share the memory. */
static const double LOPSIDED = 0.75, LOPSIDED_PENALTY = 2;

/* The search for a better split ends when it could gain less than this part of the time. */
static const double WORTHWHILE_GAIN = 0.005;

/* A small subtree has no front above a block's size, and at most this part of a rank's work. */
enum { SMALL_FRONT_ROWS = 256, SMALL_SUBTREES_PER_RANK = 8 };

enum { NONE = -1 };

/* By front, and for one more that is the parent of the roots. */
struct node {
  double work; /* of its subtree */
  int32_t first_child, next_sibling;
  int32_t largest_front; /* the most rows in its subtree */
};

struct mapper {
  struct context *context;
  const struct tree *tree;
  struct node *nodes;
  struct group *groups; /* NULL in a trial */
  struct rates rates;
};

static double front_work(const struct tree *tree, int32_t f) {
  const double rows = tree_pivots(tree, f) + tree_border_size(tree, f);
  return tree_multiply_adds(tree, f) + ENTRY_WORK * rows * rows / 2 + FRONT_WORK;
}

static void weigh_subtrees(const struct mapper *mapper) {
  const struct tree *tree = mapper->tree;
  for (int32_t f = 0; f <= tree->front_count; ++f) mapper->nodes[f].first_child = NONE;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    struct node *node = &mapper->nodes[f];
    struct node *parent = &mapper->nodes[parent_or_top(tree, f)];
    node->work += front_work(tree, f);
    node->largest_front =
        MAX(node->largest_front, tree_pivots(tree, f) + tree_border_size(tree, f));
    node->next_sibling = parent->first_child;
    parent->first_child = f;
    parent->work += node->work;
    parent->largest_front = MAX(parent->largest_front, node->largest_front);
  }
}

/* A set of subtrees is a heap of their roots, by work. */
static ilium_status add_children(const struct mapper *mapper, int32_t f, struct heap *set) {
  const struct node *nodes = mapper->nodes;
  for (int32_t child = nodes[f].first_child; child != NONE; child = nodes[child].next_sibling)
    TRY(heap_push(mapper->context, set, (struct heap_entry){nodes[child].work, child, 0}));
  return ILIUM_OK;
}

static ilium_status copy_set(struct context *context, const struct heap *from, struct heap *to) {
  TRY(RESERVE(context, to->entries, to->capacity, from->count));
  to->count = from->count;
  if (to->count > 0) memcpy(to->entries, from->entries, sizeof *to->entries * (size_t)to->count);
  return ILIUM_OK;
}

/* Empties a set, giving each subtree from the heaviest down to the half that then ends sooner.
 * `dealt` may be NULL. */
static ilium_status deal(struct context *context, struct heap *set, const struct group halves[2],
                         struct heap dealt[2], double *time) {
  double work[2] = {0, 0};
  while (set->count > 0) {
    const struct heap_entry subtree = heap_pop(set);
    const int half =
        (work[1] + subtree.key) / halves[1].count < (work[0] + subtree.key) / halves[0].count;
    work[half] += subtree.key;
    if (dealt) TRY(heap_push(context, &dealt[half], subtree));
  }
  *time = fmax(work[0] / halves[0].count, work[1] / halves[1].count);
  return ILIUM_OK;
}

/* Each of its updates is a block deep, and stores its entries again. */
static double spread_time(const struct mapper *mapper, int32_t f, struct group group) {
  const struct rates *rates = &mapper->rates;
  const struct process_grid grid = grid_of(mapper->tree, f, group, rates->tile);
  const double rows = grid.size, assembly = SPREAD_ENTRY * rates->entry * rows * rows / 2;
  const double updates = front_work(mapper->tree, f) * (1 + rates->entry / grid.width);
  const double excess = 1 + UNEVEN_TURN * grid.columns / grid.blocks;
  return excess * (updates + assembly) / group.count +
         (FRONT_LATENCY + PIVOT_LATENCY * grid.pivots) * rates->microsecond;
}

/* Spreads the root of the heaviest subtree, and adds its time. */
static ilium_status spread_root(const struct mapper *mapper, struct heap *set, struct group group,
                                double *time) {
  const int32_t f = heap_pop(set).item;
  if (mapper->groups) mapper->groups[f] = group;
  *time += spread_time(mapper, f, group);
  return add_children(mapper, f, set);
}

static int32_t larger_half(struct group group) { return DIVIDE_UP(group.count, 2); }

static ilium_status map_set(const struct mapper *mapper, struct heap *set, struct group group,
                            double *time);

/* Empties a set into the halves, maps those or takes them for perfect, and gives the later's time.
 */
static ilium_status map_halves(const struct mapper *mapper, struct heap *set, struct group group,
                               bool are_perfect, double *time) {
  const int32_t larger = larger_half(group);
  const struct group halves[2] = {{group.first, larger},
                                  {group.first + larger, group.count - larger}};
  struct heap dealt[2] = {{0}, {0}};
  double times[2] = {0, 0};
  ilium_status status = deal(mapper->context, set, halves, are_perfect ? NULL : dealt, time);
  for (int half = 0; half < 2 && !are_perfect; ++half) {
    if (status == ILIUM_OK) status = map_set(mapper, &dealt[half], halves[half], &times[half]);
    heap_free(&dealt[half]);
    *time = fmax(times[0], times[1]);
  }
  return status;
}

/* How many times the heaviest subtree's root is best spread. `set` is used up. */
static ilium_status count_spread(const struct mapper *mapper, struct heap *set, struct heap *spare,
                                 struct group group, int32_t *best_count) {
  struct mapper trial = *mapper;
  const bool tries = mapper->groups && group.count > 2 && set->count <= MOST_TRIED_SUBTREES;
  double below = 0, above = 0, best = INFINITY;
  trial.groups = NULL;
  for (int64_t k = 0; k < set->count; ++k) below += set->entries[k].key;
  for (int32_t count = 0, trials = 0;; ++count) {
    const double heaviest = set->count > 0 ? set->entries[0].key : 0;
    double time = heaviest / larger_half(group);
    const bool is_lopsided = set->count > 0 && heaviest > LOPSIDED * below;
    if (tries && count > 0 && is_lopsided) {
      time = INFINITY;
    } else if (tries ? above + time < best : time < below / group.count) {
      TRY(copy_set(mapper->context, set, spare));
      TRY(map_halves(&trial, spare, group, !tries, &time));
      trials += tries;
    }
    if (is_lopsided) time *= LOPSIDED_PENALTY;
    if (above + time < best) {
      best = above + time;
      *best_count = count;
    }
    if (set->count == 0 || trials == MOST_TRIALS ||
        above + below / group.count > best * (1 - WORTHWHILE_GAIN))
      return ILIUM_OK;
    below -= front_work(mapper->tree, set->entries[0].item);
    TRY(spread_root(&trial, set, group, &above));
  }
}

/* Empties the set, and gives the time at which the group would end. */
static ilium_status map_set(const struct mapper *mapper, struct heap *set, struct group group,
                            double *time) {
  *time = 0;
  if (group.count == 1 || set->count == 0) {
    for (int64_t k = 0; k < set->count; ++k) {
      if (mapper->groups) mapper->groups[set->entries[k].item] = group;
      *time += set->entries[k].key;
    }
    return ILIUM_OK;
  }
  struct heap copies[2] = {{0}, {0}};
  int32_t count = 0;
  double above = 0;
  ilium_status status = copy_set(mapper->context, set, &copies[0]);
  if (status == ILIUM_OK) status = count_spread(mapper, &copies[0], &copies[1], group, &count);
  heap_free(&copies[0]);
  heap_free(&copies[1]);
  TRY(status);
  while (count-- > 0) TRY(spread_root(mapper, set, group, &above));
  TRY(map_halves(mapper, set, group, false, time));
  *time += above;
  return ILIUM_OK;
}

static ilium_status map_by_halves(const struct mapper *mapper, int32_t ranks) {
  struct heap roots = {0};
  ilium_status status = add_children(mapper, mapper->tree->front_count, &roots);
  if (status == ILIUM_OK) status = map_set(mapper, &roots, (struct group){0, ranks}, &(double){0});
  heap_free(&roots);
  return status;
}

static void map_flat(const struct mapper *mapper, int32_t ranks) {
  const struct tree *tree = mapper->tree;
  const double small = mapper->nodes[tree->front_count].work / ranks / SMALL_SUBTREES_PER_RANK;
  for (int32_t f = tree->front_count - 1, dealt = 0; f >= 0; --f) {
    if (mapper->nodes[f].work > small || mapper->nodes[f].largest_front > SMALL_FRONT_ROWS)
      mapper->groups[f] = (struct group){0, ranks};
    else if (tree->parent[f] < 0 || mapper->groups[tree->parent[f]].count > 1)
      mapper->groups[f] = (struct group){dealt++ % ranks, 1};
  }
}

static ilium_status map_fronts(struct context *context, const struct assignment *assignment,
                               enum mapping mapping, int32_t ranks) {
  const struct tree *tree = assignment->tree;
  struct group *groups = assignment->groups;
  const struct mapper mapper = {.context = context,
                                .tree = tree,
                                .nodes = NEW_ZEROED(context, struct node, tree->front_count + 1),
                                .groups = groups,
                                .rates = assignment->rates};
  if (!mapper.nodes) return OUT_OF_MEMORY(context);
  memset(groups, 0, sizeof *groups * (size_t)tree->front_count);
  weigh_subtrees(&mapper);
  ilium_status status = ILIUM_OK;
  if (mapping == MAPPING_3D)
    status = map_by_halves(&mapper, ranks);
  else
    map_flat(&mapper, ranks);
  for (int32_t f = tree->front_count - 1; status == ILIUM_OK && f >= 0; --f)
    if (groups[f].count == 0) groups[f] = groups[tree->parent[f]];
  memory_free(mapper.nodes);
  return status;
}

/* A front that is merged to shorten one device's chain is a subtree less to deal. */
void amalgamate_for_ranks(int32_t ranks, struct amalgamation *costs) {
  costs->ranks = ranks;
  if (ranks > 1) costs->chain = (struct chain_costs){0};
}

ilium_status assign_fronts(struct context *context, enum mapping mapping, int32_t ranks,
                           struct assignment *assignment) {
  const struct tree *tree = assignment->tree;
  assignment->groups = NEW(context, struct group, tree->front_count);
  assignment->front_of = NEW(context, int32_t, tree->n);
  if (!assignment->groups || !assignment->front_of) return OUT_OF_MEMORY(context);
  for (int32_t f = 0; f < tree->front_count; ++f)
    for (int32_t k = tree->pivot_starts[f]; k < tree->pivot_starts[f + 1]; ++k)
      assignment->front_of[k] = f;
  return map_fronts(context, assignment, mapping, ranks);
}

void assignment_free(struct assignment *assignment) {
  memory_free(assignment->groups);
  memory_free(assignment->front_of);
  *assignment = (struct assignment){0};
}
