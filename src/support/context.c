#include "support/context.h"

#include "support/numbers.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

/* Waking a thread costs tens of microseconds, which is about this many simple steps. */
enum { STEPS_PER_THREAD = 1 << 15 };

static const double SECONDS_BETWEEN_POLLS = 0.1;

void context_set_message(struct context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(context->message, sizeof context->message, format, arguments);
  va_end(arguments);
}

ilium_status context_progress(struct context *context, const char *phase, double fraction) {
  if (!context->progress) return ILIUM_OK;
  context->told_phase = phase;
  context->told_fraction = fraction;
  context->told_at = seconds_now();
  if (!context->progress(context->progress_user, phase, fraction)) return ILIUM_OK;
  return FAIL(context, ILIUM_CANCELLED, "the progress callback cancelled the %s phase", phase);
}

ilium_status context_poll(struct context *context) {
  if (!context->progress || seconds_now() < context->told_at + SECONDS_BETWEEN_POLLS)
    return ILIUM_OK;
  return context_progress(context, context->told_phase ? context->told_phase : "analyze",
                          context->told_fraction);
}

/* One or all: GCC's OpenMP ends the threads that a smaller team leaves over, and has to start them
 * anew for the next. */
int context_threads_for(const struct context *context, int64_t work) {
  const int64_t useful = MIN(1 + work / STEPS_PER_THREAD, context->threads);
  return useful * useful < context->threads ? 1 : context->threads;
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
