/* The steps of planning, in order, and what they hand each other. */
#ifndef ILIUM_PLAN_PLANNER_H
#define ILIUM_PLAN_PLANNER_H

#include "plan/blr/blr.h"

enum { NO_FRONT = -1 };

struct planner {
  struct context *context;
  const struct tree *tree;
  const struct machine *machine;
  const struct plan_request *request;
  ilium_scalar scalar;
  struct layout *layout;
  struct plan *plan;

  /* The roots are the children of one more front, which follows the others in plan->layout->fronts
   * and has no rows. These arrays are by front, and include it. */
  int32_t *subtree;     /* the root of the subtree that runs it in one unit, or NO_FRONT */
  int32_t *predecessor; /* a sibling that ends before its subtree starts, or NO_FRONT */
  bool *is_tiny;        /* it is in plan->tiny */

  struct task_graph graph;
  struct routine *task_routines; /* by task */
};

/* Sizes the fronts, places their panels in the factors, and links children to parents. */
ilium_status lay_out_fronts(struct planner *planner);

/* Fills plan->tiny and `is_tiny`. */
ilium_status choose_tiny_subtrees(struct planner *planner);

/* Fills `subtree`. The second does it for any time of each front, which becomes its subtree's. */
ilium_status choose_subtrees(struct planner *planner);
void group_subtrees(const struct layout *layout, const struct machine *machine, double *time,
                    int32_t *subtree);

/* Places everything that lives in the workspace, and fills `predecessor`. */
ilium_status lay_out_workspace(struct planner *planner);

int64_t contribution_size(const struct planner *planner, const struct front *front);

/* The scalars that the workspace should keep to: on any machine, and for the room that it has. */
double workspace_budget(const struct planner *planner);
double workspace_room(const struct planner *planner);

/* Fills plan->segments, and moves the panels into them if the machine has no room for all. */
ilium_status cut_segments(struct planner *planner);

/* Once the plan has its schedule. */
void find_segment_batches(struct plan *plan);

/* Fills plan->operations, `graph` and `task_routines`. */
ilium_status list_tasks(struct planner *planner);

/* Fills the graph's labels, if the scheduler will read them. */
ilium_status label_tasks(struct planner *planner);

/* For fronts whose operations are listed elsewhere. The first adds one of front f's, to wait for
 * the tasks `after`. The second makes the latest task wait for f's children. */
ilium_status list_operation(struct lister *lister, int32_t f, struct operation operation,
                            struct task task, const int32_t after[2]);
ilium_status depend_on_children(struct lister *lister, int32_t f);

/* The size and the estimated times of an operation, as a task that follows no other. */
struct task estimate_operation(const struct planner *planner, const struct operation *operation);

/* For a pass over the fronts. */
static inline int planner_threads(const struct planner *planner) {
  enum { STEPS_PER_FRONT = 16 };
  return context_threads_for(planner->context,
                             STEPS_PER_FRONT * (int64_t)planner->layout->front_count);
}

static inline bool pauses_before(const struct planner *planner, int32_t f) {
  return planner->request->pauses && planner->request->pauses[f];
}

static inline bool front_is_small(const struct tiling *tiling, const struct front *front) {
  return front->pivots + border_size(front) <= tiling->small_front;
}

#endif
