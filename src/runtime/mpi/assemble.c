/* The assembly of a spread front, on the device. In round t each rank of its group sends to the
 * rank t places on, so sums keep one order. A rank that has failed sends whatever its buffer holds.
 */
#include "runtime/mpi/member.h"

struct assembly {
  struct mover *mover;
  struct member *member;
  struct top *top;
  int64_t size; /* of a scalar */
  int64_t room; /* in a message */
};

static void open_stream(const struct assembly *assembly, struct resident_stream *stream,
                        const struct spread_front *front, int side, int32_t source,
                        int32_t target) {
  stream_open(&stream->list, front, side, source, grid_cell(&front->grid, side, target));
  if (stream->list.length > 0)
    mover_copy(assembly->mover, stream->places, stream->list.places,
               stream->list.place_count * (int64_t)sizeof *stream->places);
}

/* The device's copy of a run's part of one of the stream's lists of places. */
static const int32_t *places_of(const struct resident_stream *stream, const int32_t *list,
                                const struct run *run) {
  return stream->places + (list - stream->list.places) + run->first;
}

static int32_t length_of(const struct run *run) { return run->end - run->first; }

static char *parent_column(const struct assembly *assembly, const struct stream *list) {
  return (char *)assembly->top->device.factors.panels +
         share_column(list->share, list->front, list->side, list->column) * assembly->size;
}

static const char *child_column(const struct assembly *assembly, const struct run *run, int side) {
  const struct load *load = &assembly->member->load;
  const struct share *share = &load->share;
  const struct spread_child *child = &share->children[run->child];
  if (child->grid.group.count > 1)
    return (char *)load->top.device.factors.panels +
           assembly->size * share_column(share, &share->fronts[child->held], side,
                                         child->grid.pivots + run->column);
  const struct front *root = &load->forest.factors.layout.fronts[child->held];
  return (char *)load->forest.plan.tables.workspace +
         assembly->size * (root->contributions[side] +
                           trapezoid_column(border_size(root), share->tile, run->column));
}

/* Takes the children's parts of the current column. With `places` they are added there, and without
 * they are laid end to end. */
static void take_runs(const struct assembly *assembly, const int32_t *places, char *to,
                      bool follows) {
  const struct resident_stream *stream = &assembly->top->outgoing;
  const struct stream *list = &stream->list;
  for (const struct run *run = first_run(list); run && assembly->mover->status == ILIUM_OK;
       run = next_run(list, run)) {
    mover_add(assembly->mover,
              (struct move){.to = to,
                            .from = child_column(assembly, run, list->side),
                            .to_places = places ? places_of(stream, places, run) : NULL,
                            .from_places = places_of(stream, list->child_places, run),
                            .count = length_of(run),
                            .follows = follows});
    follows |= length_of(run) > 0;
    if (!places) to += length_of(run) * assembly->size;
  }
}

/* Both ends take as many whole columns as fit a message. Gives its length. */
static int64_t pack(const struct assembly *assembly, char *buffer) {
  struct stream *list = &assembly->top->outgoing.list;
  int64_t length = 0;
  for (; list->length > 0 && length + list->length <= assembly->room; stream_advance(list)) {
    const int64_t first = list->summed ? list->sum.first - list->first_distinct : 0;
    char *to = buffer + length * assembly->size;
    if (list->summed) mover_add(assembly->mover, (struct move){.to = to, .count = list->length});
    take_runs(assembly, list->summed ? list->sum_places : NULL, to - first * assembly->size,
              list->summed);
    length += list->length;
  }
  mover_flush(assembly->mover);
  return length;
}

static void unpack(const struct assembly *assembly, const char *buffer) {
  const struct resident_stream *stream = &assembly->top->incoming;
  struct stream *list = &assembly->top->incoming.list;
  for (int64_t length = 0; list->length > 0 && length + list->length <= assembly->room;
       stream_advance(list)) {
    const int64_t before = length;
    for (const struct run *run = list->summed ? &list->sum : first_run(list); run;
         run = next_run(list, run)) {
      mover_add(assembly->mover,
                (struct move){.to = parent_column(assembly, list),
                              .from = buffer + length * assembly->size,
                              .to_places = places_of(stream, list->parent_places, run),
                              .count = length_of(run),
                              .follows = length > before});
      length += length_of(run);
    }
  }
  mover_flush(assembly->mover);
}

