/* Factors until the factors can be trusted, and gives the verdict: each replay of the plan is
 * followed by the steps that recovery.h names for it. */
#include "driver/batch/batch.h"
#include "driver/blocks.h"
#include "driver/schur/schur.h"

#include <math.h>

/* Rounds of delays in one factorization, and from one search to the next. */
enum { MOST_DELAYS = 3, RECURRING_DELAYS = 2, MANY_DELAYED = 200 };

static const double ROOM_GROWTH = 3;

/* Operations for each unknown, under which a search takes about as long as planning. */
static const double SMALL_FRONTS_WORK = 2000;

/* A tree that has had this part of its pivots delayed gives way to a new order. */
static const double WORN_TREE = 0.05;

/* When more than this part of a batch turns doubtful at once, the values as a whole have moved. */
static const double MANY_DOUBTFUL = 0.125;

static ilium_status replay_plan(struct driver *driver, bool inspects) {
  struct analysis *analysis = &driver->analysis;
  struct factorization *factorization = &driver->factorization;
  struct replay_settings settings = {pivot_rules_for(driver),
                                     analysis->approximation.compression,
                                     driver->options.executor,
                                     driver->options.trace,
                                     entry_limit(driver),
                                     analysis->approximation.format,
                                     inspects};
  if (settings.executor != EXECUTOR_NATIVE && analysis->runtime.peers)
    return FAIL(&driver->context, ILIUM_INVALID,
                "the executors starpu and parsec are for one rank; use the executor native");
  factorization->has_rcond = factorization->has_summary = factorization->has_probe = false;
  factorization->examined = factorization->faithful = false;
  factorization->tried_annex = false;
  factorization->failed_pivots = 0;
  ++factorization->replays;
  factors_drop_annex(&analysis->factors);
  if (has_border(&analysis->factors)) TRY(find_room_for_border(driver));
  const struct resident_matrix *matrix =
      has_border(&analysis->factors) ? &analysis->schur->border.resident : &analysis->resident;
  TRY(resident_plan_replay(&analysis->plan, &matrix->rows, &settings, &analysis->factors,
                           &factorization->report));
  if (analysis->batch) TRY(choose_doubtful(analysis->batch, &factorization->newly_doubtful));
  factorization->has_set_aside =
      settings.rules.vanishing > 0 && isinf(factorization->report.largest_multiplier);
  factorization->overgrown = is_overgrown(&factorization->report, settings.entry_limit);
  factorization->complete = !factorization->report.indefinite && !factorization->overgrown;
  return ILIUM_OK;
}

static bool search_is_cheap(const struct analysis *analysis) {
  return analysis->tree.column_count_squares < SMALL_FRONTS_WORK * analysis->tree.n;
}

/* A delay moves only the pivots that have failed, and values that drift take the next ones past
 * the limit at each step. A search leaves all of them a wide margin. */
static bool delays_recur(const struct analysis *analysis) {
  return analysis->delay_rounds >= RECURRING_DELAYS && search_is_cheap(analysis) &&
         !uses_blocks(analysis);
}

/* Where many pivots have failed twice, or under their own matching, more rounds will not end it. If
 * the fronts are small, the search that would follow them costs no more than they do. */
static bool can_delay(const struct driver *driver) {
  const struct factorization *own = &driver->factorization;
  const int64_t failed = own->delays > 0 ? own->latest_delayed : own->fresh * own->failed_pivots;
  const bool futile = failed > MANY_DELAYED && search_is_cheap(&driver->analysis);
  return own->delays < MOST_DELAYS && own->searches == 0 && !futile;
}

/* The first values of a pattern are examined, since a singular matrix need have no small pivot.
 * Later ones are when they give cause. */
static bool calls_for_examination(const struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  const struct factorization *factorization = &driver->factorization;
  if (factorization->doubted) return true;
  return driver->options.singular == SINGULAR_REPORT &&
         (!analysis->was_examined ||
          has_suspect_pivot(&factorization->report, analysis->matrix.scalar, analysis->tree.n));
}

