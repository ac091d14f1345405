/* Takes the caller's right-hand sides through the factors, as many at a time as the device likes.
 * A group that misses the tolerance is tried again with stricter factors. */
#include "driver/batch/batch.h"
#include "driver/sparse_sides.h"
#include "driver/update/update.h"
#include "support/convert.h"
#include "support/memory.h"

#include <math.h>

static const double DOUBLE_TOLERANCE = 1e-14, FLOAT_TOLERANCE = 5e-6;

struct solving {
  struct driver *driver;
  const struct solve_request *request;
  const struct device *carrier;
  int64_t size; /* of a scalar */
  double tolerance;
  struct solve_form form;
};

ilium_status check_usable(struct driver *driver) {
  TRY(resume_factors(driver));
  const bool overrules_verdict =
      driver->options.singular == SINGULAR_SOLVE && driver->factorization.complete &&
      is_singular(driver) &&
      (driver->analysis.preparation.deficiency == 0 || has_pending_change(driver));
  if (driver->factorization.usable || overrules_verdict) return ILIUM_OK;
  return FAIL(&driver->context, ILIUM_INVALID,
              "there are no factors to solve with; ilium_factor must succeed first");
}

double solve_tolerance(const struct driver *driver) {
  if (driver->options.tolerance > 0) return driver->options.tolerance;
  return scalar_is_single(driver->analysis.matrix.scalar) ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE;
}

struct system oriented_system(struct driver *driver, ilium_operation operation) {
  struct analysis *analysis = &driver->analysis;
  const bool transposed = analysis->method == METHOD_LU && operation != ILIUM_PLAIN;
  const bool conjugated =
      scalar_is_complex(analysis->matrix.scalar) &&
      operation == (method_conjugates(analysis->method) ? ILIUM_TRANSPOSE : ILIUM_ADJOINT);
  return (struct system){.device = analysis->runtime.device,
                         .factors = &analysis->factors,
                         .orientation = {.transposed = transposed, .conjugated = conjugated},
                         .matrix = scaled_rows(analysis),
                         .conjugated = conjugated,
                         .system_starts = analysis->matrix.system_starts,
                         .may_be_singular = driver->options.singular == SINGULAR_SOLVE,
                         .change = has_pending_change(driver) ? &analysis->update->change : NULL,
                         .operation = operation};
}

/* Residuals are those of the matrix as given, so one that is symmetric only to rounding, or
 * has been changed, is transposed too. */
ilium_status find_system(struct driver *driver, ilium_operation operation, struct system *system) {
  struct analysis *analysis = &driver->analysis;
  struct resident_matrix *resident = &analysis->resident;
  *system = oriented_system(driver, operation);
  if (operation == ILIUM_PLAIN ||
      (analysis->method != METHOD_LU && !driver->factorization.rounded_apart && !system->change))
    return ILIUM_OK;
  TRY(resident_matrix_transpose(analysis->runtime.device, &analysis->matrix, resident));
  resident->transposed.scales = system->factors->tables.column_scale;
  system->matrix = &resident->transposed;
  system->conjugated = operation == ILIUM_ADJOINT && scalar_is_complex(analysis->matrix.scalar);
  return ILIUM_OK;
}

/* Copies vectors first .. first + count from the caller's b, or to the caller's x. */
static ilium_status move_vectors(const struct solving *solving, bool inward, int64_t first,
                                 int32_t count) {
  const struct analysis *analysis = &solving->driver->analysis;
  const struct solve_request *request = solving->request;
  struct sparse_sides *sparse = solving->form.sparse;
  if (sparse && inward) return scatter_sides(sparse, first, count, analysis->vectors.b);
  if (sparse && sparse->request->wanted)
    return deliver_wanted_rows(sparse, first, count, analysis->vectors.x);
  const int64_t size = solving->size;
  const int64_t bytes = analysis->matrix.rows.n * size;
  const int64_t stride = inward ? request->b_stride : request->x_stride;
  const int64_t pitch = request->count > 1 ? stride * size : bytes;
  const struct transfer in = {analysis->vectors.b,
                              (const char *)request->b + first * pitch,
                              bytes,
                              count,
                              bytes,
                              pitch,
                              false};
  const struct transfer out = {
      (char *)request->x + first * pitch, analysis->vectors.x, bytes, count, pitch, bytes, false};
  return ON(solving->carrier, copy, inward ? &in : &out);
}

