/* Chooses a part's separator among those that several methods find.
 *
 * Which method suits a graph shows only by trying, but seldom changes within it. So each method has
 * a credit, which a part passes on to its halves: success restores it, failure uses it up, and a
 * method without credit is not run. */
#include "order/dissection/part.h"

#include "support/numbers.h"

#include <math.h>

enum contestant { BY_LEVELS, BY_MULTILEVEL, BY_SPECTRUM };

struct contest {
  const struct dissection *dissection;
  const struct part *part;
  double share; /* the part's size, against the largest component's */
  int count;
  enum contestant contestants[2];
  struct separator results[2];
  bool smooth[2]; /* a level that moves could not improve, and that cuts seldom would */
};

static bool has_low_stakes(const struct part *part, double cost) {
  return cost * cost * cost < HIGH_STAKES * (double)part->graph.entries;
}

/* The few largest separators make most of the operations, so they get most of the care. */
static struct effort effort_for(const struct contest *contest) {
  const int32_t n = contest->part->graph.n;
  const int pieces = pieces_for(contest->dissection, n);
  const int32_t shrunk = MAX(n / TRIAL_SHRINKAGE, COARSEST_SIZE);
  const bool small = contest->dissection->outline.largest_component <= SMALL_COMPONENT;
  if (small && has_low_stakes(contest->part, contest->part->record.cost)) {
    if (contest->share >= LIGHT_TOP_SHARE) return (struct effort){pieces, LIGHT_TRIALS, n, 1};
    return (struct effort){pieces, 1, shrunk, contest->share >= TOP_SHARE};
  }
  if (contest->share >= TOP_SHARE)
    return (struct effort){pieces, TOP_TRIALS, small ? n : MAX(shrunk, TOP_TRIAL_SIZE), TOP_CUTS};
  if (contest->share >= UPPER_SHARE) return (struct effort){pieces, UPPER_TRIALS, shrunk, 1};
  return (struct effort){pieces, 1, shrunk, 0};
}

static void run_contestant(struct workspace *workspace, void *argument, int index) {
  struct contest *contest = argument;
  const enum contestant contestant = contest->contestants[index];
  struct separator *result = &contest->results[index];
  const struct part *part = contest->part;
  const struct graph *graph = &part->graph;
  const struct effort effort = effort_for(contest);
  const int32_t first = contest->dissection->outline.origin + part->first;
  const uint64_t seed = (uint64_t)first * MAX_DEPTH + (uint64_t)part->depth + 1;
  const struct distances *distances = contest->dissection->distances;
  if (contestant == BY_MULTILEVEL) {
    (void)separate_multilevel(workspace, graph, effort, seed, result);
  } else if (contestant == BY_SPECTRUM) {
    (void)separate_spectral(workspace, graph, effort, seed, result);
  } else {
    if (part->depth == 0 && !measure_distances(workspace, contest->dissection, part)) return;
    if (!separate_by_level(workspace, graph, effort.pieces, distances, part->labels, result))
      return;
    contest->smooth[index] = part->record.was_smooth && contest->share < CONTEST_SHARE;
    if (contest->smooth[index]) return;
    const int32_t unrefined = result->weights[MIDDLE];
    (void)refine_by_moves(workspace, graph, result);
    contest->smooth[index] = result->weights[MIDDLE] >= SMOOTH_LEVEL * unrefined;
  }
}

static bool enter(struct workspace *workspace, struct contest *contest,
                  enum contestant contestant) {
  contest->contestants[contest->count] = contestant;
  return separator_take(workspace, contest->part->graph.n, &contest->results[contest->count++]);
}

static double cost_of(const struct contest *contest, int index) {
  return separator_cost(contest->results[index].weights);
}

/* Ties go to the first, which is the cheaper to find. */
static int leader(const struct contest *contest) {
  return contest->count == 2 && TIE * cost_of(contest, 1) < cost_of(contest, 0);
}

