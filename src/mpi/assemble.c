/* The assembly of a spread front. In round t each rank of its group sends to the rank t places on,
 * so sums keep one order. Both ends of a stream can list its entries, so only values travel. */
#include "mpi/member.h"
#include "support/scalar.h"

#include <string.h>

/* The children's entries that one rank has for another, a column of one side at a time. */
struct stream {
  const struct member *member;
  const struct spread_front *front;
  int32_t source;
  struct cell target;
  bool sending;

  int32_t child, next; /* the next column of its border, times the sides, plus the side */
  struct cell cell;    /* the source's, in the child's grid */
  int32_t *picks;      /* the rows of its border that are in the stream */
  int32_t *places;     /* and where each lies in a column, at this end */
  int32_t pick_count;

  /* The current run: column[places[k]] for k from `first` to pick_count. */
  scalar *column;
  int32_t first;
};

static const struct spread_child *child_of(const struct stream *stream) {
  return &stream->member->load.share.children[stream->child];
}

static void pick_rows(struct stream *stream) {
  const struct grid *grid = &child_of(stream)->grid, *parent = &stream->front->grid;
  const int32_t *rows = stream->member->load.share.parent_rows + child_of(stream)->rows;
  stream->next = stream->pick_count = 0;
  if (!group_has(grid->group, stream->source)) return;
  stream->cell = grid_cell(grid, stream->source);
  for (int32_t i = 0; i < grid->size - grid->pivots; ++i) {
    if (block_of(grid, grid->pivots + i) % grid->rows != stream->cell.row ||
        block_of(parent, rows[i]) % parent->rows != stream->target.row)
      continue;
    stream->picks[stream->pick_count] = i;
    stream->places[stream->pick_count++] = !stream->sending ? stacked_row(parent, rows[i])
                                           : grid->group.count > 1
                                               ? stacked_row(grid, grid->pivots + i)
                                               : i;
  }
}

/* A forest that failed may have no workspace, and then gives NULL. */
static scalar *source_column(const struct stream *stream, int side, int32_t j) {
  const struct load *load = &stream->member->load;
  const struct share *share = &load->share;
  const struct spread_child *child = child_of(stream);
  if (child->grid.group.count > 1)
    return (scalar *)load->top.arena +
           share_column(share, &share->fronts[child->held], side, child->grid.pivots + j);
  const struct front *root = &share->plan.fronts[child->held];
  const int64_t *starts = load->top.contribution_starts + stream->child;
  const int64_t offset = trapezoid_column(border_size(root), share->tile, j);
  if (!stream->member->device.backend->on_host)
    return (scalar *)load->top.contributions + starts[0] + side * (starts[1] - starts[0]) / 2 +
           offset;
  scalar *workspace = load->forest.resident_plan.tables.workspace;
  return workspace ? workspace + root->contributions[side] + offset : NULL;
}

static bool find_run_in_child(struct stream *stream) {
  const struct share *share = &stream->member->load.share;
  const struct grid *grid = &child_of(stream)->grid, *parent = &stream->front->grid;
  const int32_t *rows = share->parent_rows + child_of(stream)->rows;
  const int sides = method_sides(share->method);
  while (stream->next < (grid->size - grid->pivots) * sides) {
    const int32_t j = stream->next / sides, side = stream->next++ % sides;
    if (block_of(grid, grid->pivots + j) % grid->columns != stream->cell.column ||
        block_of(parent, rows[j]) % parent->columns != stream->target.column)
      continue;
    stream->first = count_below(stream->picks, stream->pick_count, j + side);
    if (stream->first == stream->pick_count) return false;
    stream->column = stream->sending ? source_column(stream, side, j)
                                     : (scalar *)stream->member->load.top.arena +
                                           share_column(share, stream->front, side, rows[j]);
    return true;
  }
  return false;
}

static int32_t run_length(const struct stream *stream) {
  return stream->pick_count - stream->first;
}

/* Moves to the next run. Past the last, the run is empty. */
static void advance(struct stream *stream) {
  const int32_t end = stream->front->first_child + stream->front->child_count;
  while (stream->pick_count == 0 || !find_run_in_child(stream)) {
    stream->first = stream->pick_count = 0;
    if (++stream->child == end) return;
    pick_rows(stream);
  }
}

static struct stream open_stream(const struct member *member, const struct spread_front *front,
                                 int32_t source, int32_t target, bool sending) {
  const struct top *top = &member->load.top;
  int32_t *picks = top->picks + (sending ? 2 * (int64_t)top->longest_border : 0);
  struct stream stream = {.member = member,
                          .front = front,
                          .source = source,
                          .target = grid_cell(&front->grid, target),
                          .sending = sending,
                          .child = front->first_child - 1,
                          .picks = picks,
                          .places = picks + top->longest_border};
  advance(&stream);
  return stream;
}

/* Both ends take as many whole runs as fit a message. Gives its length. */
static int64_t pack(struct stream *stream, scalar *mail, int64_t room, bool sound) {
  int64_t length = 0;
  for (; run_length(stream) > 0 && length + run_length(stream) <= room; advance(stream))
    for (int32_t k = stream->first; k < stream->pick_count; ++k)
      mail[length++] = sound ? stream->column[stream->places[k]] : 0;
  return length;
}

static void unpack(struct stream *stream, const scalar *mail, int64_t room) {
  for (int64_t length = 0; run_length(stream) > 0 && length + run_length(stream) <= room;
       advance(stream))
    for (int32_t k = stream->first; k < stream->pick_count; ++k)
      stream->column[stream->places[k]] += mail[length++];
}

static void add_own(struct stream *from, struct stream *to) {
  for (; run_length(from) > 0; advance(from), advance(to))
    for (int32_t k = from->first; k < from->pick_count; ++k)
      to->column[to->places[k]] += from->column[from->places[k]];
}

static void exchange(struct member *member, struct stream *out, int32_t target, struct stream *in,
                     bool sound) {
  struct team *team = &member->team;
  const struct top *top = &member->load.top;
  const int64_t room = mail_length(out->front), size = sizeof(scalar);
  scalar *outbox = (scalar *)top->mail, *inbox = outbox + room;
  while (run_length(out) > 0 || run_length(in) > 0) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (run_length(in) > 0)
      requests[0] = team_post_receive(team, in->source, TAG_CONTRIBUTION, inbox, room * size);
    const int64_t bytes = pack(out, outbox, room, sound) * size;
    if (bytes > 0) requests[1] = team_post_send(team, target, TAG_CONTRIBUTION, outbox, bytes);
    member->load.sent_bytes += bytes;
    team_wait(team, 1, &requests[0]);
    unpack(in, inbox, room);
    team_wait(team, 1, &requests[1]);
  }
}

void TYPED(assemble_front)(struct member *member, const struct spread_front *front, bool sound) {
  const struct group group = front->grid.group;
  const int32_t rank = member->team.rank, own = rank - group.first;
  memset((scalar *)member->load.top.arena + front->contribution, 0,
         sizeof(scalar) * (size_t)front->contribution_size);
  for (int32_t round = 0; round < group.count; ++round) {
    const int32_t target = group.first + (own + round) % group.count;
    const int32_t source = group.first + (own - round + group.count) % group.count;
    struct stream out = open_stream(member, front, rank, target, true);
    struct stream in = open_stream(member, front, source, rank, false);
    if (round > 0)
      exchange(member, &out, target, &in, sound);
    else if (sound)
      add_own(&out, &in);
  }
}
