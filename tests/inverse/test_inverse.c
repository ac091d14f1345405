/* Entries of the inverse, judged by LAPACK's dense one. */
#include "allocations.h"
#include "api/handle.h"
#include "api/rig.h"
#include "driver/inverse/inverse.h"
#include "support/memory.h"

#include <lapacke.h>

static struct sample dense_inverse(const struct sample *sample) {
  const int n = sample->n;
  struct sample inverse = blank_sample(sample->recipe);
  lapack_int *swaps = new_array(n, sizeof *swaps);
  memcpy(inverse.a, sample->a, sizeof *inverse.a * n * n);
  assert_int_equal(LAPACKE_zgetrf(LAPACK_COL_MAJOR, n, n, inverse.a, n, swaps), 0);
  assert_int_equal(LAPACKE_zgetri(LAPACK_COL_MAJOR, n, inverse.a, n, swaps), 0);
  free(swaps);
  return inverse;
}

/* Places are NULL for the diagonal. The bound is what a checked solve promises: the tolerance,
 * times the condition number, times the inverse's largest entry. */
static void expect_entries(const struct sample *sample, const struct stored_entry *places,
                           int64_t count, const void *values) {
  const ilium_scalar scalar = sample->recipe.scalar;
  const int n = sample->n;
  const struct sample inverse = dense_inverse(sample);
  const double bound = (scalar_is_single(scalar) ? 5e-6 : 1e-14) *
                       LAPACKE_zlange(LAPACK_COL_MAJOR, '1', n, n, sample->a, n) *
                       LAPACKE_zlange(LAPACK_COL_MAJOR, '1', n, n, inverse.a, n) *
                       LAPACKE_zlange(LAPACK_COL_MAJOR, 'M', n, n, inverse.a, n);
  for (int64_t k = 0; k < count; ++k) {
    const int i = places ? places[k].row : (int)k, j = places ? places[k].column : (int)k;
    const double error = cabs(load(scalar, values, k) - AT(&inverse, i, j));
    if (!(error <= bound)) fail_msg("entry (%d, %d) is off by %g, over %g", i, j, error, bound);
  }
  free(inverse.a);
}

static void check_diagonal(const struct rig *rig) {
  void *values = random_vectors(rig->sample.recipe.scalar, rig->sample.n);
  expect_ok(rig->solver, ilium_get_inverse_diagonal(rig->solver, values, ILIUM_HOST));
  expect_entries(&rig->sample, NULL, rig->sample.n, values);
  free(values);
}

/* NULL is the analyzed view. */
static void check_pattern(const struct rig *rig, const struct arrays *pattern) {
  const struct arrays *stored = pattern ? pattern : &rig->arrays;
  void *values = random_vectors(rig->sample.recipe.scalar, stored->view.entries);
  expect_ok(rig->solver, ilium_get_inverse_entries(rig->solver, pattern ? &pattern->view : NULL,
                                                   values, ILIUM_HOST));
  expect_entries(&rig->sample, stored->entries, stored->view.entries, values);
  free(values);
}

static const struct inverse_plan *latest_plan(const struct rig *rig) {
  const struct resident_inverse *inverse = rig->solver->driver->analysis.factors.inverse;
  assert_non_null(inverse);
  return &inverse->plan;
}

/* The pattern of Aᵀ lies within the fronts whatever the pivots, so no solve may serve it. */
static void check_recurrence_alone(const struct rig *rig) {
  struct sample transposed = blank_sample(rig->sample.recipe);
  for (int j = 0; j < transposed.n; ++j)
    for (int i = 0; i < transposed.n; ++i) AT(&transposed, i, j) = AT(&rig->sample, j, i);
  struct arrays pattern = arrays_of(&transposed, (struct form){.format = ILIUM_CSC});
  rig->solver->driver->solved = false;
  check_pattern(rig, &pattern);
  assert_int_equal(latest_plan(rig)->pick_count, pattern.view.entries);
  assert_false(rig->solver->driver->solved);
  arrays_free(&pattern);
  free(transposed.a);
}

static struct rig factored(struct sample sample, const char *options) {
  struct rig rig = analyzed(sample, options);
  expect_ok(rig.solver, factor(&rig));
  return rig;
}

struct pivoting {
  int pairs, swaps;
};

