/* The inner product divides each row by the denominator of its componentwise error, so that is the
 * error that the cycle minimizes, however the rows are scaled. The small problem is kept in complex
 * double for every scalar type. */
#include "solve/gmres.h"

#include <complex.h>
#include <math.h>

enum { CYCLE = 20 };

struct cycle {
  const struct system *system;
  const struct krylov *krylov;
  int size;
  double complex columns[CYCLE][CYCLE + 1]; /* of the Hessenberg matrix, once rotated */
  double complex target[CYCLE + 1];
  double complex cosines[CYCLE];
  double sines[CYCLE];
};

static void *basis(const struct cycle *cycle, int k) {
  return vector_at(cycle->system, cycle->krylov->basis, k);
}

static void *direction(const struct cycle *cycle, int k) {
  return vector_at(cycle->system, cycle->krylov->directions, k);
}

static ilium_status inner_product(const struct cycle *cycle, const void *x, const void *y,
                                  double complex *product) {
  const struct system *system = cycle->system;
  double sum[2];
  TRY(ON(system->device, dot, system->matrix, x, y, cycle->krylov->weights, sum));
  *product = sum[0] + sum[1] * I;
  return ILIUM_OK;
}

static ilium_status combine(const struct cycle *cycle, double complex alpha, const void *x,
                            bool add, void *y) {
  const double parts[2] = {creal(alpha), cimag(alpha)};
  return ON(cycle->system->device, combine, cycle->system->matrix, parts, x, add, y);
}

static ilium_status normalize(const struct cycle *cycle, void *x, double *norm) {
  double complex square = 0;
  TRY(inner_product(cycle, x, x, &square));
  *norm = sqrt(creal(square));
  return *norm > 0 ? combine(cycle, 1 / *norm, x, false, x) : ILIUM_OK;
}

/* Arnoldi's step, by modified Gram-Schmidt. The residual for b = 0 is -A z, so the directions
 * enter the correction with their signs changed. */
static ilium_status extend_basis(struct cycle *cycle, int k, double *norm) {
  const struct system *system = cycle->system;
  struct residual_norms unused;
  TRY(ON(system->device, substitute, system->factors, system->orientation, 1, basis(cycle, k),
         direction(cycle, k)));
  TRY(ON(system->device, residual, system->matrix, system->orientation.conjugated, 1, NULL,
         direction(cycle, k), basis(cycle, k + 1), NULL, &unused));
  for (int j = 0; j <= k; ++j) {
    TRY(inner_product(cycle, basis(cycle, j), basis(cycle, k + 1), &cycle->columns[k][j]));
    TRY(combine(cycle, -cycle->columns[k][j], basis(cycle, j), true, basis(cycle, k + 1)));
  }
  return normalize(cycle, basis(cycle, k + 1), norm);
}

static void rotate(const struct cycle *cycle, int j, double complex *pair) {
  const double complex first = pair[0], second = pair[1];
  pair[0] = conj(cycle->cosines[j]) * first + cycle->sines[j] * second;
  pair[1] = cycle->cosines[j] * second - cycle->sines[j] * first;
}

/* Keeps the small problem triangular by Givens rotations. False if column k adds nothing. */
static bool accept_column(struct cycle *cycle, int k, double below) {
  double complex *column = cycle->columns[k];
  for (int j = 0; j < k; ++j) rotate(cycle, j, column + j);
  const double length = hypot(cabs(column[k]), below);
  if (!(length > 0) || !isfinite(length)) return false;
  cycle->cosines[k] = column[k] / length;
  cycle->sines[k] = below / length;
  column[k] = length;
  rotate(cycle, k, cycle->target + k);
  cycle->size = k + 1;
  return true;
}

static ilium_status form_correction(struct cycle *cycle, void *correction) {
  if (cycle->size == 0) return combine(cycle, 0, basis(cycle, 0), false, correction);
  for (int k = cycle->size - 1; k >= 0; --k) {
    const double complex weight = cycle->target[k] / creal(cycle->columns[k][k]);
    for (int j = 0; j < k; ++j) cycle->target[j] -= cycle->columns[k][j] * weight;
    TRY(combine(cycle, -weight, direction(cycle, k), k < cycle->size - 1, correction));
  }
  return ILIUM_OK;
}

static ilium_status reserve(const struct system *system, struct krylov *krylov) {
  if (krylov->weights) return ILIUM_OK;
  const struct device *device = system->device;
  TRY(holding_allocate(&krylov->blocks, device, (CYCLE + 1) * vector_bytes(system),
                       &krylov->basis));
  TRY(holding_allocate(&krylov->blocks, device, CYCLE * vector_bytes(system), &krylov->directions));
  return holding_allocate(&krylov->blocks, device, system->matrix->n * (int64_t)sizeof(double),
                          &krylov->weights);
}

ilium_status gmres_correct(const struct system *system, struct krylov *krylov, const void *b,
                           const void *x, void *correction, int32_t *steps) {
  TRY(reserve(system, krylov));
  struct cycle cycle = {.system = system, .krylov = krylov};
  struct residual_norms unused;
  double norm = 0;
  TRY(ON(system->device, residual, system->matrix, system->orientation.conjugated, 1, b, x,
         basis(&cycle, 0), krylov->weights, &unused));
  TRY(normalize(&cycle, basis(&cycle, 0), &norm));
  cycle.target[0] = norm;
  const double enough = scalar_epsilon(system->matrix->scalar) * fmax(norm, 1);
  for (int k = 0; k < CYCLE && cabs(cycle.target[k]) > enough; ++k) {
    TRY(extend_basis(&cycle, k, &norm));
    ++*steps;
    if (!accept_column(&cycle, k, norm)) break;
  }
  return form_correction(&cycle, correction);
}

void krylov_free(struct krylov *krylov) {
  holding_release(&krylov->blocks);
  *krylov = (struct krylov){0};
}
