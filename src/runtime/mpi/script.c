/* The same walk first counts the moves and their places, and later writes them. */
#include "runtime/mpi/member.h"
#include "support/memory.h"

#include <string.h>

/* Long runs are cut into several moves, which run side by side. */
enum { CLEARED_AT_ONCE = 1 << 15, PLACED_AT_ONCE = 4096 };

/* An entry's offset in the arena is split at this bit, since a move's places have 32. */
enum { PLACE_BITS = 30 };

struct writer {
  struct member *member;
  const struct share *share;
  struct script *script;
  struct stream *stream;
  bool writes;
  int64_t moves, places, turns; /* so far */
};

/* Addresses that are not known while the moves are counted are NULL. */
static char *scalars_after(const struct writer *writer, const void *base, int64_t scalars) {
  return base ? (char *)base + bytes_of(writer->member, scalars) : NULL;
}

static const int32_t *places_after(const int32_t *places, int64_t count) {
  return places ? places + count : NULL;
}

static void add_move(struct writer *writer, struct move move) {
  if (move.count == 0) return;
  if (writer->writes) writer->script->moves[writer->moves] = move;
  ++writer->moves;
}

static struct passage moves_since(const struct writer *writer, int64_t first) {
  return (struct passage){first, writer->moves};
}

/* Gives the device's copy. */
static const int32_t *add_places(struct writer *writer, const int32_t *places, int64_t count) {
  const int64_t first = writer->places;
  if (writer->writes)
    memcpy(writer->script->places + first, places, sizeof *places * (size_t)count);
  writer->places += count;
  return places_after(writer->script->device_places, first);
}

static struct passage add_clearing(struct writer *writer, int64_t offset, int64_t size) {
  const int64_t first = writer->moves;
  for (int64_t done = 0; done < size; done += CLEARED_AT_ONCE)
    add_move(writer, (struct move){.to = on_device(writer->member, offset + done),
                                   .count = (int32_t)MIN(size - done, CLEARED_AT_ONCE)});
  return moves_since(writer, first);
}

static struct passage add_entries(struct writer *writer) {
  const struct load *load = &writer->member->load;
  const int64_t *destinations = load->top.destinations, first = writer->moves;
  for (int64_t begin = 0, count = 0; begin < load->entries[1]; begin += count) {
    const int64_t origin = destinations[begin] >> PLACE_BITS << PLACE_BITS;
    int32_t places[PLACED_AT_ONCE];
    for (count = 0; count < MIN(load->entries[1] - begin, PLACED_AT_ONCE) &&
                    destinations[begin + count] >> PLACE_BITS == origin >> PLACE_BITS;
         ++count)
      places[count] = (int32_t)(destinations[begin + count] - origin);
    add_move(writer, (struct move){.to = on_device(writer->member, origin),
                                   .from = scalars_after(writer, load->top.device_values, begin),
                                   .to_places = add_places(writer, places, count),
                                   .count = (int32_t)count});
  }
  return moves_since(writer, first);
}

static void add_run(struct writer *writer, bool packs, void *place, int64_t bytes, char **message) {
  add_move(writer, (struct move){.to = packs ? *message : place,
                                 .from = packs ? place : *message,
                                 .count = (int32_t)(bytes / (int64_t)sizeof(float))});
  *message += bytes;
}

/* The message has the triangles, and then the pivots' records. These moves count floats. */
static struct passage add_diagonal(struct writer *writer, const struct action *action) {
  const struct factor_tables *factors = &writer->member->load.top.device.factors;
  const struct front *view = &writer->member->load.program.views[action->view];
  const struct sides sides = sides_for_solve(factors->method, action->side);
  const int32_t pivot = view->first_pivot, width = view->pivots, tile = factors->tiling.tile;
  const int64_t size = bytes_of(writer->member, 1), first = writer->moves;
  const bool packs = action->type == PACK;
  char *next = on_device(writer->member, action->offset);
  for (int side = sides.first; side < sides.end; ++side)
    for (int32_t column = 0; column < width; ++column) {
      const int32_t top = column / tile * tile;
      const int64_t offset =
          view->panels[side] + trapezoid_column(view->stride, tile, column) + top;
      add_run(writer, packs, on_device(writer->member, offset), (width - top) * size, &next);
    }
  add_run(writer, packs, scalars_after(writer, factors->inverse_pivots, pivot), width * size,
          &next);
  if (method_is_ldlt(factors->method))
    add_run(writer, packs, scalars_after(writer, factors->inverse_couplings, pivot), width * size,
            &next);
  add_run(writer, packs, factors->sources + pivot, width * (int64_t)sizeof(int32_t), &next);
  return moves_since(writer, first);
}

