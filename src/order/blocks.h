/* Finds the blocks of a block-structured matrix. In a harmonic-balance circuit each node has a run
 * of unknowns, one for each harmonic. A device joins two runs by a dense block, and a linear branch
 * by a diagonal one. Their members are then not twins, but are best ordered as if they were. */
#ifndef ILIUM_ORDER_BLOCKS_H
#define ILIUM_ORDER_BLOCKS_H

#include "matrix/matrix.h"

/* A size that cuts the vertices into equal runs, within each of which all have neighbours in the
 * same other runs; or else 1. Neighbours are sorted. Most graphs are refused in their first rows.
 */
int32_t common_block_size(const struct context *context, const struct pattern *graph);

#endif
