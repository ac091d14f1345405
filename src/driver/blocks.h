/* The steps that drive the `blocks` layout, and the model that chooses between the layouts. */
#ifndef ILIUM_DRIVER_BLOCKS_H
#define ILIUM_DRIVER_BLOCKS_H

#include "driver/state.h"

/* blocks.c */

static inline bool uses_blocks(const struct analysis *analysis) {
  return analysis->sequence.rows != NULL;
}

/* The lean form then holds L U with exchanged rows, in the place of L D Lᵀ. */
static inline bool is_lean_indefinite(const struct analysis *analysis) {
  return uses_blocks(analysis) && method_is_ldlt(analysis->method);
}

/* Gives such a matrix fronts for the rest of the analysis, which it leaves to be completed. */
void take_fronts(struct driver *driver);

/* Orders the components of the analysis's sequence anew, each on its own. */
ilium_status order_components(struct driver *driver, enum ordering *used);

/* Fills the request, unless fronts are asked for or look faster. uses_blocks tells which. The
 * caller frees the fill, after a failure too. */
ilium_status choose_blocks(struct driver *driver, struct fill *fill,
                           struct blocks_request *request);

/* Lowers *seconds to the lean form's, by a symbolic factorization, if that is less. */
ilium_status forecast_lean(struct driver *driver, double *seconds);

/* What blocks do in place of delaying failed pivots. It leaves the analysis to be completed. */
ilium_status pivot_blocks_again(struct driver *driver);

/* Whether the resident values are Hermitian, if the plan is lean and can tell at little cost. */
bool is_known_hermitian(const struct analysis *analysis);

/* clearance.c */

/* Whether a lean form shows, for the price of about two substitutions, that the matrix is not
 * singular. */
ilium_status clear_lean_factors(struct driver *driver, bool *cleared);
void clearance_free(struct clearance *clearance);

/* treeless.c */

/* Sets may_be_circuit. */
ilium_status look_for_circuit(struct driver *driver);

/* Gives an analysis that has no tree a sequence and an inner tree, if the lean form will do. */
ilium_status try_without_tree(struct driver *driver);

/* twin.c */

/* Puts the signs and sizes of the pivots of L D Lᴴ into the summary. */
ilium_status borrow_signs(struct driver *driver);

/* forecast.c */

/* For a refactorization and a solve in the faster layout, as far as the tree can tell. */
double cpu_seconds(const struct driver *driver);

double lean_seconds(const struct analysis *analysis, double entries, double multiply_adds);

/* Whether the lean form might take less than these seconds, and far less than the tree tells. */
bool tree_hides_a_lean_form(const struct driver *driver, double seconds);

/* For fronts on the analysis's device, which is a GPU. */
struct gpu_forecast {
  double seconds;
  struct chain {
    double fronts, seconds;
  } chain; /* the slowest way from a leaf to a root */
};
ilium_status forecast_gpu(struct driver *driver, struct gpu_forecast *forecast);

/* Whether the options and the device let the lean form be taken without a look at fronts. */
bool may_skip_tree(const struct driver *driver, enum method method);

/* The pattern, with the matching's rows on the diagonal if there is one. */
bool is_nearly_symmetric(const struct analysis *analysis);

/* Whether the analysis's lean fill shows that fronts cannot gain much. Past the limits it cannot.
 */
bool needs_no_tree(struct driver *driver);
struct fill_limits treeless_limits(const struct analysis *analysis);

/* False where a symbolic factorization for blocks would be wasted. */
bool blocks_may_be_better(const struct driver *driver);

/* Whether the device or the options rule out the lean form. */
bool needs_a_grid(const struct analysis *analysis);

/* Its rival is the grid if blocks are asked for, and otherwise fronts. Past the limits, it is sure
 * to lose. */
bool lean_is_faster(const struct driver *driver, const struct row_fill *fill);
struct fill_limits lean_limits(const struct driver *driver);

#endif
