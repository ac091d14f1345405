/* A positive diagonal does not make a matrix definite, and finding that out by Cholesky costs a
 * plan and a part of a factorization. Wave equations show it in any patch of their mesh. */
#ifndef ILIUM_PREPARE_DEFINITE_H
#define ILIUM_PREPARE_DEFINITE_H

#include "matrix/matrix.h"

/* For a Hermitian matrix with a positive diagonal: clears *definite if it finds an x with
 * xᴴ A x < 0. It looks at one patch of a large matrix, and at no small one. */
DECLARE_TYPED(ilium_status, refute_definiteness, struct context *context,
              const struct pattern *rows, const void *values, bool *definite);

#endif
