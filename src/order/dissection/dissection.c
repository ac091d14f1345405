/* Drives a dissection: separates a part, splits it, and goes on with both halves.
 *
 * Large halves go to other processes, or become tasks. What is done to a part depends only on the
 * part, so the order is the same whichever thread takes it, and when. */
#include "order/dissection/part.h"

#include "support/memory.h"
#include "support/numbers.h"

/* The clock of one part's steps, which runs only for a profile. */
struct stopwatch {
  struct order_profile *profile;
  double last, steps[STEP_COUNT];
};

static void lap(struct stopwatch *watch, enum order_step step) {
  if (!watch->profile) return;
  const double now = seconds_now();
  watch->steps[step] += now - watch->last;
  watch->last = now;
}

static void log_times(const struct dissection *dissection, const struct stopwatch *watch, int depth,
                      int32_t separator_weight) {
  if (!watch->profile) return;
  struct depth_profile *row = &watch->profile->depths[MIN(depth, PROFILE_DEPTHS - 1)];
#pragma omp critical(ilium_order_profile)
  {
    for (int step = 0; step < STEP_COUNT; step++) row->steps[step] += watch->steps[step];
    row->finished = MAX(row->finished, watch->last - dissection->started);
    row->parts++;
    row->separator_weight += separator_weight;
  }
}

/* False if the part has been ordered as a leaf instead, or memory has run out. */
static bool bisect(struct workspace *workspace, struct dissection *dissection, struct part *part,
                   struct part halves[2]) {
  const struct workspace_mark mark = workspace->top;
  struct stopwatch watch = {.profile = dissection->request->profile};
  if (watch.profile) watch.last = seconds_now();
  struct separator separator = {0};
  bool divided = part->graph.n > LEAF_SIZE && part->depth < MAX_DEPTH &&
                 separate_part(workspace, dissection, part, &separator) &&
                 separator.weights[LEFT] > 0 && separator.weights[RIGHT] > 0;
  lap(&watch, part->record.bisection_credit <= 0 ? STEP_LEVELS : STEP_BISECTION);
  if (divided) {
    divided = split_part(workspace, dissection, part, &separator, halves);
    lap(&watch, STEP_SPLIT);
  } else if (!has_failed(workspace)) {
    (void)order_leaf(workspace, dissection, part);
    lap(&watch, STEP_LEAVES);
  }
  log_times(dissection, &watch, part->depth, divided ? separator.weights[MIDDLE] : 0);
  workspace->top = mark;
  return divided;
}

/* The crew is divided as the part was. */
static int helpers_for(const struct dissection *dissection, int32_t smaller, int32_t larger) {
  const struct crew *crew = dissection->request->crew;
  if (!crew || smaller < SMALLEST_BRANCH || dissection->loan_count == MOST_LOANS) return 0;
  return MIN((int)(0.5 + (double)crew->count * smaller / (smaller + larger)),
             crew->count - crew->kept);
}

/* Recurses only into the smaller half, so no deeper than the logarithm of the size. */
void dissect(struct dissection *dissection, struct part part, bool uses_crew) {
  struct workspace *workspace = team_workspace(&dissection->team);
  const int32_t task_size = MAX(dissection->input->n / MOST_TASKS, SMALLEST_HALF);
  struct part halves[2];
  while (bisect(workspace, dissection, &part, halves)) {
    const int larger = halves[RIGHT].graph.n > halves[LEFT].graph.n;
    const struct part smaller = halves[!larger];
    part = halves[larger];
    const int helpers = uses_crew ? helpers_for(dissection, smaller.graph.n, part.graph.n) : 0;
    if (helpers > 0) {
      if (!hand_over(workspace, dissection, &smaller, helpers)) return;
    } else if (smaller.graph.n >= task_size) {
#pragma omp task firstprivate(dissection, smaller)
      dissect(dissection, smaller, false);
    } else {
      dissect(dissection, smaller, false);
    }
  }
}

static int32_t run_start(const int32_t *ends, int32_t run) { return run > 0 ? ends[run - 1] : 0; }

static void dissect_run(struct dissection *dissection, const int32_t *ends, int32_t run,
                        bool uses_crew) {
  struct workspace *workspace = team_workspace(&dissection->team);
  struct part part;
  if (load_part(workspace, dissection, run_start(ends, run), ends[run], &part))
    dissect(dissection, part, uses_crew);
}

