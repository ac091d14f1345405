/* The options, and the one table that names, checks and explains them. */
#ifndef ILIUM_API_OPTIONS_H
#define ILIUM_API_OPTIONS_H

#include "support/context.h"

#include <limits.h>

/* A choice is kept as its place in the table's list, which these follow. */
enum device_choice { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU };
enum method_choice { CHOOSE_AUTO, CHOOSE_LU, CHOOSE_CHOLESKY, CHOOSE_LDLT };
enum layout_choice { LAYOUT_AUTO, LAYOUT_FRONTS, LAYOUT_BLOCKS };
enum precision_choice { PRECISION_AUTO, PRECISION_MIXED };
enum conflicts { CONFLICTS_ORDERED, CONFLICTS_ATOMIC };
enum compression_choice { COMPRESSION_NONE, COMPRESSION_BLR };
enum executor_choice { EXECUTOR_NATIVE, EXECUTOR_STARPU };
enum singular_choice { SINGULAR_REPORT, SINGULAR_SOLVE };
enum transport_choice { TRANSPORT_AUTO, TRANSPORT_HOST, TRANSPORT_DEVICE };
enum rcond_choice { RCOND_AUTO, RCOND_ALWAYS };

/* Zeroed, these are the defaults. A number is 0 for "auto". */
struct options {
  int device, method, layout, ordering, bisection, schedule, priority, precision, singular, rcond;
  int compression, executor, mapping, transport, threads;
  double device_memory, tolerance, compression_tolerance;
  int block_size, conflicts;
  char trace[PATH_MAX], picture[PATH_MAX];
};

ilium_status options_set(struct context *context, struct options *options, const char *name,
                         const char *value);

/* The row of a table with this name, in any letter case and with '-' and '_' alike. Otherwise
 * ILIUM_INVALID, with the nearest name. */
ilium_status find_name(struct context *context, const ilium_description *(*describe)(int),
                       const char *what, const char *name, int *index);

#endif
