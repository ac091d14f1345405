/* The ranks as a dissection's crew. One that waits for a command takes a branch from any other, and
 * sends back the outcome. If it fails it raises an alarm, and its outcome is empty. */
#include "runtime/mpi/member.h"
#include "support/guest.h"
#include "support/memory.h"

/* It precedes a branch. */
struct errand {
  int threads, ranks; /* the second are the helper's crew, itself included */
  struct milestone milestone;
  int64_t bytes;
};

static struct member *member_of(struct crew *crew) {
  return (struct member *)((char *)crew - offsetof(struct member, crew));
}

/* Whether the helper has done what was asked. The answer may be long in coming. */
static bool has_succeeded(struct team *team, int helper) {
  float sign = 0;
  MPI_Request request = team_post_receive(team, helper, TAG_BRANCH, &sign, sizeof sign);
  (void)team_doze(team, &request, false);
  if (sign == 0) team_await_alarm(team);
  return sign != 0;
}

static void answer(struct team *team, int giver, ilium_status status) {
  const float sign = status == ILIUM_OK;
  team_raise_alarm(team, status);
  MPI_Request request = team_post_send(team, giver, TAG_BRANCH, &sign, sizeof sign);
  team_wait(team, 1, &request);
}

static int hand(struct crew *crew, int helpers, const void *branch, int64_t bytes) {
  struct member *member = member_of(crew);
  struct team *team = &member->team;
  const struct errand errand = {member->context->threads / crew->kept, helpers,
                                progress_milestone(member), bytes};
  const int helper = team->rank + (crew->count -= helpers);
  member->is_obeying = true; /* until the end, so that no command starts among the errands */
  team_send(team, helper, TAG_ERRAND, &errand, sizeof errand);
  if (!has_succeeded(team, helper)) return NO_RANK;
  team_send(team, helper, TAG_PACKET, branch, bytes);
  return helper;
}

static bool collect(struct crew *crew, int helper, void *outcome, int64_t bytes) {
  struct team *team = &member_of(crew)->team;
  if (helper == NO_RANK || !has_succeeded(team, helper)) return false;
  MPI_Request request = team_post_send(team, helper, TAG_BRANCH, NULL, 0);
  team_wait(team, 1, &request);
  team_receive(team, helper, TAG_PACKET, outcome, bytes);
  return !team->error;
}

static ilium_status end(struct crew *crew, ilium_status status) {
  struct member *member = member_of(crew);
  const bool had_help = crew->count < member->team.count;
  crew->count = member->team.count;
  member->is_obeying = false;
  if (status == ILIUM_OK || !had_help) return status;
  team_raise_alarm(&member->team, status);
  return member_settle(member);
}

struct crew crew_of(const struct team *team) {
  return (struct crew){team->count, 1, hand, collect, end};
}

static void dissect_for(struct member *member, int giver, char *branch, int64_t bytes) {
  struct team *team = &member->team;
  int32_t *outcome = NULL;
  team_receive(team, giver, TAG_PACKET, branch, bytes);
  if (team->error) return;
  const ilium_status status =
      dissect_branch(member->context, &member->crew, branch, &outcome, &bytes);
  answer(team, giver, status);
  if (status == ILIUM_OK) {
    MPI_Request wanted = team_post_receive(team, giver, TAG_BRANCH, NULL, 0);
    (void)team_doze(team, &wanted, false);
    team_send(team, giver, TAG_PACKET, outcome, bytes);
  }
  memory_free(outcome);
}

void run_errand(struct member *member, int giver) {
  struct errand errand = {0};
  struct visit visit;
  team_receive(&member->team, giver, TAG_ERRAND, &errand, sizeof errand);
  char *branch = NEW(member->context, char, errand.bytes);
  answer(&member->team, giver, branch ? ILIUM_OK : OUT_OF_MEMORY(member->context));
  if (!branch) return;
  member->context->threads = visit_begin(&visit, errand.threads);
  member->crew.count = errand.ranks;
  progress_follow(member, errand.milestone);
  dissect_for(member, giver, branch, errand.bytes);
  visit_end(&visit);
  memory_free(branch);
}
