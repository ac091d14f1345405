/* The CPU executor's steps for the `blocks` layout, where they differ from those for fronts. */
#ifndef ILIUM_BACKEND_CPU_BLOCKS_BLOCKS_H
#define ILIUM_BACKEND_CPU_BLOCKS_BLOCKS_H

#include "backend/cpu/executor.h"
#include "layout/blocks/blocks.h"

/* Fills the tables that are left to an executor, and gives each worker its scratch space. */
ilium_status cpu_blocks_load(struct executor *executor, const struct matrix_tables *matrix,
                             const struct plan_tables *tables);

/* As cpu_place_entries and cpu_run_unit. */
double cpu_blocks_place_entries(const struct context *context, const struct matrix_tables *matrix,
                                const struct plan_tables *tables);
enum phase cpu_blocks_run_unit(const struct plan_tables *tables, struct worker *worker, int32_t job,
                               int32_t unit);

/* As `substitute` in struct backend. It works in the plan's workspace. */
DECLARE_TYPED(void, blocks_substitute, const struct plan_tables *tables,
              struct orientation orientation, int32_t count, const void *b, void *x);

#endif
