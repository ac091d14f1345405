#include "solve/system.h"

#include <math.h>

/* How many times the tolerance the componentwise error may be. */
static const double COMPONENTWISE_ALLOWANCE = 100;

struct errors errors_of(const struct residual_norms *norms) {
  const double componentwise = norms->regular + norms->exceptional;
  if (!isfinite(norms->x) || !isfinite(norms->residual) || !isfinite(componentwise))
    return (struct errors){INFINITY, INFINITY, INFINITY};
  /* The product may pass the range of a double, and a sum that did is at least its largest value.
   */
  const long double size = (long double)fmin(norms->matrix, DBL_MAX) * norms->x + norms->b;
  return (struct errors){.normwise = norms->residual > 0 ? (double)(norms->residual / size) : 0,
                         .componentwise = componentwise,
                         .strict = norms->strict};
}

double errors_excess(struct errors errors, double tolerance) {
  return fmax(errors.normwise, errors.componentwise / COMPONENTWISE_ALLOWANCE) / tolerance;
}
