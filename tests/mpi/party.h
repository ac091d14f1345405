/* Some of the ranks that run the tests, with a solver. Every rank draws the same sample, and gives
 * the solver only its own rows. */
#ifndef ILIUM_TESTS_MPI_PARTY_H
#define ILIUM_TESTS_MPI_PARTY_H

#include "api/rig.h"
#include "ilium_mpi.h"

extern int world_rank, world_size;

/* This rank's MPI then says that it cannot read the emulator's memory. */
extern bool denies_gpu_memory;

struct party {
  MPI_Comm ranks;
  int rank, count, first_row, row_count;
  ilium_mpi_solver *solver;
  const struct sample *sample;
  struct arrays arrays;
  ilium_matrix part;
  int64_t *starts;
};

const char *transport_for(long turn);

/* False on a rank that is not among the first `count`. The variant chooses the matrix's form, how
 * its rows are shared, the mapping and the transport. */
bool gather_party(struct party *party, int count, const struct sample *sample, int variant);
void end_party(struct party *party);

/* All ranks must have the same message, with this part in it. */
void expect_verdict(const struct party *party, ilium_status status, ilium_status expected,
                    const char *part);
#define OK(party, call) expect_verdict(party, call, ILIUM_OK, "")

ilium_status analyze_part(const struct party *party);
ilium_status factor_part(const struct party *party);
double figure(const struct party *party, const char *name);

/* Judges the solutions, and adds their bits to the checksum, which may be NULL. */
ilium_status solve_parts(const struct party *party, ilium_operation operation, int count,
                         uint64_t *checksum);

/* The determinant and the inertia must be those of one process. */
void expect_same_diagnosis(const struct party *party);

/* The files of these names. Each runs its tests, and gives the number that failed. */
int test_answers(void);
int test_rows(void);
int test_traffic(void);
int test_mailbox(void);
int test_failures(void);
int test_dissection(void);

#endif