/* ILIUM_INVALID, with its place, if one of the vectors just moved in has a NaN or an infinity. */
static ilium_status check_finite(const struct solving *solving, int64_t first, int32_t count) {
  struct context *context = &solving->driver->context;
  const struct analysis *analysis = &solving->driver->analysis;
  const int64_t n = analysis->matrix.rows.n;
  char *b = NEW(context, char, n *count * solving->size);
  if (!b) return OUT_OF_MEMORY(context);
  const int64_t bytes = n * solving->size;
  ilium_status status =
      ON(analysis->runtime.device, copy,
         &(struct transfer){b, analysis->vectors.b, bytes, count, bytes, bytes, false});
  for (int64_t k = 0; k < n * count && status == ILIUM_OK; ++k)
    if (!isfinite(cabs(FOR_SCALAR(analysis->matrix.scalar, scalar_read)(b, k))))
      status =
          FAIL(context, ILIUM_INVALID, "row %lld of right-hand side %lld is not a finite number",
               (long long)(k % n + context->base), (long long)(first + k / n + context->base));
  memory_free(b);
  return status;
}

/* A solve in place must not overwrite its first vectors and then refuse a later one. */
static ilium_status check_later_groups(const struct solving *solving, const struct system *system,
                                       int32_t width) {
  const struct solve_vectors *vectors = &solving->driver->analysis.vectors;
  struct residual_norms *norms = vectors->norms;
  for (int64_t first = width; first < solving->request->count; first += width) {
    const int32_t count = (int32_t)MIN(width, solving->request->count - first);
    TRY(move_vectors(solving, true, first, count));
    TRY(system_measure(system, count, vectors->b, vectors->b, vectors->residual, NULL, norms));
    for (int32_t k = 0; k < count; ++k)
      if (!isfinite(norms[k].b)) return check_finite(solving, first, count);
  }
  return ILIUM_OK;
}

/* Below the rounding of the residual itself, no factors can help. Scales that were only carried
 * over from other values may hide whole rows from the sparse form of the error, so under them every
 * row must be good. */
static bool has_missed(const struct solving *solving, struct errors errors) {
  const struct analysis *analysis = &solving->driver->analysis;
  if (analysis->preparation.scaling == SCALING_FROM_LAST)
    errors.componentwise = fmax(errors.componentwise, errors.strict);
  return errors_excess(errors, fmax(solving->tolerance, scalar_epsilon(analysis->matrix.scalar))) >
         1;
}

static ilium_status solve_group(const struct solving *solving, int64_t first, int32_t count,
                                struct solve_outcome *outcome) {
  struct driver *driver = solving->driver;
  for (bool retried = true; retried;) {
    struct system system;
    TRY(find_system(driver, solving->request->operation, &system));
    if (solving->form.sparse) system.nonzero_rows = &solving->form.sparse->given;
    TRY(solve_and_refine(&system, solving->tolerance, count, NULL, &driver->analysis.vectors,
                         outcome));
    if (!outcome->finite_b) return check_finite(solving, first, count);
    const ilium_scalar scalar = system.matrix->scalar;
    const bool missed = has_missed(solving, outcome->errors);
    retried = false;
    if (missed || outcome->errors.amplification > suspect_amplification(scalar))
      TRY(doubt_factors(driver, missed, &retried));
  }
  return isnan(driver->forward_error) ? ILIUM_OK
                                      : bound_errors(driver, solving->request->operation, count);
}

/* G has no residual, but measuring one still finds what is not finite. */
static ilium_status solve_half_group(const struct solving *solving, const struct system *system,
                                     int64_t first, int32_t count) {
  struct context *context = &solving->driver->context;
  const struct solve_vectors *vectors = &solving->driver->analysis.vectors;
  struct orientation half = system->orientation;
  half.part = solving->request->operation == ILIUM_PLAIN ? FORWARD_ONLY : BACKWARD_ONLY;
  TRY(factors_substitute_half(system->factors, half, count, vectors->b, vectors->x));
  TRY(system_measure(system, count, vectors->b, vectors->x, vectors->residual, NULL,
                     vectors->norms));
  for (int32_t k = 0; k < count; ++k) {
    if (isfinite(vectors->norms[k].x)) continue;
    TRY(check_finite(solving, first, count));
    return FAIL(context, ILIUM_INACCURATE,
                "the solution for right-hand side %lld overflows, so scale the system",
                (long long)(first + k + context->base));
  }
  return ILIUM_OK;
}