static struct findings find_out(const struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  const struct factorization *own = &driver->factorization;
  const struct factor_report *report = &own->report;
  const bool stable = is_stable(driver, report), singular = is_singular(driver);
  return (struct findings){.is_batch = analysis->batch,
                           .is_cholesky = analysis->method == METHOD_CHOLESKY,
                           .cholesky_was_named = analysis->method_choice == CHOOSE_CHOLESKY,
                           .solves_singular = driver->options.singular == SINGULAR_SOLVE,
                           .fresh = own->fresh || analysis->tree.n == 0,
                           .rescaled = own->rescaled,
                           .approximate = factors_are_approximate(analysis),
                           .lean_indefinite = is_lean_indefinite(analysis),
                           .kept_diagonal = analysis->preparation.kept_diagonal,
                           .keeps_tiny = own->keeps_tiny,
                           .tried_tiny = own->tried_tiny,
                           .can_annex = may_annex(driver),
                           .annexed = analysis->factors.annex,
                           .can_delay = can_delay(driver),
                           .delays_recur = delays_recur(analysis),
                           .much_delayed = (double)analysis->delayed > WORN_TREE * analysis->tree.n,
                           .searches = own->searches,
                           .overgrown = own->overgrown,
                           .indefinite = report->indefinite,
                           .out_of_scale = !is_in_scale(report),
                           .perturbed = report->perturbed > 0,
                           .pivots_failed = pivots_failed(driver, report),
                           .unstable = !stable,
                           .many_doubtful =
                               has_misled_copies(driver) ||
                               own->newly_doubtful > MANY_DOUBTFUL * analysis->matrix.system_count,
                           .missed = own->missed,
                           .probed = own->has_probe,
                           .passed_probe = own->has_probe && passed_probe(driver),
                           .suspect = own->keeps_tiny || calls_for_examination(driver),
                           .examined = own->examined,
                           .singular = singular,
                           .deficient = own->fresh && analysis->preparation.deficiency > 0,
                           .in_doubt = singular && verdict_is_in_doubt(driver),
                           .hides_rank = singular && hides_the_rank(driver)};
}

static ilium_status refuse_indefinite(struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  struct pivots pivots = {0};
  ilium_status status = factors_fetch_pivots(&analysis->factors, &pivots);
  if (status == ILIUM_OK) {
    int32_t position = 0;
    while (position + 1 < pivots.n && !pivots.failed[position]) ++position;
    status =
        FAIL(&driver->context, ILIUM_INVALID,
             "the method cholesky needs a positive definite matrix, and the pivot of column %d "
             "is not positive; use the method auto",
             analysis->factors.layout.columns[position] + driver->context.base);
  }
  pivots_free(&pivots);
  return status;
}

/* Once a matrix has been found indefinite, its successors are not tried with Cholesky again. */
static ilium_status refresh(struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  return refresh_preparation(driver, !analysis->knows_values || !method_is_ldlt(analysis->method));
}

/* A symmetric matrix whose matching has foretold the pivots so poorly gives up its scales. Any
 * whose verdict is still in doubt after one search tries scales that owe nothing to its units. The
 * last search has the matching's back. */
static ilium_status rescale_and_search(struct driver *driver, enum recovery search) {
  struct analysis *analysis = &driver->analysis;
  const enum scaling old = analysis->scaling;
  if (search == SEARCH_REORDERED)
    analysis->scaling = SCALING_MATCHED;
  else if (search == SEARCH_ROOK && verdict_is_in_doubt(driver))
    analysis->scaling = SCALING_FROM_MEANS;
  else if (analysis->method != METHOD_LU && old == SCALING_MATCHED)
    analysis->scaling = SCALING_FROM_UNITS;
  if (analysis->scaling != old) TRY(refresh(driver));
  return search_for_pivots(driver, search);
}

