/* 2x2 pivots for a symmetric matrix, from its matching. */
#ifndef ILIUM_PREPARE_PAIRS_H
#define ILIUM_PREPARE_PAIRS_H

#include "prepare/matching.h"

/* The matching's row and column exponents are equal. *partner is NULL if no pair is needed. */
ilium_status pairs_choose(struct context *context, const struct weighted *matrix,
                          const struct matching *matching, int32_t **partner);

#endif
