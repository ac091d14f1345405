/* The program for a share of bands, which all ranks list by level. A band's last source is applied
 * apart from the others, so that little is left to do when it ends: that is the look-ahead. */
#include "plan/ranks/program.h"
#include "support/memory.h"

/* The slots of one direction. They are taken and freed in turn, so few messages are ever open. */
struct ring {
  int32_t taken;
  int32_t freed[BAND_SLOTS]; /* the task after which each is */
};

struct lister {
  struct context *context;
  const struct share *share;
  const struct bands *bands;
  const struct block_grid *grid;
  const struct costs *costs;
  struct program *program;
  int32_t (*finishers)[2]; /* by own band and side */
  int32_t *names;          /* by peer and direction: the messages so far */
  struct ring out, in;
};

static int32_t latest_task(const struct lister *lister) { return lister->program->graph.count - 1; }

static ilium_status depend(const struct lister *lister, int32_t task) {
  return graph_add_dependency(lister->context, &lister->program->graph, task);
}

static ilium_status add_action(const struct lister *lister, struct action action, int32_t after) {
  struct program *program = lister->program;
  TRY(program_add(lister->context, program, action, after));
  TRY(RESERVE(lister->context, program->block_jobs, program->block_job_capacity,
              program->graph.count));
  program->block_jobs[latest_task(lister)] = (struct block_job){0};
  return ILIUM_OK;
}

static struct block_job job_on(const struct lister *lister, enum operation_kind kind, int32_t band,
                               int32_t source_begin, int32_t source_end) {
  const int32_t *range = &lister->grid->block_starts[2 * (int64_t)band];
  return (struct block_job){.kind = (int32_t)kind,
                            .band = band,
                            .first_block = range[kind == GESSM] + (kind == TSTRF || kind == GESSM),
                            .source_begin = source_begin,
                            .source_end = source_end};
}

/* A job waits for *ready, and takes its place unless it has no blocks. Its time takes the band's
 * blocks for equally full, and each pivot to update all of them. */
static ilium_status add_job(const struct lister *lister, struct block_job job, int32_t *ready) {
  const struct block_grid *grid = lister->grid;
  const int32_t *range = &grid->block_starts[2 * (int64_t)job.band];
  const int32_t units = job.kind == GETRF ? 1 : range[job.kind == TSTRF ? 1 : 2] - job.first_block;
  if (units == 0) return ILIUM_OK;
  double depth = job.kind == SSSSM ? 0 : band_width(grid, job.band);
  TRY(add_action(lister, (struct action){.type = COMPUTE, .deadline = job.band}, *ready));
  *ready = latest_task(lister);
  for (int32_t s = job.source_begin; s < job.source_end; ++s) {
    const int32_t source = grid->sources[s].band;
    depth += band_width(grid, source);
    for (int side = LOWER; side <= UPPER; ++side)
      TRY(depend(lister, lister->finishers[source][side]));
  }
  struct task *task = &lister->program->graph.tasks[latest_task(lister)];
  const double entries = (double)lister->bands->sizes[job.band] / (range[2] - range[0]);
  task->units = units;
  task->time = (float)(entries * (lister->costs->entry + depth * lister->costs->multiply_add));
  lister->program->block_jobs[latest_task(lister)] = job;
  return ILIUM_OK;
}

static ilium_status add_update(const struct lister *lister, int32_t band, int32_t begin,
                               int32_t end, int32_t *ready) {
  return begin < end ? add_job(lister, job_on(lister, SSSSM, band, begin, end), ready) : ILIUM_OK;
}

static ilium_status free_slot(const struct lister *lister, struct ring *ring) {
  TRY(add_action(lister, (struct action){.type = JOIN}, latest_task(lister)));
  TRY(depend(lister, ring->freed[(ring->taken + BAND_SLOTS - 1) % BAND_SLOTS]));
  ring->freed[ring->taken++ % BAND_SLOTS] = latest_task(lister);
  return ILIUM_OK;
}

static ilium_status add_step(const struct lister *lister, struct action action,
                             enum action_type type) {
  action.type = type;
  return add_action(lister, action, latest_task(lister));
}