static ilium_status take_step(struct driver *driver, enum recovery step) {
  struct analysis *analysis = &driver->analysis;
  struct factorization *factorization = &driver->factorization;
  switch (step) {
  case ACCEPT:
    return ILIUM_OK;
  case PROBE:
    return probe_factors(driver);
  case EXAMINE:
    return examine_factors(driver);
  case ANNEX:
    return annex_failed_pivots(driver);
  case DROP_ANNEX:
    drop_annex(driver);
    return ILIUM_OK;
  case TRIM:
    return trim_scales(driver);
  case RESCALE:
    return rescale(driver);
  case REFRESH:
    return refresh(driver);
  case LEAVE_CHOLESKY:
    analysis->approximation.left_cholesky = factors_are_approximate(analysis);
    return refresh_preparation(driver, false);
  case TIGHTEN:
    return tighten_factors(driver);
  case DELAY:
    return delay_failed_pivots(driver);
  case MATCH:
    analysis->must_match = true;
    factorization->delays = 0;
    return refresh(driver);
  case TAKE_FRONTS:
    take_fronts(driver);
    return ILIUM_OK;
  case KEEP_TINY:
  case REPLACE_TINY:
    factorization->keeps_tiny = step == KEEP_TINY;
    factorization->tried_tiny = true;
    factorization->complete = false;
    return ILIUM_OK;
  case REFUSE_INDEFINITE:
    return refuse_indefinite(driver);
  default:
    return rescale_and_search(driver, step);
  }
}

/* The structure alone gives the verdict, and factors may cost far more than it did. */
static bool needs_no_factors(const struct driver *driver) {
  return driver->options.singular == SINGULAR_REPORT && driver->factorization.fresh &&
         driver->analysis.preparation.deficiency > 0;
}

/* Packed contributions that had no room get more, which in the end leaves them dense. */
static ilium_status replay_with_room(struct driver *driver) {
  TRY(replay_plan(driver, false));
  while (driver->factorization.report.crowded) {
    driver->analysis.approximation.packing_room *= ROOM_GROWTH;
    drop_plan(driver);
    TRY(complete_analysis(driver));
    TRY(replay_plan(driver, false));
  }
  return ILIUM_OK;
}

static ilium_status take_steps(struct driver *driver, bool despite_verdict) {
  struct factorization *factorization = &driver->factorization;
  for (enum recovery step = REFRESH;
       step != ACCEPT && (despite_verdict || !needs_no_factors(driver));) {
    if (!factorization->complete) TRY(check_sharing(driver));
    if (step > DROP_ANNEX) TRY(complete_analysis(driver));
    if (!factorization->complete) TRY(replay_with_room(driver));
    const struct findings findings = find_out(driver);
    factorization->missed = false;
    TRY(take_step(driver, step = next_step(&findings)));
  }
  if (factorization->examined) driver->analysis.was_examined = !is_singular(driver);
  return ILIUM_OK;
}

/* Panels that lack the pivots set aside tell nothing of the matrix. */
static ilium_status factor_until_accepted(struct driver *driver, bool despite_verdict) {
  struct factorization *factorization = &driver->factorization;
  const ilium_status status = take_steps(driver, despite_verdict);
  factorization->complete &= !factorization->has_set_aside || driver->analysis.factors.annex;
  return status;
}

static ilium_status give_verdict(struct driver *driver) {
  struct context *context = &driver->context;
  const struct preparation *preparation = &driver->analysis.preparation;
  static const char REMEDY[] =
      "look for a missing equation or boundary condition, or set the option singular to solve";
  driver->factorization.judged = true;
  driver->factorization.usable = driver->options.singular == SINGULAR_SOLVE || !is_singular(driver);
  if (driver->factorization.usable) return ILIUM_OK;
  if (preparation->deficiency > 0)
    return FAIL(context, ILIUM_SINGULAR,
                "the matrix is structurally singular: its nonzero entries give it rank %d of %d at "
                "most, and no row is left for column %d; %s",
                driver->analysis.matrix.rows.n - preparation->deficiency,
                driver->analysis.matrix.rows.n, preparation->unmatched_column + context->base,
                REMEDY);
  return FAIL(context, ILIUM_SINGULAR,
              "the matrix is singular to working precision: column %d depends on others, to within "
              "the rounding of the entries; %s",
              driver->factorization.singularity.column + context->base, REMEDY);
}

