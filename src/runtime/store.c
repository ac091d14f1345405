#include "runtime/store.h"

#include "support/memory.h"

#include <string.h>

/* Below this, the room left over at the ends of pages would matter. */
enum { SMALL_PAGE = 4 << 20 };

/* A launch may fill this many pages, or all that are empty. More would raise the peak. */
enum { PAGES_PER_LAUNCH = 2 };

/* The executor's load completes these tables. */
static ilium_status allocate_entries(const struct device *device, const struct lowrank_layout *from,
                                     struct lowrank_tables *to, struct resident_store *store) {
  const int64_t bytes = (from->block_count + 1) * (int64_t)sizeof *to->entry_starts;
  to->first_entry = from->first_entry;
  TRY(holding_allocate(&store->blocks, device,
                       from->entry_ends[from->block_count] * (int64_t)sizeof *to->spots,
                       &to->spots));
  TRY(holding_allocate(&store->blocks, device, bytes, &to->entry_starts));
  return device_copy(device, to->entry_starts, from->entry_ends, bytes);
}

/* A solve counts its steps, and each front's clusters, in the same space. */
static ilium_status allocate_scratch(const struct device *device, const struct layout *layout,
                                     struct lowrank_tables *to, struct resident_store *store) {
  struct machine machine;
  ON(device, describe, layout->scalar, &machine);
  to->slots = machine.capacity.slots;
  const int64_t to_factor = (int64_t)scalar_size(layout->scalar) * BLOCK_SCRATCH * to->slots;
  const int64_t to_solve = (int64_t)sizeof(int) * (1 + (int64_t)layout->front_count);
  return holding_allocate(&store->blocks, device, MAX(to_factor, to_solve), &to->scratch);
}

#define SHARE(name, count) HOLDING_SHARE(&store->blocks, device, from->name, count, to->name)

ilium_status store_open(const struct device *device, const struct layout *layout,
                        struct plan_tables *tables, struct resident_store *store) {
  const struct lowrank_layout *from = &layout->lowrank;
  struct lowrank_tables *to = &tables->factors.lowrank;
  store_free(store);
  to->context = device->context;

  /* A block that would straddle two pages goes further on, which wastes at most one a page. */
  const int64_t share = MAX(from->dense_bytes / MOST_PAGES + 1, MIN(from->dense_bytes, SMALL_PAGE));
  to->page_bytes = ROUND_UP(share, STORE_ALIGNMENT) +
                   2 * block_bytes(CLUSTER, CLUSTER, DENSE, (int64_t)scalar_size(layout->scalar));
  TRY(SHARE(clusterings, layout->front_count));
  TRY(SHARE(cuts, from->cut_count));
  TRY(holding_allocate(&store->blocks, device, from->block_count * (int64_t)sizeof *to->blocks,
                       &to->blocks));
  TRY(holding_allocate(&store->blocks, device, sizeof *to->store, &to->store));
  if (!device->backend->on_host) TRY(allocate_scratch(device, layout, to, store));
  return allocate_entries(device, from, to, store);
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

static ilium_status choose_space(const struct device *device, const struct resident_store *store,
                                 int64_t bytes, enum memory_space *space) {
  const int64_t needed = bytes + store->spared_bytes;
  *space =
      !device->backend->on_host && needed > device_room_for(device, needed) ? ON_HOST : ON_DEVICE;
  return *space == ON_HOST ? check_overflow_room(device->context, bytes) : ILIUM_OK;
}

static ilium_status add_page(const struct device *device, int64_t bytes,
                             struct resident_store *store, char **page) {
  enum memory_space space = ON_DEVICE;
  void *made = NULL;
  TRY(choose_space(device, store, bytes, &space));
  TRY(ON(device, allocate, space, bytes, &made));
  store->overflow_bytes += space == ON_HOST ? bytes : 0;
  *page = made;
  return ILIUM_OK;
}

ilium_status store_borrow(const struct device *device, const struct resident_store *store,
                          struct holding *holding, int64_t bytes, void *address) {
  enum memory_space space = ON_DEVICE;
  TRY(choose_space(device, store, bytes, &space));
  return holding_allocate_in(holding, device, space, bytes, address);
}

ilium_status store_share(const struct device *device, const struct resident_store *store,
                         struct holding *holding, const void *table, int64_t bytes, void *address) {
  enum memory_space space = ON_DEVICE;
  TRY(choose_space(device, store, bytes, &space));
  return holding_share_in(holding, device, space, table, bytes, address);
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

/* A merged bundle is smaller than its blocks, so these pages suffice if each has a link to spare.
 */
ilium_status store_keep(const struct device *device, const struct lowrank_tables *tables,
                        struct resident_store *store, int64_t bytes, void **place) {
  const struct layout *layout = store->wiring.layout;
  const int64_t largest = (int64_t)scalar_size(layout->scalar) * LARGEST_NODE * LARGEST_NODE;
  const int64_t size = tables->page_bytes + MIN(largest, layout->lowrank.dense_bytes);
  struct store *kept = &store->kept;
  if (kept->used % size + bytes > size) kept->used = ROUND_UP(kept->used, size);
  if (kept->used / size == MOST_PAGES) return OUT_OF_MEMORY(device->context);
  char **page = &kept->pages[kept->used / size];
  if (!*page) TRY(add_page(device, size, store, page));
  *place = *page + kept->used % size;
  kept->used += ROUND_UP(bytes, KEPT_ALIGNMENT);
  return ILIUM_OK;
}

static void forget_network(struct resident_store *store) {
  holding_release(&store->links);
  network_free(&store->network);
  wiring_free(&store->wiring);
  store->network_bytes = store->kept.used = store->round_begin = 0;
}

ilium_status store_begin_run(const struct device *device, const struct plan_tables *tables,
                             struct resident_store *store, bool is_first) {
  struct store *state = &store->state;
  if (is_first) forget_network(store);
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

int64_t store_bytes(const struct resident_store *store) {
  return store->state.used + store->kept.used + store->network_bytes;
}

void store_free(struct resident_store *store) {
  for (int page = 0; page < MOST_PAGES; ++page) {
    if (store->state.pages[page]) ON(store->blocks.device, release, store->state.pages[page]);
    if (store->kept.pages[page]) ON(store->blocks.device, release, store->kept.pages[page]);
  }
  forget_network(store);
  memory_free(store->last_batches);
  holding_release(&store->blocks);
  *store = (struct resident_store){.spared_bytes = store->spared_bytes};
}
