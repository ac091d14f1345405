/* What a call must do to be a good guest in the caller's process, and undo on leaving. */
#ifndef ILIUM_SUPPORT_GUEST_H
#define ILIUM_SUPPORT_GUEST_H

#include <fenv.h>
#include <stdbool.h>

struct visit {
  fenv_t environment;
  int masked_threads;
};

/* Whether this thread has floating-point traps on, or rounds in another way than to nearest. */
bool environment_is_unusual(void);

/* Masks floating-point traps and rounds to nearest. Gives the threads to use, from the option's. */
int visit_begin(struct visit *visit, int wanted_threads);
void visit_end(const struct visit *visit);

#endif