static struct pivoting count_pivoting(const struct rig *rig) {
  struct pivots pivots;
  struct pivoting found = {0, 0};
  expect_ok(rig->solver, factors_fetch_pivots(&rig->solver->driver->analysis.factors, &pivots));
  for (int k = 0; k < pivots.n; ++k) {
    found.pairs += method_is_ldlt(pivots.method) && pivots.paired[k];
    found.swaps += pivots.sources[k] != k;
  }
  pivots_free(&pivots);
  return found;
}

static void every_kind_type_and_form_agrees_with_lapack(void **state) {
  (void)state;
  for (int seed = 0; seed < scaled_down(4, 1) * KIND_COUNT; ++seed) {
    seed_random((uint64_t)seed);
    const struct recipe recipe = {(enum kind)(seed % KIND_COUNT),
                                  (ilium_scalar)((seed + seed / KIND_COUNT) % 4),
                                  2 + 2 * random_below(scaled_down(40, 12)), 4, seed % 5 == 0};
    struct rig rig = {.sample = random_sample(recipe), .solver = new_solver("")};
    rig.arrays = arrays_of(&rig.sample, random_form(&recipe));
    expect_ok(rig.solver, ilium_analyze(rig.solver, &rig.arrays.view));
    expect_ok(rig.solver, factor(&rig));
    check_diagonal(&rig);
    check_pattern(&rig, NULL);
    check_pattern(&rig, &rig.arrays);
    check_recurrence_alone(&rig);
    rig_free(&rig);
  }
}

/* Wings that each meet two thirds of a core, and not each other. Unless the matrix is definite,
 * some diagonal entries are small beside a neighbour's, which takes swaps and 2x2 pivots. And the
 * first two unknowns have the singular block [1 1; 1 1], so that a pivot must be delayed. */
static struct sample wings(enum kind kind, ilium_scalar scalar, int count, int wing, int core) {
  const int first_of_core = count * wing, n = first_of_core + core;
  struct sample sample = blank_sample((struct recipe){kind, scalar, n, n, false});
  const bool pivots = kind != DEFINITE;
  for (int j = 0; j < n; ++j) {
    const bool is_small = pivots && j % wing % 16 >= 11 && j % wing % 16 <= 13;
    AT(&sample, j, j) = is_small && j % wing % 16 != 12 ? 0x1p-12 : 1;
    for (int i = j + 1; i < n; ++i) {
      const bool meets =
          i < first_of_core ? i / wing == j / wing : j >= first_of_core || (i + j / wing) % 3 > 0;
      const double size = !meets ? 0 : pivots && j < 2 ? 0x1p-40 : 0x1p-9;
      AT(&sample, i, j) = size * random_value(scalar);
      AT(&sample, j, i) = kind == UNSYMMETRIC ? size * random_value(scalar)
                          : kind == SYMMETRIC ? AT(&sample, i, j)
                                              : conj(AT(&sample, i, j));
    }
  }
  for (int j = 0; pivots && j + 2 < first_of_core; ++j)
    if (j % wing % 16 == 11 && j % wing + 2 < wing)
      AT(&sample, j + 2, j) = AT(&sample, j, j + 2) = 1;
  for (int j = 0; pivots && j < 2; ++j) {
    AT(&sample, j, 1 - j) = 1;
    AT(&sample, first_of_core + 1 + j, j) = AT(&sample, j, first_of_core + 1 + j) = 0.5;
  }
  return sample;
}

static const struct recipe PIVOTED[] = {{.kind = INDEFINITE, .scalar = ILIUM_COMPLEX_DOUBLE},
                                        {.kind = UNSYMMETRIC, .scalar = ILIUM_DOUBLE},
                                        {.kind = SYMMETRIC, .scalar = ILIUM_COMPLEX_FLOAT},
                                        {.kind = INDEFINITE, .scalar = ILIUM_FLOAT}};

/* Values that the analysis has seen have their pivots arranged, so only later ones are swapped. */
static void delayed_swapped_and_paired_pivots_are_followed(void **state) {
  (void)state;
  for (int k = 0; k < scaled_down(COUNT_OF(PIVOTED), 2); ++k) {
    seed_random((uint64_t)k);
    struct rig rig = factored(wings(PIVOTED[k].kind, PIVOTED[k].scalar, 2, 75, 45),
                              "ordering=natural layout=fronts");
    struct sample *a = &rig.sample;
    for (int j = 2; j < 150; ++j)
      if (j % 75 % 16 == 4) {
        AT(a, j, j) = 0x1p-12;
        AT(a, j + 3, j) = AT(a, j, j + 3) = 0.5;
      }
    expect_ok(rig.solver, factor(&rig));
    check_recurrence_alone(&rig);
    const struct pivoting found = count_pivoting(&rig);
    assert_true(statistic(rig.solver, "delayed_pivots") > 0);
    assert_true(found.swaps > 0);
    assert_true(found.pairs > 0 || PIVOTED[k].kind == UNSYMMETRIC);
    rig_free(&rig);
  }
}

