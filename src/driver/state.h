/* The driver's state, which owns each stage's result, and its steps. No other folder sees these.
 *
 * A step that replaces a result first frees everything built on it. So after any failure the driver
 * holds a valid prefix of the pipeline, and the next call builds the rest. */
#ifndef ILIUM_DRIVER_STATE_H
#define ILIUM_DRIVER_STATE_H

#include "driver/driver.h"
#include "driver/recovery.h"
#include "order/order.h"
#include "pivot/pivot.h"
#include "plan/blocks/blocks.h"
#include "plan/parts/placement.h"
#include "runtime/resident_matrix.h"
#include "runtime/resident_plan.h"
#include "solve/probe.h"
#include "solve/singularity.h"

enum analysis_step { IMPORT, PREPARE, ORDER, SYMBOLIC, PLAN, UPLOAD, ANALYSIS_STEPS };

/* How the factors fall short of exact ones. It only ever tightens, until the next analysis. */
struct approximation {
  bool single;        /* they are in single precision, and the matrix is in double */
  double compression; /* the tolerance to which they are compressed, or 0 */
  enum compression format;
  double packing_room; /* as in struct plan_request */
  bool left_cholesky;  /* for a pivot that the approximation may have spoiled */
  bool is_optional;    /* `auto` may take single factors, or has */
  double spare_solves; /* with each set of those, that the time saved will pay for */
  struct probe probe;
};

/* What last showed the lean form's matrix not to be singular. */
struct clearance {
  bool by_sample;
  int pauses;      /* examinations to come that draw no sample, since none has served */
  double *weights; /* by position, or NULL for ones */
};

/* The devices of this process that may take fronts from the driver's GPU. */
struct sharing {
  bool with_cpu;
  bool is_asked_for;                 /* by name, and not left to `auto` */
  int card_count, cards[MOST_CARDS]; /* as named, counted from 1. The first is that GPU */
};

/* All that follows from one call of ilium_analyze. */
struct analysis {
  bool done;
  int device_choice, method_choice, layout_choice; /* the options, as they were then */
  int block_size, conflicts;
  struct order_request request;
  int32_t *given_order;
  int32_t *shared_order; /* the CPU's, while the device is open and a GPU would find the same */
  int turns_until_gpu;   /* the call of ilium_factor, from now, that will start one; 0 for none */
  struct matrix matrix;
  struct batch *batch;   /* NULL, or the systems of which the matrix is the block diagonal */
  struct schur *schur;   /* NULL, or the whole of which the matrix is the interior */
  struct update *update; /* NULL, or how the matrix has been changed since ilium_factor */

  bool knows_values; /* if not, the method is a guess and the preparation is empty */
  enum method method;
  struct preparation preparation;
  uint64_t fingerprint;   /* of the values that it is for, or 0 once it has other scales */
  bool must_match;        /* LU has failed with the diagonal kept */
  enum scaling scaling;   /* another than the matching's, once pivots have failed with that */
  bool was_examined;      /* some values have been, so later ones are only when they give cause */
  enum ordering ordering; /* the one taken, or ORDERING_AUTO for the given order */
  struct tree tree;
  bool amended;
  bool may_be_circuit; /* by its pattern */
  bool inner_tree;     /* it only stands in for one, so nothing but the lean form serves */
  bool needs_whole_tree;
  int64_t delayed;           /* pivots that the tree's amendments have moved */
  int64_t root_fill;         /* entries that moving them to the roots has added to L */
  int delay_rounds;          /* since the latest search */
  bool forgoes_annex;        /* the caller reads the panels */
  bool did_without_annex;    /* the values before the latest did */
  bool needs_pairs;          /* an indefinite matrix has left the lean form for fronts */
  struct sequence sequence;  /* of pivots, for the layout blocks only */
  struct row_fill lean_fill; /* of that sequence, from its choice until it is planned */
  double tried_lean_seconds; /* at least what the lean form would have taken without a tree */
  struct driver *twin;       /* NULL, or what gives a lean indefinite matrix's inertia */
  struct clearance clearance;

  struct sharing sharing;
  struct runtime runtime;
  struct machine machine;
  struct resident_matrix resident;
  struct resident_plan plan;
  struct factors factors;
  bool scaled; /* the factors have been given the preparation's scales */
  struct solve_vectors vectors;
  struct approximation approximation;

