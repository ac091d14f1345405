/* A few placements are tried on a model of the devices, and the fastest is taken.
 *
 * The basic step is a cut after a front c of the postorder. One side keeps the fronts up to c and
 * the ancestors of c, and the other takes the rest, which is whole subtrees:
 *
 *     time = max(fronts up to c, the rest) + moving its contributions + the ancestors of c
 *
 * The keeper meets the ancestors last, so it works beside the taker for as long as it can. */
#include "plan/parts/placement.h"

#include "support/memory.h"

#include <math.h>
#include <string.h>

/* Estimated seconds of sharing: for a byte to leave a card or to enter one, for each
 * contribution, for each unknown of a solve, and once. */
static const double BUS_BYTE = 0.05e-9, CONTRIBUTION = 100e-6, SHARED_UNKNOWN = 8e-9;
static const double SHARING = 0.5e-3;

/* The model is rough, so the CPU gets nothing for a smaller gain. */
static const double CLEAR_GAIN = 1.25;

/* Bytes of a plan's tables: for an entry of the matrix, and for one more copy of that in a part;
 * for an entry of a border, and for a front or an unknown. */
static const double ENTRY_TABLES = 8, COPIED_ENTRY = 20, BORDER_TABLES = 24, FRONT_TABLES = 400;
static const double UNKNOWN_TABLES = 120;

/* The tightest workspace is about this many times the most that one front reads and writes. */
static const double WORKSPACE_FRONTS = 1.5;

/* A chain is long from this part of the longest. */
static const double LONG_CHAIN = 0.25;

/* Subtrees that make room are tried at this many sizes, each a quarter of the one before. */
enum { ROOM_SIZES = 6 };

/* By front, and for one more that is the parent of the roots. Sizes are those of one side. Floats
 * halve the fresh memory, whose page faults cost as much as the trials. */
struct node {
  float entries, multiply_adds, contribution;
  float family; /* the contributions of its children */
  int32_t children;

  /* Of its subtree: seconds on the CPU, the slowest chain on the first card, and bytes. */
  float on_cpu, chain, bytes;

  /* For the step at hand. */
  float above[2], moved, later_siblings, ready;
  uint32_t sources;
};

struct placer {
  const struct placement_request *request;
  const struct tree *tree;
  double entry_bytes; /* on all sides */
  struct node *nodes;
  uint8_t *trial, *best;
  double best_seconds;
};

/* Devices first .. first + count, which are taken to be alike. */
struct crowd {
  int first, count;
};

static double work_seconds(const struct placer *placer, int device, int32_t f) {
  const struct site *site = &placer->request->sites[device];
  const struct node *node = &placer->nodes[f];
  return site->front + site->pivot * tree_pivots(placer->tree, f) + site->entry * node->entries +
         site->multiply_add * node->multiply_adds;
}

static double link_seconds(const struct placer *placer, int device, int32_t f) {
  const struct site *site = &placer->request->sites[device];
  return site->chain_seconds * chain_link(&site->chain, tree_pivots(placer->tree, f),
                                          tree_border_size(placer->tree, f),
                                          placer->nodes[f].children);
}

/* For one way over the bus. */
static double move_seconds(const struct placer *placer, int32_t f) {
  const double bytes = placer->nodes[f].contribution * placer->entry_bytes;
  return bytes > 0 ? CONTRIBUTION + BUS_BYTE * bytes : 0;
}

static int cpu_of(const struct placer *placer) { return placer->request->card_count; }

static void measure_fronts(const struct placer *placer) {
  const struct tree *tree = placer->tree;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    struct node *node = &placer->nodes[f], *parent = &placer->nodes[parent_or_top(tree, f)];
    const double border = tree_border_size(tree, f), rows = border + tree_pivots(tree, f);
    node->entries = (rows * (rows + 1) - border * (border + 1)) / 2;
    node->multiply_adds = tree_multiply_adds(tree, f);
    node->contribution = border * (border + 1) / 2;
    node->bytes += node->entries * placer->entry_bytes;
    node->chain += link_seconds(placer, 0, f);
    if (placer->request->has_cpu) node->on_cpu += work_seconds(placer, cpu_of(placer), f);
    parent->family += node->contribution;
    parent->children++;
    parent->bytes += node->bytes;
    parent->on_cpu += node->on_cpu;
    parent->chain = MAX(parent->chain, node->chain);
  }
}

