/* SuperLU_DIST's numeric phase: the ranks give the leader their nonzeros, it factors them on its
 * device, and each rank takes back its own blocks of L and U. */
#ifndef ILIUM_SUPERLU_PHASE_H
#define ILIUM_SUPERLU_PHASE_H

#include "blocks.h"

struct phase_call {
  const superlu_dist_options_t *options;
  double norm; /* of the matrix */
  const void *owner;
  const gridinfo_t *grid;
  SuperLUStat_t *statistics;
  int *info;
};

enum phase_outcome {
  PHASE_DONE,
  PHASE_DECLINED, /* for want of memory, with the blocks as they were */
  PHASE_FAILED
};

/* All ranks of the grid call it, and get the same outcome. The leader prints why it is not done. */
enum phase_outcome run_phase(const struct phase_call *call, const struct host_blocks *blocks);

#endif