  int64_t counted_entries; /* of L or U, for which the caller was last told to make room */

  int64_t plans; /* made so far */
  double seconds, step_seconds[ANALYSIS_STEPS];
  double progress; /* as last told, which a repeated step does not lower */
};

/* All that follows from one call of ilium_factor. */
struct factorization {
  bool complete;    /* the factors are those of the resident values */
  bool judged;      /* there is a verdict, which may have needed no factors */
  bool usable;      /* and the verdict allows solves */
  bool faithful;    /* and they have been found to need next to no refinement */
  bool interrupted; /* making them so was cut short, and has taken the earlier ones away */
  struct factor_report report;

  bool fresh;         /* the preparation is known to be that of these values */
  bool rescaled;      /* its scales at least are */
  bool overgrown;     /* the latest replay stopped at entries that had outgrown their scales */
  bool missed;        /* a solve has not reached the tolerance, and no step has been taken for it */
  bool doubted;       /* a solve has given cause to examine the matrix */
  bool has_set_aside; /* the latest replay may have, among the pivots that failed */
  bool tried_annex;
  int32_t failed_pivots; /* as that try counted them */
  int replays;
  int64_t solves;              /* with single factors that `auto` took, in groups */
  int32_t newly_doubtful;      /* systems of a batch */
  int64_t latest_delayed;      /* by the latest round of delays */
  int delays;                  /* rounds of delaying failed pivots so far */
  int searches;                /* the searches for pivots that are no longer worth trying */
  bool rounded_apart;          /* the values are symmetric only to rounding */
  bool swaps_freely;           /* LU takes the largest entry that a tile has in a column */
  bool tried_tiny, keeps_tiny; /* pivots that would be replaced */
  bool has_rcond, has_summary, has_probe, examined;
  bool lacks_signs;               /* those in the summary are not yet the inertia's */
  struct singularity singularity; /* once examined */
  double rcond;
  struct probe_result probe;
  struct pivot_summary summary;
  struct signs inertia; /* without the zeros */
  int64_t null_pivots;
  double seconds;
};

struct driver {
  struct context context;
  struct options options;
  int32_t *given_order;
  int64_t given_order_size;
  void *stream;
  struct peers *peers; /* NULL on one process */

  struct device cpu, gpu; /* opened when first needed */
  struct helper *helpers; /* likewise: NULL, or room for MOST_CARDS */
  double startup_seconds;

  struct analysis analysis;
  struct factorization factorization;
  bool solved;
  struct solve_outcome outcome;
  double solve_seconds;
  double forward_error; /* NaN unless that solve bounded it */
};

/* placement.c */

/* The host of the measured GPU took this many times the model's seconds. */
static const double CPU_MARGIN = 1.3;

/* These make the GPU ready for this call's work: the second only if the analysis is on it. */
ilium_status open_gpu(struct driver *driver);
ilium_status enter_device(struct driver *driver);

/* Whether there is one, and so many seconds of a CPU are enough to ask what it would take. If only
 * its start is too long, this sets `turns_until_gpu`. */
bool is_worth_a_gpu(struct driver *driver, double on_cpu);

/* The device that can copy to and from the caller's memory and the analysis's device. */
ilium_status find_carrier(struct driver *driver, ilium_memory memory,
                          const struct device **carrier);

/* Sets the analysis's runtime and machine: at first from the view, and again once there is a tree.
 */
ilium_status place_by_size(struct driver *driver, const ilium_matrix *view);
ilium_status place_by_work(struct driver *driver);

/* Before each ilium_factor. It may leave the analysis to be completed. */
ilium_status move_to_gpu_if_due(struct driver *driver);

/* cards.c: these move the driver's GPU to the card of the caller's array, if that lies on one.
 * Where an analysis is on another, the call is refused, unless it `analyzes` anew. */

ilium_status follow_array(struct driver *driver, ilium_memory memory, const void *array,
                          bool analyzes);
ilium_status follow_matrix(struct driver *driver, const ilium_matrix *view);

/* In the place of follow_matrix, where the caller has named a card. */
ilium_status take_named_card(struct driver *driver, const ilium_matrix *view, int card);

