#include "support/guest.h"

#include "support/cores.h"

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* GCC's OpenMP runtime hangs in a child of fork, whose pool of threads is gone. So threads are for
 * the one process in which the runtime is known to have been loaded, and others work on one. */
static pid_t threaded_process;

/* The kernel's flag PF_FORKNOEXEC, in the seventh field after the program's name. */
static bool is_child_of_fork(void) {
  enum { FLAGS_FIELD = 7, FORKED_WITHOUT_EXEC = 0x40 };
  char line[256] = "";
  FILE *file = fopen("/proc/self/stat", "re");
  if (!file) return false;
  const char *field = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  (void)fclose(file);
  for (int k = 0; field && k < FLAGS_FIELD; ++k) field = strchr(field + 1, ' ');
  return field && strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

static const struct link_map *library_of(const void *address) {
  Dl_info unused;
  void *library = NULL;
  return dladdr1(address, &unused, &library, RTLD_DL_LINKMAP) ? library : NULL;
}

/* The loader lists libraries as they came, and those that one needs after it. */
static bool brought_openmp_along(void) {
  const struct link_map *openmp = library_of((const void *)omp_get_max_threads);
  const struct link_map *later = library_of(&threaded_process);
  while (later && later != openmp) later = later->l_next;
  return later != NULL;
}

__attribute__((constructor)) static void note_loading_process(void) {
  if (!is_child_of_fork() || brought_openmp_along()) threaded_process = getpid();
}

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

bool environment_is_unusual(void) { return fegetexcept() > 0 || fegetround() != FE_TONEAREST; }

int visit_begin(struct visit *visit, int wanted_threads) {
  const int threads = getpid() != threaded_process ? 1
                      : wanted_threads > 0         ? wanted_threads
                                                   : cores_available();
  visit->masked_threads = environment_is_unusual() && threads > 1 ? threads : 0;
  if (visit->masked_threads) mask_workers(threads);
  mask(&visit->environment);
  return threads;
}

void visit_end(const struct visit *visit) {
  if (visit->masked_threads) unmask_workers(visit->masked_threads, &visit->environment);
  (void)fesetenv(&visit->environment);
}
