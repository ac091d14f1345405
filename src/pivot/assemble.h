/* Makes the trial fronts of a tree, each sized once its children have finished, and keeps what
 * they leave. For typed files only. */
#ifndef ILIUM_PIVOT_ASSEMBLE_H
#define ILIUM_PIVOT_ASSEMBLE_H

#include "pivot/trial.h"

/* A finished front: its pivots, then what it delays, then its border. The parent frees the arrays.
 */
struct outcome {
  int32_t order, summed, done;
  int32_t first_taken;     /* where its pivots are in the assembly's list */
  int32_t *rows, *columns; /* positions; one allocation */
  scalar *contribution;    /* square, for the indices from `done` on */
  int32_t last_child, previous_sibling;
};

/* The pivots of all fronts, in the order in which those finish. If each front kept its own, the
 * threads' heaps would grow all the time, for which they wait on each other. */
struct taken {
  struct taken_pivot {
    int32_t row, column;
    bool paired;
  } * pivots;
  _Atomic int32_t count;
};

struct assembly {
  struct context *context;
  const struct tree *tree;
  const struct pivot_search *rules;
  const struct pattern *rows;
  const scalar *values;
  struct pattern columns; /* for LU, with each entry's place in `values` */
  int64_t *origins;
  int32_t *position_of_row, *position_of_column;
  struct outcome *outcomes; /* by front */
  struct taken *taken;
};

/* Sets up the fields from `columns` on. The caller frees the assembly, after a failure too. */
ilium_status TYPED(assembly_begin)(struct assembly *assembly);
void TYPED(assembly_free)(struct assembly *assembly);

/* These may run on many threads for different fronts, and give false when out of memory. A front
 * that has been opened must be closed. */
bool TYPED(assembly_open_front)(const struct assembly *assembly, int32_t front, int threads,
                                struct trial *trial);
bool TYPED(assembly_close_front)(const struct assembly *assembly, int32_t front,
                                 struct trial *trial);

#endif
