/* Systems that are worked alone. Their numbers come to the host, where each has a driver of its
 * own, which takes the GPU only if the system is large enough to gain from it. */
#include "driver/batch/batch.h"
#include "support/convert.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

void dismiss_isolated(struct member *member) {
  driver_destroy(member->isolated);
  member->isolated = NULL;
  member->isolated_status = ILIUM_OK;
}

/* The isolated driver sees the member as it was imported, and counts from the caller's base. */
static ilium_status analyze_alone(struct context *context, struct member *member) {
  const struct pattern *rows = &member->matrix.rows;
  const int64_t entries = member_entries(member);
  int64_t *starts = NEW(context, int64_t, rows->n + 1 + entries);
  if (!starts) return OUT_OF_MEMORY(&member->isolated->context);
  int64_t *columns = starts + rows->n + 1;
  for (int32_t i = 0; i <= rows->n; ++i) starts[i] = rows->starts[i] + member->base;
  for (int64_t e = 0; e < entries; ++e) columns[e] = rows->indices[e] + member->base;
  const ilium_matrix view = {.n = rows->n,
                             .rows = starts,
                             .columns = columns,
                             .values = member->values,
                             .scalar = member->matrix.scalar,
                             .index = ILIUM_INT64,
                             .base = member->base};
  const ilium_status status =
      driver_end_call(member->isolated, driver_analyze(member->isolated, &view));
  memory_free(starts);
  return status;
}

/* It keeps to the forest's layout and, where it can, its method, so that repairs carry over. */
static void pass_options(const struct context *context, const struct batch *batch,
                         struct driver *isolated) {
  const struct analysis *analysis = &batch->driver->analysis;
  const bool side_by_side = context->threads < batch->driver->context.threads;
  isolated->options = batch->driver->options;
  isolated->options.device =
      side_by_side || analysis->runtime.device->backend->on_host ? DEVICE_CPU : DEVICE_AUTO;
  isolated->options.executor = EXECUTOR_NATIVE;
  isolated->options.method = analysis->method == METHOD_LU ? CHOOSE_LU : analysis->method_choice;
  isolated->options.precision = PRECISION_FULL;
  isolated->options.compression = COMPRESSION_NONE;
  isolated->options.cards[0] = isolated->options.trace[0] = isolated->options.picture[0] = '\0';
  isolated->options.compression_tolerance = 0;
  isolated->options.layout = LAYOUT_FRONTS;
}

/* These fail the whole call, where other statuses are one system's verdict. */
static ilium_status escalate(struct context *context, const struct member *member,
                             ilium_status status) {
  if (status != ILIUM_RESOURCES && status != ILIUM_CANCELLED) return ILIUM_OK;
  return FAIL(context, status, "%s", member->isolated->context.message);
}

static ilium_status factor_member(struct context *context, const struct batch *batch,
                                  struct member *member, const void *unused) {
  const struct matrix *matrix = &member->matrix;
  (void)unused;
  if (!member->isolated) member->isolated = driver_create();
  if (!member->isolated) return OUT_OF_MEMORY(context);
  struct driver *isolated = member->isolated;
  pass_options(context, batch, isolated);
  isolated->context.base = member->base;
  isolated->context.card = batch->driver->context.card;
  isolated->context.threads = context->threads;
  isolated->context.device_limit = batch->driver->context.device_limit;
  isolated->context.progress = context->progress;
  isolated->context.progress_user = context->progress_user;
  ilium_status status =
      FOR_SCALAR(matrix->scalar, matrix_check_values)(&isolated->context, matrix, member->values);
  if (status == ILIUM_OK && !isolated->analysis.done) status = analyze_alone(context, member);
  isolated->analysis.was_examined = false; /* the forest has given cause */
  isolated->analysis.forgoes_annex = true; /* and will take over the delays */
  if (status == ILIUM_OK)
    status = driver_end_call(isolated, driver_factor(isolated, member->values, ILIUM_HOST));
  isolated->context.progress = NULL; /* another thread may take its solves */
  member->isolated_status = status;
  return escalate(context, member, status);
}

static ilium_status fetch_chosen_values(struct batch *batch) {
  struct context *context = &batch->driver->context;
  const struct analysis *analysis = &batch->driver->analysis;
  const int64_t size = (int64_t)scalar_size(analysis->matrix.scalar);
  const char *values = analysis->resident.rows.values;
  for (int32_t s = 0; s < batch->count; ++s) {
    struct member *member = &batch->members[s];
    if (!member->chosen) continue;
    member->values = member->buffer = NEW(context, char, member_entries(member) * size);
    if (!member->buffer) return OUT_OF_MEMORY(context);
    TRY(device_copy(analysis->runtime.device, member->buffer, values + member->first_entry * size,
                    member_entries(member) * size));
  }
  return ILIUM_OK;
}

ilium_status factor_alone(struct batch *batch) {
  ilium_status status = fetch_chosen_values(batch);
  if (status == ILIUM_OK) status = for_chosen(batch, "factor", factor_member, NULL);
  release_buffers(batch);
  for (int32_t s = 0; status != ILIUM_OK && s < batch->count; ++s)
    if (batch->members[s].chosen) dismiss_isolated(&batch->members[s]);
  return status;
}

