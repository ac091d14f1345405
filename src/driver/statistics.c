/* The statistics, and the one table that names and explains them. */
#include "driver/batch/batch.h"
#include "driver/blocks.h"
#include "driver/schur/schur.h"
#include "driver/update/update.h"
#include "runtime/annex.h"
#include "runtime/parts/parts.h"

#include <math.h>

/* What must have happened for a statistic to apply. */
enum need {
  ANALYZED,
  ON_GPU,
  BATCH,
  COMPLEMENTED,
  COMPRESSED,
  MATCHED,
  FACTORED,
  PIVOTED,
  ESTIMATED,
  PROBED,
  SUMMARIZED,
  REGULAR,
  COMPLEX_REGULAR,
  HERMITIAN,
  SOLVED,
  BOUNDED,
  UPDATED,
  RANGED
};

/* Name, type, need, value, help. A value may use the locals of number_of. */
// clang-format off
#define NUMBERS(X) \
  X(n, "integer", ANALYZED, rows->n, "The order of the matrix") \
  X(nnz, "integer", ANALYZED, rows->starts[rows->n], "Its entries, in both triangles and with duplicates summed") \
  X(given_nnz, "integer", ANALYZED, driver_shape(driver).values, "Entries as the caller stores them: the values that a factorization takes") \
  X(systems, "integer", BATCH, analysis->matrix.system_count, "The systems of a batch") \
  X(lone_systems, "integer", BATCH, count_isolated(analysis->batch), "Of those: the doubtful ones, which are factored and solved apart") \
  X(threads, "integer", ANALYZED, driver->context.threads, "CPU threads") \
  X(ranks, "integer", ANALYZED, figures(driver).ranks, "Processes that share the work") \
  X(cards, "integer", ON_GPU, figures(driver).cards, "GPUs that hold factors, counted as often as they are named or have ranks") \
  X(factor_nnz, "integer", ANALYZED, factor_entries(analysis), "Entries that the ordering gives the factors, without padding") \
  X(factor_bytes, "integer", ANALYZED, figures(driver).factor_bytes, "Memory of the factors as stored. Compressed blocks count once they are factored") \
  X(overflow_bytes, "integer", ON_GPU, figures(driver).overflow_bytes, "Of that: kept in host memory, for lack of room on the GPU") \
  X(cpu_factor_bytes, "integer", ON_GPU, figures(driver).cpu_factor_bytes, "Of that: computed and kept by the CPU, beside a GPU") \
  X(workspace_bytes, "integer", ANALYZED, figures(driver).workspace_bytes, "Memory for contribution blocks") \
  X(forecast_bytes, "integer", ANALYZED, figures(driver).forecast_bytes, "All that the first factorization will allocate on the device, but for compressed blocks") \
  X(flops, "real", ANALYZED, needed_operations(analysis), "Real operations that the ordering needs, without padding") \
  X(performed_flops, "real", COMPRESSED, figures(driver).performed_flops, "Real operations that the compressed factorization took in their place") \
  X(compression_tolerance, "real", COMPRESSED, analysis->approximation.compression, "To which the factors are compressed, after any tightening") \
  X(fronts, "integer", ANALYZED, figures(driver).fronts, "Fronts in the assembly tree") \
  X(tasks, "integer", ANALYZED, figures(driver).tasks, "Tasks, before updates are merged") \
  X(batches, "integer", ANALYZED, figures(driver).batches, "Batches in the schedule") \
  X(launches, "integer", ANALYZED, figures(driver).launches + other_launches(analysis), "Kernels that a GPU launches for one factorization") \
  X(analyses, "integer", ANALYZED, analysis->plans, "Plans made for this pattern: 1, and one more each time that values called for a new order, new pivots or tighter factors") \
  X(startup_s, "real", ANALYZED, driver->startup_seconds, "Loading the GPU's module and context, outside the phases") \
  X(analyze_s, "real", ANALYZED, analysis->seconds, "The analysis") \
  X(import_s, "real", ANALYZED, analysis->step_seconds[IMPORT], "Of that: checking, sorting and mirroring the matrix") \
  X(prepare_s, "real", ANALYZED, analysis->step_seconds[PREPARE], "Finding its symmetry, matching and scaling") \
  X(order_s, "real", ANALYZED, analysis->step_seconds[ORDER], "Making its graph, and ordering that") \
  X(symbolic_s, "real", ANALYZED, analysis->step_seconds[SYMBOLIC], "The symbolic factorization") \
  X(plan_s, "real", ANALYZED, analysis->step_seconds[PLAN], "Index maps, tasks and the schedule") \
  X(upload_s, "real", ANALYZED, analysis->step_seconds[UPLOAD], "Putting the tables on the device") \
  X(factor_s, "real", FACTORED, factorization->seconds, "The latest factorization") \
  X(sent_bytes, "integer", FACTORED, figures(driver).sent_bytes, "What ranks or devices sent each other of fronts and contributions in it") \
  X(solve_s, "real", SOLVED, driver->solve_seconds, "The latest solve, with its residual check and refinement") \
  X(substitute_s, "real", SOLVED, outcome->substitute_seconds, "Of that: one pass through the factors") \
  X(backward_error, "real", SOLVED, outcome->errors.normwise, "The normwise backward error, worst over the right-hand sides") \
  X(componentwise_error, "real", SOLVED, outcome->errors.componentwise, "The componentwise one, in its sparse form") \
  X(forward_error, "real", BOUNDED, driver->forward_error, "A bound on the relative error in x, worst over the right-hand sides, if the option forward_error is always") \
  X(refinement_steps, "integer", SOLVED, outcome->steps, "Passes through the factors after the first") \
  X(sides_out_of_range, "integer", RANGED, is_singular(driver) ? outcome->out_of_range : 0, "Right-hand sides of the latest solve that are not in a singular matrix's range") \
  X(probe_steps, "integer", PROBED, factorization->probe.steps, "Passes through approximate factors to show that the matrix is not singular") \
  X(schur_solves, "integer", COMPLEMENTED, analysis->schur->solves, "Solves that the Schur complement took: 1, as a check, if it came by elimination") \
  X(update_rank, "integer", UPDATED, analysis->update->change.count, "Columns of updates that solves correct for: 0 once the changed matrix has been factored") \
  X(perturbed_pivots, "integer", FACTORED, factorization->report.perturbed, "Negligible pivots that were replaced") \
  X(delayed_pivots, "integer", FACTORED, analysis->delayed + annexed(analysis), "Pivots that failed, and were moved to a later place") \
  X(annexed_pivots, "integer", FACTORED, annexed(analysis), "Of those: the ones in a dense annex to the factors. The plan keeps the others where they have gone") \
  X(structural_rank, "integer", MATCHED, rows->n - analysis->preparation.deficiency, "The highest rank that the nonzero entries allow") \
  X(null_pivots, "integer", SUMMARIZED, factorization->null_pivots, "Pivots that are zero to working precision") \
  X(pivot_growth, "real", PIVOTED, pivot_growth(&factorization->report), "The largest entry of U, or of L D, over the scaled matrix's; at least 1") \
  X(rcond, "real", ESTIMATED, factorization->rcond, "The scaled matrix's reciprocal condition number, if it is singular or the option rcond is always") \
  X(inertia_positive, "integer", HERMITIAN, factorization->inertia.positive, "Positive eigenvalues, from Cholesky or a real or Hermitian ldlt") \
  X(inertia_negative, "integer", HERMITIAN, factorization->inertia.negative, "Negative eigenvalues") \
  X(inertia_zero, "integer", HERMITIAN, factorization->null_pivots, "Eigenvalues that are zero to working precision") \
  X(log_determinant, "real", REGULAR, summary->log_determinant, "The natural logarithm of the determinant's modulus") \
  X(determinant_sign, "real", REGULAR, creal(summary->determinant_sign), "The determinant over its modulus: the real part") \
  X(determinant_sign_imaginary, "real", COMPLEX_REGULAR, cimag(summary->determinant_sign), "And the imaginary part") \
  X(peak_host_bytes, "integer", ANALYZED, figures(driver).peak_host_bytes, "The most host memory that this solver has held") \
  X(peak_device_bytes, "integer", ON_GPU, figures(driver).peak_device_bytes, "The most GPU memory")

