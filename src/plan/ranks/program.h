/* The task graph by which one rank factors its strips, in which messages are tasks too.
 *
 * All ranks list their tasks in one order, by front and then by block column, and a task waits only
 * for earlier ones. So no order of running what is ready can deadlock. The messages too follow one
 * order of all ranks', so they cannot even if each rank has only its earliest under way. Every
 * reuse of the arena is a dependency, and the updates of a strip keep their order, so results
 * repeat bit for bit. */
#ifndef ILIUM_PLAN_RANKS_PROGRAM_H
#define ILIUM_PLAN_RANKS_PROGRAM_H

#include "plan/ranks/share.h"

enum action_type {
  JOIN,     /* nothing but its dependencies */
  ASSEMBLE, /* the group exchanges the children's contributions to a front */
  COMPUTE,  /* a routine, on the device */
  SEND,
  RECEIVE,
  TO_HOST, /* a message, from a device that is not the host */
  TO_DEVICE,
  PACK, /* a factored diagonal block and its pivots, into a message */
  UNPACK,
  CLEAR,   /* part of the device's arena */
  DOWNLOAD /* finished factors for the sweeps, unless they have been on the host as messages */
};

/* A message is named by its block column and its side, plus this for a diagonal block. */
enum { DIAGONAL_BLOCK = 2, MESSAGE_KINDS = 4 };

struct action {
  enum action_type type;
  int32_t front;        /* among the share's */
  int32_t deadline;     /* COMPUTE: the block column that waits for it. The least is most urgent */
  bool can_wait;        /* COMPUTE: it is not on the way to the next panel */
  int32_t peer, name;   /* SEND and RECEIVE */
  int32_t view, side;   /* PACK and UNPACK: the block, and the side that it is to solve */
  int64_t offset, size; /* in the arena */
};

static inline bool is_message(const struct action *action) {
  return action->type == SEND || action->type == RECEIVE;
}

/* The sides of a diagonal block that the solve of a side reads, first .. end. */
struct sides {
  int first, end;
};

static inline struct sides sides_for_solve(enum method method, int side) {
  return method == METHOD_LU ? (struct sides){!side, 2 - side}
                             : (struct sides){LOWER, operand_sides(method)};
}

/* Operations are those of format/front.h. Their fronts are "views": descriptions of strips as the
 * fronts that they resemble, with the arena as both factors and workspace. */
struct program {
  struct task_graph graph;
  struct action *actions;   /* by task */
  struct routine *routines; /* by task */
  int32_t view_count, operation_count;
  struct front *views;
  struct operation *operations;
  struct block_job *block_jobs; /* by task, in place of the operations, for bands */
  int64_t action_capacity, routine_capacity, view_capacity, operation_capacity, block_job_capacity;
};

/* The caller frees the program, after a failure too. */
ilium_status program_build(struct context *context, const struct share *share,
                           const struct machine *machine, bool on_host, struct program *program);
void program_free(struct program *program);

/* The parts of program_build. The first appends a task that waits for another, or for NO_TASK. */
ilium_status program_add(struct context *context, struct program *program, struct action action,
                         int32_t after);
ilium_status program_list_bands(struct context *context, const struct share *share,
                                const struct machine *machine, struct program *program);

#endif
