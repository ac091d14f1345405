/* What the caller has asked for. api/options.c has the table that names, checks and explains these.
 */
#ifndef ILIUM_DRIVER_OPTIONS_H
#define ILIUM_DRIVER_OPTIONS_H

#include <limits.h>

/* A choice is kept as its place in the table's list, which these follow. So do the enums of
 * the stages that take the other choices. */
enum method_choice { CHOOSE_AUTO, CHOOSE_LU, CHOOSE_CHOLESKY, CHOOSE_LDLT };
enum layout_choice { LAYOUT_AUTO, LAYOUT_FRONTS, LAYOUT_BLOCKS };
enum precision_choice { PRECISION_AUTO, PRECISION_MIXED, PRECISION_FULL };
enum conflicts { CONFLICTS_ORDERED, CONFLICTS_ATOMIC };
enum singular_choice { SINGULAR_REPORT, SINGULAR_SOLVE };
enum rcond_choice { RCOND_AUTO, RCOND_ALWAYS };
enum forward_error_choice { FORWARD_ERROR_NEVER, FORWARD_ERROR_ALWAYS };

/* Zeroed, these are the defaults. A number is 0 for "auto". */
struct options {
  int device, method, layout, ordering, bisection, schedule, priority, precision, singular, rcond;
  int compression, executor, mapping, transport, threads;
  double device_memory, tolerance, compression_tolerance, pivot_threshold;
  int block_size, conflicts, forward_error;
  char cards[PATH_MAX], trace[PATH_MAX], picture[PATH_MAX];
};

#endif
