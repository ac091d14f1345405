/* General task runtimes, in place of a device's own replay. */
#ifndef ILIUM_RUNTIME_TASKS_H
#define ILIUM_RUNTIME_TASKS_H

#include "runtime/runtime.h"

/* Loads the module of an executor_choice. The native executor's runtime is NULL. */
ilium_status find_task_runtime(struct context *context, int executor,
                               const struct task_runtime **runtime);

/* As `run` in struct backend, for a GPU, in the order that tables->runtime chooses. It waits for
 * the work, and adds to the count of launches. */
ilium_status run_tasks_on_gpu(const struct device *device, const struct schedule *schedule,
                              const struct plan_tables *tables, int32_t first, int32_t end,
                              int32_t *launches);

#endif
