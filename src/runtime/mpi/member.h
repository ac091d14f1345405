/* What one rank holds and does. The leader runs an ordinary solver, which has the matrix's pattern,
 * chooses the pivots' order and judges the results. For all that touches the factors it gives a
 * command, which every rank carries out, itself included.
 *
 * A rank "holds" some consecutive rows of the matrix and of each vector: its slice, or under
 * ilium_mpi_lead all of them on the leader. It "owns" the pivots of its forest and of its diagonal
 * blocks. Entries and vectors travel straight between their holders and their owners. */
#ifndef ILIUM_RUNTIME_MPI_MEMBER_H
#define ILIUM_RUNTIME_MPI_MEMBER_H

#include "factors/pivots.h"
#include "order/dissection/crew.h"
#include "plan/ranks/scheduler.h"
#include "plan/ranks/stream.h"
#include "runtime/mpi/mailbox.h"
#include "runtime/mpi/nccl.h"
#include "runtime/mpi/script.h"
#include "runtime/mpi/slices.h"
#include "runtime/mpi/timeline.h"
#include "runtime/resident_matrix.h"
#include "runtime/resident_plan.h"

enum command_kind {
  DO_PLACE,
  DO_LOAD,
  DO_FACTOR,
  DO_SUBSTITUTE,
  DO_MEASURE,
  DO_FETCH_PIVOTS,
  DO_SLICES,
  DO_AGREE,
  DO_DISMISS
};

/* What the leader's callback last heard. */
struct milestone {
  bool listens; /* some rank has a callback */
  int phase;
  double fraction;
};

enum { BY_ROWS, BY_COLUMNS };

/* Each kind reads what it needs. */
struct command {
  enum command_kind kind;
  int threads;
  struct milestone milestone;
  struct team_choices choices;
  struct capacity driven; /* its strategy and priority */
  struct rates rates;
  ilium_scalar scalar; /* of the panels */
  bool compresses, has_slices, has_one_order;
  enum method method;
  int32_t n, front_count;
  int64_t border_count, device_limit;
  struct blocks blocks; /* the leader's, whose counts alone are of use to the others */
  struct pivot_rules rules;
  double compression;
  enum compression format;
  bool traces;
  struct orientation orientation;
  int32_t count;
  const double *scales[2]; /* these three are addresses for own_part */
  const void *b;
  void *x;
  uint64_t arrays_in_use; /* as in struct slices */
  struct slice_command slices;
};

/* The subtrees, as an ordinary problem whose matrix is scaled already. */
struct forest {
  struct matrix matrix;
  double *ones;
  struct resident_matrix resident_matrix;
  struct resident_plan plan;
  struct factors factors;
  bool compresses;
};

enum { BUFFERS = 4 };

/* The spread fronts, or the bands. They are assembled and factored on the device, and swept on the
 * host, which has a second arena. Where the device is the host, the two share their arrays. */
struct top {
  struct plan_tables host, device;
  struct holding tables, numbers;
  struct job *jobs;
  struct blocks device_blocks;
  uint8_t *likely_pairs;
  int64_t *destinations; /* in the arena, by entry */
  char *device_values;
  struct script script;
  struct stream stream;  /* room to list it */
  char *arena, *records; /* on the host; the second has the pivots and the report */
  char *device_records;
  int64_t record_bytes;
  struct live_batch *batch; /* on the device */
  int64_t buffer_size;      /* of each of the BUFFERS past the arena */
  MPI_Request *requests;
  int32_t *request_tasks;
  int32_t *open_pieces; /* by task */
  int *completed;
  MPI_Status *arrivals;
};

/* Room for substitution. */
struct sweep_room {
  int32_t width;
  char *held, *owned; /* packets */
  char *forest, *sums, *known, *scratch;
  void *device_forest;
  struct holding blocks;
};

enum { NOT_DEALT = -1 };

/* The way of the entries from their holders to their owners, which deal.c explains. */
struct dealing {
  int32_t *slots;                  /* by entry that the rank holds, or NOT_DEALT */
  int32_t *first_rows;             /* by round */
  int32_t *list_starts, *arrivals; /* by round and list: where it leaves, and how much comes */
  int64_t round_count, largest_round;
  char *buffers;
  MPI_Request *requests; /* by buffer, direction and list */
};

/* The way of a vector's rows between their holders and their owners. A packet has them by the rank
 * at the other end, and then in their own order. */
struct vector_way {
  int32_t *held_places, *owned_places; /* in the holder's packet, and in the owner's */
  int64_t *held_starts, *owned_starts; /* by rank, and one more */
};