static ilium_status help_band(struct lister *lister, int32_t band) {
  const int32_t *sources = &lister->grid->source_starts[band], owner = lister->bands->owners[band];
  struct action sum = {.type = CLEAR,
                       .peer = owner,
                       .name = lister->names[2 * (int64_t)owner]++,
                       .offset = band_offset(lister->grid, band),
                       .size = lister->bands->sizes[band]};
  TRY(add_action(lister, sum, lister->out.freed[lister->out.taken % BAND_SLOTS]));
  int32_t ready = latest_task(lister);
  TRY(add_update(lister, band, sources[0], sources[1] - 1, &ready));
  TRY(add_update(lister, band, sources[1] - 1, sources[1], &ready));
  TRY(add_step(lister, sum, TO_HOST));
  TRY(add_step(lister, sum, SEND));
  return free_slot(lister, &lister->out);
}

static ilium_status add_sum(struct lister *lister, int32_t band, int32_t helper, int32_t *ready) {
  const int slot = lister->in.taken % BAND_SLOTS;
  const struct action sum = {.type = RECEIVE,
                             .peer = helper,
                             .name = lister->names[2 * (int64_t)helper + 1]++,
                             .offset = lister->bands->inbox + slot * lister->bands->slot_size,
                             .size = lister->bands->sizes[band]};
  struct block_job addition = job_on(lister, SSSSM, band, 0, 0);
  addition.copies = 1;
  addition.shift = sum.offset - band_offset(lister->grid, band);
  TRY(add_action(lister, sum, lister->in.freed[slot]));
  TRY(add_step(lister, sum, TO_DEVICE));
  const int32_t arrived = latest_task(lister);
  TRY(add_job(lister, addition, ready));
  TRY(depend(lister, arrived));
  return free_slot(lister, &lister->in);
}

static ilium_status factor_band(struct lister *lister, int32_t band) {
  const struct bands *bands = lister->bands;
  const int32_t begin = lister->grid->source_starts[band];
  const int32_t end = lister->grid->source_starts[band + 1];
  const bool is_helped = bands->helper_starts[band + 1] > bands->helper_starts[band];
  const int32_t last = is_helped ? end : MAX(begin, end - 1);
  int32_t ready = NO_TASK;
  TRY(add_update(lister, band, begin, MAX(begin, end - 1), &ready));
  TRY(add_update(lister, band, MAX(begin, end - 1), last, &ready));
  for (int32_t k = bands->helper_starts[band]; k < bands->helper_starts[band + 1]; ++k)
    TRY(add_sum(lister, band, bands->helpers[k], &ready));
  TRY(add_job(lister, job_on(lister, GETRF, band, last, end), &ready));
  for (int side = LOWER; side <= UPPER; ++side) {
    lister->finishers[band][side] = ready;
    TRY(add_job(lister, job_on(lister, side == LOWER ? TSTRF : GESSM, band, last, end),
                &lister->finishers[band][side]));
  }
  return ILIUM_OK;
}

static ilium_status list_bands(struct lister *lister) {
  const struct block_grid *grid = lister->grid;
  const int32_t *owners = lister->bands->owners, rank = lister->share->rank;
  if (!lister->finishers || !lister->names) return OUT_OF_MEMORY(lister->context);
  for (int slot = 0; slot < BAND_SLOTS; ++slot)
    lister->out.freed[slot] = lister->in.freed[slot] = NO_TASK;
  for (int32_t k = 0; k < grid->band_count; ++k) {
    const int32_t band = grid->bands_by_level[k];
    if (owners[band] == rank)
      TRY(factor_band(lister, band));
    else if (has_sources(grid, band))
      TRY(help_band(lister, band));
  }
  TRY(add_action(lister, (struct action){.type = DOWNLOAD, .size = lister->share->panel_size},
                 NO_TASK));
  for (int32_t band = 0; band < grid->band_count; ++band)
    for (int side = LOWER; owners[band] == rank && side <= UPPER; ++side)
      TRY(depend(lister, lister->finishers[band][side]));
  return ILIUM_OK;
}

ilium_status program_list_bands(struct context *context, const struct share *share,
                                const struct machine *machine, struct program *program) {
  const struct block_grid *grid = &share->bands.blocks.grid;
  int64_t ranks = 1;
  for (int32_t band = 0; band < grid->band_count; ++band)
    ranks = MAX(ranks, share->bands.owners[band] + 1);
  struct lister lister = {.context = context,
                          .share = share,
                          .bands = &share->bands,
                          .grid = grid,
                          .costs = &machine->costs,
                          .program = program,
                          .finishers =
                              memory_allocate(context, grid->band_count, sizeof *lister.finishers),
                          .names = NEW_ZEROED(context, int32_t, 2 * ranks)};
  const ilium_status status = list_bands(&lister);
  memory_free(lister.finishers);
  memory_free(lister.names);
  return status;
}