/* Refuses a card that was asked for by this number and does not exist. */
ilium_status check_card(struct driver *driver, struct device *opened, int card);

/* sharing.c */

/* From the options, which may be refused. The second is for those that each factorization reads. */
ilium_status choose_sharing(struct driver *driver, int layout, struct sharing *sharing);
ilium_status check_sharing(struct driver *driver);

/* For an analysis with a tree. */
bool may_share(const struct analysis *analysis);

/* Opens the devices and forecasts their seconds, as forecast_gpu does. *owners is NULL if the first
 * card keeps all. The caller frees it, after a failure too. */
ilium_status place_on_devices(struct driver *driver, uint8_t **owners, double *seconds);

/* Leaves the rest of the analysis to the first card. True if that has dropped the plan. */
bool stop_sharing(struct driver *driver);

void close_helpers(struct driver *driver);

/* choices.c */

/* Refuses options that do not work together. Otherwise drops the earlier analysis, and notes the
 * options for the next. */
ilium_status begin_analysis(struct driver *driver, const ilium_matrix *view, bool is_batch);

/* What keeps the analysis from being that of one whole matrix, as in "a batch", or NULL. */
const char *whole_matrix_obstacle(const struct driver *driver);

/* values.c */

/* The cheapest that the facts allow, or the one that the caller named. */
ilium_status choose_method(struct driver *driver, struct value_facts facts, enum method *method);

/* Chooses the method and prepares the matrix for these values, which are on the host, and drops
 * whatever no longer fits. */
ilium_status adopt_values(struct driver *driver, const void *values, bool may_be_definite);

/* Takes only new scales, unless these are the very values that the preparation is for. */
ilium_status adopt_scales(struct driver *driver, const void *values);

/* Lowers the lean form's scales until no resident entry is far above 1, and raises none. */
ilium_status trim_scales(struct driver *driver);

/* The resident matrix, with the preparation's scales if the device has them. */
const struct matrix_tables *scaled_rows(struct analysis *analysis);

/* Whether each set of values is inspected for the symmetry that the method or the view relies on.
 * The second call tells whether the resident ones have it, and the third from facts about them. */
bool symmetry_needs_checking(const struct analysis *analysis);
ilium_status keeps_symmetry(struct driver *driver, bool *kept);
bool facts_fit(struct driver *driver, struct value_facts facts);

/* analyze.c */

/* The analysis's clock, which leaves out the start of a GPU. */
double driver_seconds(const struct driver *driver);

/* Charges the time since *start to a step, restarts the clock, and lets the caller cancel. */
ilium_status end_step(struct driver *driver, enum analysis_step step, double *start);

/* Once the analysis has its matrix, which took since `start` to import. The first places it, and
 * prepares it for its values, which may be NULL. The second does the rest, or after a failure drops
 * the analysis. */
ilium_status prepare_analysis(struct driver *driver, const ilium_matrix *view, const void *values,
                              double start);
ilium_status end_analysis(struct driver *driver, ilium_status status, double start);

ilium_status build_tree(struct driver *driver);

/* Replaces an inner tree by one that fronts and searches can use. */
ilium_status build_whole_tree(struct driver *driver);

/* Takes the tree from an analysis that has no plan, so that a rival can be built. The second call
 * keeps one of the two, and frees the other. */
struct spare_tree {
  struct tree tree;
  enum ordering ordering;
};
struct spare_tree set_tree_aside(struct analysis *analysis);
void end_spare_tree(struct analysis *analysis, struct spare_tree *spare, bool restores);

/* Builds whichever of the tree, the plan and the device's tables are missing. */
ilium_status complete_analysis(struct driver *driver);

void drop_plan(struct driver *driver);
void drop_tree(struct driver *driver);

/* repair.c: the steps of recovery that change the analysis, which each leaves to be completed. */

/* The resident values where the host can read them. The caller frees *owned. */
ilium_status fetch_values(struct driver *driver, const void **values, void **owned);

ilium_status refresh_preparation(struct driver *driver, bool may_be_definite);
ilium_status rescale(struct driver *driver);
ilium_status delay_failed_pivots(struct driver *driver);
ilium_status search_for_pivots(struct driver *driver, enum recovery search);

