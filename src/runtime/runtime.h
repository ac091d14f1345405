/* Who computes and holds factors: one device, several of one process, or those of several ranks. */
#ifndef ILIUM_RUNTIME_RUNTIME_H
#define ILIUM_RUNTIME_RUNTIME_H

#include "device/device.h"

struct pivots;

/* What runs a replay's tasks. It follows the option `executor`. */
enum executor_choice { EXECUTOR_NATIVE, EXECUTOR_STARPU, EXECUTOR_PARSEC };

/* What may differ between factorizations by one plan. */
struct replay_settings {
  struct pivot_rules rules;
  double compression;      /* the tolerance, for a plan that compresses */
  int executor;            /* an executor_choice */
  const char *trace;       /* a file, or empty */
  double entry_limit;      /* as in struct plan_tables */
  enum compression format; /* of the compression */
  bool inspects;           /* as in struct plan_tables, for a plan on one GPU */
};

/* Of a plan and its factors. Over ranks or parts they are sums, up to `forecast_bytes`, and then
 * maxima. */
struct plan_figures {
  double ranks, factor_bytes, overflow_bytes, workspace_bytes, fronts, tasks, batches, launches;
  double performed_flops, sent_bytes, cards, cpu_factor_bytes;
  double forecast_bytes, peak_host_bytes, peak_device_bytes;
};

enum device_choice { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU, DEVICE_HYBRID };
enum transport_choice { TRANSPORT_AUTO, TRANSPORT_HOST, TRANSPORT_DEVICE, TRANSPORT_NCCL };

/* The options of these names, which settle how ranks work together. */
struct team_choices {
  int device, transport, mapping;
};

/* Other ranks, which share the factors with this one (runtime/mpi). Each function but the last
 * two stands for its namesake here. */
struct peers {
  int count;
  const struct device *device; /* this rank's own, once placed */
  struct crew *crew;           /* the same ranks, for a dissection */
  const struct device
      *slices; /* the same again if each has its rows, and NULL if this one has all */

  ilium_status (*place)(struct peers *peers, struct team_choices choices);
  ilium_status (*plan)(struct peers *peers, const struct plan_request *request,
                       const struct layout *layout, bool *compresses);
  ilium_status (*factor)(struct peers *peers, const struct matrix_tables *matrix,
                         const struct replay_settings *settings,
                         const struct factor_tables *factors, struct factor_report *report);
  ilium_status (*substitute)(struct peers *peers, const struct factor_tables *factors,
                             struct orientation orientation, int32_t count, const void *b, void *x);
  ilium_status (*fetch_pivots)(struct peers *peers, const struct pivots *pivots);
  void (*measure)(struct peers *peers, struct plan_figures *figures);

  /* Starts or ends a step without commands, for which the context has the threads of the ranks that
   * sleep beside this one. */
  void (*lend_cores)(struct peers *peers, bool starts);

  /* Says that an analysis has read all that it needs of its view. */
  void (*drop_view)(struct peers *peers);
};

/* Another device of this process. It has a context of its own, since it works on its own thread. */
struct helper {
  struct context context;
  struct device device;
};

struct runtime {
  const struct device *device; /* which has the matrix and the vectors */
  struct peers *peers;         /* NULL on one rank */
  struct helper *helpers;      /* the later devices of a request's owners */
  int helper_count;
};

/* Gives the helpers this call's limits. The CPU leaves a thread to each card. */
void runtime_brief_helpers(const struct runtime *runtime);

/* The device that holds this rank's factors. */
static inline const struct device *runtime_holder(const struct runtime *runtime) {
  return runtime->peers ? runtime->peers->device : runtime->device;
}

/* The device's machine, to be driven by this strategy and priority. */
static inline void describe_machine(const struct device *device, ilium_scalar scalar,
                                    struct capacity driven, struct machine *machine) {
  ON(device, describe, scalar, machine);
  machine->capacity.strategy = driven.strategy;
  machine->capacity.priority = driven.priority;
  /* A baseline aggregates nothing, so no subtree becomes one task. */
  if (driven.strategy != STRATEGY_BATCH) machine->longest_subtree = 0;
}

#endif
