/* An open executor, and the blocks of its memory that the host code owns. */
#ifndef ILIUM_DEVICE_DEVICE_H
#define ILIUM_DEVICE_DEVICE_H

#include "device/backend.h"

/* Zeroed while closed. */
struct device {
  const struct backend *backend;
  struct executor *executor;
  struct context *context;
  int card;     /* of a GPU, counted from 1 */
  bool entered; /* during this call of the library */

  /* NULL, unless the device is several ranks that each keep some rows (runtime/mpi/slices.h). It
   * makes its own tables of the matrix, and gives the address of the values. */
  ilium_status (*take_matrix)(struct executor *executor, const struct matrix *matrix,
                              void **values);
};

static inline bool has_slices(const struct device *device) { return device->take_matrix; }

/* Calls one of the backend's functions on the device's executor. */
#define ON(device, function, ...) ((device)->backend->function((device)->executor, __VA_ARGS__))

enum { HOLDING_SIZE = 32 };

/* Blocks of one device that are released together. */
struct holding {
  const struct device *device;
  void *blocks[HOLDING_SIZE];
  int count;
};

ilium_status device_open_cpu(struct context *context, struct device *device);

/* Loads the GPU module. ILIUM_RESOURCES says why there is no GPU to be had. */
ilium_status device_open_gpu(struct context *context, struct device *device);

/* As `is_started` in struct backend, and false where there is none. */
bool device_gpu_is_started(void);

/* As card_of in struct backend. The GPU need not be open. */
int device_card_of(const struct device *gpu, const void *address);

void device_close(struct device *device);

/* As in struct backend. Both may be repeated, and do nothing on the host. */
ilium_status device_enter(struct device *device, void *stream);
void device_leave(struct device *device);

ilium_status device_finish(const struct device *device);

/* The bytes that are free. A small need is taken to fit, since asking takes longer than a small
 * factorization, which will fail cleanly anyway. */
int64_t device_room_for(const struct device *device, int64_t needed);

/* Refuses factors that overflow a GPU, if the host has not these bytes for them either. */
ilium_status check_overflow_room(struct context *context, int64_t needed);

/* Either end may be on the host. */
ilium_status device_copy(const struct device *device, void *to, const void *from, int64_t bytes);

/* As `move` in struct backend, for a list on the host, which may be empty. */
ilium_status device_move(const struct device *device, ilium_scalar scalar, const struct move *moves,
                         int32_t count);

/* These set the pointer at `address`. A shared table is the host's own array if the device can read
 * that, and otherwise a copy. NULL stays NULL. */
ilium_status holding_allocate(struct holding *holding, const struct device *device, int64_t bytes,
                              void *address);
ilium_status holding_allocate_in(struct holding *holding, const struct device *device,
                                 enum memory_space space, int64_t bytes, void *address);
ilium_status holding_share(struct holding *holding, const struct device *device, const void *array,
                           int64_t bytes, void *address);
ilium_status holding_share_in(struct holding *holding, const struct device *device,
                              enum memory_space space, const void *array, int64_t bytes,
                              void *address);

/* Several arrays. A GPU takes longer to allocate than to factor a small matrix, so there they are
 * one block. */
struct allotment {
  int64_t bytes;
  void *address;
};
ilium_status holding_allot(struct holding *holding, const struct device *device,
                           const struct allotment *parts, int count);

/* Shares `count` elements of an array, for a field of a table. */
#define HOLDING_SHARE(holding, device, array, count, field)                                        \
  holding_share(holding, device, array, (int64_t)(count) * (int64_t)sizeof *(array), &(field))

void holding_release(struct holding *holding);

#endif
