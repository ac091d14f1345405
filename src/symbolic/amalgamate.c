/* Relaxed supernodes, after Ashcraft and Grimes, chosen from the leaves up by a model of cost.
 *
 * A group of nodes is known by its latest rank. It merges into its parent or a sibling when all the
 * work that it would then waste on zeros is less than the merge saves, and the zeros stay within
 * an allowance. Counting earlier waste too stops a long chain at the width where waste and savings
 * balance. A group's decisions read only its own subtree, so subtrees run on separate threads.
 *
 * On a GPU, a front's pivots are eliminated one after another, and separate fronts side by side. So
 * a subtree that would outlast the device's whole work takes just the merges that end it no later.
 *
 * Ranks take the branches of a fork side by side, so those stay apart. And they exchange the
 * contributions at the top of the tree, so a merge saves more there.
 */
#include "symbolic/amalgamate.h"

#include "matrix/lists.h"
#include "support/memory.h"

#include <math.h>

/* A front may store zeros up to a share of its entries, and some more for each pivot. The second
 * allowance is the largest of a share of the factor's mean column, a floor that lets the sparsest
 * factors form fronts at all, and a pivot's part of a number of zeros too small to matter. On the
 * dissected 2000² grid, shares of the mean column of 0.18 and 0.27 give 743,000 and 557,000 fronts,
 * with 14% and 21% of padding. */
static const double SHARE_OF_FRONT = 0.05, SHARE_OF_MEAN_COLUMN = 0.24, ZEROS_PER_PIVOT = 6,
                    HARMLESS_ZEROS = 1 << 18;

/* Merged siblings share no entries, and fill a square with zeros. Where the factor is little more
 * than a diagonal, as an arrow's is, that would be most of it. A sparing allowance is at most
 * this share of the squared mean border, or a pivot's part of this many zeros. */
static const double SHARE_FOR_SIBLINGS = 0.75, HARMLESS_FOR_SIBLINGS = 1 << 16;

/* Many children of at most TINY_PIVOTS are hung below one another, in runs of at least FAN_IN.
 * Runs are longer under a large parent, to add at most ENTRIES_PER_ADOPTED to the contribution
 * blocks for each child. Where chains count, they may add as many as a child has itself, since a
 * front takes its children one after another. */
enum { TINY_PIVOTS = 64, FAN_IN = 32, ENTRIES_PER_ADOPTED = 64 };

/* A parent weighs taking in this many of its slowest children together. */
enum { SLOWEST_CHILDREN = 6 };

/* A solve waits for its chain long before a factorization does, so the horizon counts only this
 * part of the multiply-adds. With all of them, solves of 3D problems take 10 to 15% longer. */
static const double SOLVE_SHARE = 0.025;

/* A shorter chain pays only while the device waits for it, but zeros always cost, on both sides. */
static const double WASTE_WEIGHT = 8;

/* A subtree is dealt to ranks if it has this part of one rank's unknowns. An entry of its
 * contribution then costs this many of the usual. A branch with so few pivots for its border may
 * still merge, since its assembly would take longer than they. */
static const double DEALT_SHARE = 0.4, DEALT_WEIGHT = 10, FEW_PIVOTS = 0.05;

enum { STRETCHES_PER_THREAD = 4, MOST_PARTS = 64 };

struct group {
  int32_t pivots; /* 0 once merged into another */
  int32_t border; /* an upper bound after siblings have merged */
  float zeros, waste;
  int32_t children;
  float ready; /* when the last of those ends */
};

struct merger {
  const struct elimination *tree;
  const uint8_t *tied;
  struct amalgamation costs;
  double zeros_per_pivot, zeros_per_sibling;
  double horizon;       /* the device's time for all the work */
  int32_t dealt_size;   /* the nodes above which a subtree is dealt */
  struct group *groups; /* by rank */
  int32_t *above;       /* by rank: the group merged into, or else a node of the parent */
};

/* The children of a supernode, or the roots: the subtrees that fill the ranks begin .. end. */
struct family {
  int32_t begin, end;
};

#define FOR_EACH_CHILD(child, merger, family)                                                      \
  for (int32_t(child) = (family).end - 1; (child) >= (family).begin;                               \
       (child) -= (merger)->tree->sizes[child])

static inline double triangle(double order) { return order * (order + 1) / 2; }

static inline double entries_of(double pivots, double border) {
  return triangle(pivots) + pivots * border;
}

/* The multiply-adds of a front's updates, to leading order. */
static inline double work_of(double pivots, double border) {
  return pivots * (border * (border + pivots) * (1.0 / 2) + pivots * pivots * (1.0 / 6));
}

