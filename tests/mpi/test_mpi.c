/* The interface of ilium_mpi.h, on the first 1, 2, ... of the ranks that run this. Every rank draws
 * the same sample, and gives the solver only its own rows. */
#include "allocations.h"
#include "api/rig.h"
#include "ilium_mpi.h"
#include "pairs/pairs.h"

#include <dlfcn.h>
#include <stdio.h>

static int world_rank, world_size;
static bool denies_gpu_memory;

/* Any MPI can read the emulator's memory. */
static bool reads_gpu_memory(void) {
  int (*query)(void) = NULL;
  *(void **)&query = dlsym(RTLD_NEXT, "MPIX_Query_cuda_support");
  return target() == EMULATOR ? !denies_gpu_memory : query && query();
}

/* The two queries, as MPICH 3 has them. */
ILIUM_API int MPIX_Query_cuda_support(void) { abort(); }

ILIUM_API int MPIX_GPU_query_support(int kind, int *supported) {
  int (*query)(int, int *) = NULL;
  *(void **)&query = dlsym(RTLD_NEXT, "MPIX_GPU_query_support");
  if (query && target() != EMULATOR) return query(kind, supported);
  *supported = reads_gpu_memory();
  return MPI_SUCCESS;
}

/* Rows are shared evenly, or among the odd ranks, or all lie on the last. */
enum deal { EVEN, ODD_RANKS, LAST_RANK, DEAL_COUNT };

struct party {
  MPI_Comm ranks;
  int rank, count, first_row, row_count;
  ilium_mpi_solver *solver;
  const struct sample *sample;
  struct arrays arrays;
  ilium_matrix part;
  int64_t *starts;
};

static int first_row(enum deal deal, int n, int rank, int count) {
  if (deal == LAST_RANK || count == 1) return rank == count ? n : 0;
  return deal == EVEN ? n * rank / count : n * (rank / 2) / (count / 2);
}

static void expect_verdict(const struct party *party, ilium_status status, ilium_status expected,
                           const char *part) {
  char message[1024];
  (void)snprintf(message, sizeof message, "%s", ilium_mpi_message(party->solver));
  if (status != expected) fail_msg("%s: %s", ilium_status_name(status), message);
  MPI_Bcast(message, sizeof message, MPI_CHAR, 0, party->ranks);
  assert_string_equal(message, ilium_mpi_message(party->solver));
  if (!strstr(message, part)) fail_msg("'%s' lacks '%s'", message, part);
}

#define OK(party, call) expect_verdict(party, call, ILIUM_OK, "")

/* The lines of a compressed view that the rank owns, or an even share of the triplets. */
static void cut_part(struct party *party) {
  const ilium_matrix *whole = &party->arrays.view;
  const int64_t *starts = whole->format == ILIUM_CSR ? whole->rows : whole->columns;
  const bool triplets = whole->format == ILIUM_TRIPLETS;
  const int64_t first = triplets ? whole->entries * party->rank / party->count
                                 : starts[party->first_row] - whole->base;
  party->part = *whole;
  party->part.entries = triplets ? whole->entries * (party->rank + 1) / party->count - first : 0;
  party->part.values = (const char *)whole->values + first * scalar_size(whole->scalar);
  party->starts = new_array(party->row_count + 1, sizeof(int64_t));
  for (int i = 0; !triplets && i <= party->row_count; ++i)
    party->starts[i] = starts[party->first_row + i] - first;
  party->part.rows =
      whole->format == ILIUM_CSR ? party->starts : (const int64_t *)whole->rows + first;
  party->part.columns =
      whole->format == ILIUM_CSC ? party->starts : (const int64_t *)whole->columns + first;
}

/* False on a rank that is not among the first `count`. */
static bool gather_party(struct party *party, int count, const struct sample *sample, int variant) {
  *party = (struct party){.rank = world_rank, .count = count, .sample = sample};
  MPI_Comm_split(MPI_COMM_WORLD, world_rank < count ? 0 : MPI_UNDEFINED, 0, &party->ranks);
  if (world_rank >= count) return false;
  const enum deal deal = variant % DEAL_COUNT;
  party->first_row = first_row(deal, sample->n, party->rank, count);
  party->row_count = first_row(deal, sample->n, party->rank + 1, count) - party->first_row;
  seed_random((uint64_t)variant);
  struct form form = random_form(&sample->recipe);
  form.index = ILIUM_INT64;
  party->arrays = arrays_of(sample, form);
  cut_part(party);
  assert_int_equal(ilium_mpi_create(party->ranks, &party->solver), ILIUM_OK);
  OK(party, ilium_mpi_set(party->solver, "device", target() == CPU ? "cpu" : "gpu"));
  OK(party, ilium_mpi_set(party->solver, "mapping", variant % 2 ? "3d" : "2d"));
  OK(party, ilium_mpi_set(party->solver, "transport", variant % 3 == 1 ? "auto" : "host"));
  return true;
}

