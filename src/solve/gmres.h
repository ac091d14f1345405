/* One cycle of flexible GMRES (Saad), with the factors as its preconditioner. Unlike plain GMRES it
 * stays backward stable when they are poor (Arioli, Duff, Gratton and Pralet). */
#ifndef ILIUM_SOLVE_GMRES_H
#define ILIUM_SOLVE_GMRES_H

#include "solve/system.h"

/* Allocated by the first cycle. */
struct krylov {
  void *basis, *directions;
  double *weights;
  struct holding blocks;
};

/* Finds a correction to x, and adds its passes through the factors to *steps. */
ilium_status gmres_correct(const struct system *system, struct krylov *krylov, const void *b,
                           const void *x, void *correction, int32_t *steps);

void krylov_free(struct krylov *krylov);

#endif
