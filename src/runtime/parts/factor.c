/* Replays all parts at once. The calling thread has the first, and alone hears the caller's
 * callback. The first failure stops the others. */
#include "runtime/parts/parts.h"

#include <pthread.h>
#include <time.h>

enum { NONE_FAILED = -1, NANOSECONDS_BETWEEN_POLLS = 50000000, NANOSECONDS = 1000000000 };

struct meeting {
  struct factors *whole;
  const struct replay_settings *settings;
  pthread_mutex_t lock;
  pthread_cond_t has_news;
  uint32_t ended; /* a bit for each part */
  int failed;
  ilium_status status;
};

struct worker {
  struct meeting *meeting;
  int index;
  struct factor_report report;
  pthread_t thread;
};

static struct resident_part *part_of(const struct worker *worker) {
  return &worker->meeting->whole->parts->each[worker->index];
}

static void note_end(struct meeting *meeting, int index, ilium_status status) {
  pthread_mutex_lock(&meeting->lock);
  meeting->ended |= 1U << index;
  if (status != ILIUM_OK && meeting->failed == NONE_FAILED) {
    meeting->failed = index;
    meeting->status = status;
  }
  pthread_cond_broadcast(&meeting->has_news);
  pthread_mutex_unlock(&meeting->lock);
}

/* The helpers' progress callback. */
static int has_failed(void *user, const char *phase, double fraction) {
  (void)phase, (void)fraction;
  struct meeting *meeting = user;
  pthread_mutex_lock(&meeting->lock);
  const bool failed = meeting->failed != NONE_FAILED;
  pthread_mutex_unlock(&meeting->lock);
  return failed;
}

/* Waits a while at most, and tells whether these parts have ended or any has failed. */
static bool has_heard(struct meeting *meeting, uint32_t awaited) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += NANOSECONDS_BETWEEN_POLLS;
  until =
      (struct timespec){until.tv_sec + until.tv_nsec / NANOSECONDS, until.tv_nsec % NANOSECONDS};
  pthread_mutex_lock(&meeting->lock);
  if ((awaited & ~meeting->ended) && meeting->failed == NONE_FAILED)
    (void)pthread_cond_timedwait(&meeting->has_news, &meeting->lock, &until);
  const bool heard = !(awaited & ~meeting->ended) || meeting->failed != NONE_FAILED;
  pthread_mutex_unlock(&meeting->lock);
  return heard;
}

static ilium_status await_parts(struct meeting *meeting, struct context *context,
                                uint32_t awaited) {
  while (!has_heard(meeting, awaited)) TRY(context_poll(context));
  return has_failed(meeting, NULL, 0) ? ILIUM_CANCELLED : ILIUM_OK;
}

static ilium_status receive(void *user, struct open_segment segment) {
  const struct worker *worker = user;
  const struct parts *parts = worker->meeting->whole->parts;
  const struct resident_part *part = part_of(worker);
  for (int source = parts->count - 1; source > worker->index; --source) {
    if (!has_addends(&part->inlet, source, segment)) continue;
    TRY(await_parts(worker->meeting, part->device->context, 1U << source));
    TRY(add_addends(parts, part, source, segment));
  }
  return ILIUM_OK;
}

static ilium_status replay_part(struct worker *worker) {
  struct resident_part *part = part_of(worker);
  const struct matrix_tables *matrix = &part->matrix.rows;
  part->plan.receiver = (struct receiver){receive, worker};
  if (part->values && part->values != matrix->values)
    TRY(device_copy(part->device, matrix->values, part->values,
                    matrix->entries * (int64_t)scalar_size(matrix->scalar)));
  TRY(resident_plan_replay(&part->plan, matrix, worker->meeting->settings, &part->factors,
                           &worker->report));
  return outbox_fill(part);
}

static void *work(void *argument) {
  struct worker *worker = argument;
  struct context *context = part_of(worker)->device->context;
  context->progress = has_failed;
  context->progress_user = worker->meeting;
  note_end(worker->meeting, worker->index, replay_part(worker));
  context->progress = NULL;
  return NULL;
}

/* The runtime's device picks each part's values from the whole matrix's. */
static ilium_status deal_values(const struct factors *whole, const struct matrix_tables *matrix,
                                const struct resident_part *part) {
  const struct device *device = whole->runtime.device;
  const struct matrix_tables picked = {.scalar = matrix->scalar,
                                       .entries = part->matrix.rows.entries,
                                       .sources = part->sources,
                                       .values = part->values ? whole->parts->gathered
                                                              : part->matrix.rows.values};
  TRY(ON(device, gather, &picked, matrix->values));
  if (!part->values) return ILIUM_OK;
  return device_copy(device, part->values, picked.values,
                     picked.entries * (int64_t)scalar_size(matrix->scalar));
}

static ilium_status start_worker(const struct matrix_tables *matrix, struct worker *worker) {
  const struct factors *whole = worker->meeting->whole;
  TRY(deal_values(whole, matrix, part_of(worker)));
  if (pthread_create(&worker->thread, NULL, work, worker) == 0) return ILIUM_OK;
  return FAIL(whole->runtime.device->context, ILIUM_RESOURCES,
              "no thread could be started for a device; raise the limit on threads, or use one "
              "device");
}

/* Workers from *first on have threads. A failure here counts as that of one part more. */
static ilium_status lead(struct meeting *meeting, const struct matrix_tables *matrix,
                         struct worker *workers, int *first) {
  const struct factors *whole = meeting->whole;
  const struct parts *parts = whole->parts;
  const bool has_own = parts->each[0].device == whole->runtime.device;
  for (; *first > has_own; --*first) TRY(start_worker(matrix, &workers[*first - 1]));
  if (has_own) TRY(deal_values(whole, matrix, &parts->each[0]));
  if (has_own) TRY(replay_part(&workers[0]));
  return await_parts(meeting, whole->runtime.device->context, (1U << parts->count) - 1 - has_own);
}

ilium_status parts_replay(struct factors *factors, const struct matrix_tables *matrix,
                          const struct replay_settings *settings, struct factor_report *report) {
  const int count = factors->parts->count;
  struct meeting meeting = {
      factors,     settings, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0,
      NONE_FAILED, ILIUM_OK};
  struct worker workers[MOST_DEVICES];
  for (int k = 0; k < MOST_DEVICES; ++k)
    workers[k] = (struct worker){.meeting = &meeting, .index = k};
  int first = count;
  note_end(&meeting, count, lead(&meeting, matrix, workers, &first));
  for (int k = first; k < count; ++k) (void)pthread_join(workers[k].thread, NULL);
  (void)pthread_cond_destroy(&meeting.has_news);
  (void)pthread_mutex_destroy(&meeting.lock);
  *report = (struct factor_report){0};
  for (int k = 0; k < count; ++k) join_report(report, &workers[k].report);
  if (meeting.failed == NONE_FAILED || meeting.failed == count) return meeting.status;
  return tell_failure(factors, part_of(&workers[meeting.failed]), meeting.status);
}
