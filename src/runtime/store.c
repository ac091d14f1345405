#include "runtime/store.h"

#include "support/memory.h"

#include <stdlib.h>

/* Below this, the room left over at the ends of pages would matter. */
enum { SMALL_PAGE = 4 << 20 };

/* A launch may fill this many pages, or all that are empty. More would raise the peak. */
enum { PAGES_PER_LAUNCH = 2 };

/* Sends the entries of compressed fronts to their places at the end of the workspace. */
static ilium_status redirect_entries(const struct device *device, const struct layout *layout,
                                     int64_t entries, int64_t *on_device) {
  const struct lowrank_layout *lowrank = &layout->lowrank;
  const int64_t bytes = entries * (int64_t)sizeof *on_device;
  int64_t *destinations = NEW(device->context, int64_t, entries);
  if (!destinations) return OUT_OF_MEMORY(device->context);
  ilium_status status = device_copy(device, destinations, on_device, bytes);
  for (int64_t k = 0; k < lowrank->entry_count; ++k)
    destinations[lowrank->entries[k]] = layout->size + lowrank->first_entry + k;
  if (status == ILIUM_OK) status = device_copy(device, on_device, destinations, bytes);
  memory_free(destinations);
  return status;
}

struct timed_step {
  struct cluster_step step;
  int32_t time;
};

static int compare_steps(const void *first, const void *second) {
  const struct timed_step *a = first, *b = second;
  if (a->time != b->time) return a->time - b->time;
  return a->step.front != b->step.front ? a->step.front - b->step.front
                                        : a->step.cluster - b->step.cluster;
}

/* Sorts the steps by how soon they can end. `starts` is by front, and zeroed. */
static void order_steps(const struct layout *layout, int32_t *starts, struct timed_step *timed,
                        struct cluster_step *steps) {
  int32_t count = 0;
  for (int32_t f = 0; f < layout->front_count; ++f) {
    const struct clustering *clustering = &layout->lowrank.clusterings[f];
    const int32_t parent = layout->fronts[f].parent;
    for (int32_t i = 0; i < clustering->clusters; ++i)
      timed[count++] = (struct timed_step){{f, i}, starts[f] + MIN(i, clustering->pivot_clusters)};
    if (clustering->clusters > 0 && parent >= 0)
      starts[parent] = MAX(starts[parent], timed[count - 1].time + 1);
  }
  qsort(timed, (size_t)count, sizeof *timed, compare_steps);
  for (int32_t k = 0; k < count; ++k) steps[k] = timed[k].step;
}

static ilium_status open_on_gpu(const struct device *device, const struct layout *layout,
                                struct lowrank_tables *to, struct resident_store *store) {
  struct context *context = device->context;
  struct machine machine;
  ON(device, describe, layout->scalar, &machine);
  to->slots = machine.capacity.slots;
  to->step_count = 0;
  for (int32_t f = 0; f < layout->front_count; ++f)
    to->step_count += layout->lowrank.clusterings[f].clusters;
  const int64_t to_factor = (int64_t)scalar_size(layout->scalar) * BLOCK_SCRATCH * to->slots;
  const int64_t to_solve = (int64_t)sizeof(int) * (1 + 2 * (int64_t)to->step_count);
  TRY(holding_allocate(&store->blocks, device, MAX(to_factor, to_solve), &to->scratch));
  int32_t *starts = NEW_ZEROED(context, int32_t, layout->front_count);
  struct timed_step *timed = NEW(context, struct timed_step, to->step_count);
  struct cluster_step *steps = NEW(context, struct cluster_step, to->step_count);
  ilium_status status = starts && timed && steps ? ILIUM_OK : OUT_OF_MEMORY(context);
  if (status == ILIUM_OK) {
    order_steps(layout, starts, timed, steps);
    status = holding_share(&store->blocks, device, steps, to->step_count * (int64_t)sizeof *steps,
                           &to->steps);
  }
  memory_free(starts);
  memory_free(timed);
  memory_free(steps);
  return status;
}

#define SHARE(name, count) HOLDING_SHARE(&store->blocks, device, from->name, count, to->name)

