/* Exponents for rows and columns. These functions take the matrix by rows and by columns. */
#ifndef ILIUM_PREPARE_SCALING_H
#define ILIUM_PREPARE_SCALING_H

#include "prepare/matching.h"

/* A target for scaling_temper: a plain division by the pivots, with any wild scales undone. */
ilium_status scaling_divide(struct context *context, const struct weighted *rows,
                            const struct weighted *columns, enum division division,
                            const struct matching *matching, int64_t *target);

/* For a perfect matching: exponents that prove it the best, as its own do, but that stay close to
 * a target for the columns, which is used up. */
ilium_status scaling_temper(struct context *context, const struct weighted *rows,
                            const struct weighted *columns, struct regions *regions,
                            int64_t *target, struct matching *matching);

/* Moves the exponents until the entries off the diagonal have a geometric mean near 1 in each row
 * and column. That undoes scales which differ between neighbours, whatever they were. */
ilium_status scaling_average(struct context *context, const struct weighted *rows,
                             const struct weighted *columns, struct matching *matching);

/* For any matrix: moves the exponents until the largest entry of each row and column is near 1.
 * Where `columns` is `rows` they start equal, and stay so. */
ilium_status scaling_equilibrate(struct context *context, const struct weighted *rows,
                                 const struct weighted *columns, struct matching *matching);

#endif
