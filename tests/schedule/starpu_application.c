/* Makes a test program an application that runs StarPU from start to end. */
#include <starpu.h>
#include <stdlib.h>

__attribute__((constructor)) static void start(void) {
  struct starpu_conf settings;
  starpu_conf_init(&settings);
  settings.ncpus = 2;
  if (starpu_init(&settings) != 0) abort();
}

__attribute__((destructor)) static void stop(void) { starpu_shutdown(); }
