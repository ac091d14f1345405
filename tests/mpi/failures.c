/* A mistake, a lack of memory or a cancel on one rank is every rank's verdict, and none hangs. */
#include "allocations.h"
#include "mpi/party.h"

static void one_rank_s_mistake_is_everybody_s_verdict(void **state) {
  (void)state;
  struct sample sample = drawn(UNSYMMETRIC, 0, 90);
  struct party party;
  assert_true(gather_party(&party, world_size, &sample, 0));
  const bool last = party.rank == party.count - 1;
  ilium_mpi_solver *solver = party.solver;
  ilium_matrix wrong = party.part;
  wrong.n += last;
  double x[2 * 90] = {0};
  expect_verdict(&party, factor_part(&party), ILIUM_INVALID, "no analysis");
  expect_verdict(&party, ilium_mpi_analyze(solver, &wrong, party.row_count), ILIUM_INVALID, "");
  expect_verdict(&party, ilium_mpi_analyze(solver, last ? NULL : &party.part, party.row_count),
                 ILIUM_INVALID, "the matrix is NULL");
  expect_verdict(&party, ilium_mpi_set(solver, "mapping", last ? "4d" : "2d"), ILIUM_INVALID, "4d");
  OK(&party, analyze_part(&party));
  expect_verdict(&party, ilium_mpi_factor(solver, last ? NULL : party.part.values, ILIUM_HOST),
                 ILIUM_INVALID, "the values are NULL");

  const double complex kept = load(wrong.scalar, wrong.values, 0);
  if (last) store(wrong.scalar, (void *)wrong.values, 0, NAN);
  expect_verdict(&party, factor_part(&party), ILIUM_INVALID, "finite");
  store(wrong.scalar, (void *)wrong.values, 0, kept);
  OK(&party, factor_part(&party));
  expect_verdict(&party,
                 ilium_mpi_solve(solver, ILIUM_PLAIN, last ? -1 : 1, x, 0, x, 0, ILIUM_HOST),
                 ILIUM_INVALID, "count of right-hand sides");
  if (last) store(wrong.scalar, x, 0, NAN);
  expect_verdict(&party, ilium_mpi_solve(solver, ILIUM_PLAIN, 1, x, 0, x, 0, ILIUM_HOST),
                 ILIUM_INVALID, "finite");
  OK(&party, solve_parts(&party, ILIUM_PLAIN, 1, NULL));

  for (int j = 0; j < sample.n; ++j) AT(&sample, sample.n - 1, j) = 0;
  refill(&party.arrays, &sample);
  expect_verdict(&party, factor_part(&party), ILIUM_SINGULAR, "column");
  end_party(&party);
  free(sample.a);
}

static ilium_status make_call(const struct party *party, int call) {
  return call == 0   ? analyze_part(party)
         : call == 1 ? factor_part(party)
                     : solve_parts(party, ILIUM_TRANSPOSE, 1, NULL);
}

/* Each event on one rank fails in turn, or every step-th. The call must succeed when repeated. */
static void fail_in_turn(int victim, const char *layout, void (*arm)(long events), int step) {
  struct sample sample = drawn(UNSYMMETRIC, 0, scaled_down(150, 70));
  int failures = 0;
  for (long events = 0, quiet = 0; quiet < 3; events += step, ++quiet) {
    struct party party;
    assert_true(gather_party(&party, world_size, &sample, 0));
    OK(&party, ilium_mpi_set(party.solver, "ordering", "natural"));
    OK(&party, ilium_mpi_set(party.solver, "layout", layout));
    OK(&party, ilium_mpi_set(party.solver, "transport", transport_for(events / step)));
    if (world_rank == victim) arm(events);
    for (int call = 0; call < 3; ++call) {
      const ilium_status status = make_call(&party, call);
      if (status == ILIUM_OK) continue;
      expect_verdict(&party, status, ILIUM_RESOURCES, victim > 0 ? "on rank" : "");
      arm(-1);
      OK(&party, make_call(&party, call));
      ++failures;
      quiet = -1;
    }
    arm(-1);
    end_party(&party);
  }
  assert_true(failures > 3);
  free(sample.a);
}

