/* The ranks of one solver, and the few ways in which they talk.
 *
 * A rank never leaves a conversation because its own work failed. It allocates first, all agree on
 * a status, and only then do they talk. One that fails later raises an alarm, so that the others
 * stop computing too. If MPI itself reports an error, the team is broken: later calls here do
 * nothing, and team_agree gives the error. */
#ifndef ILIUM_RUNTIME_MPI_TEAM_H
#define ILIUM_RUNTIME_MPI_TEAM_H

#include "support/context.h"

#include <mpi.h>

/* The rank that analyzes, and makes the decisions. */
enum { LEADER = 0, NO_RANK = -1 };

/* A program's messages take the tags from TAG_STRIPS on. */
enum tag {
  TAG_PACKET,
  TAG_CONTRIBUTION,
  TAG_SUM,
  TAG_SOLUTION,
  TAG_ALARM,
  TAG_ERRAND,
  TAG_BRANCH,
  TAG_OFFER,
  TAG_ACCEPTANCE,
  TAG_STRIPS
};

struct team {
  struct context *context;
  MPI_Comm ranks, neighbours; /* the second are those that share this rank's machine */
  int rank, count;
  int neighbour_count;
  int seat;    /* among all ranks of this machine, those of other communicators too */
  int threads; /* the fewest cores that any rank has to itself */
  int lenders; /* the first ranks, as many as the leader's threads can take the place of */
  int error;   /* the first that MPI gave */
  MPI_Request *requests; /* two for each rank */

  /* Since the ranks last agreed. */
  ilium_status raised; /* why this rank raised an alarm, or ILIUM_OK */
  int heard;           /* the others' alarms */
};

/* The caller closes the team, after a failure too. */
ilium_status team_open(struct context *context, MPI_Comm communicator, struct team *team);
void team_close(struct team *team);

bool mpi_is_running(void);

/* Records the result of an MPI call. */
void team_note(struct team *team, int error);

/* Makes an error of MPI's, which ends the job unless the caller's communicator says otherwise. */
void team_break(struct team *team, const char *reason);

/* Tells the others of a failure, with its message in the context, and makes the next agreement
 * fail. It does nothing for ILIUM_OK, or if an alarm is known already. */
void team_raise_alarm(struct team *team, ilium_status status);

/* Whether any rank is known to have raised one. A rank stops for it with ILIUM_CANCELLED. */
bool team_hears_alarm(struct team *team);

/* For a rank that knows one to be on its way. */
void team_await_alarm(struct team *team);

/* Gives every rank the status and message of the first rank that failed for a reason of its own,
 * and ends all alarms. */
ilium_status team_verdict(struct team *team, ilium_status own);

/* The same, in a form which shows an analyzer that a rank's own failure is never lost. */
static inline ilium_status team_agree(struct team *team, ilium_status own) {
  const ilium_status verdict = team_verdict(team, own);
  return verdict == ILIUM_OK ? own : verdict;
}

void team_send(struct team *team, int peer, int tag, const void *data, int64_t bytes);
void team_receive(struct team *team, int peer, int tag, void *data, int64_t bytes);
void team_broadcast(struct team *team, int root, void *data, int64_t bytes);

/* Between the leader's whole array and each rank's items starts[rank] .. starts[rank + 1], which
 * are of `size` bytes. The first gives a rank `more` of the items that follow. */
void team_scatter(struct team *team, const void *whole, const int64_t *starts, int more,
                  int64_t size, void *own);
void team_gather(struct team *team, const void *own, const int64_t *starts, int64_t size,
                 void *whole);

/* Every rank sends each its items outward[rank] .. outward[rank + 1], and puts that rank's from
 * inward[rank] on. The second call finds the inward starts. */
void team_trade(struct team *team, const void *leaving, const int64_t *outward, void *arriving,
                const int64_t *inward, int64_t size);
void team_trade_starts(struct team *team, const int64_t *outward, int64_t *inward);

/* Starts a small broadcast from the leader. */
MPI_Request team_post_broadcast(struct team *team, void *data, int bytes);

/* Waits for a request, asleep if that takes long, and with the rank's callback still heard: its
 * cancel raises an alarm. Gives NO_RANK or, if asked to, a rank that has sent an errand meanwhile.
 */
int team_doze(struct team *team, MPI_Request *request, bool takes_errands);

/* In place, on every rank. */
void team_reduce(struct team *team, void *data, int count, MPI_Datatype type, MPI_Op operation);

/* These two start a message of whole scalars. */
MPI_Request team_post_send(struct team *team, int peer, int tag, const void *data, int64_t bytes);
MPI_Request team_post_receive(struct team *team, int peer, int tag, void *data, int64_t bytes);

void team_wait(struct team *team, int count, MPI_Request *requests);

int64_t team_bytes_in(struct team *team, const MPI_Status *arrival);

#endif
