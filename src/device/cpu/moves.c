#include "device/cpu/moves.h"

#include "device/cpu/kernels.h"
#include "device/cpu/parallel.h"
#include "support/numbers.h"
#include "support/scalar.h"

#include <string.h>

struct move_list {
  const struct move *moves;
  int32_t count;
};

/* Moves are short, and the processor would begin to fetch ahead only well into each. So one goes by
 * pieces, and asks with each for as much of the next, whose places are mostly consecutive. */
enum { PIECE = 256 / sizeof(scalar) };

static void move_piece(struct move move, int32_t begin, int32_t end) {
  scalar *restrict to = move.to;
  const scalar *restrict from = move.from;
  if (!move.to_places)
    for (int32_t k = begin; k < end; ++k) to[k] = from[move.from_places[k]];
  else if (!move.from_places)
    for (int32_t k = begin; k < end; ++k) to[move.to_places[k]] += from[k];
  else
    for (int32_t k = begin; k < end; ++k) to[move.to_places[k]] += from[move.from_places[k]];
}

static void make_move(struct move move, struct move next) {
  if (!move.from) {
    memset(move.to, 0, sizeof(scalar) * (size_t)move.count);
    return;
  }
  if (!move.to_places && !move.from_places) {
    memcpy(move.to, move.from, sizeof(scalar) * (size_t)move.count);
    return;
  }
  for (int32_t begin = 0; begin < move.count; begin += PIECE) {
    for (int32_t k = begin; k < MIN(begin + PIECE, next.count); k += LINE_ROWS) {
      if (next.to_places) __builtin_prefetch((scalar *)next.to + next.to_places[k], 1, 2);
      if (next.from_places)
        __builtin_prefetch((const scalar *)next.from + next.from_places[k], 0, 2);
    }
    move_piece(move, begin, MIN(begin + PIECE, move.count));
  }
}

static int64_t part_start(const struct move_list *list, int part, int parts) {
  int64_t start = part_begin(list->count, part, parts);
  while (start > 0 && start < list->count && list->moves[start].follows) ++start;
  return start;
}

static void move_part(void *argument, int part, int parts) {
  const struct move_list *list = argument;
  const int64_t end = part_start(list, part + 1, parts);
  for (int64_t k = part_start(list, part, parts); k < end; ++k)
    make_move(list->moves[k], list->moves[MIN(k + 1, end - 1)]);
}

void TYPED(cpu_move)(const struct context *context, const struct move *moves, int32_t count) {
  int64_t steps = 0;
  for (int32_t k = 0; k < count; ++k) steps += moves[k].count;
  parallel_run(parallel_parts(context, steps), move_part, &(struct move_list){moves, count});
}
