/* Moves the leader's factors into every rank's blocks.
 *
 * The panels go in chunks through two buffers, so that one is filled while the other is stored. The
 * ranks of a machine share its buffers, and each takes its own entries from them. */
#ifndef ILIUM_SUPERLU_DELIVERY_H
#define ILIUM_SUPERLU_DELIVERY_H

#include "engine.h"

struct delivery {
  struct team *team;
  const struct host_blocks *blocks;
  struct engine *engine; /* NULL but on the leader */
  struct places places;
  void *copies[5]; /* of the leader's tables, on the other ranks */

  int64_t piece_count, piece_capacity;
  struct piece *pieces; /* in the order of the panels */
  int64_t chunk_size;   /* scalars, at most */

  char *buffers;  /* NULL where the panels are read in place */
  bool is_shared; /* then they are this window's */
  MPI_Win window;
  MPI_Comm porters; /* the first rank of each machine, or MPI_COMM_NULL */
};

/* All ranks call these in turn, on a delivery that has its first three fields and is otherwise
 * zeroed. Only the second writes to the blocks. The third is called after a failure too. */
ilium_status delivery_prepare(struct delivery *delivery, double scale);
ilium_status delivery_run(const struct delivery *delivery);
void delivery_free(struct delivery *delivery);

#endif
