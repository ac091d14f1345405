/* The patterns of L and U for a fixed sequence of pivots, without making the matrix symmetric. They
 * are words of bits, from which a grid is cut. */
#ifndef ILIUM_SYMBOLIC_FILL_H
#define ILIUM_SYMBOLIC_FILL_H

#include "prepare/sequence.h"

enum { WORD_BITS = 64 };

/* For each pivot, the later positions in its column of L or its row of U, as a sparse set of bits:
 * bit b of bits[w] stands for position WORD_BITS * words[w] + b. Words ascend, and none is zero. */
struct triangle {
  int64_t *starts; /* pivot k has w = starts[k] .. starts[k + 1] */
  int32_t *words;
  uint64_t *bits;
  int32_t *counts; /* by pivot */
  int64_t word_capacity, bit_capacity;
};

struct fill {
  int32_t n;
  struct triangle sides[2]; /* L, then U */
  int32_t *earliest; /* by pivot: the first one whose elimination reaches it, or else itself */
  int64_t entries;   /* with the pivots */
  double multiply_adds;
};

/* The caller frees the fill, after a failure too. */
ilium_status fill_find(struct context *context, const struct pattern *rows,
                       const struct sequence *sequence, struct fill *fill);

/* Writes a pivot's positions in ascending order, and gives their number. */
int32_t triangle_list(const struct triangle *triangle, int32_t pivot, int32_t *positions);

void fill_free(struct fill *fill);

#endif