/* Any imaginary part on the diagonal would grow from front to front of this band. */
static void a_long_hermitian_chain_stays_accurate(void **state) {
  (void)state;
  enum { N = 400, WIDTH = 24 };
  if (is_slow()) skip();
  seed_random(4);
  struct sample band =
      blank_sample((struct recipe){INDEFINITE, ILIUM_COMPLEX_DOUBLE, N, WIDTH, false});
  for (int j = 0; j < N; ++j)
    for (int i = j; i < MIN(j + WIDTH, N); ++i) {
      const double complex value = random_value(ILIUM_COMPLEX_DOUBLE);
      AT(&band, i, j) = i == j ? creal(value) : value;
      AT(&band, j, i) = conj(AT(&band, i, j));
    }
  struct rig rig = factored(band, "ordering=natural layout=fronts");
  check_recurrence_alone(&rig);
  rig_free(&rig);
}

/* The first unknown of each wing has a small pivot and meets little but the core, so its
 * multipliers are large and no swap can help. */
static void large_multipliers_cost_no_digits(void **state) {
  (void)state;
  seed_random(5);
  struct rig rig = factored(wings(DEFINITE, ILIUM_DOUBLE, 2, 70, 6),
                            "ordering=natural layout=fronts method=ldlt");
  const struct sample a = rig.sample;
  for (int j = 0; j < 140; j += 70) {
    for (int i = j; i < j + 70; ++i) AT(&a, i, j) = AT(&a, j, i) = i == j ? 3e-4 : 0x1p-40;
    for (int i = 140; i < a.n; ++i)
      if (AT(&a, i, j) != 0) AT(&a, i, j) = AT(&a, j, i) = 0.3 + 0.1 * (i - 140);
  }
  expect_ok(rig.solver, factor(&rig));
  bool is_stable = true;
  expect_ok(rig.solver, make_faithful_fronts(rig.solver->driver));
  expect_ok(rig.solver, check_recurrence(rig.solver->driver, &is_stable));
  assert_false(is_stable);
  check_diagonal(&rig);
  rig_free(&rig);
}

static void a_front_of_several_groups_is_inverted(void **state) {
  (void)state;
  seed_random(1);
  struct rig rig =
      factored(wings(DEFINITE, ILIUM_COMPLEX_DOUBLE, 1, 270, 9), "ordering=natural layout=fronts");
  check_recurrence_alone(&rig);
  const struct layout *layout = &rig.solver->driver->analysis.factors.layout;
  assert_true(layout->fronts[0].pivots > layout->tiling.group);
  rig_free(&rig);
}

static struct sample plane(int side) {
  const int n = side * side;
  struct sample sample = blank_sample((struct recipe){DEFINITE, ILIUM_DOUBLE, n, 5, false});
  for (int i = 0; i < n; ++i) {
    AT(&sample, i, i) = 4;
    if (i % side > 0) AT(&sample, i, i - 1) = AT(&sample, i - 1, i) = -1;
    if (i >= side) AT(&sample, i, i - side) = AT(&sample, i - side, i) = -1;
  }
  return sample;
}

static void few_entries_visit_only_their_paths(void **state) {
  (void)state;
  struct rig rig = factored(plane(18), "layout=fronts");
  const struct layout *layout = &rig.solver->driver->analysis.factors.layout;
  const int32_t first = layout->columns[0];
  struct stored_entry place = {first, first, 1};
  const struct arrays pattern = {
      .view = {rig.sample.n, 1, &first, &first, .format = ILIUM_TRIPLETS}, .entries = &place};
  check_pattern(&rig, &pattern);
  int on_path = 0, visited = 0;
  for (int32_t f = 0; f >= 0; f = layout->fronts[f].parent) ++on_path;
  for (int32_t f = 0; f < layout->front_count; ++f)
    visited += latest_plan(&rig)->fronts[f].stride > 0;
  assert_int_equal(visited, on_path);
  assert_true(on_path < layout->front_count);
  rig_free(&rig);
}

