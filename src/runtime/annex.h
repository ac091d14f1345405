/* What completes factors whose replay has set a few pivots aside. With those as block 2, the panels
 * are of A₁₁ alone, and substitution with them is G = [A₁₁⁻¹ 0; 0 0]. The annex holds the rest of
 * the matrix, and the dense Schur complement
 *
 *     S = A₂₂ - A₂₁ A₁₁⁻¹ A₁₂,   so that   x₂ = S⁻¹ (b₂ - A₂₁ A₁₁⁻¹ b₁),   x₁ = A₁₁⁻¹ (b₁ - A₁₂
 * x₂).
 *
 * That is what delaying them to the root would compute, with no new plan or replay. The price is a
 * right-hand side for each, and two passes through the panels in every substitution. */
#ifndef ILIUM_RUNTIME_ANNEX_H
#define ILIUM_RUNTIME_ANNEX_H

#include "factors/dense_lu.h"
#include "runtime/factors.h"
#include "support/convert.h"

/* An entry of A₁₂, A₂₁ or A₂₂, by its places along each axis. */
struct annex_entry {
  int32_t places[AXES];
};

struct annex {
  struct dense_lu complement; /* of the scaled matrix */

  /* Rows or columns: those set aside, and then the others in which the entries lie. */
  struct annex_axis {
    int32_t count;
    int32_t *indices, *on_device;
    const double *scales; /* by index */
  } axes[AXES];
  struct annex_entry *entries;
  void *values; /* scaled */
  int64_t entry_count;

  /* Room for so many vectors, and for their elements along both axes, here and on the device. */
  int32_t width;
  void *vectors, *elements, *host_elements;
  struct move *moves, *host_moves;
  struct holding blocks;

  double largest_term, largest_inverse; /* in the sums for S, and of its pivots */
  int64_t passes, sides;                /* that solves have added, and the vectors in them */
};

static inline bool is_set_aside(const struct pivots *pivots, int32_t k) {
  const bool is_paired = pivots->paired[k] || (k > 0 && pivots->paired[k - 1]);
  return pivots->failed[k] && !is_paired &&
         FOR_SCALAR(pivots->scalar, scalar_read)(pivots->inverses, k) == 0;
}

/* Gives the factors an annex for their `count` failed pivots, which have all been set aside. The
 * values are on the host. */
DECLARE_TYPED(ilium_status, annex_build, struct factors *factors, const struct pivots *pivots,
              int32_t count, const struct pattern *rows, const void *values);

/* As factors_substitute. */
DECLARE_TYPED(ilium_status, annex_substitute, struct factors *factors,
              struct orientation orientation, bool in_scaled_system, int32_t count, const void *b,
              void *x);

#endif
