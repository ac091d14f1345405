/* Copies the two sides of a separated part into the other store, in their present order. */
#include "order/dissection/part.h"

enum { DROPPED = -1 };

/* What a piece of the part holds on each side, and later what the pieces before it hold. */
struct share {
  int32_t vertices[2];
  int64_t entries[2];
};

struct splitting {
  const struct part *part;
  const uint8_t *sides;
  struct part *halves;
  int pieces;
  int32_t *places; /* by vertex: its number in its half */
  struct share shares[MAX_PIECES + 1];
  int64_t kept_entries[MAX_PIECES][2];
};

static void count_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct splitting *s = argument;
  const struct graph *graph = &s->part->graph;
  const int32_t end = piece_start(graph->n, s->pieces, piece + 1);
  struct share share = {0};
  for (int32_t v = piece_start(graph->n, s->pieces, piece); v < end; v++) {
    const int32_t left = s->sides[v] == LEFT, right = s->sides[v] == RIGHT;
    s->places[v] = left * (share.vertices[LEFT] + 1) + right * (share.vertices[RIGHT] + 1) - 1;
    share.vertices[LEFT] += left;
    share.vertices[RIGHT] += right;
    share.entries[LEFT] += left * graph->vertices[v].degree;
    share.entries[RIGHT] += right * graph->vertices[v].degree;
  }
  s->shares[piece + 1] = share;
}

static void shift_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct splitting *s = argument;
  const int32_t shifts[3] = {s->shares[piece].vertices[LEFT], s->shares[piece].vertices[RIGHT], 0};
  const int32_t end = piece_start(s->part->graph.n, s->pieces, piece + 1);
  for (int32_t v = piece_start(s->part->graph.n, s->pieces, piece); v < end; v++)
    s->places[v] += shifts[s->sides[v]];
}

static void copy_piece(struct workspace *workspace, void *argument, int piece) {
  (void)workspace;
  struct splitting *s = argument;
  const struct graph *graph = &s->part->graph;
  const int32_t *places = s->places, end = piece_start(graph->n, s->pieces, piece + 1);
  struct share next = s->shares[piece];
  for (int32_t v = piece_start(graph->n, s->pieces, piece); v < end; v++) {
    const uint8_t side = s->sides[v];
    if (side == MIDDLE) continue;
    const struct part *half = &s->halves[side];
    half->labels[places[v]] = s->part->labels[v];
    if (half->graph.n <= LEAF_SIZE) continue;
    const struct vertex vertex = graph->vertices[v];
    const int32_t *neighbours = graph->neighbours + vertex.start;
    int32_t *list = half->graph.neighbours + next.entries[side], degree = 0;
    for (int32_t k = 0; k < vertex.degree; k++) {
      const int32_t place = list[degree] = places[neighbours[k]];
      degree += place != DROPPED;
    }
    half->graph.vertices[places[v]] = (struct vertex){next.entries[side], degree, vertex.weight};
    next.entries[side] += degree;
  }
  for (int side = LEFT; side <= RIGHT; side++)
    s->kept_entries[piece][side] = next.entries[side] - s->shares[piece].entries[side];
}

static void place_middle(struct dissection *dissection, const struct part *part,
                         const struct separator *separator) {
  const int32_t count = separator->middle_count, first = part->first + part->graph.n - count;
  for (int32_t k = 0; k < count; k++)
    dissection->order[first + k] = dissection->vertex_of_label[part->labels[separator->middle[k]]];
  if (count > 0) dissection->separator_sizes[first] = count;
  int32_t heaviest = atomic_load(&dissection->heaviest_separator);
  while (separator->weights[MIDDLE] > heaviest &&
         !atomic_compare_exchange_weak(&dissection->heaviest_separator, &heaviest,
                                       separator->weights[MIDDLE])) {
  }
}

bool split_part(struct workspace *workspace, struct dissection *dissection, const struct part *part,
                const struct separator *separator, struct part halves[2]) {
  const int pieces = pieces_for(dissection, part->graph.n);
  struct splitting s = {
      .part = part, .sides = separator->sides, .halves = halves, .pieces = pieces};
  s.places = TAKE(workspace, int32_t, part->graph.n);
  if (!team_run(workspace, pieces, count_piece, &s)) return false;
  for (int piece = 0; piece < pieces; piece++)
    for (int side = LEFT; side <= RIGHT; side++) {
      s.shares[piece + 1].vertices[side] += s.shares[piece].vertices[side];
      s.shares[piece + 1].entries[side] += s.shares[piece].entries[side];
    }
  const struct share total = s.shares[pieces];
  for (int side = LEFT; side <= RIGHT; side++) {
    halves[side] = part_at(dissection, part->depth + 1, part->first + side * total.vertices[LEFT],
                           part->first_edge + side * total.entries[LEFT]);
    halves[side].graph.n = total.vertices[side];
    halves[side].graph.weight = separator->weights[side];
    halves[side].record = part->record;
  }
  if (pieces > 1 && !team_run(workspace, pieces, shift_piece, &s)) return false;
  if (!team_run(workspace, pieces, copy_piece, &s)) return false;
  for (int piece = 0; piece < pieces; piece++)
    for (int side = LEFT; side <= RIGHT; side++)
      halves[side].graph.entries += s.kept_entries[piece][side];
  place_middle(dissection, part, separator);
  return true;
}
