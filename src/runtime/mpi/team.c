#include "runtime/mpi/team.h"

#include "runtime/mpi/launcher.h"
#include "support/cores.h"
#include "support/numbers.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* MPI counts in ints, so long arrays go in pieces. */
enum { PIECE_BYTES = 1 << 30 };

/* After a while a rank that waits takes naps, each a small part of its wait so far. */
static const double EAGER_SECONDS = 2e-3, NAP_SHARE = 0.02, LONGEST_NAP = 3e-4;

#define CALL(team, call) team_note(team, (team)->error ? MPI_SUCCESS : (call))

void team_note(struct team *team, int error) {
  if (!team->error) team->error = error;
}

void team_break(struct team *team, const char *reason) {
  int error = MPI_ERR_OTHER;
  if (MPI_Add_error_code(MPI_ERR_OTHER, &error) == MPI_SUCCESS)
    (void)MPI_Add_error_string(error, reason);
  (void)MPI_Comm_call_errhandler(team->ranks, error);
  team_note(team, error);
}

bool mpi_is_running(void) {
  int started = 0, ended = 0;
  return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&ended) == MPI_SUCCESS &&
         started && !ended;
}

/* Neighbours divide the cores that any of them may use, and leave other ranks their share. */
static void share_machine(struct team *team) {
  int world = 0;
  CALL(team, MPI_Comm_size(MPI_COMM_WORLD, &world));
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) memset(&cores, -1, sizeof cores);
  CALL(team,
       MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, team->neighbours));
  team->threads = cores_for_one_of(team->neighbour_count, CPU_COUNT(&cores));
  if (team->count < world) {
    const int share = launcher_threads();
    team->threads = MIN(team->threads, share);
    team->seat = launcher_seat();
  }
  team_reduce(team, &team->threads, 1, MPI_INT, MPI_MIN);
}

/* The launcher may have bound the leader to cores of its own, and MPI may allow it no threads. */
static void count_lenders(struct team *team) {
  int level = MPI_THREAD_SINGLE, place = 0;
  CALL(team, MPI_Query_thread(&level));
  CALL(team, MPI_Comm_rank(team->neighbours, &place));
  int first = place == team->rank;
  CALL(team, MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_SUM, team->neighbours));
  const int room = level >= MPI_THREAD_FUNNELED ? cores_available() / team->threads : 1;
  team->lenders = MAX(MIN(first, room), 1);
}

ilium_status team_open(struct context *context, MPI_Comm communicator, struct team *team) {
  *team = (struct team){.context = context,
                        .ranks = MPI_COMM_NULL,
                        .neighbours = MPI_COMM_NULL,
                        .neighbour_count = 1};
  int joins_two_groups = 0;
  CALL(team, MPI_Comm_test_inter(communicator, &joins_two_groups));
  if (joins_two_groups) return ILIUM_INVALID;
  CALL(team, MPI_Comm_dup(communicator, &team->ranks));
  CALL(team, MPI_Comm_rank(team->ranks, &team->rank));
  CALL(team, MPI_Comm_size(team->ranks, &team->count));
  CALL(team,
       MPI_Comm_split_type(team->ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &team->neighbours));
  CALL(team, MPI_Comm_rank(team->neighbours, &team->seat));
  CALL(team, MPI_Comm_size(team->neighbours, &team->neighbour_count));
  share_machine(team);
  count_lenders(team);
  team->requests = calloc(2 * (size_t)team->count, sizeof(MPI_Request));
  return team_agree(team, team->requests ? ILIUM_OK : ILIUM_RESOURCES);
}

void team_close(struct team *team) {
  free(team->requests);
  if (!mpi_is_running()) return;
  if (team->neighbours != MPI_COMM_NULL) (void)MPI_Comm_free(&team->neighbours);
  if (team->ranks != MPI_COMM_NULL) (void)MPI_Comm_free(&team->ranks);
}

