/* Adds the terms of U Vᴴ one by one. Each gets a correction while that is cheap and can be trusted.
 * From the first that does not, they are only added, and the changed matrix is factored. */
#include "driver/update/update.h"

#include "driver/blocks.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

struct updating {
  struct driver *driver;
  int64_t rank;
  struct given_term *terms;
  void *copies[2]; /* of U and V, if they lie on a GPU */
};

static ilium_status check_updatable(struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  const char *obstacle = whole_matrix_obstacle(driver);
  if (!obstacle && analysis->runtime.peers) obstacle = "several ranks";
  if (obstacle)
    return FAIL(&driver->context, ILIUM_INVALID,
                "an update cannot be made with %s; give ilium_factor the changed values", obstacle);
  if (driver->factorization.judged || has_pending_change(driver)) return ILIUM_OK;
  return FAIL(&driver->context, ILIUM_INVALID,
              "there are no factors to update; call ilium_factor first");
}

static ilium_status read_terms(struct updating *work, const struct update_request *request) {
  struct driver *driver = work->driver;
  const struct matrix *matrix = &driver->analysis.matrix;
  const int64_t size = (int64_t)scalar_size(matrix->scalar), bytes = matrix->rows.n * size;
  const char *columns[] = {request->u, request->v};
  int64_t pitches[] = {request->u_stride * size, request->v_stride * size};
  if (!work->terms) return OUT_OF_MEMORY(&driver->context);
  for (int side = 0; side < 2 && request->memory == ILIUM_GPU; ++side) {
    void *copy = work->copies[side] = memory_allocate(&driver->context, work->rank, (size_t)bytes);
    if (!copy) return OUT_OF_MEMORY(&driver->context);
    TRY(driver_carry(driver, columns[side], ILIUM_GPU,
                     &(struct transfer){copy, columns[side], bytes, work->rank, bytes,
                                        MAX(pitches[side], bytes), false}));
    columns[side] = copy;
    pitches[side] = bytes;
  }
  for (int64_t k = 0; k < work->rank; ++k) {
    work->terms[k].u.vector = columns[0] + k * pitches[0];
    work->terms[k].v.vector = columns[1] + k * pitches[1];
    TRY(FOR_SCALAR(matrix->scalar, inspect_term)(&driver->context, matrix->rows.n, k,
                                                 &work->terms[k]));
  }
  return ILIUM_OK;
}

/* Once the entries have changed, the factors can no longer be judged by themselves. */
static ilium_status begin_update(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  const struct factorization *factorization = &driver->factorization;
  TRY(enter_device(driver));
  ilium_status forgone = forgo_single(driver);
  if (forgone == ILIUM_OK) forgone = forgo_annex(driver);
  if (forgone != ILIUM_SINGULAR) TRY(forgone);
  if (is_lean_indefinite(analysis)) { /* corrections move an inertia that must be known */
    take_fronts(driver);
    const ilium_status status = settle_factors(driver);
    if (status != ILIUM_SINGULAR) TRY(status);
  }
  if (!factorization->complete) TRY(complete_analysis(driver));
  if (factorization->complete && !has_pending_change(driver)) {
    const ilium_status status = tighten_unless_regular(driver);
    if (status != ILIUM_SINGULAR) TRY(status);
    if (factorization->complete &&
        has_suspect_pivot(&factorization->report, analysis->matrix.scalar, analysis->tree.n))
      TRY(examine_factors(driver));
  }
  if (analysis->update) return ILIUM_OK;
  analysis->update = NEW(&driver->context, struct update, 1);
  if (!analysis->update) return OUT_OF_MEMORY(&driver->context);
  *analysis->update =
      (struct update){.change = {.rows = &analysis->matrix.rows, .resident = &analysis->resident},
                      .determinant_sign = 1,
                      .is_hermitian = true,
                      .symmetry = analysis->matrix.symmetry,
                      .method_choice = analysis->method_choice,
                      .method = analysis->method};
  return ILIUM_OK;
}

/* Leaves z = C⁻¹ u in the vectors' x. It is refined only if it misses the tolerance. */
static ilium_status solve_for_term(struct driver *driver, const struct system *system,
                                   const void *u, struct errors *errors) {
  struct solve_vectors *vectors = &driver->analysis.vectors;
  struct solve_outcome outcome;
  TRY(solve_vectors_reserve(system, 1, vectors));
  TRY(device_copy(system->device, vectors->b, u, vector_bytes(system)));
  TRY(system_substitute(system, 1, vectors->b, vectors->x));
  TRY(system_measure(system, 1, vectors->b, vectors->x, vectors->residual, NULL, vectors->norms));
  *errors = errors_of(vectors->norms);
  if (errors_excess(*errors, solve_tolerance(driver)) <= 1) return ILIUM_OK;
  TRY(solve_and_refine(system, solve_tolerance(driver), 1, NULL, vectors, &outcome));
  *errors = outcome.errors;
  return ILIUM_OK;
}

/* The pivot d = 1 + vᴴ z is zero if the term makes the matrix singular, and each solve loses as
 * many digits as it has cancelled. z has an error of about its backward error times its
 * amplification, which must stay small in d: it does not where the term mends a poor matrix. */