struct transfer pairs_in_transit(const struct member *member, const struct action *action) {
  const struct front *view = &member->load.program.views[action->view];
  uint8_t *place = member->load.top.device.factors.paired + view->first_pivot;
  uint8_t *message = (uint8_t *)on_device(member, action->offset + action->size) - view->pivots;
  return (struct transfer){.to = action->type == PACK ? message : place,
                           .from = action->type == PACK ? place : message,
                           .bytes = view->pivots,
                           .rows = 1};
}

/* Assembly. */

static int32_t length_of(const struct run *run) { return run->end - run->first; }

static char *parent_column(const struct writer *writer) {
  const struct stream *stream = writer->stream;
  return on_device(writer->member,
                   share_column(writer->share, stream->front, stream->side, stream->column));
}

static const char *child_column(const struct writer *writer, const struct run *run) {
  const struct share *share = writer->share;
  const struct spread_child *child = &share->children[run->child];
  const struct forest *forest = &writer->member->load.forest;
  const int side = writer->stream->side;
  if (!writer->writes) return NULL;
  if (child->grid.group.count > 1)
    return on_device(writer->member, share_column(share, &share->fronts[child->held], side,
                                                  child->grid.pivots + run->column));
  const struct front *root = &forest->factors.layout.fronts[child->held];
  return scalars_after(writer, forest->plan.tables.workspace,
                       root->contributions[side] +
                           trapezoid_column(border_size(root), share->tile, run->column));
}

/* Takes the children's parts of the current column. A move `like` this has the stream's places.
 * With `to_places` the parts are added there, and without they are laid end to end. */
static void take_runs(struct writer *writer, struct move like) {
  const struct stream *stream = writer->stream;
  for (const struct run *run = first_run(stream); run; run = next_run(stream, run)) {
    add_move(writer, (struct move){.to = like.to,
                                   .from = child_column(writer, run),
                                   .to_places = places_after(like.to_places, run->first),
                                   .from_places = places_after(like.from_places, run->first),
                                   .count = length_of(run),
                                   .follows = like.follows});
    like.follows |= length_of(run) > 0;
    if (!like.to_places) like.to = scalars_after(writer, like.to, length_of(run));
  }
}

static void pack_column(struct writer *writer, struct move places, char *to) {
  const struct stream *stream = writer->stream;
  if (!stream->summed) {
    take_runs(writer, (struct move){.to = to, .from_places = places.from_places});
    return;
  }
  add_move(writer, (struct move){.to = to, .count = stream->length});
  places.to = scalars_after(writer, to, stream->first_distinct - stream->sum.first);
  places.follows = true;
  take_runs(writer, places);
}

static void unpack_column(struct writer *writer, const int32_t *places, const char *from) {
  const struct stream *stream = writer->stream;
  int32_t length = 0;
  for (const struct run *run = stream->summed ? &stream->sum : first_run(stream); run;
       run = next_run(stream, run)) {
    add_move(writer, (struct move){.to = parent_column(writer),
                                   .from = scalars_after(writer, from, length),
                                   .to_places = places_after(places, run->first),
                                   .count = length_of(run),
                                   .follows = length > 0});
    length += length_of(run);
  }
}

/* Gives the stream's places, as a move from the children to the parent or to a message has them. */
static struct move open_stream(struct writer *writer, const struct spread_front *front, int side,
                               int32_t source, int32_t target) {
  struct stream *stream = writer->stream;
  struct move places = {0};
  const int32_t rank = writer->share->rank;
  stream_open(stream, front, side, source, grid_cell(&front->grid, side, target));
  if (stream->length == 0) return places;
  if (source == rank)
    places.from_places = add_places(writer, stream->child_places, stream->first_distinct);
  places.to_places = target == rank
                         ? add_places(writer, stream->parent_places, stream->sum.end)
                         : add_places(writer, stream->sum_places, stream->first_distinct);
  return places;
}

/* Makes sure of the turn with this number, which is at most the next. */
static ilium_status reach_turn(struct writer *writer, int64_t number) {
  struct script *script = writer->script;
  if (number < writer->turns) return ILIUM_OK;
  TRY(RESERVE(writer->member->context, script->turns, script->turn_capacity, number + 1));
  script->turns[writer->turns++] = (struct turn){0};
  return ILIUM_OK;
}

/* All that one rank has for another, in messages from a turn on. Both ends take as many whole
 * columns as fit each. */
