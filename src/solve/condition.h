/* The reciprocal condition number of the scaled matrix, in the infinity norm. */
#ifndef ILIUM_SOLVE_CONDITION_H
#define ILIUM_SOLVE_CONDITION_H

#include "solve/system.h"

/* The chance allowed that a solve with a random vector hides a norm that has just reached a limit:
 * if it is the only one, or for each of two. */
static const double ONE_HIDES = 1e-6, EACH_OF_TWO_HIDES = 2e-3;

/* `values` are the matrix's, on the host. The system's orientation is that of Aᴴ. If a solve or two
 * show that rcond is above `enough`, which may be 0, it is left as NaN. */
DECLARE_TYPED(ilium_status, estimate_rcond, const struct system *system, const struct pattern *rows,
              const void *values, const struct preparation *preparation, double enough,
              double *rcond);

#endif