static ilium_status report_error(const struct team *team) {
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  (void)MPI_Error_string(team->error, text, &length);
  return FAIL(team->context, ILIUM_RESOURCES,
              "MPI failed (%s); check the network and the other ranks, and make a new solver",
              text);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Request_free */
void team_raise_alarm(struct team *team, ilium_status status) {
  if (status == ILIUM_OK || team->raised != ILIUM_OK || team->heard > 0) return;
  team->raised = status;
  for (int rank = 0; rank < team->count; ++rank) {
    if (rank == team->rank) continue;
    MPI_Request request = team_post_send(team, rank, TAG_ALARM, NULL, 0);
    CALL(team, MPI_Request_free(&request));
  }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void take_alarm(struct team *team) {
  CALL(team,
       MPI_Recv(NULL, 0, MPI_FLOAT, MPI_ANY_SOURCE, TAG_ALARM, team->ranks, MPI_STATUS_IGNORE));
  ++team->heard;
}

bool team_hears_alarm(struct team *team) {
  int waits = 0;
  if (team->raised != ILIUM_OK || team->heard > 0) return true;
  CALL(team, MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, team->ranks, &waits, MPI_STATUS_IGNORE));
  if (waits) take_alarm(team);
  return waits;
}

void team_await_alarm(struct team *team) {
  if (!team_hears_alarm(team)) take_alarm(team);
}

static void end_alarms(struct team *team) {
  const int own = team->raised != ILIUM_OK;
  int all = own;
  team_reduce(team, &all, 1, MPI_INT, MPI_SUM);
  while (team->heard < all - own) take_alarm(team);
  team->raised = ILIUM_OK;
  team->heard = 0;
}

ilium_status team_verdict(struct team *team, ilium_status own) {
  if (own == ILIUM_OK || (own == ILIUM_CANCELLED && team->heard > 0)) own = team->raised;
  int first = own == ILIUM_OK ? team->count : team->rank;
  team_reduce(team, &first, 1, MPI_INT, MPI_MIN);
  if (team->error) return report_error(team);
  if (first == team->count) return ILIUM_OK;

  end_alarms(team);
  struct {
    ilium_status status;
    char message[MESSAGE_SIZE];
  } verdict = {own, ""};
  memcpy(verdict.message, team->context->message, MESSAGE_SIZE);
  team_broadcast(team, first, &verdict, sizeof verdict);
  if (team->error) return report_error(team);
  if (first == LEADER) return FAIL(team->context, verdict.status, "%s", verdict.message);
  return FAIL(team->context, verdict.status, "on rank %d, %s", first, verdict.message);
}

void team_send(struct team *team, int peer, int tag, const void *data, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += PIECE_BYTES)
    CALL(team, MPI_Send((const char *)data + done, (int)MIN(bytes - done, PIECE_BYTES), MPI_BYTE,
                        peer, tag, team->ranks));
}

void team_receive(struct team *team, int peer, int tag, void *data, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += PIECE_BYTES)
    CALL(team, MPI_Recv((char *)data + done, (int)MIN(bytes - done, PIECE_BYTES), MPI_BYTE, peer,
                        tag, team->ranks, MPI_STATUS_IGNORE));
}

void team_broadcast(struct team *team, int root, void *data, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += PIECE_BYTES)
    CALL(team, MPI_Bcast((char *)data + done, (int)MIN(bytes - done, PIECE_BYTES), MPI_BYTE, root,
                         team->ranks));
}

void team_scatter(struct team *team, const void *whole, const int64_t *starts, int more,
                  int64_t size, void *own) {
  const int64_t bytes = (starts[team->rank + 1] - starts[team->rank] + more) * size;
  if (team->rank != LEADER) {
    team_receive(team, LEADER, TAG_PACKET, own, bytes);
    return;
  }
  /* Within a machine it is the receivers that copy, so all parts are posted at once. */
  for (int64_t done = 0, posted = 1; posted > 0; done += PIECE_BYTES) {
    posted = 0;
    for (int rank = 1; rank < team->count && !team->error; ++rank) {
      const int64_t left = (starts[rank + 1] - starts[rank] + more) * size - done;
      if (left > 0)
        CALL(team, MPI_Isend((const char *)whole + starts[rank] * size + done,
                             (int)MIN(left, PIECE_BYTES), MPI_BYTE, rank, TAG_PACKET, team->ranks,
                             &team->requests[posted++]));
    }
    if (done == 0) memcpy(own, whole, (size_t)bytes);
    team_wait(team, (int)posted, team->requests);
  }
}

