/* The assembly of a spread front. In round t each rank of its group sends to the rank t places on,
 * so sums keep one order. */
#include "mpi/member.h"
#include "support/scalar.h"

#include <string.h>

static scalar *parent_column(const struct member *member, const struct stream *stream) {
  return (scalar *)member->load.top.arena +
         share_column(stream->share, stream->front, stream->side, stream->column);
}

static const scalar *child_column(const struct member *member, const struct run *run, int side) {
  const struct load *load = &member->load;
  const struct share *share = &load->share;
  const struct spread_child *child = &share->children[run->child];
  if (child->grid.group.count > 1)
    return (scalar *)load->top.arena +
           share_column(share, &share->fronts[child->held], side, child->grid.pivots + run->column);
  const struct front *root = &share->plan.fronts[child->held];
  const int64_t *starts = load->top.contribution_starts + run->child;
  const int64_t offset = trapezoid_column(border_size(root), share->tile, run->column);
  if (!member->device.backend->on_host)
    return (scalar *)load->top.contributions + starts[0] + side * (starts[1] - starts[0]) / 2 +
           offset;
  return (scalar *)load->forest.resident_plan.tables.workspace + root->contributions[side] + offset;
}

/* Adds the children's parts of the current column to `to`, each pick at its place. */
static void add_runs(const struct member *member, const struct stream *stream,
                     const int32_t *places, int32_t first_place, scalar *to) {
  for (const struct run *run = first_run(stream); run; run = next_run(stream, run)) {
    const scalar *from = child_column(member, run, stream->side);
    for (int32_t k = run_begin(run, stream->side); k < run->end; ++k)
      to[places[k] - first_place] += from[stream->child_places[k]];
  }
}

static void pack_column(const struct member *member, const struct stream *stream, bool sound,
                        scalar *to) {
  if (!sound || stream->summed) {
    memset(to, 0, sizeof *to * (size_t)stream->length);
    if (sound)
      add_runs(member, stream, stream->sum_places, stream->sum.first - stream->first_distinct, to);
    return;
  }
  for (const struct run *run = first_run(stream); run; run = next_run(stream, run)) {
    const scalar *from = child_column(member, run, stream->side);
    for (int32_t k = run_begin(run, stream->side); k < run->end; ++k)
      *to++ = from[stream->child_places[k]];
  }
}

static void unpack_column(const struct member *member, const struct stream *stream,
                          const scalar *from) {
  scalar *to = parent_column(member, stream);
  for (const struct run *run = stream->summed ? &stream->sum : first_run(stream); run;
       run = next_run(stream, run))
    for (int32_t k = run_begin(run, stream->side); k < run->end; ++k)
      to[stream->parent_places[k]] += *from++;
}

/* Both ends take as many whole columns as fit a message. Gives its length. */
static int64_t pack(const struct member *member, struct stream *stream, bool sound, scalar *mail) {
  int64_t length = 0;
  for (; stream->length > 0 && length + stream->length <= mail_length(stream->front);
       stream_advance(stream)) {
    pack_column(member, stream, sound, mail + length);
    length += stream->length;
  }
  return length;
}

static void unpack(const struct member *member, struct stream *stream, const scalar *mail) {
  for (int64_t length = 0;
       stream->length > 0 && length + stream->length <= mail_length(stream->front);
       stream_advance(stream)) {
    unpack_column(member, stream, mail + length);
    length += stream->length;
  }
}

static void exchange(struct member *member, int32_t source, int32_t target, bool sound) {
  struct team *team = &member->team;
  struct stream *out = &member->load.top.outgoing, *in = &member->load.top.incoming;
  const int64_t room = mail_length(out->front), size = sizeof(scalar);
  scalar *outbox = (scalar *)member->load.top.mail, *inbox = outbox + room;
  while (out->length > 0 || in->length > 0) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (in->length > 0)
      requests[0] = team_post_receive(team, source, TAG_CONTRIBUTION, inbox, room * size);
    const int64_t bytes = pack(member, out, sound, outbox) * size;
    if (bytes > 0) requests[1] = team_post_send(team, target, TAG_CONTRIBUTION, outbox, bytes);
    member->load.sent_bytes += bytes;
    team_wait(team, 2, requests);
    unpack(member, in, inbox);
  }
}

void TYPED(assemble_front)(struct member *member, const struct spread_front *front, bool sound) {
  struct top *top = &member->load.top;
  const struct group group = front->grid.group;
  const int32_t rank = member->team.rank, own = rank - group.first;
  memset((scalar *)top->arena + front->contribution, 0,
         sizeof(scalar) * (size_t)front->contribution_size);
  stream_open(&top->outgoing, front, rank, front->cell);
  for (; sound && top->outgoing.length > 0; stream_advance(&top->outgoing))
    add_runs(member, &top->outgoing, top->outgoing.parent_places, 0,
             parent_column(member, &top->outgoing));
  for (int32_t round = 1; round < group.count; ++round) {
    const int32_t target = group.first + (own + round) % group.count;
    const int32_t source = group.first + (own - round + group.count) % group.count;
    stream_open(&top->outgoing, front, rank, grid_cell(&front->grid, target));
    stream_open(&top->incoming, front, source, front->cell);
    exchange(member, source, target, sound);
  }
}
