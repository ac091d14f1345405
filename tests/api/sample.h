/* Seeded random systems, held dense so that LAPACK can judge them, and their sparse views. */
#ifndef ILIUM_TESTS_API_SAMPLE_H
#define ILIUM_TESTS_API_SAMPLE_H

#include "support/numbers.h"
#include "support/types.h"

#include <complex.h>

/* DEFINITE, INDEFINITE and SADDLE are Hermitian. SYMMETRIC differs from that only when complex. */
enum kind { UNSYMMETRIC, DEFINITE, INDEFINITE, SADDLE, SYMMETRIC, SKEW, KIND_COUNT };

struct recipe {
  enum kind kind;
  ilium_scalar scalar;
  int n;
  int degree; /* about this many entries a row */
  bool signs; /* entries are 1 or -1, so that pivots cancel exactly */
};

/* Entries have few bits, so every scalar type holds them exactly. */
struct sample {
  struct recipe recipe;
  int n;
  double complex *a; /* by columns */
};

#define AT(sample, i, j) (sample)->a[(i) + (size_t)(j) * (sample)->n]

enum part { WHOLE, LOWER_TRIANGLE, UPPER_TRIANGLE };

struct form {
  ilium_format format;
  ilium_index index;
  int base;
  enum part part;
  bool untidy; /* unsorted, with duplicates and stored zeros */
};

struct stored_entry {
  int row, column;
  double share; /* of the matrix's entry */
};

struct arrays {
  ilium_matrix view;
  struct stored_entry *entries;
  void *rows, *columns, *values;
};

/* Each thread has its own sequence. */
void seed_random(uint64_t seed);
int random_below(int bound);
double complex random_value(ilium_scalar scalar);

/* Zeroed, and never NULL. */
void *new_array(int64_t count, size_t size);

void store(ilium_scalar scalar, void *array, int64_t place, double complex value);
double complex load(ilium_scalar scalar, const void *array, int64_t place);

/* A matrix of zeros, and a random one that LAPACK finds far from singular. The caller frees `a`. */
struct sample blank_sample(struct recipe recipe);
struct sample random_sample(struct recipe recipe);

bool is_hermitian(const struct recipe *recipe);

/* The exact 1 / (‖A‖∞ ‖A⁻¹‖∞), or 0. */
double exact_rcond(const struct sample *sample);

struct form random_form(const struct recipe *recipe);

/* Stores the sample's nonzero entries. Later values must keep within them. */
struct arrays arrays_of(const struct sample *sample, struct form form);
void refill(struct arrays *arrays, const struct sample *sample);
void arrays_free(struct arrays *arrays);

#endif
