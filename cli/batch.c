#include "batch.h"

#include "support/memory.h"
#include "support/numbers.h"
#include "support/types.h"

#include <string.h>

static ilium_status load_systems(struct context *context, const struct request *request,
                                 struct batch_files *batch) {
  const char *const *names = request->matrices.names;
  batch->problems = NEW_ZEROED(context, struct problem, request->matrices.count);
  batch->views = NEW(context, ilium_matrix, request->matrices.count);
  if (!batch->problems || !batch->views) return OUT_OF_MEMORY(context);
  batch->count = request->matrices.count;
  for (int s = 0; s < batch->count; s++) {
    struct request own = *request;
    own.operands[0] = names[s];
    own.sides = request->sides ? request->all_sides.names[s] : NULL;
    const ilium_status status = problem_load(context, &own, &batch->problems[s]);
    if (status == ILIUM_INVALID && s == 1 && batch->count == 2 && !request->sides) {
      const struct context cause = *context;
      context_set_message(context, "%s; and note that a right-hand side follows -b", cause.message);
    }
    TRY(status);
    batch->views[s] = batch->problems[s].matrix;
    if (batch->views[s].scalar != batch->views[0].scalar)
      return FAIL(context, ILIUM_INVALID,
                  "of %.300s and %.300s one is real and one complex; solve them apart", names[0],
                  names[s]);
  }
  return ILIUM_OK;
}

/* Copies one system's vectors to its rows of all systems', or back. */
static void copy_rows(const struct vectors *own, const struct vectors *all, int64_t top,
                      bool back) {
  const size_t size = scalar_size(all->scalar);
  for (int64_t k = 0; k < own->count; k++) {
    char *apart = (char *)own->values + k * own->n * size;
    char *together = (char *)all->values + (k * all->n + top) * size;
    memcpy(back ? apart : together, back ? together : apart, own->n * size);
  }
}

ilium_status batch_load(struct context *context, const struct request *request,
                        struct batch_files *batch, struct problem *whole) {
  TRY(load_systems(context, request, batch));
  struct vectors *sides = &whole->sides;
  sides->scalar = batch->views[0].scalar;
  const size_t size = scalar_size(sides->scalar);
  for (int s = 0; s < batch->count; s++) {
    whole->matrix.entries += batch->views[s].entries;
    sides->n += batch->views[s].n;
    sides->count = MAX(sides->count, batch->problems[s].sides.count);
  }
  char *values = memory_allocate(context, whole->matrix.entries, size);
  whole->matrix.values = values;
  sides->values = memory_zeroed(context, sides->n * sides->count, size);
  if (!values || !sides->values) return OUT_OF_MEMORY(context);
  for (int64_t s = 0, top = 0; s < batch->count; top += batch->views[s++].n) {
    const ilium_matrix *view = &batch->views[s];
    if (view->entries > 0) memcpy(values, view->values, view->entries * size);
    values += view->entries * size;
    copy_rows(&batch->problems[s].sides, sides, top, false);
  }
  return ILIUM_OK;
}

ilium_status batch_report(struct context *context, const struct request *request,
                          ilium_solver *solver, struct report *report) {
  if (!report->verdicts) report->verdicts = NEW(context, ilium_verdict, request->matrices.count);
  if (!report->verdicts) return OUT_OF_MEMORY(context);
  report->files = request->matrices.names;
  report->verdict_count =
      ilium_get_verdicts(solver, report->verdicts) == ILIUM_OK ? request->matrices.count : 0;
  return ILIUM_OK;
}

/* The system's sides are no longer needed, and have the shape of its solution. */
ilium_status batch_write(struct context *context, const struct request *request,
                         const struct batch_files *batch, const struct vectors *solution,
                         const struct report *report) {
  for (int64_t s = 0, top = 0; s < report->verdict_count; top += batch->views[s++].n) {
    struct problem *problem = &batch->problems[s];
    if (report->verdicts[s].status != ILIUM_OK) continue;
    copy_rows(&problem->sides, solution, top, true);
    if (problem->split) TRY(problem_join(context, &problem->sides));
    TRY(write_vectors(context, request->outputs.names[s], &problem->sides));
  }
  return ILIUM_OK;
}

void batch_files_free(struct batch_files *batch) {
  for (int s = 0; s < batch->count; s++) problem_free(&batch->problems[s]);
  memory_free(batch->problems);
  memory_free(batch->views);
}
