/* The ranks share a dissection, and find the order of one process. */
#include "allocations.h"
#include "mpi/party.h"

/* Two grids, of which the larger is worth all ranks' help, with diagonals at random. */
enum { GRID_EDGE = 110, GRIDS_ORDER = GRID_EDGE * (GRID_EDGE + 20) };

struct grids {
  ilium_matrix view;
  double flops, entries; /* which tell orders apart, however their fronts are merged */
  int32_t rows[4 * GRIDS_ORDER], columns[4 * GRIDS_ORDER];
};

static struct grids *new_grids(void) {
  struct grids *grids = new_array(1, sizeof *grids);
  int64_t count = 0;
  seed_random(5);
  for (int i = 0; i < GRIDS_ORDER; ++i) {
    const bool has_left = i % GRID_EDGE > 0, has_above = i / GRID_EDGE % GRID_EDGE > 0;
    const bool has[] = {true, has_left, has_above, has_left && has_above && random_below(2)};
    const int steps[] = {0, 1, GRID_EDGE, GRID_EDGE + 1};
    for (int k = 0; k < COUNT_OF(steps); ++k) {
      grids->rows[count] = i;
      grids->columns[count] = i - steps[k];
      count += has[k];
    }
  }
  grids->view = (ilium_matrix){.n = GRIDS_ORDER,
                               .entries = count,
                               .rows = grids->rows,
                               .columns = grids->columns,
                               .format = ILIUM_TRIPLETS,
                               .symmetry = ILIUM_SYMMETRIC};
  return grids;
}

static ilium_status find_order(ilium_solver *solver, void *user) {
  struct grids *grids = user;
  const ilium_status status = ilium_analyze(solver, &grids->view);
  if (status != ILIUM_OK) return status;
  grids->flops = statistic(solver, "flops");
  grids->entries = statistic(solver, "factor_nnz");
  return ILIUM_OK;
}

/* At first rank 2, which takes a branch and hands on half of it, runs out of memory at each step.
 */
static void ranks_dissect_as_one_process_does(void **state) {
  (void)state;
  if (target() != CPU) return;
  struct grids *alone = new_grids(), *together = new_grids();
  ilium_solver *single = new_solver("ordering=dissection layout=fronts");
  expect_ok(single, find_order(single, alone));
  ilium_destroy(single);
  for (int count = world_size; count > 1; --count) {
    struct party party = {.rank = world_rank};
    MPI_Comm_split(MPI_COMM_WORLD, world_rank < count ? 0 : MPI_UNDEFINED, 0, &party.ranks);
    if (world_rank >= count) continue;
    assert_int_equal(ilium_mpi_create(party.ranks, &party.solver), ILIUM_OK);
    OK(&party, ilium_mpi_set(party.solver, "ordering", "dissection"));
    OK(&party, ilium_mpi_set(party.solver, "threads", "1"));
    for (long events = 0; count == world_size && events < 14; ++events) {
      if (world_rank == 2) allocations_left = events;
      expect_verdict(&party, ilium_mpi_lead(party.solver, find_order, together), ILIUM_RESOURCES,
                     "on rank 2, out of host memory");
      allocations_left = -1;
    }
    for (int turn = 0; turn < 2; ++turn) { /* under auto, rank 0 borrows its neighbours' cores */
      OK(&party, ilium_mpi_set(party.solver, "threads", turn ? "auto" : count == 3 ? "2" : "1"));
      OK(&party, ilium_mpi_lead(party.solver, find_order, together));
      if (world_rank == 0)
        assert_true(alone->flops == together->flops && alone->entries == together->entries);
      together->flops = 0;
    }
    end_party(&party);
  }
  free(alone);
  free(together);
}

int test_dissection(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ranks_dissect_as_one_process_does),
  };
  return cmocka_run_group_tests_name("dissection", tests, NULL, NULL);
}
