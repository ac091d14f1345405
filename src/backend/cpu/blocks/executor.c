#include "backend/cpu/blocks/blocks.h"
#include "backend/cpu/blocks/lean.h"
#include "support/memory.h"

ilium_status cpu_blocks_load(struct executor *executor, const struct matrix_tables *matrix,
                             const struct plan_tables *tables) {
  (void)matrix;
  executor->workers = NEW_ZEROED(executor->context, struct worker, 1);
  if (!executor->workers) return OUT_OF_MEMORY(executor->context);
  executor->worker_count = 1;
  for (int32_t k = 0; k < tables->n; ++k) tables->sources[k] = k;
  return ILIUM_OK;
}

double cpu_blocks_place_entries(const struct context *context, const struct matrix_tables *matrix,
                                const struct plan_tables *tables) {
  (void)context;
  return FOR_SCALAR(tables->scalar, lean_place_entries)(matrix, tables);
}

enum phase cpu_blocks_run_unit(const struct plan_tables *tables, struct worker *worker, int32_t job,
                               int32_t unit) {
  (void)job, (void)unit;
  FOR_SCALAR(tables->scalar, lean_factor)(tables, &worker->report);
  return PHASE_PANEL;
}
