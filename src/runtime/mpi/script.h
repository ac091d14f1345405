/* All moves within the device's memory that a rank's spread fronts need. They are listed once and
 * stay on the device, so a factorization only launches them. */
#ifndef ILIUM_RUNTIME_MPI_SCRIPT_H
#define ILIUM_RUNTIME_MPI_SCRIPT_H

#include "device/device.h"
#include "plan/ranks/program.h"

struct member;

/* Some consecutive moves, or turns. */
struct passage {
  int64_t first, end;
};

/* One message each way of an assembly, of which either may be empty. Each way has two buffers,
 * which alternate. */
struct turn {
  struct leg {
    int32_t peer;
    int64_t length;
    struct passage moves; /* that pack it, or unpack it */
  } leaving, arriving;
};

struct script {
  struct passage clearing, placing; /* the moves that start the panels from the matrix */
  struct passage *passages;         /* by task: its moves, or an ASSEMBLE's turns */
  struct turn *turns;
  int64_t turn_capacity;

  /* Moves point into `places`, which the device has too. */
  int64_t move_count, place_count;
  struct move *moves, *device_moves;
  int32_t *places, *device_places;
  bool is_written; /* for where the forest's contributions are now */
};

/* For a top that has its arena. It lists the passages and the turns, and makes room for the rest.
 * The caller frees the script, after a failure too. */
ilium_status script_allocate(struct member *member);
void script_free(struct script *script);

/* Once the forest has been factored. It allocates nothing. */
ilium_status script_write(struct member *member);

/* An LDLᵀ's message with a diagonal block ends with its pairs. Moves take whole floats, so those
 * bytes are left to a copy. */
struct transfer pairs_in_transit(const struct member *member, const struct action *action);

#endif
