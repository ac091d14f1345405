/* Several matrices on one command line, which the solver takes as one batch. */
#ifndef ILIUM_CLI_BATCH_H
#define ILIUM_CLI_BATCH_H

#include "problem.h"
#include "report.h"

struct batch_files {
  int count;
  struct problem *problems;
  ilium_matrix *views;
};

/* Reads every system. `whole` receives their values and their sides, end to end, with columns of
 * zeros for a system that has fewer sides than another. */
ilium_status batch_load(struct context *context, const struct request *request,
                        struct batch_files *batch, struct problem *whole);

/* Gives the report the solver's verdicts, if it has any. */
ilium_status batch_report(struct context *context, const struct request *request,
                          ilium_solver *solver, struct report *report);

/* Writes the solution of each system whose verdict in the report is ok. */
ilium_status batch_write(struct context *context, const struct request *request,
                         const struct batch_files *batch, const struct vectors *solution,
                         const struct report *report);

void batch_files_free(struct batch_files *batch);

#endif
