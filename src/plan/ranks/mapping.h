/* Which ranks work on which fronts. Nothing in this folder communicates: it plans what each rank
 * does, for the distributed solver to run and for the forecast to simulate. */
#ifndef ILIUM_PLAN_RANKS_MAPPING_H
#define ILIUM_PLAN_RANKS_MAPPING_H

#include "plan/plan.h"

enum mapping { MAPPING_3D, MAPPING_2D };

/* Consecutive ranks. A front with several is "spread", and a front with one lies in a subtree that
 * the rank factors alone. A child's group is part of its parent's. */
struct group {
  int32_t first, count;
};

static inline bool group_has(struct group group, int32_t rank) {
  return rank >= group.first && rank < group.first + group.count;
}

/* What the mapping knows of a rank's machine. */
struct rates {
  int32_t tile;
  double entry, microsecond; /* the multiply-adds on each side that take as long */
};

/* A CPU counts as one thread, so that the results do not depend on how many it has. */
static inline struct rates rates_of(const struct machine *machine, bool on_host,
                                    enum method method) {
  const double slots = on_host ? 1 : machine->capacity.slots, cost = machine->costs.multiply_add;
  return (struct rates){machine->tiling.tile, machine->costs.entry / cost,
                        slots / (cost * method_sides(method))};
}

/* What is the same for all ranks. */
struct assignment {
  const struct tree *tree;
  const struct blocks *blocks; /* NULL, or a grid of which the tree is the outline */
  enum method method;
  ilium_scalar scalar;
  struct rates rates;
  struct group *groups; /* by front */
  int32_t *front_of;    /* by position */
};

/* Changes how fronts are merged, for a tree that these ranks will share. */
void amalgamate_for_ranks(int32_t ranks, struct amalgamation *costs);

/* Fills `groups` and `front_of`. The caller frees them, after a failure too. */
ilium_status assign_fronts(struct context *context, enum mapping mapping, int32_t ranks,
                           struct assignment *assignment);
void assignment_free(struct assignment *assignment);

#endif
