/* A front's border is the later positions among its pivots' neighbours and its children's borders.
 * Threads start from the leaves, and whichever finishes a front's last child goes on to that front.
 * Each forms the union in a bitmap, which gives it back sorted. */
#include "symbolic/borders.h"

#include "matrix/lists.h"
#include "order/etree.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <string.h>

enum { WORD_BITS = 64, FIRST_PAGE = 1 << 12, LARGEST_PAGE = 1 << 20, FRONTS_PER_TURN = 64 };

/* Borders wait in pages until all their lengths are known. */
struct page {
  struct page *previous;
  int32_t used, capacity;
  int32_t positions[];
};

struct front_state {
  const int32_t *border;
  int32_t length;
  int32_t last_child, previous_sibling;
  _Atomic int32_t unfinished_children;
};

struct job {
  struct context *context;
  const struct pattern *graph;
  const uint8_t *twins;
  const struct tree *tree;
  int32_t *position; /* by column */
  struct front_state *fronts;
  _Atomic int32_t next_front;
  atomic_bool failed;
};

/* One thread's set of positions, empty between fronts, and its pages. */
struct worker {
  uint64_t *bits;
  int32_t *used_words;
  struct page *page;
};

/* Adds a position to the set, and gives the new number of words in use. */
static inline int32_t include(const struct worker *worker, int32_t words, uint32_t position) {
  const uint32_t word = position / WORD_BITS;
  const uint64_t before = worker->bits[word];
  worker->bits[word] = before | UINT64_C(1) << position % WORD_BITS;
  worker->used_words[words] = (int32_t)word;
  return words + !before;
}

static int32_t unite(const struct job *job, const struct worker *worker, int32_t front) {
  const struct tree *tree = job->tree;
  const int32_t end = tree->pivot_starts[front + 1];
  int32_t words = 0;
  for (int32_t c = job->fronts[front].last_child; c >= 0; c = job->fronts[c].previous_sibling) {
    const int32_t *border = job->fronts[c].border;
    for (int32_t k = job->fronts[c].length - 1; k >= 0 && border[k] >= end; k--)
      words = include(worker, words, border[k]);
  }
  for (int32_t pivot = tree->pivot_starts[front]; pivot < end; pivot++) {
    pattern_prefetch(job->graph, tree->columns, pivot);
    if (pivot > tree->pivot_starts[front] && follows_twin(job->twins, tree->columns, pivot))
      continue;
    const int64_t *list = job->graph->starts + tree->columns[pivot];
    for (int64_t e = list[0], stop = list[1]; e < stop; e++) {
      const int32_t neighbour = job->position[job->graph->indices[e]];
      if (neighbour >= end) words = include(worker, words, neighbour);
    }
  }
  return words;
}

static bool make_room(struct context *context, struct worker *worker, int32_t length) {
  struct page *last = worker->page;
  if (last && last->capacity - last->used >= length) return true;
  const int32_t usual = last ? 2 * MIN(last->capacity, LARGEST_PAGE / 2) : FIRST_PAGE;
  const int32_t capacity = MAX(usual, length);
  struct page *page = memory_allocate(context, 1, sizeof *page + sizeof(int32_t) * capacity);
  if (!page) return false;
  *page = (struct page){.previous = last, .capacity = capacity};
  worker->page = page;
  return true;
}

static bool find_border(const struct job *job, struct worker *worker, int32_t front) {
  const int32_t words = unite(job, worker, front);
  if (!make_room(job->context, worker, words * WORD_BITS)) return false;
  sort_indices(worker->used_words, words);
  int32_t *border = worker->page->positions + worker->page->used, length = 0;
  for (int32_t k = 0; k < words; k++) {
    const int32_t word = worker->used_words[k];
    for (uint64_t bits = worker->bits[word]; bits; bits &= bits - 1)
      border[length++] = word * WORD_BITS + __builtin_ctzll(bits);
    worker->bits[word] = 0;
  }
  worker->page->used += length;
  job->fronts[front].border = border;
  job->fronts[front].length = length;
  return true;
}

