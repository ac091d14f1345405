/* Progress and cancels. While any rank has a callback, every rank's context calls a relay, which
 * stops for another rank's alarm as well as for the rank's own callback. */
#include "runtime/mpi/member.h"

#include <string.h>

static const char *const PHASES[] = {"analyze", "factor", "solve"};

/* Between commands the leader's own cancel needs no alarm, since no rank is at work. */
static int relay(void *user, const char *phase, double fraction) {
  struct member *member = user;
  const struct listener *listener = &member->listener;
  const bool is_alone = is_leader(member) && !member->is_obeying;
  if (team_hears_alarm(&member->team)) {
    if (is_alone) (void)member_settle(member);
    return 1;
  }
  const bool cancels =
      listener->progress &&
      listener->progress(listener->user, phase, fraction * (1 - listener->later_share));
  if (cancels && !is_alone) team_raise_alarm(&member->team, ILIUM_CANCELLED);
  return cancels;
}

static void connect_relay(struct member *member, bool listens) {
  member->context->progress = listens ? relay : NULL;
  member->context->progress_user = member;
}

void progress_set(struct member *member, ilium_progress progress, void *user) {
  int listens = progress != NULL;
  team_reduce(&member->team, &listens, 1, MPI_INT, MPI_MAX);
  member->listener = (struct listener){.progress = progress, .user = user, .on_any_rank = listens};
  connect_relay(member, listens);
}

void progress_begin(struct member *member, const char *phase) {
  member->context->told_phase = phase;
  member->context->told_fraction = 0;
  if (!is_leader(member)) connect_relay(member, phase && member->listener.on_any_rank);
}

/* Under ilium_mpi_lead, the caller may have given the leader's solver a callback of its own. */
struct milestone progress_milestone(struct member *member) {
  const struct context *context = member->context;
  struct listener *listener = &member->listener;
  if (is_leader(member) && context->progress != relay) {
    listener->progress = context->progress;
    listener->user = context->progress_user;
    connect_relay(member, listener->progress || listener->on_any_rank);
  }
  struct milestone milestone = {.fraction = context->told_fraction,
                                .listens = context->progress && context->told_phase};
  for (int k = 0; milestone.listens && k < COUNT_OF(PHASES); ++k)
    if (strcmp(context->told_phase, PHASES[k]) == 0) milestone.phase = k;
  return milestone;
}

void progress_follow(struct member *member, struct milestone milestone) {
  connect_relay(member, milestone.listens);
  if (!team_hears_alarm(&member->team))
    (void)context_progress(member->context, PHASES[milestone.phase], milestone.fraction);
}