ilium_status store_open(const struct device *device, const struct layout *layout, int64_t entries,
                        struct plan_tables *tables, struct resident_store *store) {
  const struct lowrank_layout *from = &layout->lowrank;
  struct lowrank_tables *to = &tables->factors.lowrank;
  store_free(store);
  to->first_entry = from->first_entry;
  to->context = device->context;

  /* A block that would straddle two pages goes further on, which wastes at most one a page. */
  const int64_t share = MAX(from->dense_bytes / MOST_PAGES + 1, MIN(from->dense_bytes, SMALL_PAGE));
  to->page_bytes = ROUND_UP(share, STORE_ALIGNMENT) +
                   2 * block_bytes(CLUSTER, CLUSTER, DENSE, (int64_t)scalar_size(layout->scalar));
  TRY(SHARE(clusterings, layout->front_count));
  TRY(SHARE(cuts, from->cut_count));
  TRY(SHARE(entry_starts, from->block_count + 1));
  TRY(SHARE(spots, from->entry_count));
  TRY(holding_allocate(&store->blocks, device, from->block_count * (int64_t)sizeof *to->blocks,
                       &to->blocks));
  TRY(holding_allocate(&store->blocks, device, sizeof *to->store, &to->store));
  if (!device->backend->on_host) TRY(open_on_gpu(device, layout, to, store));
  return redirect_entries(device, layout, entries, tables->destinations);
}

static int64_t blocks_in_batch(const struct plan *plan, int32_t batch) {
  const struct schedule *schedule = &plan->schedule;
  int64_t blocks = 0;
  for (int32_t p = schedule->batch_starts[batch]; p < schedule->batch_starts[batch + 1]; ++p) {
    const int32_t job = schedule->portions[p].job;
    const struct operation *operations = plan->operations + plan->routines[job].first_operation;
    for (int32_t k = 0; k < plan->routines[job].operation_count; ++k)
      if (operations[k].kind == COMPRESS)
        blocks += schedule->jobs[job].units == 1
                      ? operations[k].units
                      : schedule->first_tickets[p + 1] - schedule->first_tickets[p];
  }
  return blocks;
}

static ilium_status add_page(const struct device *device, int64_t bytes,
                             struct resident_store *store, char **page) {
  const int64_t needed = bytes + store->spared_bytes;
  const bool overflows = needed > device_room_for(device, needed);
  void *made = NULL;
  if (overflows) TRY(check_overflow_room(device->context, bytes));
  TRY(ON(device, allocate, overflows ? ON_HOST : ON_DEVICE, bytes, &made));
  store->overflow_bytes += overflows * bytes;
  *page = made;
  return ILIUM_OK;
}

ilium_status store_make_room(const struct device *device, const struct plan *plan,
                             const struct lowrank_tables *tables, struct resident_store *store,
                             int32_t first, int32_t *end) {
  struct store *state = &store->state;
  const int64_t block =
      block_bytes(CLUSTER, CLUSTER, DENSE, (int64_t)scalar_size(plan->layout->scalar));
  const int64_t page = tables->page_bytes, useful = page - block, full = state->used / page;
  int pages = 0;
  while (pages < MOST_PAGES && state->pages[pages]) ++pages;
  const int64_t room = MAX(pages - full, PAGES_PER_LAUNCH) * useful;
  int64_t needed = state->used % page + block * blocks_in_batch(plan, first);
  for (int32_t batch = first + 1; batch < *end; ++batch) {
    const int64_t more = block * blocks_in_batch(plan, batch);
    if (needed + more > room && more > 0)
      *end = batch;
    else
      needed += more;
  }
  for (; pages < MIN(full + DIVIDE_UP(needed, useful), MOST_PAGES); ++pages)
    TRY(add_page(device, page, store, &state->pages[pages]));
  return ILIUM_OK;
}

ilium_status store_begin_run(const struct device *device, const struct plan_tables *tables,
                             struct resident_store *store, bool is_first) {
  struct store *state = &store->state;
  if (is_first) state->used = state->operations = state->refused = 0;
  return device_copy(device, tables->factors.lowrank.store, state, sizeof *state);
}

/* The CPU's threads add pages themselves, so its state comes back after a failure too. */
ilium_status store_end_run(const struct device *device, const struct plan_tables *tables,
                           struct resident_store *store, ilium_status status) {
  struct store *state = &store->state, *on_device = tables->factors.lowrank.store;
  if (status == ILIUM_OK || device->backend->on_host)
    TRY(device_copy(device, state, on_device, sizeof *state));
  if (status != ILIUM_OK || !state->refused) return status;
  device->context->refused_bytes = tables->factors.lowrank.page_bytes;
  return OUT_OF_MEMORY(device->context);
}

int64_t store_bytes(const struct layout *layout, const struct resident_store *store) {
  return store->state.used + layout->lowrank.block_count * (int64_t)sizeof(struct lowrank_block);
}

void store_free(struct resident_store *store) {
  for (int page = 0; page < MOST_PAGES; ++page)
    if (store->state.pages[page]) ON(store->blocks.device, release, store->state.pages[page]);
  holding_release(&store->blocks);
  *store = (struct resident_store){.spared_bytes = store->spared_bytes};
}