/* All that follows from one DO_LOAD. */
struct load {
  struct share share;
  struct program program;
  struct forest forest;
  struct top top;
  struct dealing dealing;
  struct vector_way ways[2]; /* by rows, and by columns unless they have the same order */
  struct sweep_room room;
  int64_t entries[2]; /* of the forest, and of the top */
  char *values;
  int32_t *owned;     /* positions of the whole tree */
  int32_t *owned_top; /* those past the forest's pivots, as the top's */
  int32_t owned_count, held_count;
  bool has_numbers;
  bool has_stopped;            /* the latest factorization, at a pivot that Cholesky cannot take */
  int64_t sent_bytes, batches; /* in the latest factorization's program */
};

/* The arguments of the call that the leader is in. Each command has those that it needs. */
struct call {
  const struct plan_request *request;
  const struct layout *layout;
  const struct matrix_tables *matrix;
  const struct pivots *pivots;
  struct factor_report *report;
  const char *trace;
  struct plan_figures *figures;
  bool compresses; /* some rank does */
};

/* The rank's own callback, or NULL. */
struct listener {
  ilium_progress progress;
  void *user;
  bool on_any_rank;
  double later_share; /* of the phase, which follows the step that is reporting */
};

struct member {
  struct peers peers; /* first, so that a pointer to it is to the member */
  struct call call;
  struct team team;
  struct crew crew;
  struct mailbox mailbox;
  struct context *context;
  struct device device;
  struct machine machine;
  int mapping; /* the option, as it was at the analysis */
  bool sends_from_device;
  struct nccl *nccl;             /* NULL where MPI carries the tiles */
  bool may_borrow, has_borrowed; /* the lenders' cores: in this call, and since the last command */
  bool is_obeying;               /* a command or an errand is under way */
  struct listener listener;
  struct slices slices;
  void *view[3]; /* on the leader: the caller's arrays, until its solver has read them */
  struct load load;
  struct timeline timeline;
};

static inline bool is_leader(const struct member *member) { return member->team.rank == LEADER; }

static inline int64_t bytes_of(const struct member *member, int64_t scalars) {
  return scalars * (int64_t)scalar_size(member->load.share.scalar);
}

static inline const struct vector_way *way_of(const struct load *load, int by) {
  return &load->ways[load->ways[by].held_places ? by : BY_ROWS];
}

static inline int64_t buffer_length(const struct member *member, const struct spread_front *front) {
  return contribution_room(member->device.backend->on_host, front);
}

/* The offset of a turn's buffer, as if in the arena. */
static inline int64_t buffer_for(const struct member *member, int64_t turn, bool leaves) {
  return member->load.share.arena_size + (turn % 2 * 2 + leaves) * member->load.top.buffer_size;
}

static inline char *on_device(const struct member *member, int64_t offset) {
  return (char *)member->load.top.device.factors.panels + bytes_of(member, offset);
}

static inline char *on_host(const struct member *member, int64_t offset) {
  return member->load.top.arena + bytes_of(member, offset);
}

/* Where the transport takes a message from, or leaves it. */
static inline char *in_transit(const struct member *member, int64_t offset) {
  return (member->sends_from_device ? on_device : on_host)(member, offset);
}

/* Without help from the kernel or the network, MPI moves only a little of each message whenever
 * both ends call it. So a strip travels as several messages, side by side. */
enum { PIECE_SIZE = 96 << 10, MOST_PIECES = 48 };

static inline int pieces_of(const struct member *member, const struct action *action) {
  if (!is_message(action)) return 0;
  if (member->sends_from_device) return 1;
  return (int)MIN(bytes_of(member, action->size) / PIECE_SIZE + 1, MOST_PIECES);
}

/* commands.c */

/* Both are collective. The context outlives the member. A rank that has none gives NULL, and all
 * fail. On failure *created is NULL. */
ilium_status member_create(struct context *context, MPI_Comm communicator, struct member **created);
void member_destroy(struct member *member);

/* The other ranks obey the leader's solver until it dismisses them. Both give all ranks the
 * leader's status and message. */
ilium_status member_serve(struct member *member);
ilium_status member_dismiss(struct member *member, ilium_status status);

/* Makes a call of the solver on the leader, with the others serving it. The phase is NULL for a
 * call that reports none. */
#define LEAD(member, phase, call)                                                                  \
  (member_begin(member, phase),                                                                    \
   is_leader(member) ? member_dismiss(member, call) : member_serve(member))

