/* What a circuit is spared: a tree, new scales at every switching, and the general examination. */
#include "api/handle.h"
#include "api/rig.h"
#include "driver/blocks.h"

#include <math.h>

static struct sample blank(ilium_scalar scalar, int n) {
  return blank_sample((struct recipe){UNSYMMETRIC, scalar, n, 0, false});
}

static void conduct(struct sample *sample, int a, int b, double conductance) {
  AT(sample, a, a) += conductance;
  AT(sample, b, b) += conductance;
  AT(sample, a, b) -= conductance;
  AT(sample, b, a) -= conductance;
}

static const struct driver *driver_of(const struct rig *rig) { return rig->solver->driver; }

/* A tree of conductances can be eliminated from its leaves, whatever the order of its rows, and so
 * can one whose nodes all touch a supply rail. */
static void a_shuffled_tree_takes_no_fill(void **state) {
  (void)state;
  enum { N = 300, STEP = 37 };
  for (int seed = 0; seed < 8; ++seed) {
    seed_random(seed);
    struct sample nodal = blank((ilium_scalar)(seed % 4), N),
                  sample = blank(nodal.recipe.scalar, N);
    for (int k = 1; k < N; ++k) {
      AT(&nodal, k, k) += 1;
      if (k > 1) conduct(&nodal, k, 1 + random_below(k - 1), 1 + random_below(4));
      if (k == 1 || seed >= 4) conduct(&nodal, k, 0, 0.5);
    }
    for (int k = 0; k < N * N; ++k) AT(&sample, k / N * STEP % N, k % N) = AT(&nodal, k / N, k % N);
    struct rig rig = analyzed(sample, "device=cpu");
    check(&rig);
    assert_true(driver_of(&rig)->analysis.inner_tree);
    assert_int_equal(statistic(rig.solver, "analyses"), 1);
    assert_int_equal(statistic(rig.solver, "factor_nnz"), statistic(rig.solver, "nnz"));
    rig_free(&rig);
    free(nodal.a);
  }
}

static void short_rows_that_fill_in_get_fronts_and_a_whole_matching(void **state) {
  (void)state;
  enum { N = 500 };
  seed_random(0);
  struct sample sample = blank(ILIUM_DOUBLE, N);
  for (int i = 0; i < N; ++i) {
    for (int k = 0; k < 8; ++k) AT(&sample, i, random_below(N)) = random_value(ILIUM_DOUBLE);
    AT(&sample, i, (i + 1) % N) = 0.5;
  }
  struct rig rig = analyzed(sample, "device=cpu");
  assert_true(driver_of(&rig)->analysis.may_be_circuit);
  assert_true(driver_of(&rig)->analysis.preparation.matched);
  assert_string_equal(text_statistic(rig.solver, "layout"), "fronts");
  check(&rig);
  rig_free(&rig);
}

/* Each cell is a switch and an inductor in series, whose current is an unknown. */
static struct sample switches(ilium_scalar scalar, int cells, int turn, bool is_symmetric) {
  struct sample sample = blank(scalar, 2 * cells);
  for (int cell = 0; cell < cells; ++cell) {
    const int node = 2 * cell, current = node + 1;
    AT(&sample, node, node) = (cell + turn) % 3 == 0 ? 1e4 : 1e-9;
    AT(&sample, node, current) = 1;
    AT(&sample, current, node) = is_symmetric ? 1 : 1.5;
    AT(&sample, current, current) = -1;
    if (cell > 0) conduct(&sample, node, node - 2, 0.125);
  }
  return sample;
}

static void scales_come_to_rest_once_each_switch_has_closed(void **state) {
  (void)state;
  enum { CELLS = 30 };
  for (int seed = 0; seed < 4; ++seed) {
    const ilium_scalar scalar = seed < 2 ? ILIUM_DOUBLE : ILIUM_COMPLEX_DOUBLE;
    struct rig rig = analyzed(switches(scalar, CELLS, 0, seed % 2), "device=cpu");
    for (int turn = 0; turn < 7; ++turn) {
      free(rig.sample.a);
      rig.sample = switches(scalar, CELLS, turn, seed % 2);
      expect_ok(rig.solver, factor(&rig));
      expect_solves(rig.solver, &rig.sample, ILIUM_PLAIN);
      assert_int_equal(driver_of(&rig)->factorization.replays, turn == 1 || turn == 2 ? 2 : 1);
    }
    assert_int_equal(statistic(rig.solver, "analyses"), 1);
    rig_free(&rig);
  }
}

/* Rings, of which the last leaks by this part of its entries, and so is that far from singular.
 * Every other column changes its sign, and rows and columns have units of their own. */
static struct sample rings(ilium_scalar scalar, double leak, int bits) {
  enum { RING = 4, N = 20 * RING };
  struct sample sample = blank(scalar, N);
  for (int k = 0; k < N; ++k) {
    const int next = k - k % RING + (k + 1) % RING;
    AT(&sample, k, next) = -(1 + k / 128.0);
    AT(&sample, k, k) = (1 + k / 128.0) * (1 + (k < N - RING ? 0.5 : leak));
  }
  for (int k = 0; k < N * N; ++k)
    AT(&sample, k / N, k % N) *= ldexp(k % 2 ? -1 : 1, bits * (k / N % 3 - k % N % 5));
  return sample;
}

static void a_tiny_pivot_is_cleared_without_iterations_until_it_is_rounding(void **state) {
  (void)state;
  for (int seed = 0; seed < 8; ++seed) {
    const ilium_scalar scalar = (ilium_scalar)(seed % 4);
    const double epsilon = scalar_epsilon(scalar);
    struct rig rig = analyzed(rings(scalar, 0.5, seed / 4 * 3), "device=cpu");
    expect_ok(rig.solver, factor(&rig));
    for (int epsilons = 1024; epsilons >= 0; epsilons = epsilons > 0 ? epsilons / 128 : -1) {
      free(rig.sample.a);
      rig.sample = rings(scalar, epsilons * epsilon, seed / 4 * 3);
      expect_status(rig.solver, factor(&rig), epsilons > 0 ? ILIUM_OK : ILIUM_SINGULAR);
      const struct factorization *own = &driver_of(&rig)->factorization;
      assert_true(own->examined);
      assert_int_equal(isinf(own->singularity.distance) != 0, epsilons == 1024);
    }
    rig_free(&rig);
  }
}

/* The rounding of a rail's many like terms adds up, and leaves a last pivot of many epsilons. */
static void a_floating_rail_is_singular(void **state) {
  (void)state;
  enum { N = 600 };
  for (int seed = 0; seed < 4; ++seed) {
    struct sample sample = blank(ILIUM_DOUBLE, N);
    for (int k = 1; k < N; ++k) {
      AT(&sample, k, 0) = AT(&sample, 0, k) = -1;
      AT(&sample, k, k) = 3 + 2 * seed;
    }
    AT(&sample, 0, 0) = N;
    struct rig rig = analyzed(sample, "device=cpu method=lu");
    expect_ok(rig.solver, factor(&rig));
    AT(&rig.sample, 0, 0) = (N - 1.0) / (3 + 2 * seed);
    expect_status(rig.solver, factor(&rig), ILIUM_SINGULAR);
    rig_free(&rig);
  }
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_shuffled_tree_takes_no_fill),
      cmocka_unit_test(short_rows_that_fill_in_get_fronts_and_a_whole_matching),
      cmocka_unit_test(scales_come_to_rest_once_each_switch_has_closed),
      cmocka_unit_test(a_tiny_pivot_is_cleared_without_iterations_until_it_is_rounding),
      cmocka_unit_test(a_floating_rail_is_singular),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
