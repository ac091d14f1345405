#include "backend/resident_blocks.h"

#define SHARE(array, count, field)                                                                 \
  holding_share(&resident->pattern_blocks, device, array,                                          \
                (int64_t)(count) * (int64_t)sizeof *(array), &resident->tables.field)

ilium_status resident_blocks_load(const struct device *device, ilium_scalar scalar,
                                  const struct sequence *sequence, const struct blocks *blocks,
                                  const struct plan *plan, struct resident_plan *resident) {
  const struct schedule *schedule = &plan->schedule;
  resident->tables = (struct plan_tables){.scalar = scalar,
                                          .method = METHOD_LU,
                                          .n = plan->n,
                                          .job_count = schedule->job_count,
                                          .portion_count = schedule->portion_count,
                                          .factor_size = plan->factor_size,
                                          .blocks = blocks};
  TRY(SHARE(sequence->rows, plan->n, rows));
  return SHARE(sequence->columns, plan->n, columns);
}
