/* Every new solution is a trial, and replaces the old one only if its residual shows it better. */
#include "solve/refine.h"

#include "solve/gmres.h"

#include <math.h>

enum { MOST_REFINEMENTS = 12, MOST_RESTARTS = 6 };

static const double ONE[2] = {1, 0};

struct refinement {
  const struct system *system;
  const struct solve_vectors *vectors;
  double tolerance;
  int32_t steps;
  struct errors errors[MOST_VECTORS];
  bool active[MOST_VECTORS];
};

ilium_status solve_vectors_reserve(const struct system *system, int32_t width,
                                   struct solve_vectors *vectors) {
  if (width <= vectors->width) return ILIUM_OK;
  solve_vectors_free(vectors);
  void **parts[] = {&vectors->b, &vectors->x, &vectors->residual, &vectors->trial};
  for (int k = 0; k < COUNT_OF(parts); ++k)
    TRY(holding_allocate(&vectors->blocks, system->device, width * vector_bytes(system), parts[k]));
  vectors->width = width;
  return ILIUM_OK;
}

void solve_vectors_free(struct solve_vectors *vectors) {
  holding_release(&vectors->blocks);
  *vectors = (struct solve_vectors){0};
}

/* Refinement aims lower than the status needs. The margin on the norm covers the rounding of the
 * residual itself, and a small error in every row is what makes each entry of x accurate. */
static bool is_polished(struct errors errors, double tolerance) {
  return errors.normwise <= tolerance / 2 && errors.strict <= tolerance;
}

/* Keeps the trial solution of vector k if it is better, and says whether to try again. */
static ilium_status judge_trial(struct refinement *refinement, int32_t k, struct errors trial) {
  const struct system *system = refinement->system;
  const struct errors old = refinement->errors[k];
  const double excess = errors_excess(trial, refinement->tolerance);
  const double old_excess = errors_excess(old, refinement->tolerance);
  const bool gained = excess < old_excess / 2 || (excess <= 0.5 && trial.strict < old.strict / 2);
  refinement->active[k] = gained && !is_polished(trial, refinement->tolerance);
  if (!gained && !(excess < old_excess)) return ILIUM_OK;
  refinement->errors[k] = trial;
  return device_copy(system->device, vector_at(system, refinement->vectors->x, k),
                     vector_at(system, refinement->vectors->trial, k), vector_bytes(system));
}

/* Turns the corrections in `trial` into solutions, for vectors first .. end, and judges them. */
static ilium_status try_corrections(struct refinement *refinement, int32_t first, int32_t end) {
  const struct system *system = refinement->system;
  const struct solve_vectors *vectors = refinement->vectors;
  struct residual_norms norms[MOST_VECTORS];
  for (int32_t k = first; k < end; ++k)
    TRY(ON(system->device, combine, system->matrix, ONE, vector_at(system, vectors->x, k), true,
           vector_at(system, vectors->trial, k)));
  TRY(ON(system->device, residual, system->matrix, system->orientation.conjugated, end - first,
         vector_at(system, vectors->b, first), vector_at(system, vectors->trial, first),
         vector_at(system, vectors->residual, first), NULL, norms));
  for (int32_t k = first; k < end; ++k)
    if (refinement->active[k]) TRY(judge_trial(refinement, k, errors_of(&norms[k - first])));
  return ILIUM_OK;
}

static ilium_status refine(struct refinement *refinement, int32_t count) {
  const struct system *system = refinement->system;
  for (int32_t first = 0, end = count; refinement->steps < MOST_REFINEMENTS; ++refinement->steps) {
    while (first < end && !refinement->active[first]) ++first;
    while (first < end && !refinement->active[end - 1]) --end;
    if (first == end) break;
    TRY(ON(system->device, substitute, system->factors, system->orientation, end - first,
           vector_at(system, refinement->vectors->residual, first),
           vector_at(system, refinement->vectors->trial, first)));
    TRY(try_corrections(refinement, first, end));
  }
  return ILIUM_OK;
}

static ilium_status rescue(struct refinement *refinement, int32_t k, struct krylov *krylov) {
  const struct system *system = refinement->system;
  const struct solve_vectors *vectors = refinement->vectors;
  refinement->active[k] = isfinite(refinement->errors[k].normwise) &&
                          errors_excess(refinement->errors[k], refinement->tolerance) > 1;
  for (int restart = 0; restart < MOST_RESTARTS && refinement->active[k]; ++restart) {
    TRY(context_progress(system->device->context, "solve", 0));
    TRY(gmres_correct(system, krylov, vector_at(system, vectors->b, k),
                      vector_at(system, vectors->x, k), vector_at(system, vectors->trial, k),
                      &refinement->steps));
    TRY(try_corrections(refinement, k, k + 1));
  }
  return ILIUM_OK;
}

static ilium_status rescue_stalled(struct refinement *refinement, int32_t count) {
  struct krylov krylov = {0};
  const int32_t shared_steps = refinement->steps;
  int32_t most_steps = shared_steps;
  ilium_status status = ILIUM_OK;
  for (int32_t k = 0; k < count && status == ILIUM_OK; ++k) {
    refinement->steps = shared_steps;
    status = rescue(refinement, k, &krylov);
    most_steps = MAX(most_steps, refinement->steps);
  }
  refinement->steps = most_steps;
  krylov_free(&krylov);
  return status;
}

ilium_status solve_and_refine(const struct system *system, double tolerance, int32_t count,
                              const struct solve_vectors *vectors, struct solve_outcome *outcome) {
  const struct device *device = system->device;
  struct refinement refinement = {.system = system, .vectors = vectors, .tolerance = tolerance};
  struct residual_norms norms[MOST_VECTORS];
  const double start = seconds_now();
  TRY(ON(device, substitute, system->factors, system->orientation, count, vectors->b, vectors->x));
  TRY(device->backend->finish(device->executor));
  *outcome = (struct solve_outcome){.substitute_seconds = seconds_now() - start};
  TRY(ON(device, residual, system->matrix, system->orientation.conjugated, count, vectors->b,
         vectors->x, vectors->residual, NULL, norms));
  for (int32_t k = 0; k < count; ++k) {
    if (!isfinite(norms[k].b)) return ILIUM_OK;
    refinement.errors[k] = errors_of(&norms[k]);
    refinement.active[k] = !is_polished(refinement.errors[k], tolerance);
  }
  TRY(refine(&refinement, count));
  TRY(rescue_stalled(&refinement, count));

  outcome->finite_b = true;
  outcome->steps = refinement.steps;
  for (int32_t k = 0; k < count; ++k) {
    struct errors *worst = &outcome->errors;
    worst->normwise = fmax(worst->normwise, refinement.errors[k].normwise);
    worst->componentwise = fmax(worst->componentwise, refinement.errors[k].componentwise);
  }
  return ILIUM_OK;
}
