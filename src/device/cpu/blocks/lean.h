/* The CPU's kernels for the lean form. All run on the calling thread. */
#ifndef ILIUM_DEVICE_CPU_BLOCKS_LEAN_H
#define ILIUM_DEVICE_CPU_BLOCKS_LEAN_H

#include "device/tables.h"

/* Clears the factors and puts the scaled entries in their places. Gives the largest. */
DECLARE_TYPED(double, lean_place_entries, const struct matrix_tables *matrix,
              const struct plan_tables *tables);

/* Divides each scale by about the root of the largest scaled entry in its line, if that is large.
 * `largest` is 2 n zeros. */
DECLARE_TYPED(void, lean_trim_scales, const struct matrix_tables *matrix, const struct lean *lean,
              double *largest, double *row_scale, double *column_scale);

DECLARE_TYPED(bool, lean_is_hermitian, const struct matrix_tables *matrix, const struct lean *lean);

DECLARE_TYPED(void, lean_factor, const struct plan_tables *tables, struct factor_report *report);

/* bounds.c, which has the notation. The weights are by position, or NULL for ones. Both use the
 * scratch space. */

/* Whether G |F⁻¹| w is sure to be under `product` times w, or else ‖F⁻¹‖∞ under `inverse`. That
 * takes half as long to show, and is tried first where there are no weights. */
struct bound_limits {
  double product, inverse;
};
DECLARE_TYPED(bool, lean_bound_is_under, const struct factor_tables *tables, const double *weights,
              struct bound_limits limits);

/* At least ‖G |x| / w‖₂, for the solutions x of two random systems. It leaves G |x| in doubles
 * at the start of the scratch space. */
DECLARE_TYPED(double, lean_sample, const struct factor_tables *tables, const double *weights);

#endif