/* The length of the message that `unpack` will take next. */
static int64_t expected_length(const struct assembly *assembly) {
  int64_t length = 0;
  for (struct stream ahead = assembly->top->incoming.list;
       ahead.length > 0 && length + ahead.length <= assembly->room; stream_advance(&ahead))
    length += ahead.length;
  return length;
}

static void trade(const struct assembly *assembly, struct parcel leaving, struct parcel arriving) {
  struct member *member = assembly->member;
  struct team *team = &member->team;
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (member->nccl) {
    nccl_offer(member->nccl, leaving, arriving, assembly->mover->status);
    (void)nccl_trade(member->nccl, true, &(bool){false});
    return;
  }
  if (arriving.bytes > 0)
    requests[0] =
        team_post_receive(team, arriving.peer, TAG_CONTRIBUTION, arriving.data, arriving.bytes);
  if (leaving.bytes > 0)
    requests[1] = team_post_send(team, leaving.peer, TAG_CONTRIBUTION, leaving.data, leaving.bytes);
  team_wait(team, 2, requests);
}

static void exchange(const struct assembly *assembly, int32_t source, int32_t target) {
  struct member *member = assembly->member;
  const struct top *top = assembly->top;
  const int64_t half = assembly->room * assembly->size;
  char *buffer = member->sends_from_device ? top->device_buffer : top->buffer;
  while (top->outgoing.list.length > 0 || top->incoming.list.length > 0) {
    const int64_t bytes = pack(assembly, top->device_buffer) * assembly->size;
    const int64_t arriving = expected_length(assembly) * assembly->size;
    mover_copy(assembly->mover, buffer, top->device_buffer, bytes);
    if (member->sends_from_device) mover_finish(assembly->mover);
    timeline_mark(&member->timeline, ASSEMBLING);
    trade(assembly, (struct parcel){target, buffer, bytes},
          (struct parcel){source, buffer + half, arriving});
    member->load.sent_bytes += bytes;
    timeline_mark(&member->timeline, WAITING);
    mover_copy(assembly->mover, top->device_buffer + half, buffer + half, arriving);
    unpack(assembly, top->device_buffer + half);
  }
}

static void assemble_side(const struct assembly *assembly, const struct spread_front *front,
                          int side) {
  struct top *top = assembly->top;
  const struct group group = front->grid.group;
  const int32_t rank = assembly->member->team.rank, own = rank - group.first;
  struct stream *list = &top->outgoing.list;
  for (open_stream(assembly, &top->outgoing, front, side, rank, rank); list->length > 0;
       stream_advance(list))
    take_runs(assembly, list->parent_places, parent_column(assembly, list), false);
  mover_flush(assembly->mover);
  for (int32_t round = 1; round < group.count; ++round) {
    const int32_t target = group.first + (own + round) % group.count;
    const int32_t source = group.first + (own - round + group.count) % group.count;
    open_stream(assembly, &top->outgoing, front, side, rank, target);
    open_stream(assembly, &top->incoming, front, side, source, rank);
    exchange(assembly, source, target);
  }
}

void assemble_front(struct mover *mover, const struct spread_front *front) {
  struct member *member = mover->member;
  const struct assembly assembly = {mover, member, &member->load.top, bytes_of(member, 1),
                                    buffer_length(member, front)};
  member->timeline.front = front->grid.front;
  mover_clear(mover, front->contribution, front->contribution_size);
  for (int side = 0; side < method_sides(member->load.share.method); ++side)
    assemble_side(&assembly, front, side);
  mover_finish(mover); /* a slot may reuse a child's place, and a message land in it */
}
