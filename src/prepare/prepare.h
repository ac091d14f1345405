/* Matching and scaling: large entries move to the diagonal, or into 2x2 blocks on it for a
 * symmetric matrix, and the scaled matrix has those near 1 and none much larger. */
#ifndef ILIUM_PREPARE_PREPARE_H
#define ILIUM_PREPARE_PREPARE_H

#include "matrix/matrix.h"

/* Where the scales come from, if there is a matching: from that, or from a plain equilibration that
 * starts at the caller's units, at the entries' geometric means, or at the scales of earlier
 * values. */
enum scaling { SCALING_MATCHED, SCALING_FROM_UNITS, SCALING_FROM_MEANS, SCALING_FROM_LAST };

struct preparation {
  int32_t *row_of_column; /* LU: the row to put on each column's diagonal. NULL for the identity */
  int32_t *partner;       /* the other unknown of a matched pair, or -1. NULL without pairs */
  bool matched;           /* it took a matching, where no cheap pivots served */
  bool is_rough;          /* it took the short cut that its request allowed */
  bool kept_diagonal;     /* LU: by the symmetric strategy, which a matching might better */
  bool too_unsymmetric;   /* once scaled, a matrix that was rounded apart is not symmetric at all */

  /* Powers of two, by the matrix's own rows and columns. Equal for a symmetric method. */
  double *row_scale, *column_scale;
  enum scaling scaling;

  /* How far the nonzero values are from a perfect matching, with one column left out by it. The
   * fields above are complete all the same. */
  int32_t deficiency, unmatched_column;
};

struct preparation_request {
  enum method method;
  bool rounded_apart; /* a symmetric method's matrix is symmetric only to rounding */
  bool must_match;    /* LU: the symmetric strategy (prepare/diagonal.h) has failed */
  bool may_be_rough;  /* LU: a matching's own exponents will do for scales, if it is perfect */
};

/* `values` are finite and in entry order. Cholesky is only scaled, by its positive diagonal. */
ilium_status prepare_matrix(struct context *context, const struct matrix *matrix,
                            const void *values, struct preparation_request request,
                            struct preparation *preparation);

/* Replaces a matching's scales by a plain equilibration. The matching scales up the tiny diagonal
 * entries of an interior-point step until they pass for pivots, and what the large ones add to the
 * same sums is then lost. Equilibration leaves them tiny, so that a search takes the constraints.
 */
ilium_status preparation_equilibrate(struct context *context, const struct matrix *matrix,
                                     const void *values, enum method method, enum scaling scaling,
                                     struct preparation *preparation);

void preparation_free(struct preparation *preparation);

#endif