#define TEXTS(X) \
  X(scalar, "text", ANALYZED, SCALAR_NAMES[analysis->matrix.scalar], "The matrix's type: double, float, complex double or complex float") \
  X(symmetry, "text", ANALYZED, SYMMETRY_NAMES[(analysis->schur ? &analysis->schur->whole : &analysis->matrix)->symmetry], "As the caller declared it: general, symmetric, hermitian or skew-symmetric") \
  X(method, "text", ANALYZED, METHOD_NAMES[analysis->method], "The factorization: lu, cholesky or ldlt") \
  X(device, "text", ANALYZED, device_name(analysis), "Where it runs: cpu, gpu, or hybrid if the CPU has taken fronts from a GPU") \
  X(layout, "text", ANALYZED, uses_blocks(analysis) ? "blocks" : "fronts", "How the factors are stored") \
  X(schedule, "text", ANALYZED, SCHEDULE_NAMES[analysis->machine.capacity.strategy], "How tasks reach the device") \
  X(factors, "text", ANALYZED, factors_name(analysis), "What they are now: exact, single, compressed or single compressed") \
  X(ordering, "text", ANALYZED, ORDERING_NAMES[analysis->ordering], "The ordering taken, or given for the caller's")
// clang-format on

#define AS_ENUM(name, ...) STATISTIC_##name,
#define AS_ROW(name, type, need, value, help) {{#name, type, "", "", help}, need},
#define AS_TEXT(name, type, need, value, help) [STATISTIC_##name] = (value),
#define AS_CASE(name, type, need, value, help)                                                     \
  case STATISTIC_##name:                                                                           \
    return (double)(value);