static void entries_outside_the_fronts_are_solved_for(void **state) {
  (void)state;
  for (int as_row = 0; as_row < 2; ++as_row) {
    seed_random(2);
    struct rig rig = factored(wings(UNSYMMETRIC, ILIUM_COMPLEX_DOUBLE, 3, 40, 9), "layout=fronts");
    struct sample line = blank_sample(rig.sample.recipe);
    for (int k = 0; k < line.n; ++k) AT(&line, as_row ? 5 : k, as_row ? k : 5) = 1;
    struct arrays pattern = arrays_of(&line, (struct form){ILIUM_CSR, ILIUM_INT64, 1, WHOLE, true});
    check_pattern(&rig, &pattern);
    assert_true(latest_plan(&rig)->pick_count > 0 && latest_plan(&rig)->missed_count > 0);
    arrays_free(&pattern);
    free(line.a);
    rig_free(&rig);
  }
}

static void later_values_reuse_the_plan_and_repeat_their_bits(void **state) {
  (void)state;
  enum { SIDE = 12, N = SIDE * SIDE };
  struct rig rig = factored(plane(SIDE), "layout=fronts threads=3");
  double first[N], second[N];
  check_diagonal(&rig);
  const struct pick *picks = latest_plan(&rig)->picks;
  for (int i = 0; i < N; ++i) AT(&rig.sample, i, i) += i % 3;
  expect_ok(rig.solver, factor(&rig));
  expect_ok(rig.solver, ilium_get_inverse_diagonal(rig.solver, first, ILIUM_HOST));
  expect_ok(rig.solver, ilium_get_inverse_diagonal(rig.solver, second, ILIUM_HOST));
  expect_entries(&rig.sample, NULL, N, first);
  assert_memory_equal(first, second, sizeof first);
  assert_ptr_equal(latest_plan(&rig)->picks, picks);
  rig_free(&rig);
}

/* A workspace with no room makes siblings take turns, which must change no bit. */
static void siblings_that_take_turns_give_the_same_bits(void **state) {
  (void)state;
  seed_random(3);
  struct rig rig = factored(wings(DEFINITE, ILIUM_DOUBLE, 4, 66, 12),
                            "ordering=natural layout=fronts threads=3");
  struct factors *factors = &rig.solver->driver->analysis.factors;
  const int n = rig.sample.n;
  double *loose = new_array(2 * (int64_t)n, sizeof *loose), *tight = loose + n;
  expect_ok(rig.solver, ilium_get_inverse_diagonal(rig.solver, loose, ILIUM_HOST));
  struct resident_inverse *inverse = NEW_ZEROED(rig.solver->context, struct resident_inverse, 1);
  inverse->places.count = n;
  expect_ok(rig.solver, inverse_plan_build(rig.solver->context, &factors->layout,
                                           &rig.solver->driver->analysis.machine, &inverse->places,
                                           1, &inverse->plan));
  assert_true(inverse->plan.plan.workspace_size < latest_plan(&rig)->plan.workspace_size);
  resident_inverse_destroy(factors->inverse);
  factors->inverse = inverse;
  expect_ok(rig.solver, ilium_get_inverse_diagonal(rig.solver, tight, ILIUM_HOST));
  assert_memory_equal(loose, tight, sizeof *loose * n);
  free(loose);
  rig_free(&rig);
}

static void factors_that_cannot_be_read_are_solved_with(void **state) {
  (void)state;
  static const char *const OPTIONS[] = {"precision=mixed", "layout=blocks", "compression=blr"};
  for (int k = 0; k < COUNT_OF(OPTIONS); ++k) {
    struct rig rig = factored(drawn(UNSYMMETRIC, 4 * k, scaled_down(70, 18)), OPTIONS[k]);
    check_diagonal(&rig);
    rig_free(&rig);
  }
}

