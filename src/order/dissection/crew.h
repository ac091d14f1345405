/* Other processes, which take branches of a dissection. The order is the same with them as without.
 * Only the thread that entered the library calls these. */
#ifndef ILIUM_ORDER_DISSECTION_CREW_H
#define ILIUM_ORDER_DISSECTION_CREW_H

#include "support/context.h"

struct crew {
  int count; /* this process, and those that have nothing to do yet */
  int kept;  /* of those: this one, and the next ones, whose cores its threads have */

  /* Takes some from the count. Their first, whose name it gives, calls dissect_branch with the
   * others as its crew. */
  int (*hand)(struct crew *crew, int helpers, const void *branch, int64_t bytes);

  /* Waits for the outcome of a branch. False if there is none. */
  bool (*collect)(struct crew *crew, int helper, void *outcome, int64_t bytes);

  /* Ends a whole dissection, and gives the first reason why it or a helper failed. */
  ilium_status (*end)(struct crew *crew, ilium_status status);
};

/* The caller frees the outcome, after a failure too. */
ilium_status dissect_branch(struct context *context, struct crew *crew, const void *packed,
                            int32_t **outcome, int64_t *bytes);

#endif