void member_begin(struct member *member, const char *phase);
ilium_status member_give(struct member *member, struct call call, struct command command);

/* The leader, between commands, ends an alarm, and learns its reason. */
ilium_status member_settle(struct member *member);

/* crew.c */
struct crew crew_of(const struct team *team);
void run_errand(struct member *member, int giver);

/* progress.c. The first is collective. The leader sends its milestone with each command, and the
 * others follow it. */
void progress_set(struct member *member, ilium_progress progress, void *user);
void progress_begin(struct member *member, const char *phase);
struct milestone progress_milestone(struct member *member);
void progress_follow(struct member *member, struct milestone milestone);

/* The commands. Each gives all ranks one status. */

ilium_status member_load(struct member *member, const struct command *command);
ilium_status member_factor(struct member *member, const struct command *command);
ilium_status member_substitute(struct member *member, const struct command *command);
ilium_status member_fetch_pivots(struct member *member);
void member_measure(struct member *member);

/* Their parts. */

/* Plans and loads the forest, unless it has been. */
ilium_status plan_forest(struct member *member);

void load_free(struct load *load);
void sweep_room_free(struct sweep_room *room);

/* deal.c */

/* The rows that the rank holds. `whole` is the leader's matrix. */
struct matrix_tables own_rows(const struct member *member, const struct matrix_tables *whole);

/* Turns the rank's part of a vector into one by the columns of those rows, which lasts until the
 * next call. It is collective, as the two below are. */
ilium_status reach_columns(struct member *member, const void *own, int64_t size, void *address);

struct dealer {
  const struct assignment *assignment;
  struct matrix_tables rows;
  const int32_t *row_position, *column_position;
};

/* The second gives each rank `size` bytes, at most a scalar's, for each entry that it owns. `fill`
 * writes them to the slots of the rows first .. end among those that it holds. */
typedef void (*deal_fill)(const struct member *member, int32_t first, int32_t end, void *round,
                          void *argument);
ilium_status plan_dealing(struct member *member, const struct dealer *dealer);
void deal(struct member *member, void *own, int64_t size, deal_fill fill, void *argument);
void dealing_free(struct dealing *dealing);

/* ways.c. From the leader's unknowns by position, it finds the way, and the positions of the rank's
 * rows. It is collective, and the caller frees the positions. */
ilium_status find_way(struct member *member, const struct assignment *assignment,
                      const int32_t *unknowns, struct vector_way *way, int32_t **positions);
void way_free(struct vector_way *way);

/* top.c */
ilium_status top_load(struct member *member, const struct tree *tree);
ilium_status top_allocate(struct member *member);
int64_t top_bytes(const struct member *member); /* of each arena, with its buffers */
void top_free(struct top *top);

/* Room on the device for an array that the host will write, or the array itself. */
ilium_status top_mirror(struct member *member, struct holding *holding, void *array, int64_t bytes,
                        void *address);

/* Runs the program to its end whatever fails, but computes nothing after any rank's failure.
 * `status` may be one already, and `done` is the part of the factorization that came before. */
ilium_status run_program(struct member *member, struct scheduler *scheduler, ilium_status status,
                         double done);

/* mover.c. After a failure a mover does nothing, and keeps the status. */
struct mover {
  struct member *member;
  ilium_status status;
};

/* Both take some of the script's moves. */
void mover_run(struct mover *mover, struct passage moves);
void mover_run_as(struct mover *mover, ilium_scalar scalar, struct passage moves);

void mover_copy(struct mover *mover, void *to, const void *from,
                int64_t bytes); /* unless the same */
void mover_finish(struct mover *mover);

/* Adds the children's contributions to a spread front, with the rest of its group. */
void assemble_front(struct mover *mover, const struct spread_front *front, struct passage turns);

struct scaled_rows {
  struct matrix_tables matrix;
  const double *row_scale, *column_scale;
  double largest; /* of the entries that have been dealt */
};

/* A deal_fill with the values of such rows. */
DECLARE_TYPED(void, fill_values, const struct member *member, int32_t first, int32_t end,
              void *round, void *rows);

/* member_substitute, once there is room. Gives the rank's own status. */
DECLARE_TYPED(ilium_status, substitute_together, struct member *member,
              const struct command *command);

/* Both sweeps of the spread fronts, or of the bands, from the room's `sums` to its `known`. */
DECLARE_TYPED(void, sweep_top, struct member *member, bool transposed, int32_t count);
DECLARE_TYPED(void, sweep_bands, struct member *member, bool transposed, int32_t count);

#endif
