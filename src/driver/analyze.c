/* Drives the stages from the caller's view to a plan on a device. */
#include "driver/batch/batch.h"
#include "driver/blocks.h"
#include "driver/schur/schur.h"
#include "driver/view.h"
#include "plan/blr/blr.h"
#include "report/picture/picture.h"
#include "support/memory.h"

#include <string.h>

double driver_seconds(const struct driver *driver) {
  return seconds_now() - driver->startup_seconds;
}

ilium_status end_step(struct driver *driver, enum analysis_step step, double *start) {
  static const double DONE_AFTER[ANALYSIS_STEPS] = {0.05, 0.15, 0.7, 0.85, 0.95, 1};
  const double now = driver_seconds(driver);
  if (!driver->analysis.done) driver->analysis.step_seconds[step] += now - *start;
  *start = now;
  driver->analysis.progress = MAX(driver->analysis.progress, DONE_AFTER[step]);
  return driver->analysis.done
             ? context_progress(&driver->context, "factor", 0)
             : context_progress(&driver->context, "analyze", driver->analysis.progress);
}

void drop_plan(struct driver *driver) {
  driver->factorization.complete = driver->factorization.usable = false;
  resident_plan_free(&driver->analysis.plan);
  factors_free(&driver->analysis.factors);
  clearance_free(&driver->analysis.clearance);
}

void drop_tree(struct driver *driver) {
  drop_plan(driver);
  sequence_free(&driver->analysis.sequence);
  row_fill_free(&driver->analysis.lean_fill);
  driver_destroy(driver->analysis.twin);
  driver->analysis.twin = NULL;
  tree_free(&driver->analysis.tree);
  driver->analysis.delayed = 0;
  driver->analysis.inner_tree = false;
}

void drop_analysis(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  drop_update(driver);
  drop_tree(driver);
  batch_free(analysis->batch);
  solve_vectors_free(&analysis->vectors);
  probe_free(&analysis->approximation.probe);
  resident_matrix_free(&analysis->resident);
  preparation_free(&analysis->preparation);
  matrix_free(&analysis->matrix);
  schur_free(analysis->schur);
  memory_free(analysis->given_order);
  memory_free(analysis->shared_order);
  *analysis = (struct analysis){0};
  driver->factorization = (struct factorization){0};
  driver->solved = false;
}

/* A count of threads that the caller has set is never exceeded. */
static void borrow_cores(const struct driver *driver, bool starts) {
  if (driver->peers && driver->options.threads == 0)
    driver->peers->lend_cores(driver->peers, starts);
}

static ilium_status order_and_build(struct driver *driver, struct pattern *graph, int32_t *order,
                                    double *start) {
  struct context *context = &driver->context;
  struct analysis *analysis = &driver->analysis;
  if (!order) return OUT_OF_MEMORY(context);
  TRY(graph_of_matrix(context, &analysis->matrix.rows, analysis->preparation.row_of_column, graph));
  analysis->request.partner = analysis->preparation.partner;
  const int32_t *known = analysis->given_order ? analysis->given_order : analysis->shared_order;
  if (!known) TRY(order_graph(context, graph, &analysis->request, order, &analysis->ordering));
  TRY(end_step(driver, ORDER, start));
  const struct amalgamation amalgamation = amalgamation_for(analysis);
  TRY(tree_build(context, graph, known ? known : order, &analysis->preparation, &amalgamation,
                 &analysis->tree));
  if (analysis->approximation.compression > 0) TRY(cluster_pivots(context, graph, &analysis->tree));
  analysis->amended = false;
  analysis->root_fill = 0;
  return end_step(driver, SYMBOLIC, start);
}

static bool may_share_order(const struct analysis *analysis) {
  return !analysis->done && analysis->device_choice == DEVICE_AUTO &&
         analysis->runtime.device->backend->on_host && !analysis->given_order &&
         (analysis->ordering == ORDERING_DISSECTION || analysis->request.ordering != ORDERING_AUTO);
}

static ilium_status build_by_request(struct driver *driver) {
  double start = driver_seconds(driver);
  struct pattern graph = {0};
  int32_t *order = NEW(&driver->context, int32_t, driver->analysis.matrix.rows.n);
  borrow_cores(driver, true);
  const ilium_status status = order_and_build(driver, &graph, order, &start);
  borrow_cores(driver, false);
  if (status == ILIUM_OK && !driver->analysis.shared_order && may_share_order(&driver->analysis))
    driver->analysis.shared_order = order;
  else
    memory_free(order);
  pattern_free(&graph);
  return status;
}

