#include "solve/screen.h"

ilium_status draw_side(const struct system *system, bool is_scaled, int draw, void *b) {
  const double *scales = is_scaled ? system->factors->tables.row_scale : NULL;
  return ON(system->device, draw,
            &(struct random_vector){system->matrix->scalar, system->matrix->n, draw, scales, b});
}

/* A system that one draw has cleared is clear whatever the next shows. */
ilium_status screen_systems(const struct system *system, double doubt,
                            struct solve_vectors *vectors, bool *suspects) {
  const int32_t systems = system->matrix->system_count;
  TRY(solve_vectors_reserve(system, 1, vectors));
  struct residual_norms *norms = vectors->norms;
  for (int draw = 0, undecided = 1; draw < MOST_DRAWS && undecided > 0; ++draw) {
    TRY(draw_side(system, true, draw, vectors->trial));
    TRY(system_substitute(system, 1, vectors->trial, vectors->residual));
    TRY(system_measure(system, 1, vectors->trial, vectors->residual, vectors->trial, NULL, norms));
    undecided = 0;
    for (int32_t s = 0; s < systems; ++s) {
      if (suspects[s] || (draw > 0 && vectors->cleared[s])) continue;
      const double chance =
          chance_of_hiding(system_order(system, s), errors_of(&norms[s]).amplification, doubt);
      suspects[s] = !(chance < EACH_OF_TWO_HIDES);
      vectors->cleared[s] = chance < ONE_HIDES;
      undecided += !suspects[s] && !vectors->cleared[s];
    }
  }
  return ILIUM_OK;
}
