/* In the scaled system each entry of b is uniform in (-1, 1). Its part along a left null vector
 * stays in every residual, and is under a small bound g with a probability of at most 1.5 g,
 * whatever the order. So the residual must fall to g = ∛ε in the 2-norm, which is 6e-6 in double. A
 * nearly singular matrix misses that too, through the rounding of its large solution.
 *
 * Plain refinement converges only if no eigenvalue of M⁻¹A is negative, and then M + t (A - M) is
 * nonsingular all the way from M to A: they have one inertia. Conjugate gradients likewise never
 * reduce the part of a residual that belongs to a negative eigenvalue. GMRES shows nothing. */
#include "solve/probe.h"

#include "solve/screen.h"
#include "support/memory.h"

#include <math.h>

/* Factors that need more steps are too poor to be worth keeping. */
enum { MOST_STEPS = 40 };

/* Plain refinement goes on while each step gains this much, and GMRES while each cycle does. */
static const double LEAST_GAIN = 4;

struct probing {
  const struct system *system;
  const struct probe *probe;
  struct solve_vectors *vectors;
  struct krylov_task task;
  double goal, norm; /* of the residual */
};

static ilium_status draw(const struct system *system, const double *row_scale, double *weights,
                         struct probe *probe) {
  const struct device *device = system->device;
  const int64_t n = system->matrix->n, weight_bytes = n * (int64_t)sizeof *weights;
  if (!weights) return OUT_OF_MEMORY(device->context);
  for (int64_t i = 0; i < n; ++i) weights[i] = 1 / row_scale[i];
  probe_free(probe);
  TRY(holding_allocate(&probe->blocks, device, vector_bytes(system), &probe->b));
  TRY(holding_allocate(&probe->blocks, device, weight_bytes, &probe->weights));
  TRY(draw_side(system, true, 0, probe->b));
  return device_copy(device, probe->weights, weights, weight_bytes);
}

static ilium_status probe_prepare(const struct system *system, const double *row_scale,
                                  struct probe *probe) {
  if (probe->ready) return ILIUM_OK;
  double *weights = NEW(system->device->context, double, system->matrix->n);
  const ilium_status status = draw(system, row_scale, weights, probe);
  memory_free(weights);
  probe->ready = status == ILIUM_OK;
  return status;
}

static ilium_status start_from_zero(struct probing *probing) {
  const struct system *system = probing->system;
  TRY(system_combine(system, 0, probing->probe->b, false, probing->vectors->x));
  TRY(system_combine(system, 1, probing->probe->b, false, probing->vectors->residual));
  return system_norm(system, probing->probe->b, probing->probe->weights, &probing->norm);
}

static ilium_status add_correction(struct probing *probing) {
  const struct system *system = probing->system;
  const struct solve_vectors *vectors = probing->vectors;
  TRY(system_combine(system, 1, vectors->trial, true, vectors->x));
  TRY(system_residual(system, probing->probe->b, vectors->x, vectors->residual));
  return system_norm(system, vectors->residual, probing->probe->weights, &probing->norm);
}

static bool goes_on(const struct probing *probing, double earlier_norm) {
  return probing->norm > probing->goal && probing->norm < earlier_norm / LEAST_GAIN &&
         probing->task.steps < MOST_STEPS;
}

/* The first step may raise the residual of an iteration that converges, so it is not judged. */
static ilium_status refine_plainly(struct probing *probing) {
  for (double earlier = INFINITY; goes_on(probing, earlier);) {
    if (probing->task.steps > 0) earlier = probing->norm;
    TRY(krylov_precondition(probing->system, &probing->task, probing->vectors->residual,
                            probing->vectors->trial));
    TRY(add_correction(probing));
  }
  return ILIUM_OK;
}

static ilium_status iterate(struct probing *probing, bool definite) {
  for (double earlier = INFINITY; goes_on(probing, earlier) && !probing->task.broke_down;) {
    earlier = probing->norm;
    TRY((definite ? cg_correct : gmres_correct)(probing->system, &probing->vectors->krylov,
                                                &probing->task));
    TRY(add_correction(probing));
  }
  return ILIUM_OK;
}

ilium_status probe_run(const struct system *system, const double *row_scale, struct probe *probe,
                       struct solve_vectors *vectors, struct probe_result *result) {
  *result = (struct probe_result){.converged = true, .same_inertia = true};
  if (system->matrix->n == 0) return ILIUM_OK;
  TRY(probe_prepare(system, row_scale, probe));
  TRY(solve_vectors_reserve(system, 1, vectors));
  const double goal = cbrt(scalar_epsilon(system->matrix->scalar));
  struct probing probing = {system, probe, vectors,
                            .task = {.residual = vectors->residual,
                                     .weights = probe->weights,
                                     .absolute = goal / 2,
                                     .most_steps = MOST_STEPS,
                                     .correction = vectors->trial},
                            .goal = goal};
  TRY(start_from_zero(&probing));
  const double first_norm = probing.norm;
  const bool definite = is_definite(system);
  TRY(definite ? iterate(&probing, true) : refine_plainly(&probing));
  result->same_inertia = probing.norm <= goal;
  if (!definite && !result->same_inertia) {
    if (!(probing.norm < first_norm)) TRY(start_from_zero(&probing));
    TRY(iterate(&probing, false));
  }
  result->converged = probing.norm <= goal;
  result->steps = probing.task.steps;
  return ILIUM_OK;
}

void probe_free(struct probe *probe) {
  holding_release(&probe->blocks);
  *probe = (struct probe){0};
}