struct spare_tree set_tree_aside(struct analysis *analysis) {
  const struct spare_tree spare = {analysis->tree, analysis->ordering};
  analysis->tree = (struct tree){0};
  return spare;
}

void end_spare_tree(struct analysis *analysis, struct spare_tree *spare, bool restores) {
  tree_free(restores ? &analysis->tree : &spare->tree);
  if (!restores) return;
  analysis->tree = spare->tree;
  analysis->ordering = spare->ordering;
}

/* Minimum degree eats a band from one end, and a GPU would take its steps one after another. Only a
 * grid of blocks can come to that, since a GPU's fronts ask for a short tree from the start. */
static ilium_status dissect_if_deep(struct driver *driver) {
  static const double LONG_CHAIN = 24, CHAIN_SHARE = 0.6;
  struct analysis *analysis = &driver->analysis;
  struct gpu_forecast deep = {0}, dissected = {0};
  if (analysis->runtime.device != &driver->gpu || analysis->given_order ||
      analysis->request.wants_short_tree || analysis->request.ordering != ORDERING_AUTO ||
      analysis->ordering == ORDERING_DISSECTION)
    return ILIUM_OK;
  TRY(forecast_gpu(driver, &deep));
  if (deep.chain.fronts < LONG_CHAIN || deep.chain.seconds < CHAIN_SHARE * deep.seconds)
    return ILIUM_OK;
  struct spare_tree spare = set_tree_aside(analysis);
  analysis->request.ordering = ORDERING_DISSECTION;
  ilium_status status = build_by_request(driver);
  analysis->request.ordering = ORDERING_AUTO;
  if (status == ILIUM_OK) status = forecast_gpu(driver, &dissected);
  end_spare_tree(analysis, &spare, !(dissected.seconds < deep.seconds));
  return status;
}

ilium_status build_tree(struct driver *driver) {
  if (driver->analysis.batch) return join_trees(driver->analysis.batch);
  TRY(try_without_tree(driver));
  if (driver->analysis.inner_tree) return ILIUM_OK;
  ilium_status status = build_by_request(driver);
  if (status == ILIUM_OK) status = dissect_if_deep(driver);
  if (status != ILIUM_OK) drop_tree(driver);
  return status;
}

ilium_status build_whole_tree(struct driver *driver) {
  driver->analysis.needs_whole_tree = true;
  if (driver->analysis.inner_tree) drop_tree(driver);
  return driver->analysis.tree.parent ? ILIUM_OK : build_tree(driver);
}

static ilium_status build_plan(struct driver *driver, struct fill *fill, uint8_t **owners) {
  struct analysis *analysis = &driver->analysis;
  struct blocks_request blocks = {0};
  struct plan_request request = {.rows = &analysis->matrix.rows,
                                 .tree = &analysis->tree,
                                 .method = analysis->method,
                                 .scalar = factor_scalar(analysis),
                                 .machine = analysis->machine,
                                 .compresses = analysis->approximation.compression > 0,
                                 .packing_room = analysis->approximation.packing_room};
  double seconds = 0;
  if (may_share(analysis)) TRY(place_on_devices(driver, owners, &seconds));
  request.owners = *owners;
  if (analysis->schur && !*owners) TRY(add_border(driver, &request));
  if (request.tree == &analysis->tree) TRY(choose_blocks(driver, fill, &blocks));
  if (analysis->inner_tree && !uses_blocks(analysis)) {
    TRY(build_whole_tree(driver));
    TRY(choose_blocks(driver, fill, &blocks));
  }
  if (uses_blocks(analysis)) request.blocks = &blocks;
  analysis->factors = (struct factors){.runtime = analysis->runtime,
                                       .scalar = analysis->matrix.scalar,
                                       .order = analysis->matrix.rows.n};
  TRY(resident_plan_build(&request, &analysis->plan, &analysis->factors));
  ++analysis->plans;
  if (!analysis->factors.compresses) analysis->approximation.compression = 0;
  return ILIUM_OK;
}

ilium_status complete_analysis(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  const struct preparation *preparation = &analysis->preparation;
  if (!analysis->tree.parent) TRY(build_tree(driver));
  double start = driver_seconds(driver);
  if (!analysis->plan.is_loaded || border_is_unfit(analysis)) {
    struct fill fill = {0};
    uint8_t *owners = NULL;
    drop_plan(driver);
    const ilium_status status = build_plan(driver, &fill, &owners);
    memory_free(owners);
    fill_free(&fill);
    row_fill_free(&analysis->lean_fill);
    TRY(status);
    TRY(end_step(driver, PLAN, &start));
    TRY(resident_plan_load(&analysis->plan, &analysis->factors));
  }
  const bool is_scaled = analysis->scaled && analysis->factors.row_scale;
  if (!has_border(&analysis->factors) && !is_scaled)
    TRY(factors_scale(&analysis->factors, preparation->row_scale, preparation->column_scale));
  if (has_border(&analysis->factors) && !(is_scaled && analysis->schur->border.is_loaded))
    TRY(FOR_SCALAR(analysis->matrix.scalar, load_border)(driver));
  analysis->scaled = true;
  return end_step(driver, UPLOAD, &start);
}