static void end_party(struct party *party) {
  ilium_mpi_destroy(party->solver);
  arrays_free(&party->arrays);
  free(party->starts);
  MPI_Comm_free(&party->ranks);
}

static ilium_status analyze_part(const struct party *party) {
  const bool has_nothing = party->row_count == 0 && party->part.format != ILIUM_TRIPLETS;
  return ilium_mpi_analyze(party->solver, has_nothing ? NULL : &party->part, party->row_count);
}

static ilium_status factor_part(const struct party *party) {
  return ilium_mpi_factor(party->solver, party->part.values, ILIUM_HOST);
}

static double figure(const struct party *party, const char *name) {
  double value = NAN;
  OK(party, ilium_mpi_get(party->solver, name, &value));
  return value;
}

/* Judges the solutions, and that the factors gave them with little help. Gives their bits' sum. */
static ilium_status solve_parts(const struct party *party, ilium_operation operation, int count,
                                uint64_t *checksum) {
  const struct sample *sample = party->sample;
  const int64_t size = (int64_t)scalar_size(sample->recipe.scalar), n = sample->n;
  seed_random(7);
  char *b = random_vectors(sample->recipe.scalar, n * count), *x = new_array(n * count, size);
  const ilium_status status =
      ilium_mpi_solve(party->solver, operation, count, b + party->first_row * size, n,
                      x + party->first_row * size, n, ILIUM_HOST);
  MPI_Allreduce(MPI_IN_PLACE, x, (int)(n * count * size), MPI_BYTE, MPI_BOR, party->ranks);
  for (int v = 0; status == ILIUM_OK && party->rank == 0 && v < count; ++v)
    assert_true(solves(sample, operation, b + v * n * size, x + v * n * size));
  for (int64_t k = 0; checksum && k < n * count * size; ++k)
    *checksum = *checksum * 31 + (unsigned char)x[k];
  free(b);
  free(x);
  return status;
}

static void expect_same_diagnosis(const struct party *party) {
  const struct recipe *recipe = &party->sample->recipe;
  ilium_solver *alone = new_solver("device=cpu");
  expect_ok(alone, ilium_analyze(alone, &party->arrays.view));
  expect_ok(alone, ilium_factor(alone, party->arrays.values, ILIUM_HOST));
  const double slack = scalar_is_single(recipe->scalar) ? 0.5 : 1e-6;
  assert_true(fabs(figure(party, "log_determinant") - statistic(alone, "log_determinant")) < slack);
  assert_true(fabs(figure(party, "determinant_sign") - statistic(alone, "determinant_sign")) <
              slack);
  if (is_hermitian(recipe))
    assert_true(figure(party, "inertia_negative") == statistic(alone, "inertia_negative"));
  ilium_destroy(alone);
}

static void every_method_and_type_solves(void **state) {
  (void)state;
  double sent = 0;
  for (int round = 0; round < scaled_down(4 * KIND_COUNT, KIND_COUNT); ++round) {
    seed_random((uint64_t)round);
    const struct recipe recipe = {round % KIND_COUNT, (round + round / KIND_COUNT * 3) % 4,
                                  scaled_down(400, 200) + 2 * round, 12, false};
    struct sample sample = random_sample(recipe);
    struct party party;
    if (gather_party(&party, round % 5 < 2 ? world_size : 1 + round % 7 % world_size, &sample,
                     round)) {
      OK(&party, analyze_part(&party));
      OK(&party, factor_part(&party));
      assert_true(figure(&party, "ranks") == party.count);
      sent += figure(&party, "sent_bytes");
      for (int operation = 0; operation < scaled_down(3, 2); ++operation) {
        OK(&party, solve_parts(&party, operation, operation == round % 3 ? 3 : 1, NULL));
        assert_true(figure(&party, "refinement_steps") <= 3);
      }
      expect_same_diagnosis(&party);
      end_party(&party);
    }
    free(sample.a);
  }
  assert_true(sent > 0 || world_size == 1);
}