/* The second pattern has entries outside the fronts, which come by way of the host. */
static void entries_arrive_in_the_memory_of_the_gpu(void **state) {
  (void)state;
  if (target() == CPU) skip();
  seed_random(6);
  struct rig rig = factored(wings(DEFINITE, ILIUM_FLOAT, 3, 48, 6), "layout=fronts");
  const struct device *gpu = &rig.solver->driver->gpu;
  struct stored_entry places[] = {{3, 1, 1}, {70, 1, 1}, {100, 1, 1}};
  const int32_t rows[] = {3, 70, 100}, columns[] = {1, 1, 1};
  struct holding holding = {0};
  ilium_matrix pattern = {rig.sample.n, .format = ILIUM_TRIPLETS, .index_memory = ILIUM_GPU};
  float values[3], *on_gpu = NULL;
  expect_ok(rig.solver, holding_allocate(&holding, gpu, sizeof values, &on_gpu));
  expect_ok(rig.solver, HOLDING_SHARE(&holding, gpu, rows, 3, pattern.rows));
  expect_ok(rig.solver, HOLDING_SHARE(&holding, gpu, columns, 3, pattern.columns));
  for (pattern.entries = 1; pattern.entries <= 3; pattern.entries += 2) {
    expect_ok(rig.solver, ilium_get_inverse_entries(rig.solver, &pattern, on_gpu, ILIUM_GPU));
    expect_ok(rig.solver, device_copy(gpu, values, on_gpu, sizeof values));
    expect_entries(&rig.sample, places, pattern.entries, values);
  }
  assert_true(latest_plan(&rig)->missed_count > 0);
  holding_release(&holding);
  rig_free(&rig);
}

static void a_batch_has_the_inverse_of_each_system(void **state) {
  (void)state;
  const int32_t rows[] = {0, 0, 1, 1}, columns[] = {0, 1, 0, 1};
  const int32_t wanted_rows[] = {0, 0, 2, 3, 1}, wanted_columns[] = {0, 1, 3, 2, 2};
  const double values[] = {2, 1, 1, 1, 1, 2, 3, 4}, exact[] = {1, -1, 1, 1.5, 0};
  const ilium_matrix views[] = {{2, 4, rows, columns, values, .format = ILIUM_TRIPLETS},
                                {2, 4, rows, columns, values + 4, .format = ILIUM_TRIPLETS}};
  const ilium_matrix pattern = {4, 5, wanted_rows, wanted_columns, .format = ILIUM_TRIPLETS};
  ilium_solver *solver = new_solver("");
  double found[8];
  expect_ok(solver, ilium_analyze_batch(solver, 2, views));
  expect_ok(solver, ilium_factor(solver, values, ILIUM_HOST));
  expect_ok(solver, ilium_get_inverse_entries(solver, &pattern, found, ILIUM_HOST));
  for (int k = 0; k < COUNT_OF(exact); ++k) assert_true(fabs(found[k] - exact[k]) < 1e-14);
  const double singular[] = {2, 1, 1, 1, 1, 1, 1, 1};
  expect_status(solver, ilium_factor(solver, singular, ILIUM_HOST), ILIUM_SINGULAR);
  expect_status(solver, ilium_get_inverse_diagonal(solver, found, ILIUM_HOST), ILIUM_SINGULAR);
  ilium_destroy(solver);
}

static void a_singular_matrix_has_no_inverse(void **state) {
  (void)state;
  struct grid grid = grid_laplacian(5, 2, 0);
  double diagonal[25];
  static const char *const OPTIONS[] = {"", "singular=solve", "singular=solve precision=mixed"};
  for (int k = 0; k < scaled_down(COUNT_OF(OPTIONS), 2); ++k) {
    ilium_solver *solver = new_solver(OPTIONS[k]);
    expect_ok(solver, ilium_analyze(solver, &grid.view));
    expect_status(solver, ilium_factor(solver, grid.values, ILIUM_HOST),
                  k > 0 ? ILIUM_OK : ILIUM_SINGULAR);
    expect_status(solver, ilium_get_inverse_diagonal(solver, diagonal, ILIUM_HOST), ILIUM_SINGULAR);
    expect_message(solver, "no inverse");
    ilium_destroy(solver);
  }
  grid_free(&grid);
}