static inline struct group united(struct group a, struct group b, int32_t border) {
  const int32_t pivots = a.pivots + b.pivots;
  const double zeros = (double)a.pivots * b.pivots + (double)a.pivots * (border - a.border) +
                       (double)b.pivots * (border - b.border);
  const double waste =
      work_of(pivots, border) - work_of(a.pivots, a.border) - work_of(b.pivots, b.border);
  return (struct group){pivots,
                        border,
                        a.zeros + b.zeros + (float)zeros,
                        a.waste + b.waste + (float)waste,
                        a.children + b.children,
                        MAX(a.ready, b.ready)};
}

static inline bool minds_chains(const struct merger *merger) {
  return merger->costs.chain.tile > 0;
}

static inline double end_of(const struct merger *merger, struct group group) {
  if (!minds_chains(merger)) return 0;
  return group.ready + chain_link(&merger->costs.chain, group.pivots, group.border, group.children);
}

static inline struct group with_child(struct group parent, struct group child) {
  struct group result = united(child, parent, parent.border);
  result.children--;
  return result;
}

static inline bool within_allowance(struct group group, double zeros_per_pivot) {
  return group.zeros <=
         SHARE_OF_FRONT * entries_of(group.pivots, group.border) + zeros_per_pivot * group.pivots;
}

static inline double saving(const struct merger *merger, double contribution_entries) {
  return merger->costs.front_cost + merger->costs.contribution_cost * contribution_entries;
}

static inline void merge(const struct merger *merger, int32_t from, int32_t into,
                         struct group result) {
  merger->groups[into] = result;
  merger->groups[from].pivots = 0;
  merger->above[from] = into;
}

static void take_child(const struct merger *merger, int32_t child, int32_t parent) {
  merge(merger, child, parent, with_child(merger->groups[parent], merger->groups[child]));
}

/* Whether a child and the rest of the `below` nodes under its parent go to different processes. */
static inline bool is_dealt_fork(const struct merger *merger, int32_t child, int32_t below) {
  const int32_t size = merger->tree->sizes[child];
  return size > merger->dealt_size && below - size > merger->dealt_size;
}

static void offer_to_parent(const struct merger *merger, int32_t child, int32_t parent,
                            double deadline) {
  const struct group lower = merger->groups[child], upper = merger->groups[parent];
  const struct group result = with_child(upper, lower);
  const bool adds_no_zeros = lower.border == upper.pivots + upper.border;
  if (end_of(merger, result) > deadline) return;
  if (is_dealt_fork(merger, child, merger->tree->sizes[parent] - upper.pivots) &&
      lower.pivots > FEW_PIVOTS * lower.border)
    return;
  const double weight = merger->tree->sizes[child] > merger->dealt_size ? DEALT_WEIGHT : 1;
  if (adds_no_zeros ||
      (result.waste - upper.waste < saving(merger, weight * triangle(lower.border)) &&
       within_allowance(result, merger->zeros_per_pivot)))
    merge(merger, child, parent, result);
}

/* Lists the children that end last, in descending order of that, and gives their number. */
static int find_slowest(const struct merger *merger, struct family children,
                        int32_t slowest[SLOWEST_CHILDREN + 1], double ends[SLOWEST_CHILDREN + 1]) {
  int count = 0;
  FOR_EACH_CHILD(child, merger, children) {
    if (!merger->groups[child].pivots) continue;
    const double end = end_of(merger, merger->groups[child]);
    int place = count;
    for (; place > 0 && ends[place - 1] < end; place--) {
      if (place > SLOWEST_CHILDREN) continue;
      ends[place] = ends[place - 1];
      slowest[place] = slowest[place - 1];
    }
    if (place > SLOWEST_CHILDREN) continue;
    ends[place] = end;
    slowest[place] = child;
    count = MIN(count + 1, SLOWEST_CHILDREN + 1);
  }
  return count;
}

/* Takes in as many of the slowest children as ends the parent soonest. One alone gains nothing
 * while another is as slow. The parent's `ready` does not count its children yet. */
