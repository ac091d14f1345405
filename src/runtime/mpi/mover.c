/* Work for the device, which ends at the first failure. */
#include "runtime/mpi/member.h"

void mover_run_as(struct mover *mover, ilium_scalar scalar, struct passage moves) {
  const struct member *member = mover->member;
  for (int64_t first = moves.first; first < moves.end && mover->status == ILIUM_OK;
       first += INT32_MAX)
    mover->status = ON(&member->device, move, scalar, member->load.top.script.device_moves + first,
                       (int32_t)MIN(moves.end - first, INT32_MAX));
}

void mover_run(struct mover *mover, struct passage moves) {
  mover_run_as(mover, mover->member->load.share.scalar, moves);
}

void mover_copy(struct mover *mover, void *to, const void *from, int64_t bytes) {
  if (mover->status == ILIUM_OK && to != from)
    mover->status = device_copy(&mover->member->device, to, from, bytes);
}

void mover_finish(struct mover *mover) {
  const struct device *device = &mover->member->device;
  if (mover->status == ILIUM_OK) mover->status = device_finish(device);
}