enum statistic { TEXTS(AS_ENUM) NUMBERS(AS_ENUM) STATISTIC_COUNT };

static const struct {
  ilium_description description;
  enum need need;
} STATISTICS[] = {TEXTS(AS_ROW) NUMBERS(AS_ROW)};

static const char *const SCALAR_NAMES[] = {"double", "float", "complex double", "complex float"};
static const char *const SYMMETRY_NAMES[] = {"general", "symmetric", "hermitian", "skew-symmetric"};
static const char *const METHOD_NAMES[] = {"lu", "cholesky", "ldlt", "ldlt"};
static const char *const SCHEDULE_NAMES[] = {"batch", "level", "streams", "single"};
static const char *const ORDERING_NAMES[] = {"given", "dissection", "metis", "amd", "natural"};

const ilium_description *ilium_describe_statistic(int index) {
  return index >= 0 && index < STATISTIC_COUNT ? &STATISTICS[index].description : NULL;
}

static int64_t factor_entries(const struct analysis *analysis) {
  if (uses_blocks(analysis) && analysis->method != METHOD_CHOLESKY)
    return analysis->factors.layout.blocks.entries;
  const int64_t triangle = analysis->tree.column_count_sum;
  return analysis->method == METHOD_LU ? 2 * triangle - analysis->tree.n : triangle;
}

/* Without padding. */
static double needed_operations(const struct analysis *analysis) {
  const struct blocks *blocks = &analysis->factors.layout.blocks;
  const double squares = uses_blocks(analysis) ? blocks->multiply_adds + (double)blocks->entries
                                               : analysis->tree.column_count_squares;
  return squares * method_sides(is_lean_indefinite(analysis) ? METHOD_LU : analysis->method) *
         (scalar_is_complex(analysis->matrix.scalar) ? 4 : 1);
}

static int32_t annexed(const struct analysis *analysis) {
  return analysis->factors.annex ? analysis->factors.annex->complement.n : 0;
}

static struct plan_figures figures(const struct driver *driver) {
  const struct analysis *analysis = &driver->analysis;
  return runtime_measure(&analysis->runtime, &analysis->plan, &analysis->factors);
}

/* Beside the batches' own, one each to gather, inspect and scatter the values. */
static int other_launches(const struct analysis *analysis) {
  return (analysis->matrix.sources != NULL) + symmetry_needs_checking(analysis) + 1;
}

static double number_of(const struct driver *driver, int index) {
  const struct analysis *analysis = &driver->analysis;
  const struct pattern *rows = &analysis->matrix.rows;
  const struct factorization *factorization = &driver->factorization;
  const struct pivot_summary *summary = &factorization->summary;
  const struct solve_outcome *outcome = &driver->outcome;
  switch (index) {
    NUMBERS(AS_CASE)
  default:
    return NAN;
  }
}

static const char *device_name(const struct analysis *analysis) {
  const struct parts *parts = analysis->factors.parts;
  const bool is_hybrid =
      parts && parts->count > 0 && parts->each[parts->count - 1].device->backend->on_host;
  return is_hybrid ? "hybrid" : runtime_holder(&analysis->runtime)->backend->name;
}

static const char *text_of(const struct analysis *analysis, int index) {
  const char *const texts[] = {TEXTS(AS_TEXT)};
  return index < COUNT_OF(texts) ? texts[index] : NULL;
}

static ilium_status estimate_if_wanted(struct driver *driver, bool *wanted) {
  if (driver->options.rcond != RCOND_ALWAYS) {
    TRY(examine_factors(driver));
    *wanted = is_singular(driver);
  }
  return *wanted ? estimate_condition(driver) : ILIUM_OK;
}

