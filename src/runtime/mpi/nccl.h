/* The transport `nccl`. The library is loaded at run time, so nothing links it.
 *
 * NCCL has no tags, and a transfer holds its stream until the other end has started too. So all
 * ranks make theirs in one order, one "trade" at a time. The two ends of a parcel first greet each
 * other through MPI, and it moves only if neither has failed. No kernel then waits long, or for a
 * rank that will not come. */
#ifndef ILIUM_RUNTIME_MPI_NCCL_H
#define ILIUM_RUNTIME_MPI_NCCL_H

#include "runtime/mpi/team.h"

/* In a card's memory. Both ends give the same size, and one of 0 is no parcel. */
struct parcel {
  int peer;
  void *data;
  int64_t bytes;
};

struct nccl;

/* Collective, with the rank's card current. It does nothing if *nccl is open. On failure, and after
 * the second, *nccl is NULL. */
ilium_status nccl_open(struct team *team, struct nccl **nccl);
void nccl_close(struct nccl **nccl);

/* Begins a trade, after the last has ended. `status` is the rank's own. */
void nccl_offer(struct nccl *nccl, struct parcel leaving, struct parcel arriving,
                ilium_status status);

/* Gives whether the peers have come, and then has moved the parcels. *is_complete is false if a
 * failure at either end has kept one back. A fault within NCCL counts as one within MPI. */
bool nccl_trade(struct nccl *nccl, bool waits, bool *is_complete);

#endif
