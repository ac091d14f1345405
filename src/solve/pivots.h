/* What the pivots of a factorization tell: inertia, determinant, and where it is weakest. */
#ifndef ILIUM_SOLVE_PIVOTS_H
#define ILIUM_SOLVE_PIVOTS_H

#include "backend/device.h"
#include "pivot/pivot.h"

#include <complex.h>

/* A copy on the host. */
struct pivots {
  enum method method;
  ilium_scalar scalar;
  int32_t n;
  void *inverses, *couplings;
  int32_t *sources;
  uint8_t *paired, *failed;
};

/* A 2x2 pivot counts as its two eigenvalues or, if it has none that are real, singular values. */
struct pivot_summary {
  int64_t positive, negative, null; /* the first two mean something for a Hermitian matrix only */
  int32_t weakest;                  /* the position of the smallest pivot */
  double log_determinant;           /* of the modulus, for the caller's matrix */
  double complex determinant_sign;
};

/* The caller frees the pivots, after a failure too. */
ilium_status pivots_fetch(const struct device *device, const struct plan_tables *tables,
                          struct pivots *pivots);
void pivots_free(struct pivots *pivots);

/* Scaled pivots of at most `null_size` count as null. */
ilium_status pivots_summarize(struct context *context, const struct pivots *pivots,
                              const struct tree *tree, const struct preparation *preparation,
                              double null_size, struct pivot_summary *summary);

/* The matrix's column that was eliminated at a position. */
int32_t pivots_column(const struct pivots *pivots, const struct tree *tree, int32_t position);

#endif