/* Gives each task enough runs of components to be worth its start, and keeps the largest. */
static void dissect_runs(struct dissection *dissection, const int32_t *ends, int32_t count) {
  int32_t kept = 0;
  for (int32_t run = 1; run < count; run++)
    if (ends[run] - ends[run - 1] > ends[kept] - run_start(ends, kept)) kept = run;
  for (int32_t begin = 0, end = 0; begin < count; begin = end) {
    const int32_t first = run_start(ends, begin);
    while (end < count && (end == begin || ends[end] - first <= SMALLEST_TASK)) end++;
#pragma omp task firstprivate(dissection, ends, begin, end, kept) if (count > 1)
    for (int32_t run = begin; run < end; run++)
      if (run != kept) dissect_run(dissection, ends, run, false);
  }
  if (count > 0) dissect_run(dissection, ends, kept, true);
}

static void run(struct dissection *dissection, int32_t *ends) {
  const int32_t n = dissection->input->n;
  double labelled = 0, dissected = 0;
  const double start = seconds_now();
#pragma omp parallel num_threads(dissection->team.size)
  {
#pragma omp master /* the calling thread, which polls, takes the long steps at the top */
    {
      const int32_t count = label_components(team_workspace(&dissection->team), dissection, ends);
      dissection->started = labelled = seconds_now();
      dissect_runs(dissection, ends, count);
    }
#pragma omp barrier
#pragma omp master
    {
      take_back(dissection);
      dissected = seconds_now();
      (void)sort_separators(team_workspace(&dissection->team), dissection,
                            MIN(1 + n / PIECE_SIZE, 4 * dissection->team.size));
    }
  }
  struct order_profile *profile = dissection->request->profile;
  if (!profile) return;
  profile->label = labelled - start;
  profile->dissect = dissected - labelled;
  profile->sort = seconds_now() - dissected;
}

ilium_status dissection_allocate(struct context *context, int32_t n,
                                 struct dissection *dissection) {
  struct dissection *d = dissection;
  const int64_t entries = d->input->starts[n];
  for (int s = 0; s < 2; s++) {
    struct store *store = &d->stores[s];
    store->vertices = NEW(context, struct vertex, n);
    store->neighbours = NEW(context, int32_t, entries);
    store->labels = NEW(context, int32_t, n);
    if (!store->vertices || !store->neighbours || !store->labels) return OUT_OF_MEMORY(context);
  }
  d->vertex_of_label = NEW(context, int32_t, n);
  d->label_of_vertex = NEW(context, int32_t, n);
  d->first_edges = NEW(context, int64_t, n + 1);
  d->distances = NEW(context, struct distances, n);
  d->separator_sizes = NEW(context, int32_t, n);
  if (!d->vertex_of_label || !d->label_of_vertex || !d->first_edges || !d->distances ||
      !d->separator_sizes)
    return OUT_OF_MEMORY(context);
  return team_create(context, context_threads_for(context, STEPS_PER_ENTRY * (n + entries)),
                     &d->team);
}

ilium_status dissection_end(struct dissection *dissection, ilium_status status) {
  struct dissection *d = dissection;
  if (d->team.failed) status = d->team.cancelled ? ILIUM_CANCELLED : OUT_OF_MEMORY(d->team.context);
  for (int s = 0; s < 2; s++) {
    memory_free(d->stores[s].vertices);
    memory_free(d->stores[s].neighbours);
    memory_free(d->stores[s].labels);
  }
  memory_free(d->vertex_of_label);
  memory_free(d->label_of_vertex);
  memory_free(d->first_edges);
  memory_free(d->distances);
  memory_free(d->separator_sizes);
  team_free(&d->team);
  return status;
}

ilium_status order_by_dissection(struct context *context, const struct pattern *graph,
                                 const struct dissection_request *request, int32_t *order,
                                 int32_t *heaviest_separator) {
  struct dissection dissection = {
      .input = graph, .request = request, .outline.size = graph->n, .order = order};
  /* Any two runs in a row are more than a leaf. */
  int32_t *ends = NEW(context, int32_t, 2 * (graph->n / LEAF_SIZE) + 2);
  ilium_status status =
      ends ? dissection_allocate(context, graph->n, &dissection) : OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) run(&dissection, ends);
  *heaviest_separator = dissection.heaviest_separator;
  memory_free(ends);
  status = dissection_end(&dissection, status);
  return request->crew ? request->crew->end(request->crew, status) : status;
}
