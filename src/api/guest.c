#include "api/guest.h"

#include <omp.h>
#include <unistd.h>

/* GCC's OpenMP runtime hangs in a child of fork, whose pool of threads is gone. So a process other
 * than the one that loaded the library works on one thread. */
static pid_t loading_process;

__attribute__((constructor)) static void note_loading_process(void) { loading_process = getpid(); }

static _Thread_local fenv_t workers_environment;
static _Thread_local bool worker_is_masked;

static void mask(fenv_t *saved) {
  (void)feholdexcept(saved);
  (void)fesetround(FE_TONEAREST);
}

/* OpenMP's workers are the caller's too, and may have inherited its traps. */
static void mask_workers(int threads) {
#pragma omp parallel num_threads(threads)
  if (omp_get_thread_num() > 0 && !worker_is_masked) {
    mask(&workers_environment);
    worker_is_masked = true;
  }
}

/* A worker that was started during the call inherited the mask, in place of the caller's traps. */
static void unmask_workers(int threads, const fenv_t *callers) {
#pragma omp parallel num_threads(threads)
  if (omp_get_thread_num() > 0) {
    (void)fesetenv(worker_is_masked ? &workers_environment : callers);
    worker_is_masked = false;
  }
}

int visit_begin(struct visit *visit, int wanted_threads) {
  const int threads = getpid() != loading_process ? 1
                      : wanted_threads > 0        ? wanted_threads
                                                  : omp_get_max_threads();
  const bool unusual = fegetexcept() > 0 || fegetround() != FE_TONEAREST;
  visit->masked_threads = unusual && threads > 1 ? threads : 0;
  if (visit->masked_threads) mask_workers(threads);
  mask(&visit->environment);
  return threads;
}

void visit_end(const struct visit *visit) {
  if (visit->masked_threads) unmask_workers(visit->masked_threads, &visit->environment);
  (void)fesetenv(&visit->environment);
}
