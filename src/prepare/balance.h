/* Undoes wild scales on rows and columns, which no division by the pivots can separate. */
#ifndef ILIUM_PREPARE_BALANCE_H
#define ILIUM_PREPARE_BALANCE_H

#include "prepare/matching.h"

/* Improves column exponents, with each row's understood to bring its pivot to 1, if they leave
 * many entries far above 1. `pivots` are the weights of a perfect matching, by column. */
ilium_status balance_exponents(struct context *context, const struct weighted *rows,
                               const struct weighted *columns, const struct matching *matching,
                               const int64_t *pivots, int64_t *exponents);

#endif
