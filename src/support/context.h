/* What every stage is handed: how many threads it may use, where its memory is counted, and where
 * it reports progress and failure. */
#ifndef ILIUM_SUPPORT_CONTEXT_H
#define ILIUM_SUPPORT_CONTEXT_H

#include "ilium.h"

#ifndef __cplusplus
#include <stdatomic.h>
#endif
#include <stdbool.h>
#include <stddef.h>

enum { MESSAGE_SIZE = 768 };

/* A zeroed context with `threads` set is ready. It must outlive the memory allocated through it. */
struct context {
  int threads;
  int base; /* added to each row and column that a message names */
  int card; /* the GPU to open, from 1 and round again; opening puts the current for 0 */
  int64_t device_limit; /* the bytes that a GPU executor may hold, or 0 for all that is free */
  bool lends_to_mpi;    /* the GPU's memory, which MPI cannot share with other ranks from a pool */
  bool has_gpu_work;    /* this call has used the caller's stream, which may be gone after it */
  ilium_progress progress;
  void *progress_user;
  const char *told_phase; /* what the callback last heard, and when */
  double told_fraction, told_at;
  int64_t bytes, peak_bytes; /* kept atomically by support/memory.c */
  int64_t refused_bytes;     /* the size of the latest allocation that failed */
  char message[MESSAGE_SIZE];
};

/* Returns from the calling function unless `call` gives ILIUM_OK. */
#define TRY(call)                                                                                  \
  do {                                                                                             \
    const ilium_status tried = (call);                                                             \
    if (tried != ILIUM_OK) return tried;                                                           \
  } while (0)

/* Records a message and yields `status`. Not for use inside a parallel region. */
#define FAIL(context, status, ...) (context_set_message(context, __VA_ARGS__), (status))

__attribute__((format(printf, 2, 3))) void context_set_message(struct context *context,
                                                               const char *format, ...);

/* Tells the caller's callback, and gives ILIUM_CANCELLED if it says to stop. Only the thread that
 * entered the library may call it. */
ilium_status context_progress(struct context *context, const char *phase, double fraction);

/* For a long step with no fraction of its own: repeats the latest report, if that is some time ago.
 * It costs a look at the clock. */
ilium_status context_poll(struct context *context);

/* The same, for the steps of a loop that are each too short to look at the clock. */
static inline ilium_status context_poll_at(struct context *context, int64_t step) {
  enum { STEPS_BETWEEN_LOOKS = 256 };
  return step % STEPS_BETWEEN_LOOKS == 0 ? context_poll(context) : ILIUM_OK;
}

/* The threads worth waking, one or all, for `work` simple steps, such as one for each entry of a
 * matrix. */
int context_threads_for(const struct context *context, int64_t work);

/* Seconds on a monotonic clock. */
double seconds_now(void);

#endif
