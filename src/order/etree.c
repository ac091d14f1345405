/* Liu's algorithm, rearranged for threads. The tree first grows in separate stretches of the order.
 * A node waits there if some of its descendants may lie before its stretch: in a dissection, only
 * the separators above a cut between stretches do.
 *
 * An edge from an earlier node stands for one from any descendant of that. So threads then reduce
 * each waiting node's edges to the few subtrees that they lead to, and one thread joins those. */
#include "order/etree.h"

#include "matrix/lists.h"
#include "support/memory.h"

#include <string.h>

/* Twins are looked for where vertices have this many neighbours on the mean. */
enum { TWINS_DEGREE = 12 };

/* The waiting nodes' edges are listed in chunks, and compared with this many of those before. */
enum { CHUNKS = 256, REMEMBERED = 16 };

/* The unknowns of one node of a mesh are mostly numbered together. */
static bool is_twin(const struct pattern *graph, int32_t v) {
  const int64_t degree = graph->starts[v + 1] - graph->starts[v];
  const int32_t *before = graph->indices + graph->starts[v - 1], *own = before + degree;
  if (graph->starts[v] - graph->starts[v - 1] != degree) return false;
  int64_t k = 0;
  while (k < degree && own[k] == before[k]) k++;
  return k < degree && own[k] == v - 1 && before[k] == v &&
         memcmp(own + k + 1, before + k + 1, sizeof *own * (size_t)(degree - k - 1)) == 0;
}

ilium_status find_twins(struct context *context, const struct pattern *graph, uint8_t **twins) {
  *twins = NULL;
  if (graph->starts[graph->n] <= TWINS_DEGREE * (int64_t)graph->n) return ILIUM_OK;
  uint8_t *found = *twins = NEW(context, uint8_t, graph->n);
  if (!found) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(pattern_threads(context, graph))
  for (int32_t v = 0; v < graph->n; v++) found[v] = v > 0 && is_twin(graph, v);
  return ILIUM_OK;
}

/* Each subtree is a set named by its earliest node, which changes far less often than its root. */
struct growth {
  struct ordered_graph in;
  int32_t *parent;
  int32_t *links;      /* towards the name of the set, which holds the complement of the root */
  int32_t *descendant; /* an early one, or the node itself */
  uint8_t *waiting;
};

static inline int32_t name_of(const int32_t *links, int32_t node) {
  while (links[node] >= 0) node = links[node];
  return node;
}

static inline int32_t find_set(int32_t *links, int32_t node) {
  const int32_t name = name_of(links, node);
  while (node != name) {
    const int32_t next = links[node];
    links[node] = name;
    node = next;
  }
  return name;
}

/* Makes node k, of the set `own`, the parent of another set's root. Gives their union's name. */
static inline int32_t adopt(const struct growth *tree, int32_t k, int32_t own, int32_t other) {
  tree->parent[~tree->links[other]] = k;
  tree->links[MAX(own, other)] = MIN(own, other);
  tree->links[MIN(own, other)] = ~k;
  return MIN(own, other);
}

/* The entries of node k's list that matter, of which a twin's one stands for the node before. */
struct reach {
  int64_t next, end;
  bool is_twin;
};

static inline struct reach reach_of(const struct ordered_graph *in, int32_t k) {
  const int64_t *list = in->graph->starts + in->order[k];
  const bool twin = follows_twin(in->twins, in->order, k);
  return (struct reach){list[0], twin ? list[0] + 1 : list[1], twin};
}

static inline int next_places(const struct ordered_graph *in, int32_t k, struct reach *reach,
                              int32_t *places) {
  const int64_t begin = reach->next;
  reach->next += NEIGHBOURS_AT_ONCE;
  places[0] = k - 1;
  return reach->is_twin
             ? 1
             : earlier_neighbours(in->graph, in->place_of_vertex, begin, reach->end, k, places);
}

/* Makes node k the parent of the finished subtrees that it touches in its stretch. */
static void grow_node(const struct growth *tree, int32_t k, int32_t stretch_begin) {
  int32_t *links = tree->links, own = k, earliest = k, places[NEIGHBOURS_AT_ONCE];
  bool waits = false;
  struct reach reach = reach_of(&tree->in, k);
  tree->parent[k] = -1;
  links[k] = ~k;
  while (reach.next < reach.end)
    for (int i = 0, count = next_places(&tree->in, k, &reach, places); i < count; i++) {
      earliest = MIN(earliest, places[i]);
      if (places[i] < stretch_begin || links[places[i]] == own) continue;
      const int32_t other = find_set(links, places[i]);
      if (other == own) continue;
      if (tree->waiting[~links[other]])
        waits = true;
      else
        own = adopt(tree, k, own, other);
    }
  tree->waiting[k] = waits || earliest < stretch_begin;
  tree->descendant[k] = reach.is_twin && k > stretch_begin ? tree->descendant[k - 1] : earliest;
}