/* The bytes that a device's fronts need. */
struct need {
  double panels, largest_panel, workspace, tables;
};

static void add_need(const struct placer *placer, int32_t f, struct need *need) {
  const struct node *node = &placer->nodes[f];
  const double panel = node->entries * placer->entry_bytes;
  const double active = (node->contribution + node->family) * placer->entry_bytes +
                        (method_is_ldlt(placer->request->method) ? panel : 0);
  need->panels += panel;
  need->largest_panel = MAX(need->largest_panel, panel);
  need->workspace = MAX(need->workspace, WORKSPACE_FRONTS * active);
  need->tables += FRONT_TABLES + BORDER_TABLES * tree_border_size(placer->tree, f);
}

/* The first card has the whole matrix and the vectors, and no other is taken to need more. */
static double room_left(const struct placer *placer, int device, bool is_shared, struct need need) {
  const struct placement_request *request = placer->request;
  return request->sites[device].room_bytes - need.workspace - need.tables -
         UNKNOWN_TABLES * placer->tree->n -
         (ENTRY_TABLES + is_shared * COPIED_ENTRY) * request->matrix_entries;
}

static double overflow_seconds(const struct placer *placer, int device, bool is_shared,
                               struct need need) {
  const double room = room_left(placer, device, is_shared, need);
  if (need.panels == 0 || need.panels <= room) return 0;
  return need.largest_panel > room ? INFINITY
                                   : need.panels * placer->request->sites[device].overflow_byte;
}

/* When a device ends, given the ends of the later ones. It pauses at each front that is the first
 * to need one of those. */
static double simulate_device(const struct placer *placer, int device, bool is_shared,
                              const double *ends) {
  const struct tree *tree = placer->tree;
  const struct placement_request *request = placer->request;
  struct need need = {0};
  double begin = request->sites[device].start, work = 0, chain_end = begin;
  uint32_t awaited = 0;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    if (placer->trial[f] != device) continue;
    const struct node *node = &placer->nodes[f];
    struct node *parent = &placer->nodes[parent_or_top(tree, f)];
    if (node->sources & ~awaited) {
      begin = chain_end + work;
      for (int source = device + 1; node->sources >> source; ++source)
        if (node->sources >> source & 1) begin = MAX(begin, ends[source]);
      awaited |= node->sources;
      work = 0;
    }
    const double end = MAX(node->ready, begin) + link_seconds(placer, device, f);
    chain_end = MAX(chain_end, end);
    work += node->moved + work_seconds(placer, device, f);
    add_need(placer, f, &need);
    if (tree->parent[f] < 0 || placer->trial[tree->parent[f]] == device) {
      parent->ready = MAX(parent->ready, end);
      continue;
    }
    parent->sources |= 1U << device;
    parent->moved += move_seconds(placer, f);
    if (device < request->card_count) work += move_seconds(placer, f);
    need.tables += node->contribution * placer->entry_bytes;
  }
  return need.panels == 0 ? 0
                          : chain_end + work + overflow_seconds(placer, device, is_shared, need);
}

/* What any sharing costs. */
static double toll(const struct placer *placer) {
  return SHARING + SHARED_UNKNOWN * placer->tree->n;
}

static double simulate(const struct placer *placer) {
  const struct placement_request *request = placer->request;
  const struct tree *tree = placer->tree;
  double ends[MOST_DEVICES] = {0}, last = 0, away = 0;
  for (int32_t f = 0; f < tree->front_count; ++f) {
    struct node *node = &placer->nodes[f];
    node->moved = node->ready = node->sources = 0;
    if (placer->trial[f] > 0) away += tree_pivots(tree, f);
  }
  for (int device = away > 0 ? request->card_count + request->has_cpu : 1; device-- > 0;) {
    ends[device] = simulate_device(placer, device, away > 0, ends);
    last = MAX(last, ends[device]);
  }
  if (away == 0) return last;
  const double values = away / tree->n * request->matrix_entries * placer->entry_bytes;
  return last + toll(placer) + BUS_BYTE * values;
}

