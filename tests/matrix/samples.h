/* Seeded matrices and matrices from files, for the tests of the analysis stages. */
#ifndef ILIUM_TESTS_MATRIX_SAMPLES_H
#define ILIUM_TESTS_MATRIX_SAMPLES_H

#include "matrix/matrix.h"

#include <complex.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Entries are added as triplets, and then finished into a matrix and its values. */
struct sample {
  struct context context;
  int32_t n;
  int64_t count, capacity;
  int32_t *rows, *columns;
  double complex *given;
  struct matrix matrix;
  void *values;
};

int32_t random_below(uint64_t *seed, int32_t bound);
double random_between(uint64_t *seed, double low, double high);

/* The caller frees it. */
int32_t *random_permutation(uint64_t *seed, int32_t n);

struct sample *sample_create(int32_t n);
void sample_add(struct sample *sample, int32_t row, int32_t column, double complex value);
void sample_finish(struct sample *sample, ilium_scalar scalar, ilium_symmetry symmetry);

/* The seven-point Laplacian, with `diagonal` in place of its 6. */
struct sample *sample_grid(int32_t width, int32_t depth, int32_t height, double diagonal);

/* From tests/cases, and from the data folder. The second skips the test without that folder. */
struct sample *sample_case(const char *name);
struct sample *sample_application(const char *name);

double complex sample_value(const struct sample *sample, int64_t entry);

/* Fails the test if anything allocated through the sample's context is still held. */
void sample_free(struct sample *sample);

#endif
