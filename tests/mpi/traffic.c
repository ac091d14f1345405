/* How much travels between the ranks, and by which way. */
#include "mpi/party.h"

#include <dlfcn.h>
#include <stdio.h>

/* Each of many leaves updates the whole of the last front. */
static void contributions_are_summed_before_they_are_sent(void **state) {
  (void)state;
  if (target() != CPU) return;
  const int width = 12, leaves = 48 * width, last = 64, n = leaves + last;
  struct sample sample = blank_sample((struct recipe){UNSYMMETRIC, ILIUM_DOUBLE, n, n, false});
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < n; ++i)
      AT(&sample, i, j) =
          i == j ? 4 * n : (MAX(i, j) >= leaves || i / width == j / width) * (i < j ? 2 : 1);
  struct party party;
  assert_true(gather_party(&party, world_size, &sample, 0));
  OK(&party, ilium_mpi_set(party.solver, "ordering", "natural"));
  OK(&party, analyze_part(&party));
  OK(&party, factor_part(&party));
  OK(&party, solve_parts(&party, ILIUM_PLAIN, 1, NULL));
  const double apart = (figure(&party, "fronts") - 1) * last * last * sizeof(double);
  assert_true(figure(&party, "sent_bytes") < apart / 2);
  end_party(&party);
  free(sample.a);
}

/* On a 2 x 2 grid one other rank needs each entry of the factors. The rest of what is sent is room
 * for diagonal blocks, and those blocks. */
static void each_entry_of_a_dense_lu_travels_once(void **state) {
  (void)state;
  if (target() != CPU || world_size != 4) return;
  const int n = 900;
  struct sample sample = blank_sample((struct recipe){UNSYMMETRIC, ILIUM_DOUBLE, n, n, false});
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < n; ++i) AT(&sample, i, j) = i == j ? 4 * n : i < j ? 2 : 1;
  struct party party;
  assert_true(gather_party(&party, world_size, &sample, 0));
  OK(&party, ilium_mpi_set(party.solver, "ordering", "natural"));
  OK(&party, analyze_part(&party));
  OK(&party, factor_part(&party));
  OK(&party, solve_parts(&party, ILIUM_TRANSPOSE, 1, NULL));
  assert_true(figure(&party, "fronts") == 1);
  assert_true(figure(&party, "sent_bytes") < 1.5 * n * n * sizeof(double));
  end_party(&party);
  free(sample.a);
}

static void tiles_pass_through_the_host_unless_every_rank_s_mpi_reads_the_gpu(void **state) {
  (void)state;
  if (target() != EMULATOR) return;
  struct sample sample = drawn(UNSYMMETRIC, 0, 70);
  struct party party;
  assert_true(gather_party(&party, world_size, &sample, 0));
  denies_gpu_memory = party.rank == party.count - 1;
  OK(&party, ilium_mpi_set(party.solver, "transport", "device"));
  expect_verdict(&party, analyze_part(&party), ILIUM_RESOURCES, "use the transport host");
  OK(&party, ilium_mpi_set(party.solver, "transport", "auto"));
  OK(&party, analyze_part(&party));
  OK(&party, factor_part(&party));
  OK(&party, solve_parts(&party, ILIUM_PLAIN, 1, NULL));
  denies_gpu_memory = false;
  end_party(&party);
  free(sample.a);
}

/* NCCL refuses ranks that share a card, unless they pose as machines. It then joins them by
 * sockets.
 */
static bool pose_as_machines(void) {
  char name[32];
  (void)snprintf(name, sizeof name, "machine-%d", world_rank);
  setenv("NCCL_HOSTID", name, 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  return dlopen("libnccl.so.2", RTLD_NOW);
}

static void nccl_gives_the_bits_of_the_host_s_transport(void **state) {
  (void)state;
  if (target() == CPU) return;
  if (!pose_as_machines()) skip();
  for (int round = 0; round < scaled_down(3, 1); ++round) {
    const enum kind kinds[] = {UNSYMMETRIC, INDEFINITE, DEFINITE};
    struct sample sample = drawn(kinds[round], round, scaled_down(500, 140));
    struct party party;
    uint64_t checksums[2] = {0, 0};
    assert_true(gather_party(&party, world_size - round / 2, &sample, 0) || round == 2);
    for (int k = 0; party.solver && k < 2; ++k) {
      OK(&party, ilium_mpi_set(party.solver, "transport", k ? "nccl" : "host"));
      OK(&party, analyze_part(&party));
      OK(&party, factor_part(&party));
      OK(&party, solve_parts(&party, ILIUM_PLAIN, 1, &checksums[k]));
      assert_true(figure(&party, "sent_bytes") > 0);
    }
    assert_true(checksums[0] == checksums[1]);
    if (party.solver) end_party(&party);
    free(sample.a);
  }
}

static void ranks_keep_their_cards_in_any_communicator(void **state) {
  (void)state;
  if (target() != EMULATOR) return;
  void (*set_cards)(int) = NULL;
  int (*cards_in_use)(void) = NULL, (*current_card)(void) = NULL;
  *(void **)&set_cards = emulator_function("ilium_emulator_set_cards");
  *(void **)&cards_in_use = emulator_function("ilium_emulator_cards_in_use");
  *(void **)&current_card = emulator_function("ilium_emulator_current_card");
  MPI_Comm pair;
  ilium_mpi_solver *solver = NULL;
  double x = 0;
  const ilium_matrix part = {2,        1, (int[]){0, 1}, (int[]){world_rank % 2}, (double[]){4},
                             .base = 0};
  set_cards(world_size);
  MPI_Comm_split(MPI_COMM_WORLD, world_rank / 2, 0, &pair);
  assert_int_equal(ilium_mpi_create(pair, &solver), ILIUM_OK);
  assert_int_equal(ilium_mpi_set(solver, "device", "gpu"), ILIUM_OK);
  assert_int_equal(ilium_mpi_analyze(solver, &part, 1), ILIUM_OK);
  assert_int_equal(ilium_mpi_factor(solver, part.values, ILIUM_HOST), ILIUM_OK);
  assert_int_equal(ilium_mpi_solve(solver, ILIUM_PLAIN, 1, part.values, 1, &x, 1, ILIUM_HOST),
                   ILIUM_OK);
  assert_true(x == 1);
  ilium_mpi_destroy(solver);
  MPI_Comm_free(&pair);
  assert_int_equal(cards_in_use(), 1 << world_rank);
  assert_int_equal(current_card(), -1);
  set_cards(1);
}

int test_traffic(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(contributions_are_summed_before_they_are_sent),
      cmocka_unit_test(each_entry_of_a_dense_lu_travels_once),
      cmocka_unit_test(tiles_pass_through_the_host_unless_every_rank_s_mpi_reads_the_gpu),
      cmocka_unit_test(nccl_gives_the_bits_of_the_host_s_transport),
      cmocka_unit_test(ranks_keep_their_cards_in_any_communicator),
  };
  return cmocka_run_group_tests_name("traffic", tests, NULL, NULL);
}