ilium_status settle_factors(struct driver *driver) {
  driver->factorization.usable = driver->factorization.judged = false;
  TRY(factor_until_accepted(driver, false));
  if (driver->analysis.batch) TRY(isolate_doubtful(driver->analysis.batch));
  return give_verdict(driver);
}

ilium_status factor_despite_verdict(struct driver *driver) {
  if (!needs_no_factors(driver)) return ILIUM_OK;
  const ilium_status status = factor_until_accepted(driver, true);
  driver->factorization.complete &= status == ILIUM_OK;
  return status;
}

ilium_status doubt_factors(struct driver *driver, bool missed, bool *retried) {
  struct factorization *factorization = &driver->factorization;
  const int replays = factorization->replays;
  if (has_pending_change(driver)) return doubt_change(driver, missed, retried);
  *retried = false;
  if (!factorization->doubted || !factorization->usable) {
    TRY(examine_factors(driver));
    factorization->doubted = true;
    if (is_singular(driver)) TRY(settle_factors(driver));
    *retried = factorization->replays > replays;
  }
  if (!missed || *retried) return ILIUM_OK;
  factorization->missed = true;
  const struct findings findings = find_out(driver);
  *retried = factorization->missed = next_step(&findings) != ACCEPT;
  return *retried ? settle_factors(driver) : ILIUM_OK;
}

ilium_status factor_values(struct driver *driver, const void *values, ilium_memory memory) {
  struct analysis *analysis = &driver->analysis;
  const struct device *carrier = NULL;
  TRY(find_carrier(driver, memory, &carrier));
  TRY(resident_matrix_set(analysis->runtime.device, carrier, &analysis->matrix, values,
                          &analysis->resident));
  return factor_resident(driver);
}

/* Later values nearly always keep their symmetry. So a GPU does not wait to hear that, but tells
 * it with its report. */
static bool may_replay_unchecked(const struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  return analysis->runtime.device == &driver->gpu && analysis->was_examined &&
         analysis->plan.has_numbers && analysis->scaled && symmetry_needs_checking(analysis) &&
         !whole_matrix_obstacle(driver) && !analysis->factors.parts &&
         !analysis->factors.compresses;
}

static ilium_status replay_and_check(struct driver *driver, bool *fits) {
  struct factorization *factorization = &driver->factorization;
  TRY(check_sharing(driver));
  (void)scaled_rows(&driver->analysis);
  TRY(replay_plan(driver, true));
  *fits = facts_fit(driver, facts_of_flaws(factorization->report.flaws));
  factorization->complete &= *fits;
  return ILIUM_OK;
}

ilium_status factor_resident(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  bool fits = false;
  TRY(end_annex(driver));
  TRY(forgo_single_if_due(driver, 0));
  end_futile_compression(driver);
  if (analysis->batch && analysis->knows_values) TRY(adopt_repairs(analysis->batch));
  if (analysis->knows_values && analysis->preparation.deficiency == 0)
    TRY((may_replay_unchecked(driver) ? replay_and_check : keeps_symmetry)(driver, &fits));
  if (!fits) TRY(refresh(driver));
  return settle_factors(driver);
}

ilium_status driver_factor(struct driver *driver, const void *values, ilium_memory memory) {
  const double start = driver_seconds(driver);
  TRY(follow_array(driver, memory, values, false));
  if (memory == ILIUM_GPU || driver->analysis.runtime.device == &driver->gpu) TRY(open_gpu(driver));
  drop_update(driver);
  driver->factorization = (struct factorization){0};
  driver->solved = false;
  TRY(move_to_gpu_if_due(driver));
  const ilium_status status =
      (driver->analysis.schur ? schur_factor : factor_values)(driver, values, memory);
  driver->factorization.seconds = driver_seconds(driver) - start;
  return status;
}