void team_gather(struct team *team, const void *own, const int64_t *starts, int64_t size,
                 void *whole) {
  const int64_t bytes = (starts[team->rank + 1] - starts[team->rank]) * size;
  if (team->rank != LEADER) {
    team_send(team, LEADER, TAG_PACKET, own, bytes);
    return;
  }
  if (own != whole && bytes > 0) memcpy(whole, own, (size_t)bytes);
  for (int rank = 1; rank < team->count; ++rank)
    team_receive(team, rank, TAG_PACKET, (char *)whole + starts[rank] * size,
                 (starts[rank + 1] - starts[rank]) * size);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Test, and no later wait */
MPI_Request team_post_broadcast(struct team *team, void *data, int bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  CALL(team, MPI_Ibcast(data, bytes, MPI_BYTE, LEADER, team->ranks, &request));
  return request;
}

int team_doze(struct team *team, MPI_Request *request, bool takes_errands) {
  const double start = seconds_now();
  for (int has_ended = 0, is_asked = 0;;) {
    MPI_Status errand;
    CALL(team, MPI_Test(request, &has_ended, MPI_STATUS_IGNORE));
    if (has_ended || team->error) return NO_RANK;
    if (takes_errands)
      CALL(team, MPI_Iprobe(MPI_ANY_SOURCE, TAG_ERRAND, team->ranks, &is_asked, &errand));
    if (is_asked) return errand.MPI_SOURCE;
    const double waited = seconds_now() - start;
    if (waited < EAGER_SECONDS) continue;
    if (team->raised == ILIUM_OK) (void)context_poll(team->context);
    (void)nanosleep(
        &(struct timespec){.tv_nsec = (long)(1e9 * MIN(NAP_SHARE * waited, LONGEST_NAP))}, NULL);
  }
}

void team_reduce(struct team *team, void *data, int count, MPI_Datatype type, MPI_Op operation) {
  CALL(team, MPI_Allreduce(MPI_IN_PLACE, data, count, type, operation, team->ranks));
}

/* Every scalar is some floats long, and counting those leaves room for any strip. */
MPI_Request team_post_send(struct team *team, int peer, int tag, const void *data, int64_t bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  CALL(team,
       MPI_Isend(data, (int)(bytes / sizeof(float)), MPI_FLOAT, peer, tag, team->ranks, &request));
  return request;
}

MPI_Request team_post_receive(struct team *team, int peer, int tag, void *data, int64_t bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  CALL(team,
       MPI_Irecv(data, (int)(bytes / sizeof(float)), MPI_FLOAT, peer, tag, team->ranks, &request));
  return request;
}

/* Each rank starts with its next neighbour, so that not all go to the same one first. */
void team_trade(struct team *team, const void *leaving, const int64_t *outward, void *arriving,
                const int64_t *inward, int64_t size) {
  const int own = team->rank;
  for (int64_t done = 0, posted = 1; posted > 0; done += PIECE_BYTES) {
    posted = 0;
    for (int step = 1; step < team->count; ++step) {
      const int source = (own + team->count - step) % team->count;
      const int64_t left = (inward[source + 1] - inward[source]) * size - done;
      if (left > 0)
        team->requests[posted++] = team_post_receive(
            team, source, TAG_PACKET, (char *)arriving + inward[source] * size + done,
            MIN(left, PIECE_BYTES));
    }
    for (int step = 1; step < team->count; ++step) {
      const int target = (own + step) % team->count;
      const int64_t left = (outward[target + 1] - outward[target]) * size - done;
      if (left > 0)
        team->requests[posted++] = team_post_send(
            team, target, TAG_PACKET, (const char *)leaving + outward[target] * size + done,
            MIN(left, PIECE_BYTES));
    }
    if (done == 0)
      memcpy((char *)arriving + inward[own] * size, (const char *)leaving + outward[own] * size,
             (size_t)((outward[own + 1] - outward[own]) * size));
    CALL(team, MPI_Waitall((int)posted, team->requests, MPI_STATUSES_IGNORE));
  }
}

void team_trade_starts(struct team *team, const int64_t *outward, int64_t *inward) {
  for (int rank = 0; rank < team->count; ++rank)
    inward[rank + 1] = outward[rank + 1] - outward[rank];
  CALL(team, MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, inward + 1, 1, MPI_INT64_T, team->ranks));
  inward[0] = 0;
  for (int rank = 0; rank < team->count; ++rank) inward[rank + 1] += inward[rank];
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

void team_wait(struct team *team, int count, MPI_Request *requests) {
  for (int k = 0; k < count; ++k) CALL(team, MPI_Wait(&requests[k], MPI_STATUS_IGNORE));
}

int64_t team_bytes_in(struct team *team, const MPI_Status *arrival) {
  int floats = 0;
  CALL(team, MPI_Get_count(arrival, MPI_FLOAT, &floats));
  return floats * (int64_t)sizeof(float);
}