static void bad_calls_are_refused_with_their_cause(void **state) {
  (void)state;
  struct rig rig = analyzed(plane(2), "");
  ilium_solver *solver = rig.solver;
  const int32_t row = 1, column = 5;
  const int64_t kept = 2;
  ilium_matrix pattern = {4, 1, &row, &column, .format = ILIUM_TRIPLETS, .base = 1};
  double values[4];
  expect_status(solver, ilium_get_inverse_diagonal(solver, values, ILIUM_HOST), ILIUM_INVALID);
  expect_message(solver, "ilium_factor");
  expect_ok(solver, factor(&rig));
  expect_status(solver, ilium_get_inverse_diagonal(solver, NULL, ILIUM_HOST), ILIUM_INVALID);
  expect_status(solver, ilium_get_inverse_entries(solver, &pattern, values, ILIUM_HOST),
                ILIUM_INVALID);
  expect_message(solver, "row 1, column 5");
  pattern.n = 5;
  expect_status(solver, ilium_get_inverse_entries(solver, &pattern, values, ILIUM_HOST),
                ILIUM_INVALID);
  expect_message(solver, "order 5");
  check_diagonal(&rig);
  expect_ok(solver, ilium_analyze_schur(solver, &rig.arrays.view, 1, &kept));
  expect_status(solver, ilium_get_inverse_diagonal(solver, values, ILIUM_HOST), ILIUM_INVALID);
  expect_message(solver, "Schur");
  rig_free(&rig);
}

static int64_t reports_left;

static int count_down(void *user, const char *phase, double fraction) {
  (void)user, (void)phase;
  assert_true(fraction >= 0 && fraction <= 1);
  return reports_left-- == 0;
}

/* Two blocks, of which one has a small pivot. So asking for all entries takes the trial, the
 * recurrence and solves. */
static struct sample two_blocks(void) {
  struct sample sample = blank_sample((struct recipe){INDEFINITE, ILIUM_DOUBLE, 4, 2, false});
  for (int i = 0; i < 4; ++i) {
    AT(&sample, i, i) = i == 0 ? 0x1p-6 : 2;
    AT(&sample, i, i ^ 1) = 1;
  }
  return sample;
}

static void each_allocation_and_report_may_fail(void **state) {
  (void)state;
  const int32_t starts[] = {0, 4, 4, 4, 4}, columns[] = {0, 1, 2, 3};
  struct stored_entry places[] = {{0, 0, 1}, {0, 1, 1}, {0, 2, 1}, {0, 3, 1}};
  const ilium_matrix pattern = {4, 4, starts, columns, .format = ILIUM_CSR};
  for (int cancels = 0; cancels < 2; ++cancels) {
    ilium_status status = ILIUM_RESOURCES;
    int64_t events = 0;
    for (; status != ILIUM_OK; ++events) {
      struct rig rig = factored(two_blocks(), "ordering=natural layout=fronts");
      struct driver *driver = rig.solver->driver;
      double values[4];
      expect_ok(rig.solver, ilium_set_progress(rig.solver, count_down, NULL));
      reports_left = cancels ? events : -1;
      allocations_left = cancels ? -1 : events;
      status = ilium_get_inverse_entries(rig.solver, &pattern, values, ILIUM_HOST);
      allocations_left = reports_left = -1;
      if (status != ILIUM_OK) {
        expect_status(rig.solver, status, cancels ? ILIUM_CANCELLED : ILIUM_RESOURCES);
        expect_ok(rig.solver, ilium_get_inverse_entries(rig.solver, &pattern, values, ILIUM_HOST));
      }
      expect_entries(&rig.sample, places, 4, values);
      drop_analysis(driver);
      device_close(&driver->cpu);
      assert_int_equal(driver->context.bytes, 0);
      rig_free(&rig);
    }
    assert_true(events > (cancels ? 1 : 20));
  }
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_kind_type_and_form_agrees_with_lapack),
      cmocka_unit_test(delayed_swapped_and_paired_pivots_are_followed),
      cmocka_unit_test(a_long_hermitian_chain_stays_accurate),
      cmocka_unit_test(large_multipliers_cost_no_digits),
      cmocka_unit_test(a_front_of_several_groups_is_inverted),
      cmocka_unit_test(few_entries_visit_only_their_paths),
      cmocka_unit_test(entries_outside_the_fronts_are_solved_for),
      cmocka_unit_test(later_values_reuse_the_plan_and_repeat_their_bits),
      cmocka_unit_test(siblings_that_take_turns_give_the_same_bits),
      cmocka_unit_test(factors_that_cannot_be_read_are_solved_with),
      cmocka_unit_test(entries_arrive_in_the_memory_of_the_gpu),
      cmocka_unit_test(a_batch_has_the_inverse_of_each_system),
      cmocka_unit_test(a_singular_matrix_has_no_inverse),
      cmocka_unit_test(bad_calls_are_refused_with_their_cause),
      cmocka_unit_test(each_allocation_and_report_may_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
