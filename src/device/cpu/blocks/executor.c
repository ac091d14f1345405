#include "device/cpu/blocks/blocks.h"
#include "device/cpu/blocks/lean.h"

void cpu_blocks_load(const struct matrix_tables *matrix, const struct plan_tables *tables) {
  const struct factor_tables *factors = &tables->factors;
  for (int32_t k = 0; k < factors->n; ++k) factors->sources[k] = k;
  for (int32_t i = 0; i < matrix->n && !is_lean(factors->blocks); ++i)
    for (int64_t e = matrix->starts[i]; e < matrix->starts[i + 1]; ++e)
      tables->destinations[e] = grid_destination(&factors->blocks->grid, factors->row_position[i],
                                                 factors->column_position[matrix->columns[e]]);
}

double cpu_blocks_place_entries(const struct context *context, const struct matrix_tables *matrix,
                                const struct plan_tables *tables) {
  return is_lean(tables->factors.blocks)
             ? FOR_SCALAR(tables->factors.scalar, lean_place_entries)(matrix, tables)
             : FOR_SCALAR(tables->factors.scalar, cpu_place_entries)(context, matrix, tables);
}

enum phase cpu_blocks_run_unit(enum instructions instructions, const struct plan_tables *tables,
                               struct worker *worker, int32_t job, int32_t unit) {
  if (!is_lean(tables->factors.blocks))
    return FOR_SCALAR(tables->factors.scalar, grid_run_unit)(instructions, tables, worker, job,
                                                             unit);
  if (!is_overgrown(tables->report, tables->entry_limit))
    FOR_SCALAR(tables->factors.scalar, lean_factor)(tables, &worker->report);
  return PHASE_PANEL;
}