/* Which of the caller's vectors the members' buffers hold. */
struct column_range {
  ilium_operation operation;
  int64_t first;
  int32_t count;
};

static ilium_status solve_group(const struct member *member, const struct column_range *group) {
  struct driver *isolated = member->isolated;
  const int64_t n = member->matrix.rows.n;
  TRY(member->isolated_status);
  if (member->verdict.status != ILIUM_INACCURATE) TRY(member->verdict.status);
  for (int64_t k = 0; k < n * group->count; ++k)
    if (!isfinite(cabs(FOR_SCALAR(member->matrix.scalar, scalar_read)(member->buffer, k))))
      return FAIL(&isolated->context, ILIUM_INVALID,
                  "row %lld of right-hand side %lld is not a finite number",
                  (long long)(k % n + member->base),
                  (long long)(group->first + k / n + member->base));
  const struct solve_request request = {
      group->operation, group->count, member->buffer, n, member->buffer, n, ILIUM_HOST, false};
  return driver_end_call(isolated, driver_solve(isolated, &request));
}

/* A verdict keeps the worst of all the groups, and the message that goes with it. */
static ilium_status solve_member(struct context *context, const struct batch *batch,
                                 struct member *member, const void *argument) {
  const struct column_range *group = argument;
  struct driver *isolated = member->isolated;
  char earlier[MESSAGE_SIZE];
  memcpy(earlier, isolated->context.message, sizeof earlier);
  isolated->context.threads = context->threads;
  isolated->options.tolerance = batch->driver->options.tolerance;
  const ilium_status status = solve_group(member, group);
  if (status == ILIUM_OK)
    memcpy(isolated->context.message, earlier, sizeof earlier);
  else
    member->verdict =
        (ilium_verdict){status, member->verdict.backward_error, member->verdict.componentwise_error,
                        isolated->context.message};
  if (status == ILIUM_SINGULAR) member->isolated_status = status;
  const bool solved = status == ILIUM_OK || status == ILIUM_INACCURATE;
  member->errors = solved ? isolated->outcome.errors : (struct errors){NAN, NAN, NAN, NAN};
  for (int64_t k = 0; !solved && k < (int64_t)member->matrix.rows.n * group->count; ++k)
    FOR_SCALAR(member->matrix.scalar, scalar_write)(member->buffer, k, NAN * (1 + I));
  return escalate(context, member, status);
}

/* Copies the chosen members' rows from b to their buffers, or from those to x. */
static ilium_status move_rows(struct batch *batch, bool inward, int32_t count) {
  struct context *context = &batch->driver->context;
  const struct analysis *analysis = &batch->driver->analysis;
  const int64_t size = (int64_t)scalar_size(analysis->matrix.scalar);
  const int64_t pitch = analysis->matrix.rows.n * size;
  for (int32_t s = 0; s < batch->count; ++s) {
    struct member *member = &batch->members[s];
    if (!member->chosen) continue;
    const int64_t bytes = member->matrix.rows.n * size, top = member->first_row * size;
    if (inward) member->buffer = NEW(context, char, bytes *count);
    if (!member->buffer) return OUT_OF_MEMORY(context);
    const struct transfer in = {
        member->buffer, (char *)analysis->vectors.b + top, bytes, count, bytes, pitch, false};
    const struct transfer out = {
        (char *)analysis->vectors.x + top, member->buffer, bytes, count, pitch, bytes, false};
    TRY(ON(analysis->runtime.device, copy, inward ? &in : &out));
  }
  return ILIUM_OK;
}

ilium_status solve_alone(struct batch *batch, ilium_operation operation, int64_t first,
                         int32_t count) {
  ilium_status status = move_rows(batch, true, count);
  if (status == ILIUM_OK)
    status =
        for_chosen(batch, "solve", solve_member, &(struct column_range){operation, first, count});
  if (status == ILIUM_OK) status = move_rows(batch, false, count);
  release_buffers(batch);
  return status;
}

/* Whether the forest would factor the member cleanly with its isolated driver's tree and scales. */
static bool has_repair(const struct batch *batch, const struct member *member) {
  const struct driver *isolated = member->isolated;
  if (!isolated || member->isolated_status != ILIUM_OK || !isolated->factorization.usable)
    return false;
  const enum method own = isolated->analysis.method, forests = batch->driver->analysis.method;
  return member->was_doubtful &&
         (own == forests || (own == METHOD_CHOLESKY && forests != METHOD_LU)) &&
         report_is_clean(isolated, &isolated->factorization.report, member->matrix.rows.n);
}

ilium_status adopt_repairs(struct batch *batch) {
  for (int32_t s = 0; s < batch->count; ++s) {
    struct member *member = &batch->members[s];
    if (!has_repair(batch, member)) continue;
    TRY(part_copies(batch));
    struct tree tree = {0};
    TRY(copy_tree(&batch->driver->context, &member->isolated->analysis.tree, &tree));
    drop_tree(batch->driver);
    tree_free(&member->tree);
    member->tree = tree;
    member->repaired = true;
    member->delayed = member->isolated->analysis.delayed;
    member->unfit = false;
    join_scales(batch, member, &member->isolated->analysis.preparation);
    dismiss_isolated(member);
  }
  return ILIUM_OK;
}
