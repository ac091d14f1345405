/* The named figures of a run, printed for people or as one JSON object. */
#ifndef ILIUM_CLI_REPORT_H
#define ILIUM_CLI_REPORT_H

#include "ilium.h"

#include <stdbool.h>
#include <stdio.h>

enum { MOST_FIGURES = 256 };

struct figure {
  const char *name;
  enum { FIGURE_TEXT, FIGURE_INTEGER, FIGURE_REAL, FIGURE_INERTIA } kind;
  const char *text;
  double numbers[3]; /* only the inertia uses more than the first */
};

struct report {
  int count;
  struct figure figures[MOST_FIGURES];

  int verdict_count; /* of a batch, with each system's file */
  ilium_verdict *verdicts;
  const char *const *files;

  int forecast_count; /* by simulated rank */
  struct forecast *forecasts;
};

/* Replaces the figure of that name, or adds it. */
void report_put(struct report *report, struct figure figure);
void report_integer(struct report *report, const char *name, int64_t value);
void report_real(struct report *report, const char *name, double value);

/* Adds every statistic that applies. It overwrites the solver's message. */
void report_statistics(struct report *report, ilium_solver *solver, bool is_for_programs);

void report_print_plain(FILE *stream, const struct report *report, ilium_status status);

/* Bytes of the message that are not UTF-8 become U+FFFD, and a number that is not finite null. */
void report_print_json(FILE *stream, const struct report *report, ilium_status status,
                       const char *message);

#endif