static ilium_status applies(struct driver *driver, enum need need, bool *result) {
  const struct analysis *analysis = &driver->analysis;
  const struct factorization *factorization = &driver->factorization;
  const bool is_complex = scalar_is_complex(analysis->matrix.scalar);
  const bool may_compute = (need >= ESTIMATED && need <= HERMITIAN) || need == RANGED;
  if (may_compute) TRY(enter_device(driver));
  if ((need == HERMITIAN || need == SUMMARIZED) && has_inertia(analysis) &&
      !factorization->complete)
    TRY(factor_despite_verdict(driver));
  const bool factored = factorization->complete, exact = !factors_are_approximate(analysis);
  const bool is_guess = !exact && has_pending_change(driver); /* the probe knows no change */
  const bool holds[] = {
      [ANALYZED] = analysis->done,
      [ON_GPU] = analysis->done && !runtime_holder(&analysis->runtime)->backend->on_host,
      [BATCH] = analysis->batch,
      [COMPLEMENTED] = analysis->schur && analysis->schur->solves > 0,
      [COMPRESSED] = factored && analysis->factors.compresses,
      [MATCHED] = analysis->knows_values && !analysis->batch,
      [FACTORED] = factored,
      [PIVOTED] = factored && analysis->method != METHOD_CHOLESKY,
      [ESTIMATED] = factored && exact,
      [PROBED] = factored && factorization->has_probe,
      [SUMMARIZED] = factored && !is_guess,
      [REGULAR] = factored && exact,
      [COMPLEX_REGULAR] = factored && exact && is_complex,
      [HERMITIAN] = factored && has_inertia(analysis) && change_is_hermitian(driver) && !is_guess,
      [SOLVED] = driver->solved,
      [BOUNDED] = driver->solved && !isnan(driver->forward_error),
      [UPDATED] = analysis->update,
      [RANGED] = driver->solved && factored && !analysis->batch,
  };
  const bool of_one_system = need >= PIVOTED && need <= HERMITIAN;
  *result = holds[need] && !(of_one_system && analysis->batch);
  if (*result && need == ESTIMATED) return estimate_if_wanted(driver, result);
  if (*result && need == RANGED && driver->outcome.out_of_range > 0) return examine_factors(driver);
  if (!*result || need < SUMMARIZED || need > HERMITIAN) return ILIUM_OK;
  if (!exact) {
    TRY(probe_factors(driver));
    *result =
        need == HERMITIAN ? factorization->probe.same_inertia : factorization->probe.converged;
  }
  TRY((need == HERMITIAN ? find_inertia : summarize_pivots)(driver));
  if (need == REGULAR || need == COMPLEX_REGULAR) *result = !is_singular(driver);
  return ILIUM_OK;
}

/* Whether exact factors would give what single ones have not. */
static bool is_owed(const struct driver *driver, enum need need) {
  const struct analysis *analysis = &driver->analysis;
  if (!driver->factorization.complete || !is_single_by_choice(analysis)) return false;
  return need == SUMMARIZED || need == REGULAR ||
         (need == ESTIMATED && driver->options.rcond == RCOND_ALWAYS) ||
         (need == COMPLEX_REGULAR && scalar_is_complex(analysis->matrix.scalar)) ||
         (need == HERMITIAN && has_inertia(analysis));
}

ilium_status driver_statistic(struct driver *driver, int index, double *number, const char **text) {
  struct context *context = &driver->context;
  const char *name = STATISTICS[index].description.name;
  bool available = false;
  const enum need need = STATISTICS[index].need;
  TRY(applies(driver, need, &available));
  if (!available && is_owed(driver, need)) {
    const ilium_status status = forgo_single(driver);
    if (status != ILIUM_SINGULAR) TRY(status);
    TRY(applies(driver, need, &available));
  }
  const bool withholds =
      factors_are_approximate(&driver->analysis) && !is_single_by_choice(&driver->analysis);
  const bool lacks_bound = !available && need == BOUNDED && driver->solved;
  if (!available && need == HERMITIAN && !change_is_hermitian(driver))
    return FAIL(context, ILIUM_INVALID,
                "the statistic %s is withheld after this update; make each column of U a real "
                "multiple of V's, or factor the changed matrix",
                name);
  if (lacks_bound && whole_matrix_obstacle(driver))
    return FAIL(context, ILIUM_INVALID,
                "the statistic %s is withheld with %s; solve with one whole matrix", name,
                whole_matrix_obstacle(driver));
  if (lacks_bound && !withholds)
    return FAIL(context, ILIUM_INVALID,
                "the statistic %s needs the option of that name; set it to always, and solve",
                name);
  if ((lacks_bound || (!available && need >= ESTIMATED && need <= HERMITIAN)) &&
      driver->factorization.complete && withholds)
    return FAIL(context, ILIUM_INVALID,
                "the statistic %s is withheld, because the factors are %s; use the precision full "
                "and the compression none",
                name, factors_name(&driver->analysis));
  if (!available)
    return FAIL(context, ILIUM_INVALID,
                "the statistic %s does not apply to what the solver has done so far", name);
  const char *own_text = text_of(&driver->analysis, index);
  if (!own_text != !text)
    return FAIL(context, ILIUM_INVALID, "read the statistic %s with %s", name,
                own_text ? "ilium_get_text" : "ilium_get");
  if (text)
    *text = own_text;
  else
    *number = number_of(driver, index);
  return ILIUM_OK;
}