static void shorten_chain(const struct merger *merger, struct family children, int32_t parent) {
  int32_t slowest[SLOWEST_CHILDREN + 1];
  double ends[SLOWEST_CHILDREN + 1], soonest = INFINITY;
  const int count = find_slowest(merger, children, slowest, ends);
  struct group trial = merger->groups[parent];
  double waste = trial.waste; /* that is there without any merge */
  int best = 0;
  for (int taken = 0; taken <= MIN(count, SLOWEST_CHILDREN) && soonest > merger->horizon; taken++) {
    if (taken > 0) {
      const struct group child = merger->groups[slowest[taken - 1]];
      trial = with_child(trial, child);
      waste += child.waste;
    }
    const double end = WASTE_WEIGHT * merger->costs.chain.multiply_add * (trial.waste - waste) +
                       end_of(merger, trial) +
                       (taken < count ? MAX(ends[taken] - trial.ready, 0) : 0);
    if (end >= soonest || (taken > 0 && !within_allowance(trial, merger->zeros_per_pivot)))
      continue;
    soonest = end;
    best = taken;
  }
  for (int k = 0; k < best; k++) take_child(merger, slowest[k], parent);
  if (best < count)
    merger->groups[parent].ready = MAX(merger->groups[parent].ready, (float)ends[best]);
}

/* Every merge widens the parent, so the child that saves most for each zero has the first turn. */
static void merge_into_parent(const struct merger *merger, struct family children, int32_t parent,
                              double deadline) {
  const int32_t width = merger->groups[parent].pivots + merger->groups[parent].border;
  int32_t best = -1;
  double best_zeros = 0, best_saving = 0;
  FOR_EACH_CHILD(child, merger, children) {
    const struct group group = merger->groups[child];
    const double zeros = (double)group.pivots * (width - group.border);
    const double saved = saving(merger, triangle(group.border));
    if (!group.pivots || (best >= 0 && zeros * best_saving >= best_zeros * saved)) continue;
    best = child;
    best_zeros = zeros;
    best_saving = saved;
  }
  if (best < 0) return;
  offer_to_parent(merger, best, parent, deadline);
  FOR_EACH_CHILD(child, merger, children) {
    if (child != best && merger->groups[child].pivots)
      offer_to_parent(merger, child, parent, deadline);
  }
}

static bool is_tiny(struct group group) { return group.pivots > 0 && group.pivots <= TINY_PIVOTS; }

/* No border is longer than `width`. Gives the number of tiny children that remain. */
static int32_t merge_siblings(const struct merger *merger, struct family children, int32_t width,
                              double deadline) {
  int32_t open = -1, remaining = 0;
  FOR_EACH_CHILD(child, merger, children) {
    const struct group group = merger->groups[child];
    if (!is_tiny(group)) continue;
    if (open >= 0) {
      const struct group other = merger->groups[open];
      const struct group result = united(group, other, MIN(group.border + other.border, width));
      const double spared =
          triangle(group.border) + triangle(other.border) - triangle(result.border);
      if (result.waste < saving(merger, spared) && end_of(merger, result) <= deadline &&
          within_allowance(result, merger->zeros_per_sibling)) {
        merge(merger, child, open, result);
        continue;
      }
    }
    open = child;
    remaining++;
  }
  return remaining;
}

/* Turns a crowd of tiny children into a shallow tree, whose fronts sum contributions in parallel.
 */
static void limit_fan_in(const struct merger *merger, struct family children, int32_t tiny,
                         int32_t width) {
  double own_entries = 0;
  if (tiny <= 2 * FAN_IN) return;
  FOR_EACH_CHILD(child, merger, children) {
    const struct group group = merger->groups[child];
    if (minds_chains(merger) && is_tiny(group)) own_entries += triangle(group.border) / tiny;
  }
  const int64_t run = (int64_t)MAX(FAN_IN, triangle(width) / MAX(ENTRIES_PER_ADOPTED, own_entries));
  for (; tiny > 2 * run; tiny = (int32_t)DIVIDE_UP(tiny, run)) {
    int32_t seen = 0, adopter = -1;
    FOR_EACH_CHILD(child, merger, children) {
      if (!is_tiny(merger->groups[child]) || merger->above[child] < children.end) continue;
      if (seen++ % run == 0)
        adopter = child;
      else
        merger->above[child] = adopter;
    }
  }
}

static inline bool is_tied(const struct merger *merger, int32_t rank) {
  return merger->tied && merger->tied[rank];
}

/* Whether a node's column is its parent's with one more entry. */
static inline bool is_nested(const struct elimination *tree, int32_t rank) {
  return tree->parent[rank] == rank + 1 && tree->counts[rank] == tree->counts[rank + 1] + 1;
}

/* A supernode holds both of a pair or ends there. If it took one of each of two pairs, the ties
 * would join all the supernodes of a band into one dense front. Where chains count, it also ends
 * below a fork, since a branch that joined the trunk would wait for the others. */
