#include "mpi/party.h"

#include <dlfcn.h>
#include <stdio.h>

int world_rank, world_size;
bool denies_gpu_memory;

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

static int first_row(enum deal deal, int n, int rank, int count) {
  if (deal == LAST_RANK || count == 1) return rank == count ? n : 0;
  return deal == EVEN ? n * rank / count : n * (rank / 2) / (count / 2);
}

void expect_verdict(const struct party *party, ilium_status status, ilium_status expected,
                    const char *part) {
  char message[1024];
  (void)snprintf(message, sizeof message, "%s", ilium_mpi_message(party->solver));
  if (status != expected) fail_msg("%s: %s", ilium_status_name(status), message);
  MPI_Bcast(message, sizeof message, MPI_CHAR, 0, party->ranks);
  assert_string_equal(message, ilium_mpi_message(party->solver));
  if (!strstr(message, part)) fail_msg("'%s' lacks '%s'", message, part);
}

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

/* On a card NCCL is slow to start, and has a test of its own. */
const char *transport_for(long turn) {
  return turn % 3 == 1 ? "auto" : turn % 3 == 2 && target() == EMULATOR ? "nccl" : "host";
}

bool gather_party(struct party *party, int count, const struct sample *sample, int variant) {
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
  OK(party, ilium_mpi_set(party->solver, "transport", transport_for(variant)));
  return true;
}

void end_party(struct party *party) {
  ilium_mpi_destroy(party->solver);
  arrays_free(&party->arrays);
  free(party->starts);
  MPI_Comm_free(&party->ranks);
}

ilium_status analyze_part(const struct party *party) {
  const bool has_nothing = party->row_count == 0 && party->part.format != ILIUM_TRIPLETS;
  return ilium_mpi_analyze(party->solver, has_nothing ? NULL : &party->part, party->row_count);
}

ilium_status factor_part(const struct party *party) {
  return ilium_mpi_factor(party->solver, party->part.values, ILIUM_HOST);
}

double figure(const struct party *party, const char *name) {
  double value = NAN;
  OK(party, ilium_mpi_get(party->solver, name, &value));
  return value;
}

ilium_status solve_parts(const struct party *party, ilium_operation operation, int count,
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

void expect_same_diagnosis(const struct party *party) {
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
