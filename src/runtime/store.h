/* The store of compressed blocks. It grows in pages, which stay from one factorization to the next,
 * and which overflow to the host when a GPU has no room for them. */
#ifndef ILIUM_RUNTIME_STORE_H
#define ILIUM_RUNTIME_STORE_H

#include "device/device.h"
#include "factors/network.h"

enum { STORE_ROUNDS = 64, KEPT_ALIGNMENT = 16 };

/* Zeroed while closed. */
struct resident_store {
  struct holding blocks;
  struct store state;     /* as the device's stood after the latest launch */
  int64_t overflow_bytes; /* of pages on the host */
  int64_t spared_bytes;   /* of the GPU's memory, which pages leave to solves */

  /* As runtime/rounds.h describes them. Unused ends repeat the last. */
  int32_t round_ends[STORE_ROUNDS], round_begin;
  int32_t *last_batches; /* by front, or -1 if it is exact */
  struct store kept;     /* the lasting pages of a hierarchical format, which the host fills */
  struct wiring wiring;  /* of the rounds so far */
  struct network_tables network; /* the host's copy, until a GPU has its own */
  struct holding links;
  int64_t network_bytes;
};

/* Completes tables, before an executor loads them. The caller frees the store, after a failure too.
 */
ilium_status store_open(const struct device *device, const struct layout *layout,
                        struct plan_tables *tables, struct resident_store *store);

/* A kernel cannot allocate. So this gets a GPU pages for the most that the batches from `first`
 * could take, and lowers *end to the first batch that has no room. */
ilium_status store_make_room(const struct device *device, const struct plan *plan,
                             const struct lowrank_tables *tables, struct resident_store *store,
                             int32_t first, int32_t *end);

/* Before and after a run of portions, these take the state to the device and back. The second gives
 * the run's status, or else its own. */
ilium_status store_begin_run(const struct device *device, const struct plan_tables *tables,
                             struct resident_store *store, bool is_first);
ilium_status store_end_run(const struct device *device, const struct plan_tables *tables,
                           struct resident_store *store, ilium_status status);

/* Takes room on the lasting pages, for no more than a link can hold. */
ilium_status store_keep(const struct device *device, const struct lowrank_tables *tables,
                        struct resident_store *store, int64_t bytes, void **place);

/* As holding_allocate and HOLDING_SHARE, for memory whose size goes with the ranks. It overflows as
 * pages do. */
ilium_status store_borrow(const struct device *device, const struct resident_store *store,
                          struct holding *holding, int64_t bytes, void *address);
ilium_status store_share(const struct device *device, const struct resident_store *store,
                         struct holding *holding, const void *table, int64_t bytes, void *address);

#define STORE_SHARE(device, store, holding, table, count, pointer)                                 \
  store_share(device, store, holding, table, (count) * (int64_t)sizeof *(table), (void *)&(pointer))

/* The bytes of the network, with its numbers. */
int64_t store_bytes(const struct resident_store *store);

void store_free(struct resident_store *store);

#endif