static void arm_allocation(long events) { allocations_left = events; }

static void a_failure_on_one_rank_never_hangs(void **state) {
  (void)state;
  if (target() == CPU) fail_in_turn(0, "fronts", arm_allocation, 3);
  if (target() == CPU) fail_in_turn(world_size - 1, "fronts", arm_allocation, 1);
  if (target() == CPU) fail_in_turn(world_size - 1, "blocks", arm_allocation, 3);
  if (target() != EMULATOR) return;
  void (*arm_device)(long events) = NULL;
  *(void **)&arm_device = emulator_function("ilium_emulator_fail_after");
  fail_in_turn(world_size - 1, "fronts", arm_device, 11);
}

struct countdown {
  int left; /* calls until it cancels, which it does once */
  bool has_cancelled;
};

static int count_down(void *user, const char *phase, double fraction) {
  struct countdown *countdown = user;
  assert_non_null(strstr("analyze factor solve", phase));
  assert_true(fraction >= 0 && fraction <= 1);
  countdown->has_cancelled |= countdown->left == 0;
  return countdown->left-- == 0;
}

/* Each call of the callback cancels in turn: on the leader, on the last rank, and on all. */
static void a_cancel_on_any_rank_stops_all(void **state) {
  (void)state;
  struct sample sample = drawn(UNSYMMETRIC, 0, scaled_down(150, 70));
  for (int turn = scaled_down(0, 1); turn < scaled_down(3, 2); ++turn) {
    const bool listens = turn == 2 || world_rank == turn * (world_size - 1);
    struct party party;
    struct countdown countdown;
    assert_true(gather_party(&party, world_size, &sample, 0));
    OK(&party, ilium_mpi_set_progress(party.solver, listens ? count_down : NULL, &countdown));
    for (int call = 0; call < 3; ++call)
      for (int calls = 0, any = true; any; ++calls) {
        countdown = (struct countdown){calls, false};
        const ilium_status status = make_call(&party, call);
        any = countdown.has_cancelled;
        MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, party.ranks);
        expect_verdict(&party, status, any ? ILIUM_CANCELLED : ILIUM_OK, any ? "cancelled" : "");
        assert_true(any || calls > 0);
      }
    end_party(&party);
  }
  free(sample.a);
}

static ilium_status analyze_until_cancelled(ilium_solver *solver, void *user) {
  const ilium_matrix *whole = user;
  struct countdown countdown = {0, false};
  ilium_status status = ILIUM_OK;
  while (status == ILIUM_OK) status = ilium_analyze(solver, whole);
  assert_int_equal(status, ILIUM_CANCELLED);
  expect_ok(solver, ilium_analyze(solver, whole));
  expect_ok(solver, ilium_set_progress(solver, count_down, &countdown));
  assert_int_equal(ilium_factor(solver, whole->values, ILIUM_HOST), ILIUM_CANCELLED);
  return ilium_factor(solver, whole->values, ILIUM_HOST);
}

static void the_leader_s_work_may_go_on_after_a_cancel(void **state) {
  (void)state;
  struct sample sample = drawn(UNSYMMETRIC, 0, 70);
  struct party party;
  struct countdown countdown = {5, false};
  assert_true(gather_party(&party, world_size, &sample, 0));
  OK(&party, ilium_mpi_set_progress(party.solver, party.rank == party.count - 1 ? count_down : NULL,
                                    &countdown));
  OK(&party, ilium_mpi_lead(party.solver, analyze_until_cancelled, &party.arrays.view));
  end_party(&party);
  free(sample.a);
}

int test_failures(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_rank_s_mistake_is_everybody_s_verdict),
      cmocka_unit_test(a_failure_on_one_rank_never_hangs),
      cmocka_unit_test(a_cancel_on_any_rank_stops_all),
      cmocka_unit_test(the_leader_s_work_may_go_on_after_a_cancel),
  };
  return cmocka_run_group_tests_name("failures", tests, NULL, NULL);
}
