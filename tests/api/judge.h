/* Runs the public interface on the device that ILIUM_DEVICE names, and judges its
 * answers by dense arithmetic and LAPACK. */
#ifndef ILIUM_TESTS_API_JUDGE_H
#define ILIUM_TESTS_API_JUDGE_H

#include "api/sample.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* The emulator is the GPU module built for the host, and LD_LIBRARY_PATH must lead to it. */
enum target { CPU, EMULATOR, CARD };

/* ILIUM_DEVICE is "cpu", the default, or "gpu". An argument is a pattern for the tests' names.
 * Exits with 77 if a card is wanted and there is none. */
void choose_target(int argc, char **argv);
enum target target(void);

/* One of the controls in emulator/runtime.h, or NULL. */
void *emulator_function(const char *name);

/* The emulator is a thousand times slower than what it stands for. ILIUM_SMALL_TESTS says the same
 * of a card, such as a CPU under SYCL. */
static inline bool is_slow(void) { return target() == EMULATOR || getenv("ILIUM_SMALL_TESTS"); }

static inline int scaled_down(int full, int emulated) { return is_slow() ? emulated : full; }

/* On the target, with options as "name=value name=value", after any in ILIUM_OPTIONS. */
ilium_solver *new_solver(const char *options);
void set_options(ilium_solver *solver, const char *options);

#define expect_status(solver, call, status) check_status(solver, call, status, __FILE__, __LINE__)
#define expect_ok(solver, call) expect_status(solver, call, ILIUM_OK)
void check_status(const ilium_solver *solver, ilium_status status, ilium_status expected,
                  const char *file, int line);
void expect_message(const ilium_solver *solver, const char *part);

double statistic(ilium_solver *solver, const char *name);
const char *text_statistic(ilium_solver *solver, const char *name);

void *random_vectors(ilium_scalar scalar, int64_t length);

/* Whether x meets both bounds that `ok` promises at the default tolerance. */
bool solves(const struct sample *sample, ilium_operation operation, const void *b, const void *x);

/* Solves for a random right-hand side with the solver's factors. */
void expect_solves(ilium_solver *solver, const struct sample *sample, ilium_operation operation);

/* Compares the determinant, and the inertia where it applies, with LAPACK's. */
void expect_diagnosis(ilium_solver *solver, const struct sample *sample);

/* Factors the sample's values on the analyzed arrays, and does both of the above. */
void expect_factors(ilium_solver *solver, struct arrays *arrays, const struct sample *sample);

#endif