static void blocks_are_shared_too(void **state) {
  (void)state;
  for (int round = 0; round < scaled_down(8, 2); ++round) {
    seed_random((uint64_t)round);
    const struct recipe recipe = {round % 3 == 1 ? DEFINITE : UNSYMMETRIC, round % 4,
                                  scaled_down(300, 80), 6, false};
    struct sample sample = random_sample(recipe);
    struct party party;
    if (gather_party(&party, world_size - round / 4 % world_size, &sample, 4 * round + round / 7)) {
      const char *layout = "";
      OK(&party, ilium_mpi_set(party.solver, "layout", "blocks"));
      OK(&party,
         ilium_mpi_set(party.solver, "method", recipe.kind == DEFINITE ? "cholesky" : "lu"));
      OK(&party, ilium_mpi_set(party.solver, "block_size", round % 2 ? "32" : "7"));
      OK(&party, analyze_part(&party));
      OK(&party, factor_part(&party));
      OK(&party, ilium_mpi_get_text(party.solver, "layout", &layout));
      assert_string_equal(layout, "blocks");
      assert_true(figure(&party, "ranks") == party.count);
      assert_true(figure(&party, "sent_bytes") > 0 || party.count == 1 || round == 7);
      for (int operation = 0; operation < 3; ++operation) {
        OK(&party, solve_parts(&party, operation, 1 + operation, NULL));
        assert_true(figure(&party, "refinement_steps") <= 3);
      }
      expect_same_diagnosis(&party);
      end_party(&party);
    }
    free(sample.a);
  }
}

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

static void refactoring_repeats_bit_for_bit(void **state) {
  (void)state;
  struct sample sample = drawn(UNSYMMETRIC, 0, scaled_down(500, 100));
  struct party party;
  uint64_t checksums[2] = {0, 0};
  assert_true(gather_party(&party, world_size, &sample, 0));
  ilium_matrix pattern = party.part;
  pattern.values = NULL;
  OK(&party, ilium_mpi_analyze(party.solver, &pattern, party.row_count));
  for (int round = 0; round < 2; ++round) {
    OK(&party, ilium_mpi_set(party.solver, "threads", round ? "2" : "1"));
    OK(&party, factor_part(&party));
    OK(&party, solve_parts(&party, ILIUM_PLAIN, scaled_down(35, 1), &checksums[round]));
  }
  assert_true(checksums[0] == checksums[1]);
  end_party(&party);
  free(sample.a);
}

/* The leading tiles of this dense matrix are singular, and no matching can tell. */
static void failed_pivots_are_delayed(void **state) {
  (void)state;
  const int n = scaled_down(330, 140);
  for (enum kind kind = UNSYMMETRIC; kind <= INDEFINITE; kind += INDEFINITE) {
    seed_random(3);
    struct sample sample = blank_sample((struct recipe){kind, ILIUM_DOUBLE, n, n, true});
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < n; ++i)
        AT(&sample, i, j) = i < 64 && j < 64              ? 1
                            : i < j && kind == INDEFINITE ? AT(&sample, j, i)
                                                          : 2 * random_below(2) - 1;
    struct party party;
    assert_true(gather_party(&party, world_size, &sample, 0));
    OK(&party, ilium_mpi_set(party.solver, "ordering", "natural"));
    OK(&party, analyze_part(&party));
    OK(&party, factor_part(&party));
    assert_true(figure(&party, "perturbed_pivots") == 0);
    OK(&party, solve_parts(&party, ILIUM_PLAIN, 1, NULL));
    expect_same_diagnosis(&party);
    end_party(&party);
    free(sample.a);
  }
}

static ilium_status check_pair(ilium_solver *solver, void *turn) {
  const int k = *(const int *)turn;
  check_features(solver, RANKS | 1 << k % 6, scaled_down(k + k / 6, k % 2));
  return ILIUM_OK;
}

static void every_feature_works_on_ranks(void **state) {
  (void)state;
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
  for (int turn = 0; world_rank < 2 && turn < scaled_down(12, 6); ++turn) {
    ilium_mpi_solver *solver = NULL;
    assert_int_equal(ilium_mpi_create(pair, &solver), ILIUM_OK);
    assert_int_equal(ilium_mpi_lead(solver, NULL, NULL), ILIUM_INVALID);
    assert_int_equal(ilium_mpi_lead(solver, check_pair, &turn), ILIUM_OK);
    ilium_mpi_destroy(solver);
  }
  if (world_rank < 2) MPI_Comm_free(&pair);
}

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
    OK(&party, ilium_mpi_set(party.solver, "transport", events / step % 2 ? "auto" : "host"));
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