/* annex.c */

/* Whether the failed pivots might be few enough. The second call gives the factors an annex if they
 * are, and the third takes it away, so that the pivots have failed again. */
bool may_annex(const struct driver *driver);
ilium_status annex_failed_pivots(struct driver *driver);
void drop_annex(struct driver *driver);

/* These delay an annex's pivots, and factor again: the first for a caller who reads the panels, and
 * the second if that is cheaper than to solve for so many more right-hand sides. */
ilium_status forgo_annex(struct driver *driver);
ilium_status dissolve_annex_if_due(struct driver *driver, int64_t sides);

/* Before new values. It delays the pivots if they are likely to fail again. */
ilium_status end_annex(struct driver *driver);

/* As pivots_summarize, with any annex. It changes the pivots. */
ilium_status summarize_with_annex(struct driver *driver, struct pivots *pivots,
                                  struct pivot_summary *summary);

/* factor.c */

/* For the analysis's own matrix. */
ilium_status factor_values(struct driver *driver, const void *values, ilium_memory memory);

/* The same for the values that are resident already. */
ilium_status factor_resident(struct driver *driver);

/* Completes the analysis, factors the resident values, and gives the verdict. */
ilium_status settle_factors(struct driver *driver);

/* After a solve that has `missed` the tolerance, or whose x dwarfs b: gives the verdict, which may
 * take stricter factors. *retried says whether the factors changed. */
ilium_status doubt_factors(struct driver *driver, bool missed, bool *retried);

/* Computes the factors that a structurally singular matrix was spared, for its inertia. */
ilium_status factor_despite_verdict(struct driver *driver);

/* faithful.c: for results that are read from the factors. */

/* What keeps the factors from being exact fronts on one device, as in "mixed precision", or NULL.
 */
const char *obstacle_to_reading(const struct driver *driver);

/* Where there is none, makes them so for the rest of the analysis, which may factor again. Then
 * factorization.faithful says whether they can be trusted without a residual. Those of a singular
 * matrix cannot, and is_singular then tells so. */
ilium_status make_faithful_fronts(struct driver *driver);

/* The same for factors that the caller takes away, singular or not. It estimates ‖L U - A‖ / ‖A‖ in
 * the caller's units, which is within reading_tolerance if any pivots can make it so. */
ilium_status make_faithful_product(struct driver *driver, double *error);

/* For a step that takes the caller's factors away: notes whether it has failed to replace them. The
 * second call then gives them back. */
ilium_status note_interruption(struct driver *driver, ilium_status status);
ilium_status resume_factors(struct driver *driver);

/* The backward error of one pass through the factors, for a fixed random right-hand side. */
ilium_status measure_pass_error(struct driver *driver, double *error);

/* The backward error that one pass through faithful factors may have. */
double reading_tolerance(const struct driver *driver);

/* approximate.c */

void choose_approximation(struct driver *driver);
struct amalgamation amalgamation_for(const struct analysis *analysis);

/* Plans exact fronts for the next values, if the latest blocks saved next to nothing. */
void end_futile_compression(struct driver *driver);

bool factors_are_approximate(const struct analysis *analysis);
ilium_scalar factor_scalar(const struct analysis *analysis);
const char *factors_name(const struct analysis *analysis);

/* Takes the next step towards exact factors, and leaves the analysis to be completed. */
ilium_status tighten_factors(struct driver *driver);

/* Runs the probe on complete, approximate factors, unless it has run. */
ilium_status probe_factors(struct driver *driver);
bool passed_probe(const struct driver *driver);

/* Leaves complete factors either exact, or shown by the probe to be of a nonsingular matrix. */
ilium_status tighten_unless_regular(struct driver *driver);

/* precision.c */

/* By the options, for an analysis of one whole matrix. The second call chooses for its device. */
bool may_choose_single(const struct driver *driver);
void choose_precision(struct driver *driver);

bool is_single_by_choice(const struct analysis *analysis);

/* These replace such factors by exact ones: the second only if the options now ask for that, or if
 * it is cheaper than to refine so many more right-hand sides. */
ilium_status forgo_single(struct driver *driver);
ilium_status forgo_single_if_due(struct driver *driver, int64_t sides);