/* Without values, a declared triangle is taken for an indefinite matrix. */
static ilium_status guess_method(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  const ilium_symmetry symmetry = analysis->matrix.symmetry;
  const bool named = analysis->method_choice != CHOOSE_AUTO;
  const struct value_facts facts = {.symmetric = named || symmetry == ILIUM_SYMMETRIC,
                                    .hermitian = symmetry == ILIUM_HERMITIAN ||
                                                 analysis->method_choice == CHOOSE_CHOLESKY,
                                    .positive_diagonal = named};
  return choose_method(driver, facts, &analysis->method);
}

static ilium_status copy_given_order(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  const int32_t n = analysis->matrix.rows.n;
  if (!driver->given_order) return ILIUM_OK;
  if (driver->given_order_size != n)
    return FAIL(
        &driver->context, ILIUM_INVALID,
        "the permutation has %lld entries, and the matrix has order %d; set another, or NULL",
        (long long)driver->given_order_size, n);
  analysis->given_order = NEW(&driver->context, int32_t, n);
  if (!analysis->given_order) return OUT_OF_MEMORY(&driver->context);
  memcpy(analysis->given_order, driver->given_order, sizeof(int32_t) * (size_t)n);
  return ILIUM_OK;
}

ilium_status prepare_analysis(struct driver *driver, const ilium_matrix *view, const void *values,
                              double start) {
  TRY(copy_given_order(driver));
  choose_approximation(driver);
  TRY(place_by_size(driver, view));
  TRY(end_step(driver, IMPORT, &start));
  if (driver->analysis.batch) return prepare_members(driver->analysis.batch);
  TRY(look_for_circuit(driver));
  borrow_cores(driver, true);
  const ilium_status status = values ? adopt_values(driver, values, true) : guess_method(driver);
  borrow_cores(driver, false);
  TRY(status);
  TRY(end_step(driver, PREPARE, &start));
  if (!driver->analysis.preparation.is_rough) return ILIUM_OK;

  /* A rough preparation is only for the lean form, which is chosen while the values are here. */
  TRY(try_without_tree(driver));
  if (driver->analysis.inner_tree) return ILIUM_OK;
  start = driver_seconds(driver);
  TRY(adopt_values(driver, values, true));
  return end_step(driver, PREPARE, &start);
}

static ilium_status order_and_plan(struct driver *driver) {
  struct analysis *analysis = &driver->analysis;
  if (!analysis->tree.parent) TRY(build_tree(driver));
  TRY(place_by_work(driver));
  double start = driver_seconds(driver);
  TRY(resident_matrix_load(analysis->runtime.device, &analysis->matrix, &analysis->resident));
  analysis->step_seconds[UPLOAD] += driver_seconds(driver) - start;
  TRY(complete_analysis(driver));
  if (!driver->options.picture[0]) return ILIUM_OK;
  struct plan_request drawn = analysis->plan.request;
  drawn.rows = &analysis->matrix.rows;
  drawn.tree = &analysis->tree;
  return write_picture(&driver->context, driver->options.picture, &drawn, &analysis->plan.plan);
}

ilium_status end_analysis(struct driver *driver, ilium_status status, double start) {
  if (status == ILIUM_OK) status = order_and_plan(driver);
  memory_free(driver->analysis.shared_order);
  driver->analysis.shared_order = NULL;
  driver->analysis.done = true;
  driver->analysis.seconds = driver_seconds(driver) - start;
  if (status != ILIUM_OK) drop_analysis(driver);
  return status;
}

ilium_status driver_analyze(struct driver *driver, const ilium_matrix *view) {
  const double start = driver_seconds(driver);
  struct host_view host = {0};
  TRY(begin_analysis(driver, view, false));
  driver->analysis.approximation.is_optional = may_choose_single(driver);
  borrow_cores(driver, true);
  ilium_status status = import_view(driver, view, &driver->analysis.matrix, &host);
  borrow_cores(driver, false);
  if (status == ILIUM_OK) status = prepare_analysis(driver, view, host.values, start);
  host_view_free(&host);
  if (driver->peers) driver->peers->drop_view(driver->peers);
  return end_analysis(driver, status, start);
}
