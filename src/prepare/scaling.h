/* Exponents for rows and columns, chosen after the matching. Both functions replace the
 * matching's own, and take the matrix by rows and by columns. */
#ifndef ILIUM_PREPARE_SCALING_H
#define ILIUM_PREPARE_SCALING_H

#include "prepare/matching.h"

/* For a perfect matching: exponents that prove it the best, as its own do, but that stay close to
 * a plain division by the pivots. */
ilium_status scaling_temper(struct context *context, const struct weighted *rows,
                            const struct weighted *columns, enum division division,
                            struct matching *matching);

/* For any matrix: exponents that bring the largest entry of each row and column near 1. */
ilium_status scaling_equilibrate(struct context *context, const struct weighted *rows,
                                 const struct weighted *columns, struct matching *matching);

#endif