/* diagnosis.c: for a complete factorization. */

struct pivot_rules pivot_rules_for(const struct driver *driver);

/* As in struct plan_tables, for the next replay. */
double entry_limit(const struct driver *driver);

/* The size under which a scaled pivot is replaced. */
double negligible_pivot(const struct driver *driver);

double pivot_growth(const struct factor_report *report);
bool is_in_scale(const struct factor_report *report);
bool grew_little(const struct factor_report *report);
bool has_inertia(const struct analysis *analysis);
bool pivots_failed(const struct driver *driver, const struct factor_report *report);
bool is_stable(const struct driver *driver, const struct factor_report *report);

/* In scale, stable and without a suspect pivot: such factors need no second look. */
bool report_is_clean(const struct driver *driver, const struct factor_report *report, int32_t n);

bool has_suspect_pivot(const struct factor_report *report, ilium_scalar scalar, int32_t n);

/* A bound on the factors' rounding errors, relative to the scaled matrix. */
double rounding_doubt(const struct factor_report *report, ilium_scalar scalar);

/* verdict.c: for a complete factorization. None of these changes the factors. */

/* The matrix, or its adjoint. The caller frees *owned, after a failure too. */
ilium_status bring_to_host(struct driver *driver, bool adjoint, struct factored *factored,
                           void **owned);

/* Measures how near to singular the matrix is, unless that is known or the factors are approximate.
 */
ilium_status examine_factors(struct driver *driver);

/* By the structure, or by an examination if there has been one. */
bool is_singular(const struct driver *driver);

/* Whether the examination may have found a fault of the factors, and not of the matrix. */
bool verdict_is_in_doubt(const struct driver *driver);

/* Whether the factors are more singular than the matrix, so that even a b in its range would get a
 * huge x. That happens where a null column was eliminated with a row that is not null. */
bool hides_the_rank(const struct driver *driver);

ilium_status estimate_condition(struct driver *driver);

/* The first reads the pivots as they are. The second gives the determinant and the null pivots, and
 * the third the inertia too. */
ilium_status summarize_factors(struct driver *driver, struct pivot_summary *summary);
ilium_status summarize_pivots(struct driver *driver);
ilium_status find_inertia(struct driver *driver);

/* Raises driver->forward_error to the bound for each of the first `count` solutions in the
 * analysis's vectors. */
ilium_status bound_errors(struct driver *driver, ilium_operation operation, int32_t count);

/* update/fold.c: for a matrix that ilium_update has changed. */

/* Whether the analysis's factors are not yet those of the changed matrix. */
bool has_pending_change(const struct driver *driver);

/* Makes them so, and gives the verdict as ilium_factor does. A change with dense columns is
 * refused. The analysis's matrix is then general, and may have more entries than the caller's. */
ilium_status fold_change(struct driver *driver);

/* The matrix whose pattern and sources are those of the analyzed view. */
const struct matrix *given_matrix(const struct driver *driver);

/* Before so many passes: factors the changed matrix if that is cheaper, or has been interrupted. */
ilium_status fold_if_due(struct driver *driver, int64_t passes);

/* As doubt_factors, while a change is pending. */
ilium_status doubt_change(struct driver *driver, bool missed, bool *retried);

/* Returns to the caller's pattern, without factors. */
void drop_update(struct driver *driver);

/* solve.c */

/* The factored system, oriented for an operation. The second call also puts the transposed matrix
 * on the device, if residuals need that. */
struct system oriented_system(struct driver *driver, ilium_operation operation);
ilium_status find_system(struct driver *driver, ilium_operation operation, struct system *system);

ilium_status check_usable(struct driver *driver);
double solve_tolerance(const struct driver *driver);

/* With the analysis's own matrix. */
ilium_status solve_vectors(struct driver *driver, const struct solve_request *request);

/* The same with G or its transpose in the place of A, or with sparse sides in the place of b. */
struct solve_form {
  bool halves;
  struct sparse_sides *sparse;
};
ilium_status solve_in_form(struct driver *driver, const struct solve_request *request,
                           struct solve_form form);

/* As many of `count` right-hand sides as the factors take at once, if the device has the room. */
int32_t group_width(const struct analysis *analysis, int64_t count);

#endif
