/* Hager's estimate of ‖B⁻¹‖∞ = ‖B⁻ᴴ‖₁, with Higham's safeguards. It is a lower bound, nearly always
 * within a factor of 3, and takes about five substitutions. B is the scaled matrix, whose factors
 * are the stored ones: substituting with scales of 1 solves with it. */
#include "solve/condition.h"

#include "support/memory.h"
#include "support/scalar.h"
#include "support/uniform.h"

enum { MOST_ROUNDS = 4 };

struct estimator {
  const struct system *system;
  struct plan_tables unscaled;
  scalar *x;
  void *device_x;
  int32_t n;
  double limit; /* a norm that is seen to be smaller needs no estimate */
};

static double scaled_norm(const struct context *context, const struct pattern *rows,
                          const scalar *values, const struct preparation *preparation) {
  double norm = 0;
#pragma omp parallel for reduction(max                                                             \
                                   : norm)                                                         \
    num_threads(context_threads_for(context, rows->starts[rows->n]))
  for (int32_t i = 0; i < rows->n; ++i) {
    double sum = 0;
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; ++e)
      sum += modulus(values[e]) * preparation->row_scale[i] *
             preparation->column_scale[rows->indices[e]];
    norm = MAX(norm, sum);
  }
  return norm;
}

/* Replaces x by B⁻ᴴ x or by B⁻¹ x, and gives its 1-norm. */
static ilium_status apply_inverse(struct estimator *estimator, bool adjoint, double *norm) {
  const struct system *system = estimator->system;
  const struct orientation orientation = adjoint ? system->orientation : (struct orientation){0};
  TRY(device_copy(system->device, estimator->device_x, estimator->x, vector_bytes(system)));
  TRY(ON(system->device, substitute, &estimator->unscaled, orientation, 1, estimator->device_x,
         estimator->device_x));
  TRY(device_copy(system->device, estimator->x, estimator->device_x, vector_bytes(system)));
  *norm = 0;
  for (int32_t i = 0; i < estimator->n; ++i) *norm += modulus(estimator->x[i]);
  if (!isfinite(*norm)) *norm = INFINITY;
  return ILIUM_OK;
}

/* From x = B⁻ᴴ v, finds the unit vector towards which ‖B⁻ᴴ v‖₁ rises fastest. */
static ilium_status steepest_column(struct estimator *estimator, int32_t *column) {
  scalar *x = estimator->x;
  double unused = 0;
  for (int32_t i = 0; i < estimator->n; ++i) x[i] = x[i] == 0 ? 1 : x[i] / (real)modulus(x[i]);
  TRY(apply_inverse(estimator, false, &unused));
  *column = 0;
  for (int32_t i = 1; i < estimator->n; ++i)
    if (magnitude(x[i]) > magnitude(x[*column])) *column = i;
  return ILIUM_OK;
}

static ilium_status inverse_norm(struct estimator *estimator, double *estimate) {
  const int32_t n = estimator->n;
  scalar *x = estimator->x;
  double norm = 0;
  for (int32_t i = 0; i < n; ++i) x[i] = (real)(1.0 / n);
  TRY(apply_inverse(estimator, true, estimate));
  for (int32_t round = 0, previous = -1, column = 0; round < MOST_ROUNDS;
       ++round, previous = column) {
    TRY(steepest_column(estimator, &column));
    if (column == previous) break;
    for (int32_t i = 0; i < n; ++i) x[i] = i == column;
    TRY(apply_inverse(estimator, true, &norm));
    const bool rising = norm > 1.1 * *estimate;
    *estimate = fmax(*estimate, norm);
    if (!rising) break;
  }
  /* An alternating ramp catches the matrices that mislead the search. */
  for (int32_t i = 0; i < n; ++i) x[i] = (real)((i % 2 ? -1 : 1) * (1 + (double)i / MAX(n - 1, 1)));
  TRY(apply_inverse(estimator, true, &norm));
  *estimate = fmax(*estimate, norm / (1.5 * n));
  return ILIUM_OK;
}

/* For a row r of B⁻¹ and a uniform x, |r x| is under t ‖r‖₂ with a chance of at most 2 t, and ‖r‖₂
 * is at least ‖r‖₁ / √n. Circuits have a small pivot at every step, and this spares most of them
 * the estimate. */
static ilium_status stays_under_limit(struct estimator *estimator, bool *stays) {
  const double chance_for_one =
      estimator->limit > 0 ? 2 * sqrt(estimator->n) / estimator->limit : 1;
  uint64_t state = 1;
  *stays = chance_for_one < EACH_OF_TWO_HIDES;
  for (int solve = 0; solve < 2 && *stays; ++solve) {
    double sum = 0, largest = 0;
    for (int32_t i = 0; i < estimator->n; ++i) estimator->x[i] = (real)next_uniform(&state);
    TRY(apply_inverse(estimator, false, &sum));
    for (int32_t i = 0; i < estimator->n; ++i) largest = MAX(largest, magnitude(estimator->x[i]));
    *stays = isfinite(sum) && largest * chance_for_one < EACH_OF_TWO_HIDES;
    if (largest * chance_for_one < ONE_HIDES) break;
  }
  return ILIUM_OK;
}

static ilium_status estimate_with(struct estimator *estimator, double *ones, struct holding *blocks,
                                  double *estimate) {
  const struct device *device = estimator->system->device;
  if (!ones || !estimator->x) return OUT_OF_MEMORY(device->context);
  for (int32_t i = 0; i < estimator->n; ++i) ones[i] = 1;
  TRY(holding_share(blocks, device, ones, estimator->n * (int64_t)sizeof *ones,
                    &estimator->unscaled.row_scale));
  estimator->unscaled.column_scale = estimator->unscaled.row_scale;
  TRY(holding_allocate(blocks, device, vector_bytes(estimator->system), &estimator->device_x));
  bool stays = false;
  TRY(stays_under_limit(estimator, &stays));
  if (stays) *estimate = NAN;
  return stays ? ILIUM_OK : inverse_norm(estimator, estimate);
}

ilium_status TYPED(estimate_rcond)(const struct system *system, const struct pattern *rows,
                                   const void *values, const struct preparation *preparation,
                                   double enough, double *rcond) {
  struct context *context = system->device->context;
  *rcond = 1;
  if (rows->n == 0) return ILIUM_OK;
  const double norm = scaled_norm(context, rows, values, preparation);
  struct estimator estimator = {
      system, *system->factors, NEW(context, scalar, rows->n),
      NULL,   rows->n,          norm * enough > 0 ? 1 / (norm * enough) : 0};
  double *ones = NEW(context, double, rows->n), estimate = INFINITY;
  struct holding blocks = {0};
  const ilium_status status = estimate_with(&estimator, ones, &blocks, &estimate);
  *rcond = isnan(estimate) ? NAN : norm > 0 ? fmin(1 / (norm * estimate), 1) : 0;
  holding_release(&blocks);
  memory_free(ones);
  memory_free(estimator.x);
  return status;
}