/* The best cut of the keepers' fronts before `end`, or -1 if there is none that leaves the takers
 * anything. */
static int32_t find_cut(const struct placer *placer, int32_t end, struct crowd keepers,
                        struct crowd takers) {
  const struct tree *tree = placer->tree;
  struct node *nodes = placer->nodes;
  double kept = 0, taken = 0, best = INFINITY;
  int32_t cut = -1, successor = -1;
  for (int32_t f = 0; f < end; ++f)
    if (placer->trial[f] == keepers.first) kept += work_seconds(placer, keepers.first, f);
  bool is_on_last_path = true; /* all later fronts are its ancestors */
  for (int32_t f = end - 1; f >= 0; --f) {
    if (placer->trial[f] != keepers.first) continue;
    const int32_t p = tree->parent[f];
    struct node *node = &nodes[f];
    node->above[0] = node->above[1] = node->moved = node->later_siblings = 0;
    if (p >= 0 && p < end && placer->trial[p] == keepers.first) {
      node->above[0] = nodes[p].above[0] + work_seconds(placer, keepers.first, p) +
                       link_seconds(placer, keepers.first, p);
      node->above[1] = nodes[p].above[1] + work_seconds(placer, takers.first, p);
      node->moved = nodes[p].moved + nodes[p].later_siblings;
      nodes[p].later_siblings += move_seconds(placer, f);
    }
    is_on_last_path &= successor < 0 || successor == p;
    const double theirs = (taken - node->above[1]) / takers.count + node->moved;
    const double seconds = MAX(kept / keepers.count, theirs) + node->moved + node->above[0];
    if (!is_on_last_path && seconds < best) {
      best = seconds;
      cut = f;
    }
    kept -= work_seconds(placer, keepers.first, f);
    taken += work_seconds(placer, takers.first, f);
    successor = f;
  }
  return cut;
}

static void apply_cut(const struct placer *placer, int32_t cut, int32_t end, int keeper,
                      int taker) {
  for (int32_t f = cut + 1, ancestor = placer->tree->parent[cut]; f < end; ++f)
    if (f == ancestor)
      ancestor = placer->tree->parent[f];
    else if (placer->trial[f] == keeper)
      placer->trial[f] = (uint8_t)taker;
}

/* Deals the first card's fronts before `end` among all of the cards, by halves. */
static void deal_to_cards(const struct placer *placer, int32_t end, struct crowd cards) {
  if (cards.count == 1) return;
  const struct crowd keepers = {cards.first, cards.count / 2};
  const struct crowd takers = {cards.first + keepers.count, cards.count - keepers.count};
  const int32_t cut = find_cut(placer, end, keepers, takers);
  if (cut < 0) return;
  apply_cut(placer, cut, end, keepers.first, takers.first);
  deal_to_cards(placer, cut + 1, keepers);
  deal_to_cards(placer, end, takers);
}

/* Completes a trial in which the first card has all that the CPU has not, and starts the next. */
static void judge_trial(struct placer *placer) {
  const size_t count = (size_t)placer->tree->front_count;
  deal_to_cards(placer, placer->tree->front_count, (struct crowd){0, placer->request->card_count});
  const double seconds = simulate(placer);
  if (seconds <= placer->best_seconds) {
    placer->best_seconds = seconds;
    memcpy(placer->best, placer->trial, count);
  }
  memset(placer->trial, 0, count);
}

static bool follows_parent_to_cpu(const struct placer *placer, int32_t f) {
  return placer->tree->parent[f] >= 0 && placer->trial[placer->tree->parent[f]] == cpu_of(placer);
}

