/* What the modules of task runtimes share: running one unit on a thread that is the runtime's. */
#ifndef ILIUM_RUNTIME_WORKFORCE_H
#define ILIUM_RUNTIME_WORKFORCE_H

#include "device/cpu/runtime.h"

#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>

struct workforce {
  const struct runtime_work *work;
  atomic_bool stopped;
  fenv_t callers;

  /* The numbers of threads that are not in use. The runtime may have more workers than that. */
  pthread_mutex_t lock;
  pthread_cond_t returned;
  int *free_threads, free_count;
};

/* False means no memory. Either way the caller frees `free_threads`. */
static inline bool workforce_open(const struct runtime_work *work, struct workforce *force) {
  *force = (struct workforce){.work = work,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .returned = PTHREAD_COND_INITIALIZER,
                              .free_threads = calloc(work->threads, sizeof(int))};
  (void)fegetenv(&force->callers);
  for (; force->free_threads && force->free_count < work->threads; ++force->free_count)
    force->free_threads[force->free_count] = force->free_count;
  return force->free_threads;
}

/* It computes as the caller's thread does. Once a unit has failed, the others do nothing. */
static inline void workforce_run(struct workforce *force, struct unit unit) {
  if (force->stopped) return;
  pthread_mutex_lock(&force->lock);
  while (force->free_count == 0) pthread_cond_wait(&force->returned, &force->lock);
  const int thread = force->free_threads[--force->free_count];
  pthread_mutex_unlock(&force->lock);

  fenv_t own;
  (void)fegetenv(&own);
  (void)fesetenv(&force->callers);
  if (!force->stopped && !force->work->run(force->work->argument, thread, unit))
    force->stopped = true;
  (void)fesetenv(&own);

  pthread_mutex_lock(&force->lock);
  force->free_threads[force->free_count++] = thread;
  pthread_cond_signal(&force->returned);
  pthread_mutex_unlock(&force->lock);
}

/* Only on the caller's thread. */
static inline void workforce_report(struct workforce *force, int32_t portion) {
  if (!force->stopped && !force->work->may_go_on(force->work->argument, portion))
    force->stopped = true;
}

#endif