static ilium_status add_legs(struct writer *writer, const struct spread_front *front,
                             int32_t source, int32_t target, int64_t turn) {
  struct stream *stream = writer->stream;
  const bool leaves = source == writer->share->rank;
  const int64_t room = buffer_length(writer->member, front);
  struct leg *leg = NULL;
  for (int side = 0; side < method_sides(writer->share->method); ++side)
    for (const struct move places = open_stream(writer, front, side, source, target);
         stream->length > 0; stream_advance(stream)) {
      if (!leg || leg->length + stream->length > room) {
        TRY(reach_turn(writer, turn += leg != NULL));
        leg = leaves ? &writer->script->turns[turn].leaving : &writer->script->turns[turn].arriving;
        *leg = (struct leg){.peer = leaves ? target : source, .moves.first = writer->moves};
      }
      char *message =
          on_device(writer->member, buffer_for(writer->member, turn, leaves) + leg->length);
      if (leaves)
        pack_column(writer, places, message);
      else
        unpack_column(writer, places.to_places, message);
      leg->length += stream->length;
      leg->moves.end = writer->moves;
    }
  return ILIUM_OK;
}

/* The first turn has no messages. It clears the contribution, and adds what stays on the rank. In
 * round t each rank then sends to the rank t places on, so sums keep one order. */
static ilium_status add_assembly(struct writer *writer, const struct spread_front *front,
                                 struct passage *turns) {
  const struct group group = front->grid.group;
  const int32_t rank = writer->share->rank, own = rank - group.first;
  TRY(reach_turn(writer, turns->first = writer->turns));
  struct turn *local = &writer->script->turns[turns->first];
  local->leaving.moves = add_clearing(writer, front->contribution, front->contribution_size);
  for (int side = 0; side < method_sides(writer->share->method); ++side)
    for (struct move places = open_stream(writer, front, side, rank, rank);
         writer->stream->length > 0; stream_advance(writer->stream)) {
      places.to = parent_column(writer);
      take_runs(writer, places);
    }
  local->arriving.moves = moves_since(writer, local->leaving.moves.end);
  for (int32_t round = 1; round < group.count; ++round) {
    const int64_t turn = writer->turns;
    TRY(add_legs(writer, front, rank, group.first + (own + round) % group.count, turn));
    TRY(add_legs(writer, front, group.first + (own - round + group.count) % group.count, rank,
                 turn));
  }
  turns->end = writer->turns;
  return ILIUM_OK;
}

static ilium_status walk(struct member *member, bool writes) {
  struct load *load = &member->load;
  struct script *script = &load->top.script;
  struct writer writer = {member, &load->share, script, &load->top.stream, .writes = writes};
  script->clearing = add_clearing(&writer, 0, load->share.panel_size);
  script->placing = add_entries(&writer);
  for (int32_t task = 0; task < load->program.graph.count; ++task) {
    const struct action *action = &load->program.actions[task];
    struct passage *passage = &script->passages[task];
    if (action->type == ASSEMBLE)
      TRY(add_assembly(&writer, &load->share.fronts[action->front], passage));
    if (action->type == CLEAR) *passage = add_clearing(&writer, action->offset, action->size);
    if (action->type == PACK || action->type == UNPACK) *passage = add_diagonal(&writer, action);
  }
  script->move_count = writer.moves;
  script->place_count = writer.places;
  return ILIUM_OK;
}

ilium_status script_allocate(struct member *member) {
  struct top *top = &member->load.top;
  struct script *script = &top->script;
  script->passages = NEW(member->context, struct passage, member->load.program.graph.count);
  if (!script->passages) return OUT_OF_MEMORY(member->context);
  TRY(walk(member, false));
  script->moves = NEW(member->context, struct move, script->move_count);
  script->places = NEW(member->context, int32_t, script->place_count);
  if (!script->moves || !script->places) return OUT_OF_MEMORY(member->context);
  TRY(top_mirror(member, &top->numbers, script->moves,
                 script->move_count * (int64_t)sizeof *script->moves, &script->device_moves));
  return top_mirror(member, &top->numbers, script->places,
                    script->place_count * (int64_t)sizeof *script->places, &script->device_places);
}

ilium_status script_write(struct member *member) {
  struct script *script = &member->load.top.script;
  struct mover mover = {member, ILIUM_OK};
  if (script->is_written) return ILIUM_OK;
  TRY(walk(member, true));
  mover_copy(&mover, script->device_moves, script->moves,
             script->move_count * (int64_t)sizeof *script->moves);
  mover_copy(&mover, script->device_places, script->places,
             script->place_count * (int64_t)sizeof *script->places);
  script->is_written = mover.status == ILIUM_OK;
  return mover.status;
}

void script_free(struct script *script) {
  void *const arrays[] = {script->passages, script->turns, script->moves, script->places};
  for (int k = 0; k < COUNT_OF(arrays); ++k) memory_free(arrays[k]);
  *script = (struct script){0};
}