int32_t group_width(const struct analysis *analysis, int64_t count) {
  const struct device *device = analysis->runtime.device;
  const int32_t most = MIN(factors_solve_width(&analysis->factors), MOST_VECTORS);
  const int32_t width = (int32_t)MIN(count, most), held = MAX(analysis->vectors.width, 1);
  if (device->backend->on_host || width <= held) return width;
  const int64_t needed = factors_solve_bytes(&analysis->factors) * most;
  return needed <= device_room_for(device, needed) ? width : held;
}

static ilium_status solve_groups(const struct solving *solving, struct solve_outcome *total) {
  struct analysis *analysis = &solving->driver->analysis;
  struct solve_vectors *vectors = &analysis->vectors;
  const struct solve_request *request = solving->request;
  const int32_t width = group_width(analysis, request->count);
  struct system system;
  TRY(find_system(solving->driver, request->operation, &system));
  TRY(solve_vectors_reserve(&system, width, vectors));
  if (request->b && request->b == request->x && !request->factors_alone && !analysis->batch)
    TRY(check_later_groups(solving, &system, width));
  for (int64_t first = 0; first < request->count; first += width) {
    const int32_t count = (int32_t)MIN(width, request->count - first);
    struct solve_outcome outcome = {0};
    TRY(context_progress(&solving->driver->context, "solve",
                         (double)first / (double)request->count));
    TRY(move_vectors(solving, true, first, count));
    if (analysis->batch)
      TRY(solve_members(analysis->batch, request->operation, first, count, &outcome));
    else if (solving->form.halves)
      TRY(solve_half_group(solving, &system, first, count));
    else
      TRY(request->factors_alone ? system_substitute(&system, count, vectors->b, vectors->x)
                                 : solve_group(solving, first, count, &outcome));
    TRY(move_vectors(solving, false, first, count));
    total->errors = worse_errors(total->errors, outcome.errors);
    total->out_of_range += outcome.out_of_range;
    total->steps = MAX(total->steps, outcome.steps);
    total->substitute_seconds += outcome.substitute_seconds;
  }
  return device_finish(solving->carrier);
}

ilium_status solve_in_form(struct driver *driver, const struct solve_request *request,
                           struct solve_form form) {
  struct batch *batch = driver->analysis.batch;
  const ilium_scalar scalar = driver->analysis.matrix.scalar;
  struct solving solving = {
      driver, request, NULL, (int64_t)scalar_size(scalar), solve_tolerance(driver), form};
  struct solve_outcome total = {0};
  driver->solved = false;
  const double start = driver_seconds(driver);
  TRY(fold_if_due(driver, request->factors_alone ? 0 : request->count));
  TRY(check_usable(driver));
  TRY(request->factors_alone ? forgo_single(driver) : forgo_single_if_due(driver, request->count));
  TRY(dissolve_annex_if_due(driver, request->count));
  TRY(find_carrier(driver, request->memory, &solving.carrier));
  const bool bounds = driver->options.forward_error == FORWARD_ERROR_ALWAYS;
  driver->forward_error = bounds && !whole_matrix_obstacle(driver) ? 0 : NAN;
  if (batch) reset_verdicts(batch);
  if (request->count > 0 && driver->analysis.matrix.rows.n > 0) TRY(solve_groups(&solving, &total));
  if ((request->factors_alone || form.halves) && !batch) return ILIUM_OK;
  driver->solve_seconds = driver_seconds(driver) - start;
  driver->outcome = total;
  driver->solved = true;
  if (batch || errors_excess(total.errors, solving.tolerance) <= 1) return ILIUM_OK;
  TRY(examine_factors(driver));
  return FAIL(&driver->context, ILIUM_INACCURATE,
              "the backward error is %.1e, and %.1e by components, where the tolerance is %.1e; %s",
              total.errors.normwise, total.errors.componentwise, solving.tolerance,
              !isfinite(total.errors.normwise) ? "the solution overflows, so scale the system"
              : is_singular(driver)            ? "the matrix is singular, and b is not in its range"
                                               : "raise the tolerance, or use more precision");
}

ilium_status solve_vectors(struct driver *driver, const struct solve_request *request) {
  return solve_in_form(driver, request, (struct solve_form){0});
}

ilium_status driver_solve(struct driver *driver, const struct solve_request *request) {
  TRY(follow_array(driver, request->memory, request->b, false));
  TRY(follow_array(driver, request->memory, request->x, false));
  return solve_vectors(driver, request);
}
