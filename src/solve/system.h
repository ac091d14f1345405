/* A factored matrix on its device, and the measures of a solution's quality. */
#ifndef ILIUM_SOLVE_SYSTEM_H
#define ILIUM_SOLVE_SYSTEM_H

#include "backend/rounded.h"

#include <complex.h>

struct system {
  const struct device *device;
  const struct plan_tables *factors;
  const struct matrix_tables *matrix; /* transposed if the orientation is */
  struct orientation orientation;
  struct rounded *rounded; /* NULL unless the factors have less precision than the matrix */
  bool approximate;        /* they are rounded or compressed */
};

/* Backward errors. Each is infinite when the solution is not finite. */
struct errors {
  double normwise;      /* ‖r‖ / (‖A‖ ‖x‖ + ‖b‖), in the infinity norm */
  double componentwise; /* the sparse form of Arioli, Demmel and Duff */
  double strict;        /* Oettli and Prager's, which a sparse x or b can keep from being small */
};

struct errors errors_of(const struct residual_norms *norms);

/* The larger of the two errors that decide the status, in units of what each may be. */
double errors_excess(struct errors errors, double tolerance);

/* The backend's functions on a system's vectors. The norm is the root of the weighted product. */
ilium_status system_substitute(const struct system *system, int32_t count, const void *b, void *x);
ilium_status system_residual(const struct system *system, const void *b, const void *x, void *r,
                             double *weights);
ilium_status system_dot(const struct system *system, const void *x, const void *y,
                        const double *weights, double complex *product);
ilium_status system_norm(const struct system *system, const void *x, const double *weights,
                         double *norm);
ilium_status system_combine(const struct system *system, double complex alpha, const void *x,
                            bool add, void *y);

static inline int64_t vector_bytes(const struct system *system) {
  return system->matrix->n * (int64_t)scalar_size(system->matrix->scalar);
}

static inline void *vector_at(const struct system *system, const void *vectors, int64_t index) {
  return (char *)vectors + index * vector_bytes(system);
}

#endif
