/* The threads of a dissection, and the scratch memory that each keeps from task to task.
 *
 * A workspace is a stack: a task gives back what it took before it ends. A thread that waits runs
 * other tasks to their end, so their takes nest within its own. */
#ifndef ILIUM_ORDER_DISSECTION_TEAM_H
#define ILIUM_ORDER_DISSECTION_TEAM_H

#include "support/context.h"

enum { WORKSPACE_BLOCKS = 160 };

struct workspace_mark {
  int block;
  int64_t used;
};

struct workspace {
  _Alignas(64) struct team *team;
  struct workspace_mark top;
  char *blocks[WORKSPACE_BLOCKS];
  int64_t sizes[WORKSPACE_BLOCKS];
};

struct team {
  struct context *context;
  int size;
  struct workspace *workspaces;
  atomic_bool failed; /* a take was refused or the caller cancelled, and every task is to give up */
  bool cancelled;     /* which only the calling thread finds out, and sets */
};

ilium_status team_create(struct context *context, int size, struct team *team);
void team_free(struct team *team);

/* The calling thread's, inside a parallel region of at most team->size threads. */
struct workspace *team_workspace(struct team *team);

/* An uninitialized array. Test has_failed before using it. */
#define TAKE(workspace, type, count)                                                               \
  ((type *)workspace_take(workspace, (int64_t)(count) * (int64_t)sizeof(type)))

void *workspace_take(struct workspace *workspace, int64_t bytes);

static inline bool has_failed(const struct workspace *workspace) {
  return atomic_load_explicit(&workspace->team->failed, memory_order_relaxed);
}

/* As has_failed, after the calling thread has let the caller cancel. */
bool must_stop(const struct workspace *workspace);

/* Runs job(its thread's workspace, argument, i) for each i below count, on any idle threads, and
 * gives back what each took. False if the team has failed. */
typedef void team_job(struct workspace *workspace, void *argument, int index);
bool team_run(struct workspace *workspace, int count, team_job *job, void *argument);

#endif