/* Two grids, of which the larger is worth all ranks' help, with diagonals at random. */
enum { GRID_EDGE = 110, GRIDS_ORDER = GRID_EDGE * (GRID_EDGE + 20) };

struct grids {
  ilium_matrix view;
  int64_t order[GRIDS_ORDER];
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
  return status ? status : ilium_get_permutation(solver, grids->order);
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
    for (long events = 0; count == world_size && events < 14; ++events) {
      if (world_rank == 2) allocations_left = events;
      expect_verdict(&party, ilium_mpi_lead(party.solver, find_order, together), ILIUM_RESOURCES,
                     "on rank 2, out of host memory");
      allocations_left = -1;
    }
    OK(&party, ilium_mpi_set(party.solver, "threads", count == 3 ? "2" : "1"));
    OK(&party, ilium_mpi_lead(party.solver, find_order, together));
    if (world_rank == 0) assert_memory_equal(alone->order, together->order, sizeof alone->order);
    memset(together->order, 0, sizeof together->order);
    end_party(&party);
  }
  free(alone);
  free(together);
}

static int count_copy(MPI_Comm ranks, int key, void *alive, void *in, void *out, int *copied) {
  (void)ranks, (void)key, (void)in, (void)out;
  ++*(int *)alive;
  *copied = 1;
  return MPI_SUCCESS;
}

static int count_deletion(MPI_Comm ranks, int key, void *value, void *alive) {
  (void)ranks, (void)key, (void)value;
  --*(int *)alive;
  return MPI_SUCCESS;
}

/* An attribute counts the duplicates, and a communicator's number is reused only once it is free.
 */
static void solvers_leak_no_communicator(void **state) {
  (void)state;
  int key = 0, alive = 1, numbers[2] = {0, 0};
  MPI_Comm_create_keyval(count_copy, count_deletion, &key, &alive);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
  for (int round = 0; round < 10; ++round) {
    ilium_mpi_solver *solver = NULL;
    MPI_Comm probe;
    assert_int_equal(ilium_mpi_create(MPI_COMM_WORLD, &solver), ILIUM_OK);
    MPI_Comm_dup(MPI_COMM_SELF, &probe);
    numbers[round > 0] = MPI_Comm_c2f(probe);
    MPI_Comm_free(&probe);
    ilium_mpi_destroy(solver);
  }
  MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
  MPI_Comm_free_keyval(&key);
  assert_int_equal(alive, 0);
  assert_int_equal(numbers[0], numbers[1]);
}

int main(int argc, char **argv) {
  choose_target(argc, argv);
  ilium_mpi_solver *survivor = NULL;
  if (ilium_mpi_create(MPI_COMM_WORLD, &survivor) != ILIUM_INVALID) return 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  if (world_rank > 0 && !freopen("/dev/null", "w", stdout)) return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_method_and_type_solves),
      cmocka_unit_test(blocks_are_shared_too),
      cmocka_unit_test(contributions_are_summed_before_they_are_sent),
      cmocka_unit_test(each_entry_of_a_dense_lu_travels_once),
      cmocka_unit_test(refactoring_repeats_bit_for_bit),
      cmocka_unit_test(failed_pivots_are_delayed),
      cmocka_unit_test(every_feature_works_on_ranks),
      cmocka_unit_test(one_rank_s_mistake_is_everybody_s_verdict),
      cmocka_unit_test(tiles_pass_through_the_host_unless_every_rank_s_mpi_reads_the_gpu),
      cmocka_unit_test(ranks_keep_their_cards_in_any_communicator),
      cmocka_unit_test(a_failure_on_one_rank_never_hangs),
      cmocka_unit_test(a_cancel_on_any_rank_stops_all),
      cmocka_unit_test(the_leader_s_work_may_go_on_after_a_cancel),
      cmocka_unit_test(ranks_dissect_as_one_process_does),
      cmocka_unit_test(solvers_leak_no_communicator),
  };
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  failed += ilium_mpi_create(MPI_COMM_WORLD, &survivor) != ILIUM_OK;
  MPI_Finalize();
  failed += ilium_mpi_set(survivor, "threads", "1") != ILIUM_INVALID;
  ilium_mpi_destroy(survivor);
  return failed;
}
