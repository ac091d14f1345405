/* Small grid problems whose values lie end to end, and checks that share nothing with Ilium. */
#ifndef ILIUM_TESTS_BATCH_SYSTEMS_H
#define ILIUM_TESTS_BATCH_SYSTEMS_H

#include "ilium.h"

#include <complex.h>
#include <stdbool.h>

enum { MOST_SYSTEMS = 24, MOST_ENTRIES = 16000, MOST_UNKNOWNS = 2400, MOST_SIDES = 18 };

enum kind {
  CONVECTION, /* unsymmetric, and complex in a complex batch */
  DEFINITE,
  INDEFINITE, /* symmetric, with a positive diagonal */
  FLOATING,   /* symmetric and singular */
  HOSTILE     /* on an even side: regular, but only with neighbouring rows swapped */
};

struct problems {
  ilium_solver *solver;
  ilium_scalar scalar;
  int count, sides[MOST_SYSTEMS], first_entry[MOST_SYSTEMS + 1], first_row[MOST_SYSTEMS + 1];
  ilium_matrix views[MOST_SYSTEMS];
  ilium_verdict verdicts[MOST_SYSTEMS];
  int32_t rows[MOST_ENTRIES], columns[MOST_ENTRIES];
  double complex values[MOST_ENTRIES]; /* these three hold scalars of the batch's type */
  double complex b[MOST_SIDES * MOST_UNKNOWNS], x[MOST_SIDES * MOST_UNKNOWNS];
};

/* cmocka's fixtures. The solver's device is ILIUM_DEVICE, or the CPU. */
int open_problems(void **state);
int close_problems(void **state);
bool device_is_missing(void);

/* Adds the nine-point pattern of a square grid, as triplets: whole, or its lower triangle. */
void add_grid(struct problems *problems, int side, enum kind kind, ilium_symmetry symmetry);
void set_values(struct problems *problems, int system, enum kind kind, double scale);

double complex element(const struct problems *problems, const void *array, int64_t place);
void set_element(const struct problems *problems, void *array, int64_t place, double complex value);

/* These three also read the verdicts. */
ilium_status analyze(struct problems *problems);
ilium_status factor(struct problems *problems);
ilium_status solve(struct problems *problems, ilium_operation operation, int count);

/* The system's verdict is ok, and its solutions have the backward error that it states. */
void assert_solved(const struct problems *problems, int system, ilium_operation operation,
                   int count);

/* Factors and solves, and finds every system solved. */
void assert_all_solve(struct problems *problems);

double statistic(const struct problems *problems, const char *name);

#endif