static inline bool continues_supernode(const struct merger *merger, int32_t rank) {
  const struct elimination *tree = merger->tree;
  if (!is_nested(tree, rank)) return false;
  if (is_tied(merger, rank)) return true;
  if (minds_chains(merger) && tree->sizes[rank + 1] > tree->sizes[rank] + 1) return false;
  if (is_dealt_fork(merger, rank, tree->sizes[rank + 1] - 1)) return false;
  if (!merger->tied) return true;
  if (merger->tied[rank + 1]) return is_nested(tree, rank + 1);
  const struct family siblings = {rank + 2 - tree->sizes[rank + 1], rank + 1};
  FOR_EACH_CHILD(child, merger, siblings) {
    if (merger->tied[child]) return false;
  }
  return true;
}

static double latest_end(const struct merger *merger, struct family children) {
  double latest = 0;
  if (!minds_chains(merger)) return 0;
  FOR_EACH_CHILD(child, merger, children) {
    if (merger->groups[child].pivots) latest = MAX(latest, end_of(merger, merger->groups[child]));
  }
  return latest;
}

static int32_t count_tiny(const struct merger *merger, struct family children) {
  int32_t tiny = 0;
  FOR_EACH_CHILD(child, merger, children) tiny += is_tiny(merger->groups[child]);
  return tiny;
}

/* Within the horizon a parent takes in what it likes. Beyond it, siblings first use the time that
 * they would wait anyway. Groups of g in a crowd of m cost g pivots and m / g children, which is
 * least where those take equally long. */
static void settle_children(const struct merger *merger, struct family children, int32_t parent) {
  const struct chain_costs *costs = &merger->costs.chain;
  struct group *own = &merger->groups[parent];
  const int32_t width = own->pivots + own->border;
  FOR_EACH_CHILD(child, merger, children) {
    own->children++;
    if (is_tied(merger, child)) take_child(merger, child, parent);
  }
  if (minds_chains(merger)) shorten_chain(merger, children, parent);
  if (end_of(merger, *own) <= merger->horizon)
    merge_into_parent(merger, children, parent, merger->horizon);
  const int32_t crowd = count_tiny(merger, children);
  const double patience = MAX(own->ready, merger->horizon - (end_of(merger, *own) - own->ready)) +
                          sqrt(costs->pivot * costs->child * crowd);
  own->children -= crowd - merge_siblings(merger, children, width, patience);
  own->ready = MAX(own->ready, (float)latest_end(merger, children));
  if (end_of(merger, *own) > merger->horizon)
    merge_into_parent(merger, children, parent, end_of(merger, *own));
  limit_fan_in(merger, children, count_tiny(merger, children), width);
}

static void settle_supernode(const struct merger *merger, int32_t top) {
  const struct elimination *tree = merger->tree;
  int32_t first = top;
  for (; first > 0 && continues_supernode(merger, first - 1); first--) {
    merger->groups[first - 1].pivots = 0;
    merger->above[first - 1] = top;
  }
  /* The first of a pair has its partner's rows already, so that its children see what they join. */
  const int32_t border =
      is_tied(merger, top) ? tree->counts[tree->parent[top]] : tree->counts[top] - 1;
  merger->groups[top] = (struct group){.pivots = top - first + 1, .border = border};
  merger->above[top] = tree->parent[top];
  const struct family children = {top - tree->sizes[top] + 1, first};
  if (children.begin < children.end) settle_children(merger, children, top);
}

/* Settles the supernodes of a stretch whose subtrees lie within it, or else the others. */
static void settle_stretch(const struct merger *merger, int stretch, int stretches, bool inner) {
  const struct elimination *tree = merger->tree;
  const int32_t begin = piece_start(tree->n, stretches, stretch);
  const int32_t end = piece_start(tree->n, stretches, stretch + 1);
  if (inner) {
    for (int32_t rank = begin; rank < end; rank++)
      if (rank - tree->sizes[rank] + 1 >= begin && !continues_supernode(merger, rank))
        settle_supernode(merger, rank);
  } else if (begin > 0) { /* the others are the ancestors of the rank before the stretch */
    for (int32_t rank = tree->parent[begin - 1]; rank >= 0 && rank < end; rank = tree->parent[rank])
      if (!continues_supernode(merger, rank)) settle_supernode(merger, rank);
  }
}

static void settle_all(const struct context *context, const struct merger *merger) {
  const int threads = context_threads_for(context, 4 * (int64_t)merger->tree->n);
  const int stretches = threads * STRETCHES_PER_THREAD;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int stretch = 0; stretch < stretches; stretch++)
    settle_stretch(merger, stretch, stretches, true);
  for (int stretch = 0; stretch < stretches; stretch++)
    settle_stretch(merger, stretch, stretches, false);
  const struct family roots = {0, merger->tree->n};
  merge_siblings(merger, roots, 0, MAX(latest_end(merger, roots), merger->horizon));
}