static bool climb_from(const struct job *job, struct worker *worker, int32_t front) {
  do {
    if (!find_border(job, worker, front)) return false;
    front = job->tree->parent[front];
  } while (front >= 0 && atomic_fetch_sub(&job->fronts[front].unfinished_children, 1) == 1);
  return true;
}

static void work(struct job *job, struct worker *worker) {
  const int32_t words = job->tree->n / WORD_BITS + 2, count = job->tree->front_count;
  worker->bits = NEW_ZEROED(job->context, uint64_t, words);
  worker->used_words = NEW(job->context, int32_t, words);
  bool healthy = worker->bits && worker->used_words;
  while (healthy && !job->failed) {
    const int32_t begin = atomic_fetch_add(&job->next_front, FRONTS_PER_TURN);
    if (begin >= count) break;
    for (int32_t front = begin; healthy && front < MIN(begin + FRONTS_PER_TURN, count); front++)
      if (job->fronts[front].last_child < 0) healthy = climb_from(job, worker, front);
  }
  if (!healthy) job->failed = true;
  memory_free(worker->bits);
  memory_free(worker->used_words);
}

static void link_children(const struct tree *tree, struct front_state *fronts) {
  for (int32_t f = 0; f < tree->front_count; f++)
    fronts[f] = (struct front_state){.last_child = -1, .previous_sibling = -1};
  for (int32_t f = 0; f < tree->front_count; f++) {
    if (tree->parent[f] < 0) continue;
    struct front_state *parent = &fronts[tree->parent[f]];
    fronts[f].previous_sibling = parent->last_child;
    parent->last_child = f;
    const int32_t before = atomic_load_explicit(&parent->unfinished_children, memory_order_relaxed);
    atomic_store_explicit(&parent->unfinished_children, before + 1, memory_order_relaxed);
  }
}

static ilium_status collect(struct context *context, const struct front_state *fronts,
                            struct tree *tree) {
  const int32_t count = tree->front_count;
  int64_t *starts = tree->border_starts = NEW(context, int64_t, count + 1);
  if (!starts) return OUT_OF_MEMORY(context);
  starts[0] = 0;
  for (int32_t f = 0; f < count; f++) starts[f + 1] = starts[f] + fronts[f].length;
  tree->borders = NEW(context, int32_t, starts[count]);
  if (!tree->borders) return OUT_OF_MEMORY(context);
#pragma omp parallel for num_threads(context_threads_for(context, starts[count]))
  for (int32_t f = 0; f < count; f++)
    memcpy(tree->borders + starts[f], fronts[f].border, sizeof(int32_t) * fronts[f].length);
  return ILIUM_OK;
}

static ilium_status run(struct job *job, struct page **pages, int threads, struct tree *tree) {
#pragma omp parallel for num_threads(context_threads_for(job->context, tree->n))
  for (int32_t k = 0; k < tree->n; k++) job->position[tree->columns[k]] = k;
  link_children(tree, job->fronts);
#pragma omp parallel for num_threads(threads)
  for (int thread = 0; thread < threads; thread++) {
    struct worker worker = {0};
    work(job, &worker);
    pages[thread] = worker.page;
  }
  return job->failed ? OUT_OF_MEMORY(job->context) : collect(job->context, job->fronts, tree);
}

ilium_status find_borders_of_twins(struct context *context, const struct pattern *graph,
                                   const uint8_t *twins, struct tree *tree) {
  const int threads = pattern_threads(context, graph);
  struct job job = {.context = context,
                    .graph = graph,
                    .twins = twins,
                    .tree = tree,
                    .position = NEW(context, int32_t, tree->n),
                    .fronts = NEW(context, struct front_state, tree->front_count)};
  struct page **pages = NEW_ZEROED(context, struct page *, threads);
  const ilium_status status = job.position && job.fronts && pages ? run(&job, pages, threads, tree)
                                                                  : OUT_OF_MEMORY(context);
  for (int thread = 0; pages && thread < threads; thread++)
    while (pages[thread]) {
      struct page *page = pages[thread];
      pages[thread] = page->previous;
      memory_free(page);
    }
  memory_free(pages);
  memory_free(job.position);
  memory_free(job.fronts);
  return status;
}
