/* Factors S + U Vᴴ without filling S. The bordered matrix
 *
 *     [ S  -U ] [ x ]   [ b ]
 *     [ Vᴴ  I ] [ y ] = [ 0 ]
 *
 * has that as its Schur complement, and so its determinant and its nullity, whatever S is. A driver
 * of its own factors it, with every step of recovery. */
#include "driver/update/update.h"
#include "support/convert.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

struct triplets {
  ilium_scalar scalar;
  int32_t *rows, *columns;
  void *values;
  int64_t count;
};

static void append(struct triplets *all, int32_t row, int32_t column, double complex value) {
  if (value == 0) return;
  all->rows[all->count] = row;
  all->columns[all->count] = column;
  FOR_SCALAR(all->scalar, scalar_write)(all->values, all->count++, value);
}

static void list_entries(const struct change *change, struct triplets *all) {
  double complex (*const read)(const void *, int64_t) = FOR_SCALAR(all->scalar, scalar_read);
  const struct pattern *rows = change->rows;
  for (int32_t i = 0; i < rows->n; ++i)
    for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; ++e)
      append(all, i, rows->indices[e], read(change->values, e));
  for (int32_t t = 0, last = rows->n; t < change->dense_count; ++t, ++last) {
    for (int32_t i = 0; i < rows->n; ++i) {
      append(all, i, last, -read(change->dense[t].u, i));
      append(all, last, i, conj(read(change->dense[t].v, i)));
    }
    append(all, last, last, 1);
  }
}

/* The bordered driver, ready to work within the present call. A limit on the GPU's memory is all
 * the other's. */
static struct driver *enter(struct driver *driver) {
  struct driver *bordered = driver->analysis.update->bordered;
  const struct context *context = &driver->context;
  const bool on_gpu = driver->analysis.runtime.device == &driver->gpu && context->device_limit == 0;
  bordered->options = (struct options){.device = on_gpu ? DEVICE_GPU : DEVICE_CPU,
                                       .singular = SINGULAR_SOLVE,
                                       .pivot_threshold = driver->options.pivot_threshold};
  bordered->stream = driver->stream;
  bordered->context.threads = context->threads;
  bordered->context.card = driver->gpu.card;
  bordered->context.progress = context->progress;
  bordered->context.progress_user = context->progress_user;
  return bordered;
}

static ilium_status leave(struct driver *driver, ilium_status status) {
  struct driver *bordered = driver->analysis.update->bordered;
  if (driver_end_call(bordered, status) == ILIUM_OK) return ILIUM_OK;
  return FAIL(&driver->context, status, "%s", bordered->context.message);
}

static ilium_status substitute_padded(struct driver *driver, const struct solve_request *request,
                                      const void *b, void *x) {
  const struct device *device = driver->analysis.runtime.device;
  const int64_t size = (int64_t)scalar_size(driver->analysis.matrix.scalar);
  const int64_t bytes = driver->analysis.matrix.rows.n * size, pitch = request->x_stride * size;
  if (!request->x) return OUT_OF_MEMORY(&driver->context);
  TRY(ON(device, copy,
         &(struct transfer){request->x, b, bytes, request->count, pitch, bytes, false}));
  TRY(leave(driver, driver_solve(enter(driver), request)));
  TRY(ON(device, copy,
         &(struct transfer){x, request->x, bytes, request->count, bytes, pitch, false}));
  return device_finish(device);
}

static ilium_status substitute(void *user, ilium_operation operation, int32_t count, const void *b,
                               void *x) {
  struct driver *driver = user;
  const struct matrix *matrix = &driver->analysis.update->bordered->analysis.matrix;
  const int64_t n = matrix->rows.n;
  void *padded = memory_zeroed(&driver->context, count * n, scalar_size(matrix->scalar));
  const struct solve_request request = {operation, count, padded, n, padded, n, ILIUM_HOST, true};
  const ilium_status status = substitute_padded(driver, &request, b, x);
  memory_free(padded);
  return status;
}

/* It is factored to be solved, and then examined, so that either kind of caller is served. */
static ilium_status factor_and_examine(struct driver *bordered, const ilium_matrix *view) {
  TRY(driver_analyze(bordered, view));
  TRY(driver_factor(bordered, view->values, ILIUM_HOST));
  return doubt_factors(bordered, false, &(bool){false});
}

static ilium_status factor_triplets(struct driver *driver, struct triplets *all) {
  struct update *update = driver->analysis.update;
  update->bordered = driver_create();
  if (!all->rows || !all->columns || !all->values || !update->bordered)
    return OUT_OF_MEMORY(&driver->context);
  list_entries(&update->change, all);
  const ilium_matrix view = {.n = update->change.rows->n + update->change.dense_count,
                             .entries = all->count,
                             .rows = all->rows,
                             .columns = all->columns,
                             .values = all->values,
                             .format = ILIUM_TRIPLETS,
                             .scalar = all->scalar};
  return leave(driver, factor_and_examine(enter(driver), &view));
}

static ilium_status adopt_verdict(struct driver *driver) {
  struct factorization *factorization = &driver->factorization;
  const bool singular = is_singular(driver->analysis.update->bordered);
  *factorization =
      (struct factorization){.complete = true,
                             .judged = true,
                             .usable = !singular || driver->options.singular == SINGULAR_SOLVE,
                             .report = driver->analysis.update->bordered->factorization.report,
                             .examined = true,
                             .singularity.distance = singular ? 0 : INFINITY,
                             .seconds = driver->analysis.update->bordered->factorization.seconds};
  if (factorization->usable) return ILIUM_OK;
  return FAIL(&driver->context, ILIUM_SINGULAR,
              "the changed matrix is singular to working precision; take the change back, or set "
              "the option singular to solve");
}

ilium_status factor_bordered(struct driver *driver) {
  struct context *context = &driver->context;
  struct change *change = &driver->analysis.update->change;
  const ilium_scalar scalar = driver->analysis.matrix.scalar;
  const int64_t n = change->rows->n;
  const int64_t most = change->rows->starts[n] + change->dense_count * (2 * n + 1);
  struct triplets all = {scalar, NEW(context, int32_t, most), NEW(context, int32_t, most),
                         memory_allocate(context, most, scalar_size(scalar)), 0};
  const ilium_status status = factor_triplets(driver, &all);
  memory_free(all.rows);
  memory_free(all.columns);
  memory_free(all.values);
  TRY(status);
  change->substitute = substitute;
  change->user = driver;
  return adopt_verdict(driver);
}

ilium_status doubt_bordered(struct driver *driver, bool *retried) {
  struct driver *bordered = enter(driver);
  driver->analysis.update->must_fold = true;
  driver->factorization = (struct factorization){0};
  ilium_status status = enter_device(bordered);
  if (status == ILIUM_OK) status = doubt_factors(bordered, true, retried);
  TRY(leave(driver, status));
  driver->analysis.update->must_fold = false;
  return adopt_verdict(driver);
}

ilium_status summarize_bordered(struct driver *driver) {
  struct driver *bordered = enter(driver);
  ilium_status status = enter_device(bordered);
  if (status == ILIUM_OK) status = summarize_pivots(bordered);
  driver->factorization.summary = bordered->factorization.summary;
  driver->factorization.null_pivots = bordered->factorization.null_pivots;
  return leave(driver, status);
}

void drop_bordered(struct update *update) {
  driver_destroy(update->bordered);
  update->bordered = NULL;
  update->change.substitute = NULL;
}
