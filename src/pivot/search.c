/* A multifrontal factorization with delayed pivots, after Duff and Reid, run only for its sequence
 * of pivots. Small subtrees go to a thread each, and so do the narrow fronts above them, level by
 * level. The rest follow one at a time, with all threads in their updates. A front's arithmetic is
 * the same either way. */
#include "pivot/assemble.h"

#include "support/memory.h"

#include <omp.h>

/* A subtree is small when each thread could have this many like it. */
enum { SUBTREES_PER_THREAD = 8 };

/* A narrow front has too few blocks to share among threads. A chain of them ends at the last level.
 */
enum { NARROW_FRONT = 2 * UPDATE_BLOCK, LAST_LEVEL = 16 };

/* In the units of front_work: the fixed cost of a front, and the work between polls. */
static const double FRONT_OVERHEAD = 5e3, WORK_PER_POLL = 1e7;

struct search {
  struct assembly assembly;
  double *subtree_work; /* by front */
  uint8_t *levels;      /* likewise: 0 in a small subtree */
  double total_work, small_work;
  _Atomic int64_t finished_work;
  double work_since_poll; /* the calling thread's own */
  _Atomic ilium_status status;
};

static double front_work(const struct tree *tree, int32_t front) {
  const double pivots = tree_pivots(tree, front);
  const double order = pivots + tree_border_size(tree, front);
  return FRONT_OVERHEAD + pivots * order * order;
}

static void poll(struct search *search, double work) {
  search->work_since_poll += work;
  if (search->work_since_poll < WORK_PER_POLL) return;
  search->work_since_poll = 0;
  const double fraction = (double)search->finished_work / search->total_work;
  if (context_progress(search->assembly.context, "factor", fraction) != ILIUM_OK)
    search->status = ILIUM_CANCELLED;
}

static void eliminate_front(struct search *search, struct trial *trial, bool polls) {
  const bool symmetric = trial_is_symmetric(trial);
  for (bool more = true; more && search->status == ILIUM_OK;) {
    while (more && trial->pending < PANEL_WIDTH)
      more = symmetric ? TYPED(trial_pivot_symmetric)(trial) : TYPED(trial_pivot_lu)(trial);
    if (polls) poll(search, FRONT_OVERHEAD + (double)trial->pending * trial->order * trial->order);
    TYPED(trial_flush)(trial);
  }
  if (!symmetric) TYPED(trial_pass_null_columns)(trial);
}

/* Only the thread that entered the library polls. */
static void run_front(struct search *search, int32_t front, int threads, bool polls) {
  const struct assembly *assembly = &search->assembly;
  struct trial trial;
  if (search->status != ILIUM_OK) return;
  bool allocated = TYPED(assembly_open_front)(assembly, front, threads, &trial);
  if (allocated) {
    eliminate_front(search, &trial, polls);
    /* All that a root can have left is negligible or not finite. */
    if (assembly->tree->parent[front] < 0) trial.done = trial.summed;
    allocated = TYPED(assembly_close_front)(assembly, front, &trial);
  }
  ilium_status healthy = ILIUM_OK;
  if (!allocated) atomic_compare_exchange_strong(&search->status, &healthy, ILIUM_RESOURCES);
}

static bool is_small(const struct search *search, int32_t front) {
  return front >= 0 && search->subtree_work[front] <= search->small_work;
}

static void run_subtree(struct search *search, int32_t root, bool polls) {
  const int32_t *parent = search->assembly.tree->parent;
  int32_t first = root;
  while (first > 0 && parent[first - 1] >= 0 && parent[first - 1] <= root) first--;
  for (int32_t f = first; f <= root; f++) run_front(search, f, 1, polls);
  search->finished_work += (int64_t)search->subtree_work[root];
}

static void run_alone(struct search *search, int32_t front, int threads, bool polls) {
  run_front(search, front, threads, polls);
  search->finished_work += (int64_t)front_work(search->assembly.tree, front);
}