static int64_t room_for_chunk(const struct growth *tree, int chunk) {
  const int32_t n = tree->in.graph->n;
  int64_t room = 0;
  for (int32_t k = piece_start(n, CHUNKS, chunk), end = piece_start(n, CHUNKS, chunk + 1); k < end;
       k++)
    if (tree->waiting[k]) room += 2 + reach_of(&tree->in, k).end - reach_of(&tree->in, k).next;
  return room;
}

/* Lists the complement of each waiting node, and then sets that it touches. Gives the length. */
static int64_t list_chunk(const struct growth *tree, int chunk, int32_t *list) {
  const int32_t n = tree->in.graph->n;
  int32_t places[NEIGHBOURS_AT_ONCE], seen[REMEMBERED];
  int64_t length = 0;
  for (int32_t k = piece_start(n, CHUNKS, chunk), end = piece_start(n, CHUNKS, chunk + 1); k < end;
       k++) {
    if (!tree->waiting[k]) continue;
    pattern_prefetch(tree->in.graph, tree->in.order, k);
    memset(seen, -1, sizeof seen);
    list[length++] = ~k;
    for (struct reach reach = reach_of(&tree->in, k); reach.next < reach.end;)
      for (int i = 0, count = next_places(&tree->in, k, &reach, places); i < count; i++) {
        const int32_t name = list[length] = name_of(tree->links, tree->descendant[places[i]]);
        length += seen[(uint32_t)name % REMEMBERED] != name;
        seen[(uint32_t)name % REMEMBERED] = name;
      }
  }
  return length;
}

static void join_listed(const struct growth *tree, const int32_t *list, int64_t length) {
  int32_t k = 0, own = 0;
  for (int64_t e = 0; e < length; e++) {
    const int32_t set = find_set(tree->links, list[e] < 0 ? (k = ~list[e]) : list[e]);
    own = list[e] < 0 || set == own ? set : adopt(tree, k, own, set);
  }
}

static ilium_status finish_waiting(struct context *context, const struct growth *tree,
                                   int threads) {
  int64_t starts[CHUNKS + 1], lengths[CHUNKS];
#pragma omp parallel for schedule(static, 1) num_threads(threads)
  for (int chunk = 0; chunk < CHUNKS; chunk++) starts[chunk + 1] = room_for_chunk(tree, chunk);
  lengths_to_starts(starts, CHUNKS);
  int32_t *lists = NEW(context, int32_t, starts[CHUNKS]);
  if (!lists) return OUT_OF_MEMORY(context);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int chunk = 0; chunk < CHUNKS; chunk++)
    lengths[chunk] = list_chunk(tree, chunk, lists + starts[chunk]);
  for (int chunk = 0; chunk < CHUNKS; chunk++)
    join_listed(tree, lists + starts[chunk], lengths[chunk]);
  memory_free(lists);
  return ILIUM_OK;
}

ilium_status grow_etree(struct context *context, struct ordered_graph ordered,
                        int32_t *const scratch[2], struct forest *forest) {
  const int32_t n = forest->n;
  const int threads = pattern_threads(context, ordered.graph);
  const struct growth tree = {ordered, forest->parent, scratch[0], scratch[1],
                              NEW(context, uint8_t, n)};
  if (!tree.waiting) return OUT_OF_MEMORY(context);
  forest->stretches = threads;
#pragma omp parallel for num_threads(threads)
  for (int stretch = 0; stretch < threads; stretch++) {
    const int32_t begin = piece_start(n, threads, stretch),
                  end = piece_start(n, threads, stretch + 1);
    for (int32_t k = begin; k < end; k++) {
      pattern_prefetch(ordered.graph, ordered.order, k);
      grow_node(&tree, k, begin);
    }
    for (int32_t k = begin; threads > 1 && k < end; k++)
      forest->shared[k] = tree.parent[k] < 0 || tree.waiting[tree.parent[k]];
  }
  const ilium_status status = threads > 1 ? finish_waiting(context, &tree, threads) : ILIUM_OK;
  memory_free(tree.waiting);
  return status;
}