/* Separators shrink with their parts. One that has not, or that cuts off a mere sliver, suggests
 * that its method has met a shape that it cannot handle. */
static bool is_suspect(const struct part *part, const struct separator *separator) {
  return separator_cost(separator->weights) > SUSPECT_GROWTH * part->record.cost ||
         MIN(separator->weights[LEFT], separator->weights[RIGHT]) < SLIVER * part->graph.weight;
}

static bool run_contestants(struct workspace *workspace, struct contest *contest) {
  const struct record *record = &contest->part->record;
  const bool spectral = contest->dissection->request->bisection == BISECTION_SPECTRAL;
  if (record->level_credit > 0 && !enter(workspace, contest, BY_LEVELS)) return false;
  if ((record->bisection_credit > 0 || contest->count == 0) &&
      !enter(workspace, contest, spectral ? BY_SPECTRUM : BY_MULTILEVEL))
    return false;
  if (!team_run(workspace, contest->count, run_contestant, contest)) return false;
  if (contest->count == 1 && contest->contestants[0] != BY_MULTILEVEL &&
      is_suspect(contest->part, &contest->results[0]) && enter(workspace, contest, BY_MULTILEVEL))
    run_contestant(workspace, contest, 1);
  return !has_failed(workspace);
}

static void cut_contestant(struct workspace *workspace, void *argument, int index) {
  struct contest *contest = argument;
  if (!contest->smooth[index])
    (void)refine_by_flow(workspace, &contest->part->graph, effort_for(contest).cuts,
                         &contest->results[index]);
}

/* Minimum cuts can turn a close contest, so then both separators get them. */
static bool run_cuts(struct workspace *workspace, struct contest *contest) {
  if (effort_for(contest).cuts == 0) return true;
  const int first = leader(contest);
  if (contest->count == 2 && cost_of(contest, !first) < CLEAR_LOSS * cost_of(contest, first))
    return team_run(workspace, 2, cut_contestant, contest);
  cut_contestant(workspace, contest, first);
  return !has_failed(workspace);
}

/* Levels cost little, so they are forgiven more. The largest parts drop a method only after a
 * defeat, and small ones go on with the winner alone. */
static void settle_credits(const struct contest *contest, struct record *record) {
  const int winner = leader(contest);
  const double ratio = cost_of(contest, !winner) / cost_of(contest, winner);
  const bool is_plain = record->was_smooth && has_low_stakes(contest->part, cost_of(contest, 0));
  const bool final = contest->share < CONTEST_SHARE;
  if (winner == 0) {
    record->level_credit = FULL_CREDIT;
    record->bisection_credit -= contest->share < TOP_SHARE;
    if (final || ratio > (is_plain ? PLAIN_DEFEAT : DEFEAT)) record->bisection_credit = 0;
  } else {
    record->bisection_credit = FULL_CREDIT;
    record->level_credit = final || ratio > ROUT ? 0 : record->level_credit - (ratio > CLEAR_LOSS);
  }
}

bool separate_part(struct workspace *workspace, const struct dissection *dissection,
                   struct part *part, struct separator *separator) {
  struct record *record = &part->record;
  if (part->depth == 0)
    *record = (struct record){is_surveyed(dissection, part->graph.n) ? FULL_CREDIT : 0, FULL_CREDIT,
                              INFINITY, true};
  struct contest contest = {.dissection = dissection,
                            .part = part,
                            .share = (double)part->graph.n / dissection->outline.largest_component};
  if (!run_contestants(workspace, &contest) || !run_cuts(workspace, &contest)) return false;
  record->was_smooth &= contest.smooth[leader(&contest)];
  if (contest.count == 2 && contest.contestants[0] == BY_LEVELS) settle_credits(&contest, record);
  *separator = contest.results[leader(&contest)];
  record->cost = separator_cost(separator->weights);
  return true;
}
