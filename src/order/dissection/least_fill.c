/* Rothberg and Eisenstat's approximate minimum fill, on the elimination graph itself.
 *
 * Eliminating a vertex stores its d neighbours and makes a clique of them, in which the c of its
 * latest clique are joined already. So it adds at most d + d (d - 1) / 2 - c (c - 1) / 2 entries,
 * and the vertex with the fewest goes next. */
#include "order/dissection/least_fill.h"

#include "support/numbers.h"

/* A key is a vertex's fill and then its number, so that the least key names the pivot. */
enum { ELIMINATED = INT32_MAX };

/* Each level of the tree below a vertex counts against it, which keeps chains short at no cost. */
enum { ENTRIES_PER_LEVEL = 2 };

struct elimination_graph {
  int32_t n, words, count; /* count: of the vertices in the order so far */
  uint64_t *rows, remaining[MOST_WORDS];
  int32_t *order, sizes[MOST_BIT_ROWS], keys[MOST_BIT_ROWS]; /* sizes: the remaining bits of rows */
  int32_t heights[MOST_BIT_ROWS];
};

/* The words of a pivot's row that are not zero. */
struct clique {
  int32_t count, places[MOST_WORDS];
  uint64_t bits[MOST_WORDS];
};

static inline void set_key(struct elimination_graph *graph, int32_t v, int32_t clique_size) {
  const int32_t degree = graph->sizes[v] - 1, joined = clique_size - 1;
  const int32_t entries = (degree * (degree + 1) - joined * (joined - 1)) / 2;
  graph->keys[v] = (entries + ENTRIES_PER_LEVEL * graph->heights[v]) * MOST_BIT_ROWS + v;
}

static inline void remove_vertex(struct elimination_graph *graph, int32_t v) {
  graph->remaining[v / WORD_BITS] &= ~(UINT64_C(1) << v % WORD_BITS);
  graph->keys[v] = ELIMINATED;
  graph->order[graph->count++] = v;
}

/* Gives the number of new bits. */
static inline int32_t join_clique(const struct clique *clique, uint64_t *row) {
  int32_t added = 0;
  for (int32_t k = 0; k < clique->count; k++) {
    added += __builtin_popcountll(clique->bits[k] & ~row[clique->places[k]]);
    row[clique->places[k]] |= clique->bits[k];
  }
  return added;
}

/* A neighbour with none outside the clique adds no fill, and goes with the pivot. */
static inline void eliminate(struct elimination_graph *graph, int32_t pivot) {
  const int32_t size = graph->sizes[pivot], before = graph->count;
  int32_t stayers[MOST_BIT_ROWS], stayer_count = 0;
  struct clique clique;
  clique.count = 0;
  remove_vertex(graph, pivot);
  for (int32_t w = 0; w < graph->words; w++) {
    clique.places[clique.count] = w;
    clique.bits[clique.count] = graph->rows[pivot * graph->words + w] & graph->remaining[w];
    clique.count += clique.bits[clique.count] != 0;
  }
  for (int32_t k = 0; k < clique.count && clique.places[k] * WORD_BITS < graph->n; k++)
    for (uint64_t bits = clique.bits[k]; bits; bits &= bits - 1) {
      const int32_t v = clique.places[k] * WORD_BITS + __builtin_ctzll(bits);
      if (v >= graph->n) break;
      graph->sizes[v] += join_clique(&clique, graph->rows + (int64_t)v * graph->words);
      if (graph->sizes[v] == size)
        remove_vertex(graph, v);
      else
        stayers[stayer_count++] = v;
    }
  const int32_t gone = graph->count - before;
  for (int32_t k = 0; k < stayer_count; k++) {
    graph->sizes[stayers[k]] -= gone;
    graph->heights[stayers[k]] = MAX(graph->heights[stayers[k]], graph->heights[pivot] + 1);
    set_key(graph, stayers[k], size - gone);
  }
}

static inline void eliminate_all(struct elimination_graph *graph) {
  for (int32_t v = 0; v < graph->n; v++) {
    graph->sizes[v] = 0;
    for (int32_t w = 0; w < graph->words; w++)
      graph->sizes[v] += __builtin_popcountll(graph->rows[v * graph->words + w]);
    set_key(graph, v, 1);
  }
  while (graph->count < graph->n) {
    int32_t least = ELIMINATED;
    for (int32_t v = 0; v < graph->n; v++) least = MIN(least, graph->keys[v]);
    eliminate(graph, least % MOST_BIT_ROWS);
  }
}

/* The first x86-64 processors cannot count bits, so a portable build would not. */
#ifdef __x86_64__
__attribute__((flatten, target("avx2,popcnt"))) static void
eliminate_with_avx2(struct elimination_graph *graph) {
  eliminate_all(graph);
}
#endif

void order_by_least_fill(int32_t n, int32_t words, uint64_t *rows, int32_t *order) {
  struct elimination_graph graph = {.n = n, .words = words, .rows = rows, .order = order};
  for (int32_t w = 0; w < words; w++) graph.remaining[w] = UINT64_MAX;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    eliminate_with_avx2(&graph);
    return;
  }
#endif
  eliminate_all(&graph);
}