static bool can_be_trusted(ilium_scalar scalar, struct errors errors, double complex pivot) {
  const double epsilon = scalar_epsilon(scalar);
  const double cancellation = fmax(1, cabs(pivot - 1) / cabs(pivot));
  const double roundings = fmax(1, errors_excess(errors, epsilon));
  return isfinite(cabs(pivot)) && cancellation * cbrt(epsilon) < 1 &&
         roundings * errors.amplification * cancellation < suspect_amplification(scalar);
}

/* A Hermitian term moves all eigenvalues one way, and takes one across zero if d is negative. */
static ilium_status add_correction(struct driver *driver, const struct given_term *term) {
  struct update *update = driver->analysis.update;
  const struct system system = oriented_system(driver, ILIUM_PLAIN);
  struct errors errors;
  TRY(solve_for_term(driver, &system, term->u.vector, &errors));
  TRY(change_add_correction(&system, &update->change, driver->analysis.vectors.x, term->v.vector));
  const double complex pivot = update->change.corrections[update->change.count - 1].pivot;
  charge_passes(driver, 1);
  update->must_fold = !can_be_trusted(system.matrix->scalar, errors, pivot);
  update->sparse_corrections += !term->is_dense;
  update->log_determinant += log(cabs(pivot));
  update->determinant_sign *= pivot / cabs(pivot);
  update->is_hermitian &= term->sign != 0;
  update->more_negative -= creal(pivot) < 0 ? term->sign : 0;
  return ILIUM_OK;
}

/* Dense terms have their residuals on the host. */
static ilium_status show_values_to_host(struct driver *driver) {
  struct update *update = driver->analysis.update;
  if (update->change.dense_count == 0) return ILIUM_OK;
  memory_free(update->host_values);
  update->host_values = NULL;
  return fetch_values(driver, &update->change.values, &update->host_values);
}

static ilium_status add_dense(struct driver *driver, const struct given_term *term) {
  struct change *change = &driver->analysis.update->change;
  const struct matrix *matrix = &driver->analysis.matrix;
  for (int64_t k = 0; k < change->dense_count; ++k) {
    if (!FOR_SCALAR(matrix->scalar, takes_back)(matrix->rows.n, term, change->dense[k])) continue;
    change_remove_dense(change, k);
    return ILIUM_OK;
  }
  TRY(change_add_dense(&driver->context, change,
                       matrix->rows.n * (int64_t)scalar_size(matrix->scalar), term->u.vector,
                       term->v.vector));
  return change->dense_count == 1 ? show_values_to_host(driver) : ILIUM_OK;
}

static ilium_status add_term(struct driver *driver, const struct given_term *term) {
  struct update *update = driver->analysis.update;
  struct factorization *factorization = &driver->factorization;
  if (term->u.count == 0 || term->v.count == 0) return ILIUM_OK;
  if (!update->must_fold) TRY(add_correction(driver, term));
  update->is_pending = true;
  factorization->fresh = factorization->faithful = factorization->examined = false;
  factorization->has_rcond = factorization->has_summary = false;
  if (term->is_dense) return add_dense(driver, term);
  TRY(add_to_entries(driver, term));
  return show_values_to_host(driver);
}

static ilium_status add_terms(const struct updating *work) {
  struct driver *driver = work->driver;
  TRY(begin_update(driver));
  struct update *update = driver->analysis.update;
  const int64_t entries = driver->analysis.resident.rows.entries;
  int64_t sparse = 0;
  for (int64_t k = 0; k < work->rank; ++k) sparse += !work->terms[k].is_dense;
  TRY(make_room_for_terms(driver, work->terms, work->rank));
  if (driver->analysis.resident.rows.entries > entries) TRY(show_values_to_host(driver));
  update->must_fold |= !driver->factorization.usable || is_singular(driver) ||
                       (sparse > 0 && folding_pays(driver, sparse));
  for (int64_t k = 0; k < work->rank; ++k) {
    TRY(context_progress(&driver->context, "factor", (double)k / (double)work->rank));
    TRY(add_term(driver, &work->terms[k]));
  }
  return update->must_fold ? factor_changed(driver)
                           : device_finish(driver->analysis.runtime.device);
}

/* A part of the change must not pass for the whole. */
static ilium_status give_up(struct driver *driver, ilium_status status) {
  char cause[MESSAGE_SIZE];
  memcpy(cause, driver->context.message, sizeof cause);
  if (driver->context.has_gpu_work) (void)device_finish(&driver->gpu);
  drop_update(driver);
  driver->factorization = (struct factorization){0};
  return FAIL(&driver->context, status,
              "%.600s; the factors and their updates are dropped, so call ilium_factor again",
              cause);
}

ilium_status driver_update(struct driver *driver, const struct update_request *request) {
  TRY(check_updatable(driver));
  if (request->rank == 0 || driver->analysis.matrix.rows.n == 0) return ILIUM_OK;
  struct updating work = {.driver = driver,
                          .rank = request->rank,
                          .terms = NEW_ZEROED(&driver->context, struct given_term, request->rank)};
  ilium_status status = read_terms(&work, request);
  if (status == ILIUM_OK) {
    driver->solved = false;
    status = add_terms(&work);
    if (status != ILIUM_OK && status != ILIUM_SINGULAR) status = give_up(driver, status);
  }
  for (int64_t k = 0; work.terms && k < work.rank; ++k) {
    memory_free(work.terms[k].u.places);
    memory_free(work.terms[k].v.places);
  }
  memory_free(work.terms);
  memory_free(work.copies[0]);
  memory_free(work.copies[1]);
  return status;
}
