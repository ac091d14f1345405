/* The CPU's executor, and the typed functions behind its table. */
#ifndef ILIUM_DEVICE_CPU_EXECUTOR_H
#define ILIUM_DEVICE_CPU_EXECUTOR_H

#include "device/backend.h"
#include "device/cpu/replay.h"
#include "device/cpu/tuning.h"
#include "factors/route.h"

/* What one thread owns. */
struct worker {
  _Alignas(64) struct factor_report report; /* of its own units */
  void *scratch;
};

struct executor {
  struct context *context;
  enum instructions instructions;

  /* These grow as needed, and serve any plan and any factors. */
  int worker_count;
  struct worker *workers;
  int64_t scratch_bytes; /* of each */
  struct replay replay;
  struct buffer {
    void *block;
    int64_t bytes;
  } work, interleaved; /* substitution's rows, and the solutions whose residuals are being found */

  /* For the loaded plan. */
  const struct schedule *schedule;
  int threads;
  float *fractions; /* by portion: the part of the operations that comes before its batch */
};

ilium_status reserve_workers(struct executor *executor, int count, int64_t scratch_bytes);
ilium_status reserve_buffer(struct executor *executor, struct buffer *buffer, int64_t bytes);
void release_workers(struct executor *executor);

static inline struct pattern rows_of(const struct matrix_tables *matrix) {
  return (struct pattern){matrix->n, (int64_t *)matrix->starts, (int32_t *)matrix->columns};
}

/* These three are as in struct backend. */
ilium_status cpu_load(struct executor *executor, const struct matrix_tables *matrix,
                      const struct schedule *schedule, const struct plan_tables *tables);
ilium_status cpu_start(struct executor *executor, const struct matrix_tables *matrix,
                       const struct plan_tables *tables);
ilium_status cpu_run(struct executor *executor, const struct plan_tables *tables, int32_t first,
                     int32_t end);

/* Puts the scaled entries in their places among cleared factors. Gives the largest. */
DECLARE_TYPED(double, cpu_place_entries, const struct context *context,
              const struct matrix_tables *matrix, const struct plan_tables *tables);

/* Runs one unit of a job, and gives the phase that its time belongs to. */
DECLARE_TYPED(enum phase, cpu_run_unit, enum instructions instructions,
              const struct plan_tables *tables, struct worker *worker, int32_t job, int32_t unit);

/* These are as in struct backend, and the first is for fronts. */
DECLARE_TYPED(ilium_status, cpu_substitute, struct executor *executor,
              const struct factor_tables *factors, struct orientation orientation, int32_t count,
              const void *b, void *x);
DECLARE_TYPED(ilium_status, cpu_residual, struct executor *executor,
              const struct matrix_tables *matrix, bool conjugated, int32_t count, const void *b,
              const void *x, void *r, double *weights, struct residual_norms *norms);
DECLARE_TYPED(void, cpu_skeletonize, const struct executor *executor,
              const struct skeleton_tables *tables);
DECLARE_TYPED(void, cpu_dot, const struct context *context, struct inner_product *product);
DECLARE_TYPED(void, cpu_combine, const struct context *context,
              const struct combination *combination);

/* For some rows of a matrix: the length of x, which may leave out the columns that they do not
 * reach, and the order of the whole. */
struct extent {
  int32_t columns, order;
};

/* As cpu_residual. The norms are zero at first, but for that of x, which is the whole vector's. */
DECLARE_TYPED(ilium_status, cpu_residual_of_rows, struct executor *executor,
              const struct matrix_tables *matrix, struct extent extent, bool conjugated,
              int32_t count, const void *b, const void *x, void *r, double *weights,
              struct residual_norms *norms);

/* The largest modulus, or a NaN if there is one. */
DECLARE_TYPED(double, cpu_largest_size, const void *vector, int64_t count);

#endif
