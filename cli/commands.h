/* The command's actions. Each leaves its figures in the report, and the reason for a failure in the
 * context. Files are read and written by the library's internals; the solver is driven through
 * ilium.h alone. */
#ifndef ILIUM_CLI_COMMANDS_H
#define ILIUM_CLI_COMMANDS_H

#include "report.h"
#include "request.h"

/* A whole run, for the arguments after the program's name. The solver is NULL if there was no
 * memory for one. */
ilium_status run_command(char **arguments, ilium_solver *solver);

/* Solves, or for ACTION_ANALYZE stops after the analysis. */
ilium_status run_solver(struct context *context, const struct request *request,
                        ilium_solver *solver, struct report *report);

/* Simulates the analyzed solver's factorization on the ranks that the request names. */
ilium_status run_forecast(struct context *context, const struct request *request,
                          const ilium_solver *solver, struct report *report);

ilium_status run_generator(struct context *context, const struct request *request,
                           struct report *report);

/* The column at which the help explains each flag or model. */
enum { HELP_COLUMN = 30 };

void print_help(void);
void print_models(void);

#endif