/* Gives the highest level before the last. */
static int find_levels(const struct search *search) {
  const struct tree *tree = search->assembly.tree;
  uint8_t *levels = search->levels;
  int highest = 0;
  for (int32_t f = 0; f < tree->front_count; f++) {
    if (is_small(search, f)) continue;
    const bool is_narrow = tree_pivots(tree, f) + tree_border_size(tree, f) < NARROW_FRONT;
    levels[f] = (uint8_t)(is_narrow ? MIN(levels[f] + 1, LAST_LEVEL) : LAST_LEVEL);
    if (levels[f] < LAST_LEVEL) highest = MAX(highest, levels[f]);
    if (tree->parent[f] >= 0) levels[tree->parent[f]] = MAX(levels[tree->parent[f]], levels[f]);
  }
  return highest;
}

static void run_tree(struct search *search) {
  const struct tree *tree = search->assembly.tree;
  for (int32_t f = 0; f < tree->front_count; f++) {
    search->total_work += front_work(tree, f);
    search->subtree_work[f] += front_work(tree, f);
    if (tree->parent[f] >= 0) search->subtree_work[tree->parent[f]] += search->subtree_work[f];
  }
  const struct context *context = search->assembly.context;
  const int threads = context_threads_for(context, (int64_t)(search->total_work / 16));
  search->small_work = search->total_work / (threads * SUBTREES_PER_THREAD);
  const int highest = find_levels(search);
  /* Threads draw numbers for a level's tasks alone: a dynamic loop would draw for every front. */
  _Atomic int32_t next = 0;
  for (int level = 0; level <= highest; level++, next = 0) {
#pragma omp parallel num_threads(threads)
    for (int32_t f = 0, found = 0, own = next++; f < tree->front_count; f++) {
      const bool is_task = search->levels[f] == level && !is_small(search, tree->parent[f]);
      if (!is_task || found++ < own) continue;
      if (level == 0)
        run_subtree(search, f, omp_get_thread_num() == 0);
      else
        run_alone(search, f, 1, omp_get_thread_num() == 0);
      own = next++;
    }
  }
  for (int32_t f = 0; f < tree->front_count; f++)
    if (search->levels[f] == LAST_LEVEL) run_alone(search, f, context->threads, true);
}

/* Gives the number of columns eliminated above their own front. */
static int64_t write_sequence(const struct assembly *assembly, struct amendment *amendment) {
  const struct tree *tree = assembly->tree;
  int64_t delayed = 0;
  for (int32_t f = 0, place = 0; f < tree->front_count; f++) {
    const struct outcome *outcome = &assembly->outcomes[f];
    for (int32_t k = 0; k < outcome->done; k++, place++) {
      const struct taken_pivot pivot = assembly->taken->pivots[outcome->first_taken + k];
      amendment->rows[place] = tree->rows[pivot.row];
      amendment->columns[place] = tree->columns[pivot.column];
      amendment->paired[place] = pivot.paired;
      amendment->front[place] = f;
      delayed += pivot.column < tree->pivot_starts[f];
    }
  }
  return delayed;
}

static ilium_status find_sequence(struct search *search, struct amendment *amendment,
                                  int64_t *delayed) {
  struct context *context = search->assembly.context;
  const struct tree *tree = search->assembly.tree;
  TRY(TYPED(assembly_begin)(&search->assembly));
  search->subtree_work = NEW_ZEROED(context, double, tree->front_count);
  search->levels = NEW_ZEROED(context, uint8_t, tree->front_count);
  if (!search->subtree_work || !search->levels) return OUT_OF_MEMORY(context);
  run_tree(search);
  if (search->status == ILIUM_RESOURCES) return OUT_OF_MEMORY(context);
  TRY(search->status);
  TRY(amendment_allocate(context, tree->n, amendment));
  *delayed = write_sequence(&search->assembly, amendment);
  return ILIUM_OK;
}

ilium_status TYPED(pivot_search)(struct context *context, const struct pattern *rows,
                                 const void *values, const struct tree *tree,
                                 const struct pivot_search *search, struct tree *amended,
                                 int64_t *delayed) {
  struct search state = {
      .assembly = {
          .context = context, .tree = tree, .rules = search, .rows = rows, .values = values}};
  struct amendment amendment = {0};
  *amended = (struct tree){0};
  ilium_status status = find_sequence(&state, &amendment, delayed);
  TYPED(assembly_free)(&state.assembly);
  memory_free(state.subtree_work);
  memory_free(state.levels);
  if (status == ILIUM_OK) status = tree_amend(context, rows, tree, &amendment, amended);
  amendment_free(&amendment);
  return status;
}
