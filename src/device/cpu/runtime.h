/* A general task runtime in place of a device's own replay. It lives in a module that is loaded
 * when first wanted, so that the core links none. */
#ifndef ILIUM_DEVICE_CPU_RUNTIME_H
#define ILIUM_DEVICE_CPU_RUNTIME_H

#include "device/cpu/replay.h"

struct runtime_work {
  const struct schedule *schedule;
  int threads; /* the most units that may run at once */

  /* Runs on the runtime's threads, each time with a number below `threads` that is not in use. */
  unit_runner run;

  /* Runs on the caller's thread, as the work passes each portion. False stops the rest. */
  bool (*may_go_on)(void *argument, int32_t portion);
  void *argument;
};

struct task_runtime {
  /* Returns once no unit is running: with NULL, or with the reason why none could. */
  const char *(*run)(const struct runtime_work *work);
};

#endif