/* The CPU works beside the cards, at its own pace. At best their speeds add. */
static void try_a_share(struct placer *placer, double on_cards) {
  const int32_t end = placer->tree->front_count;
  if (1 + on_cards / placer->nodes[end].on_cpu < CLEAR_GAIN) return;
  const int32_t cut = find_cut(placer, end, (struct crowd){0, placer->request->card_count},
                               (struct crowd){cpu_of(placer), 1});
  if (cut < 0) return;
  apply_cut(placer, cut, end, 0, cpu_of(placer));
  judge_trial(placer);
}

/* It takes the subtrees that it would end before a card had walked their long chains. */
static void try_chains(struct placer *placer) {
  const double longest = placer->nodes[placer->tree->front_count].chain;
  bool has_any = false;
  for (int32_t f = placer->tree->front_count - 1; f >= 0; --f) {
    const struct node *node = &placer->nodes[f];
    if (follows_parent_to_cpu(placer, f) ||
        (node->chain >= LONG_CHAIN * longest &&
         node->on_cpu + move_seconds(placer, f) < node->chain)) {
      placer->trial[f] = (uint8_t)cpu_of(placer);
      has_any = true;
    }
  }
  if (has_any) judge_trial(placer);
}

/* It takes the last subtrees of at most `largest` bytes, until the cards are rid of `excess`. Low
 * subtrees have the least work for their bytes, and high ones the least to move. */
static void try_making_room(struct placer *placer, double excess, double largest) {
  double least_seconds = toll(placer);
  for (int32_t f = placer->tree->front_count - 1; f >= 0 && least_seconds <= placer->best_seconds;
       --f) {
    const bool is_root = !follows_parent_to_cpu(placer, f);
    if (is_root && (excess <= 0 || placer->nodes[f].bytes > largest)) continue;
    placer->trial[f] = (uint8_t)cpu_of(placer);
    if (!is_root) continue;
    excess -= placer->nodes[f].bytes;
    least_seconds += placer->nodes[f].on_cpu;
  }
  if (least_seconds <= placer->best_seconds)
    judge_trial(placer);
  else
    memset(placer->trial, 0, (size_t)placer->tree->front_count);
}

static void try_the_cpu(struct placer *placer) {
  struct need need = {0};
  double on_cards = placer->nodes[placer->tree->front_count].chain;
  for (int32_t f = 0; f < placer->tree->front_count; ++f) {
    add_need(placer, f, &need);
    on_cards += work_seconds(placer, 0, f);
  }
  double excess = need.panels;
  for (int card = 0; card < placer->request->card_count; ++card)
    excess -= room_left(placer, card, true, need);
  try_a_share(placer, on_cards);
  try_chains(placer);
  for (int k = 0; excess > 0 && k < ROOM_SIZES; ++k)
    try_making_room(placer, excess, ldexp(placer->nodes[placer->tree->front_count].bytes, -2 * k));
}

ilium_status place_fronts(struct context *context, const struct placement_request *request,
                          uint8_t *owners, double *seconds) {
  const int32_t count = request->tree->front_count;
  struct placer placer = {.request = request,
                          .tree = request->tree,
                          .entry_bytes =
                              (double)scalar_size(request->scalar) * method_sides(request->method),
                          .nodes = NEW_ZEROED(context, struct node, count + 1),
                          .trial = NEW_ZEROED(context, uint8_t, count),
                          .best = owners,
                          .best_seconds = INFINITY};
  const bool has_memory = placer.nodes && placer.trial;
  if (has_memory) {
    measure_fronts(&placer);
    judge_trial(&placer);
    const double on_cards = placer.best_seconds;
    const double to_beat = placer.best_seconds = MIN(on_cards / CLEAR_GAIN, DBL_MAX);
    if (request->has_cpu && to_beat > toll(&placer) + request->sites[cpu_of(&placer)].start)
      try_the_cpu(&placer);
    *seconds = placer.best_seconds < to_beat ? placer.best_seconds : on_cards;
  }
  memory_free(placer.nodes);
  memory_free(placer.trial);
  return has_memory ? ILIUM_OK : OUT_OF_MEMORY(context);
}
