/* Single factors that `auto` has taken serve every call as exact ones would. The choice is put in
 * by hand, since it takes a card that is slow in double and a large matrix. */
#include "api/handle.h"
#include "api/rig.h"
#include "driver/state.h"

#include <unistd.h>

enum { N = 40, SPARE_SOLVES = 3 };

static void expect_kind(const struct rig *rig, const char *factors) {
  assert_string_equal(text_statistic(rig->solver, "factors"), factors);
}

static struct rig factored_in_single(enum kind kind, ilium_scalar scalar) {
  struct rig rig = analyzed(random_sample((struct recipe){kind, scalar, N, 6, false}),
                            "precision=mixed layout=fronts");
  struct approximation *approximation = &rig.solver->driver->analysis.approximation;
  approximation->is_optional = true;
  approximation->spare_solves = SPARE_SOLVES;
  expect_ok(rig.solver, factor(&rig));
  expect_solves(rig.solver, &rig.sample, ILIUM_PLAIN);
  expect_kind(&rig, "single");
  return rig;
}

static void the_determinant_has_exact_factors_computed(void **state) {
  (void)state;
  static const enum kind kinds[] = {UNSYMMETRIC, DEFINITE, INDEFINITE};
  for (int seed = 0; seed < 6; ++seed) {
    seed_random(seed);
    struct rig rig =
        factored_in_single(kinds[seed % 3], seed < 3 ? ILIUM_DOUBLE : ILIUM_COMPLEX_DOUBLE);
    double value = 0;
    assert_int_equal(statistic(rig.solver, "null_pivots"), 0);
    expect_status(rig.solver, ilium_get(rig.solver, "rcond", &value), ILIUM_INVALID);
    expect_kind(&rig, "single");
    expect_ok(rig.solver, ilium_get(rig.solver, "log_determinant", &value));
    expect_kind(&rig, "exact");
    expect_diagnosis(rig.solver, &rig.sample);
    check(&rig);
    expect_kind(&rig, "exact");
    rig_free(&rig);
  }
}

enum call { APPLY, HALF, COUNT, INVERT, UPDATE, SAVE, RCOND, BOUND, SINGULAR, MANY, CALLS };

static ilium_status make_call(struct rig *rig, enum call call, const double *b, double *x) {
  ilium_solver *solver = rig->solver;
  char path[] = "/tmp/ilium-precision-XXXXXX";
  int64_t counts[2];
  switch (call) {
  case APPLY:
    TRY(ilium_apply_factors(solver, ILIUM_PLAIN, 1, b, N, x, N, ILIUM_HOST));
    assert_true(solves(&rig->sample, ILIUM_PLAIN, b, x));
    return ILIUM_OK;
  case HALF:
    return ilium_solve_half(solver, ILIUM_PLAIN, 1, b, N, x, N, ILIUM_HOST);
  case COUNT:
    return ilium_count_factors(solver, &counts[0], &counts[1]);
  case INVERT:
    return ilium_get_inverse_diagonal(solver, x, ILIUM_HOST);
  case UPDATE:
    return ilium_update(solver, 1, b, N, b, N, ILIUM_HOST);
  case SAVE:
    assert_int_equal(close(mkstemp(path)), 0);
    TRY(ilium_save(solver, path));
    TRY(ilium_load(solver, path));
    assert_int_equal(unlink(path), 0);
    return ILIUM_OK;
  case RCOND:
    set_options(solver, "rcond=always");
    return ilium_get(solver, "rcond", x);
  case BOUND:
    set_options(solver, "forward_error=always");
    expect_solves(solver, &rig->sample, ILIUM_PLAIN);
    return ilium_get(solver, "forward_error", x);
  case SINGULAR:
    set_options(solver, "singular=solve");
    return factor(rig);
  default:
    TRY(factor(rig));
    for (int k = 0; k < SPARE_SOLVES; ++k) expect_solves(solver, &rig->sample, ILIUM_PLAIN);
    expect_kind(rig, "single");
    expect_solves(solver, &rig->sample, ILIUM_PLAIN);
    return ILIUM_OK;
  }
}

static void so_do_all_calls_that_single_ones_would_fail(void **state) {
  (void)state;
  for (int call = 0; call < CALLS; ++call) {
    seed_random(call);
    struct rig rig = factored_in_single(DEFINITE, ILIUM_DOUBLE);
    double *b = random_vectors(ILIUM_DOUBLE, N), x[N];
    expect_ok(rig.solver, make_call(&rig, call, b, x));
    expect_kind(&rig, "exact");
    free(b);
    rig_free(&rig);
  }
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_determinant_has_exact_factors_computed),
      cmocka_unit_test(so_do_all_calls_that_single_ones_would_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