static bool remains(const struct merger *merger, int32_t rank) {
  return merger->groups[rank].pivots > 0;
}

/* Gives each rank of a part its group's front, and each of its fronts a parent. A rank beyond the
 * part has its front yet only if its group remains. */
static void resolve_part(const struct merger *merger, int32_t begin, int32_t end,
                         const struct grouping *grouping) {
  int32_t *front = grouping->front_of_rank, asked = -1, found = -1;
  for (int32_t rank = end - 1; rank >= begin; rank--) {
    int32_t above = merger->above[rank];
    if (above >= end && above != asked)
      for (found = asked = above; !remains(merger, found);) found = merger->above[found];
    if (above >= end) above = found;
    *(remains(merger, rank) ? &grouping->parent[front[rank]] : &front[rank]) =
        above < 0 ? -1 : front[above];
  }
}

static ilium_status number_fronts(struct context *context, const struct merger *merger,
                                  struct grouping *grouping) {
  const int32_t n = merger->tree->n;
  const int threads = context_threads_for(context, 4 * (int64_t)n),
            parts = MIN(threads, MOST_PARTS);
  int32_t *front = grouping->front_of_rank, firsts[MOST_PARTS + 1] = {0};
#pragma omp parallel for num_threads(threads)
  for (int part = 0; part < parts; part++) {
    int32_t count = 0;
    for (int32_t rank = piece_start(n, parts, part), end = piece_start(n, parts, part + 1);
         rank < end; rank++) {
      front[rank] = count;
      count += remains(merger, rank);
    }
    firsts[part + 1] = count;
  }
  for (int part = 0; part < parts; part++) firsts[part + 1] += firsts[part];
  grouping->front_count = firsts[parts];
  grouping->parent = NEW(context, int32_t, grouping->front_count);
  if (!grouping->parent) return OUT_OF_MEMORY(context);
#pragma omp parallel num_threads(threads)
  {
#pragma omp for
    for (int part = 0; part < parts; part++)
      for (int32_t rank = piece_start(n, parts, part), end = piece_start(n, parts, part + 1);
           rank < end; rank++)
        front[rank] += firsts[part];
#pragma omp for
    for (int part = 0; part < parts; part++)
      resolve_part(merger, piece_start(n, parts, part), piece_start(n, parts, part + 1), grouping);
  }
  return ILIUM_OK;
}

ilium_status amalgamate(struct context *context, const struct elimination *elimination,
                        const uint8_t *tied, const struct amalgamation *costs,
                        struct grouping *grouping) {
  const int32_t n = elimination->n;
  const double zeros = MAX(
      (SHARE_OF_MEAN_COLUMN + costs->more_zeros) * (double)elimination->count_sum, HARMLESS_ZEROS);
  const double zeros_per_pivot = MAX(zeros / MAX(n, 1), ZEROS_PER_PIVOT);
  const double mean_border = (double)elimination->count_sum / MAX(n, 1) - 1;
  const double for_siblings =
      MAX(SHARE_FOR_SIBLINGS * mean_border * mean_border, HARMLESS_FOR_SIBLINGS / MAX(n, 1));
  *grouping = (struct grouping){.front_of_rank = NEW(context, int32_t, n)};
  const struct merger merger = {
      .tree = elimination,
      .tied = tied,
      .costs = *costs,
      .zeros_per_pivot = zeros_per_pivot,
      .zeros_per_sibling = MIN(zeros_per_pivot, costs->sparing ? for_siblings : zeros),
      .horizon = costs->chain.unknown * n +
                 SOLVE_SHARE * costs->chain.multiply_add * elimination->count_squares,
      .dealt_size = costs->ranks > 1 ? (int32_t)(DEALT_SHARE * n / costs->ranks) : n,
      .groups = NEW(context, struct group, n),
      .above = NEW(context, int32_t, n)};
  ilium_status status =
      merger.groups && merger.above && grouping->front_of_rank ? ILIUM_OK : OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) {
    settle_all(context, &merger);
    status = number_fronts(context, &merger, grouping);
  }
  memory_free(merger.groups);
  memory_free(merger.above);
  return status;
}

void grouping_free(struct grouping *grouping) {
  memory_free(grouping->front_of_rank);
  memory_free(grouping->parent);
  *grouping = (struct grouping){0};
}
