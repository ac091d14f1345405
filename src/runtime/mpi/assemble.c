/* The assembly of a spread front, by the turns of the script. While a turn's messages travel, the
 * device packs the next and unpacks the last. A rank that has failed sends what its buffer holds.
 */
#include "runtime/mpi/member.h"

/* A turn's message, where the transport has it. */
static struct parcel parcel_of(const struct member *member, int64_t turn, bool leaves) {
  const struct turn *own = &member->load.top.script.turns[turn];
  const struct leg *leg = leaves ? &own->leaving : &own->arriving;
  return (struct parcel){leg->peer, in_transit(member, buffer_for(member, turn, leaves)),
                         bytes_of(member, leg->length)};
}

static void start_trade(const struct mover *mover, struct parcel leaving, struct parcel arriving,
                        MPI_Request requests[2]) {
  struct team *team = &mover->member->team;
  requests[0] = requests[1] = MPI_REQUEST_NULL;
  if (mover->member->nccl) {
    nccl_offer(mover->member->nccl, leaving, arriving, mover->status);
    return;
  }
  if (arriving.bytes > 0)
    requests[0] =
        team_post_receive(team, arriving.peer, TAG_CONTRIBUTION, arriving.data, arriving.bytes);
  if (leaving.bytes > 0)
    requests[1] = team_post_send(team, leaving.peer, TAG_CONTRIBUTION, leaving.data, leaving.bytes);
}

static void take_turn(struct mover *mover, struct passage turns, int64_t turn) {
  struct member *member = mover->member;
  const struct turn *own = &member->load.top.script.turns[turn];
  const struct parcel leaving = parcel_of(member, turn, true);
  const struct parcel arriving = parcel_of(member, turn, false);
  MPI_Request requests[2];
  mover_copy(mover, leaving.data, on_device(member, buffer_for(member, turn, true)), leaving.bytes);
  if (member->sends_from_device) mover_finish(mover);
  start_trade(mover, leaving, arriving, requests);
  if (turn + 1 < turns.end) mover_run(mover, own[1].leaving.moves);
  mover_run(mover, own[-1].arriving.moves);
  timeline_mark(&member->timeline, ASSEMBLING);
  if (member->nccl) (void)nccl_trade(member->nccl, true, &(bool){false});
  team_wait(&member->team, 2, requests);
  timeline_mark(&member->timeline, WAITING);
  member->load.sent_bytes += leaving.bytes;
  mover_copy(mover, on_device(member, buffer_for(member, turn, false)), arriving.data,
             arriving.bytes);
}

void assemble_front(struct mover *mover, const struct spread_front *front, struct passage turns) {
  const struct turn *all = mover->member->load.top.script.turns;
  mover->member->timeline.front = front->grid.front;
  for (int64_t turn = turns.first; turn < MIN(turns.first + 2, turns.end); ++turn)
    mover_run(mover, all[turn].leaving.moves);
  for (int64_t turn = turns.first + 1; turn < turns.end; ++turn) take_turn(mover, turns, turn);
  mover_run(mover, all[turns.end - 1].arriving.moves);
  mover_finish(mover); /* a slot may reuse a child's place, and a message land in it */
}
