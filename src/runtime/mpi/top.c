/* The tables and the memory of a rank's spread fronts. */
#include "runtime/mpi/member.h"
#include "support/memory.h"

enum { RECORD_ALIGNMENT = 64 };

ilium_status top_mirror(struct member *member, struct holding *holding, void *array, int64_t bytes,
                        void *address) {
  return member->device.backend->on_host
             ? holding_share(holding, &member->device, array, bytes, address)
             : holding_allocate(holding, &member->device, bytes, address);
}

static ilium_status load_tables(struct member *member) {
  const struct program *program = &member->load.program;
  const struct share *share = &member->load.share;
  struct top *top = &member->load.top;
  struct plan_tables *tables = &top->device;
  const int64_t tasks = program->graph.count;
  *tables = top->host = (struct plan_tables){.factors = {.scalar = share->scalar,
                                                         .method = share->method,
                                                         .tiling = member->machine.tiling,
                                                         .n = share->top_size,
                                                         .largest_front = MAX_ORDER},
                                             .job_count = program->graph.count,
                                             .is_live = true};
#define SHARE(array, count, field) HOLDING_SHARE(&top->tables, &member->device, array, count, field)
  TRY(SHARE(program->views, program->view_count, tables->factors.fronts));
  TRY(SHARE(program->operations, program->operation_count, tables->operations));
  TRY(SHARE(program->routines, tasks, tables->routines));
  TRY(SHARE(top->jobs, tasks, tables->jobs));
  TRY(SHARE(top->likely_pairs, share->top_size, tables->likely_pairs));
  TRY(holding_allocate(&top->tables, &member->device, sizeof *top->batch, &top->batch));
  tables->portions = top->batch->portions;
  tables->first_tickets = top->batch->first_tickets;
  if (!has_bands(share)) return ILIUM_OK;
  top->host.factors.blocks = &share->bands.blocks;
  top->device_blocks = share->bands.blocks;
  top->device_blocks.grid.jobs = program->block_jobs;
  top->device_blocks.grid.job_count = program->graph.count;
  tables->factors.blocks = &top->device_blocks;
  return grid_share(&member->device, share->top_size, &top->device_blocks.grid, &top->tables);
}

ilium_status top_load(struct member *member, const struct tree *tree) {
  struct context *context = member->context;
  const struct share *share = &member->load.share;
  const struct task_graph *graph = &member->load.program.graph;
  struct top *top = &member->load.top;
  const int64_t *entries = member->load.entries;
  int64_t requests = 0; /* a program's, or a sweep's, which sends each block to all the group */
  for (int32_t task = 0; task < graph->count; ++task)
    requests += pieces_of(member, &member->load.program.actions[task]);
  for (int32_t s = 0; s < share->front_count; ++s) {
    const struct process_grid *grid = &share->fronts[s].grid;
    requests = MAX(requests, (int64_t)grid->pivot_blocks * grid->group.count);
    top->buffer_size = MAX(top->buffer_size, buffer_length(member, &share->fronts[s]));
  }
  TRY(stream_allocate(context, share, &top->stream));
  TRY(top_mirror(member, &top->tables, member->load.values + bytes_of(member, entries[0]),
                 bytes_of(member, entries[1]), &top->device_values));
  top->jobs = NEW_ZEROED(context, struct job, graph->count);
  top->likely_pairs = NEW(context, uint8_t, share->top_size);
  top->requests = memory_allocate(context, requests, sizeof(MPI_Request));
  top->request_tasks = NEW(context, int32_t, requests);
  top->open_pieces = NEW(context, int32_t, graph->count);
  top->completed = NEW(context, int, requests);
  top->arrivals = NEW(context, MPI_Status, requests);
  if (!top->arrivals || !top->jobs || !top->likely_pairs || !top->requests || !top->request_tasks ||
      !top->open_pieces || !top->completed)
    return OUT_OF_MEMORY(context);
  for (int32_t task = 0; task < graph->count; ++task)
    top->jobs[task] = (struct job){task, task, graph->tasks[task].units, 0, 0};
  for (int32_t k = 0; k < share->top_size; ++k)
    top->likely_pairs[k] = tree->paired[share->top_positions[k]];
  return load_tables(member);
}

/* Points the tables into an arena and a block of records, or at NULL. Gives the block's size. */
static int64_t lay_out_numbers(const struct member *member, char *arena, char *records,
                               struct plan_tables *tables) {
  const int64_t n = ROUND_UP((int64_t)member->load.share.top_size, RECORD_ALIGNMENT);
  const int64_t scalars = bytes_of(member, n), flags = 2 * scalars + n * (int64_t)sizeof(int32_t);
  if (records) {
    tables->factors.panels = tables->workspace = arena;
    tables->factors.inverse_pivots = records;
    tables->factors.inverse_couplings = records + scalars;
    tables->factors.sources = (int32_t *)(records + 2 * scalars);
    tables->factors.paired = (uint8_t *)records + flags;
    tables->factors.failed = tables->factors.paired + n;
    tables->report = (struct factor_report *)(tables->factors.failed + n);
  }
  return flags + 2 * n + (int64_t)sizeof *tables->report;
}

int64_t top_bytes(const struct member *member) {
  return bytes_of(member, member->load.share.arena_size + BUFFERS * member->load.top.buffer_size);
}

static void release_numbers(struct top *top) {
  holding_release(&top->numbers);
  script_free(&top->script);
  memory_free(top->records);
  top->arena = top->records = NULL;
}

ilium_status top_allocate(struct member *member) {
  struct top *top = &member->load.top;
  const int64_t arena_bytes = top_bytes(member);
  release_numbers(top);
  top->record_bytes = lay_out_numbers(member, NULL, NULL, &top->host);
  TRY(holding_allocate_in(&top->numbers, &member->device, ON_HOST, arena_bytes, &top->arena));
  top->records = top->device_records = NEW(member->context, char, top->record_bytes);
  if (!top->records) return OUT_OF_MEMORY(member->context);
  char *device_arena = top->arena;
  if (!member->device.backend->on_host) {
    TRY(holding_allocate(&top->numbers, &member->device, arena_bytes, &device_arena));
    TRY(holding_allocate(&top->numbers, &member->device, top->record_bytes, &top->device_records));
  }
  lay_out_numbers(member, top->arena, top->records, &top->host);
  lay_out_numbers(member, device_arena, top->device_records, &top->device);
  return script_allocate(member);
}

void top_free(struct top *top) {
  release_numbers(top);
  holding_release(&top->tables);
  stream_free(&top->stream);
  void *const arrays[] = {top->jobs,          top->likely_pairs, top->destinations, top->requests,
                          top->request_tasks, top->open_pieces,  top->completed,    top->arrivals};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  *top = (struct top){0};
}
