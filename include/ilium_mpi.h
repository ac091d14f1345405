/* Ilium across MPI ranks: the same solver, with its factors spread over a communicator.
 *
 * Every function but ilium_mpi_message is collective, and gives the same status and message on all
 * ranks. Options, statistics and statuses are those of ilium.h. Only the calling thread calls MPI,
 * and one solver takes one call at a time. */
#ifndef ILIUM_MPI_H
#define ILIUM_MPI_H

#include "ilium.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ilium_mpi_solver ilium_mpi_solver;

/* Makes a solver with default options, on a duplicate of the communicator. On failure *solver is
 * NULL. */
ILIUM_API ilium_status ilium_mpi_create(MPI_Comm communicator, ilium_mpi_solver **solver);

/* Frees a solver and its communicator. Accepts NULL, and may follow MPI_Finalize. */
ILIUM_API void ilium_mpi_destroy(ilium_mpi_solver *solver);

/* As ilium_analyze. Each rank owns `row_count` consecutive rows, in the order of the ranks, and the
 * counts add up to the order. One rank may own them all.
 *
 * In `part`, n is the whole matrix's order and indices are the whole matrix's too. CSR holds the
 * rank's rows, with row_count + 1 starts from `base`, and CSC the columns of the same numbers.
 * Triplets may lie in any row, and those of all ranks are summed. Indices are in host memory. A
 * rank with no rows may pass NULL. */
ILIUM_API ilium_status ilium_mpi_analyze(ilium_mpi_solver *solver, const ilium_matrix *part,
                                         int64_t row_count);

/* As ilium_factor, with the values of the rank's own part. */
ILIUM_API ilium_status ilium_mpi_factor(ilium_mpi_solver *solver, const void *values,
                                        ilium_memory memory);

/* As ilium_solve, with the rank's own rows of each vector. All ranks give the same operation and
 * count. */
ILIUM_API ilium_status ilium_mpi_solve(ilium_mpi_solver *solver, ilium_operation operation,
                                       int64_t count, const void *b, int64_t b_stride, void *x,
                                       int64_t x_stride, ilium_memory memory);

/* Gives all of ilium.h, with batches and Schur complements, to a program whose data is on rank 0.
 * That rank calls `work`, with a solver whose factors are spread over all ranks, and all return
 * what `work` does. The solver keeps its options, analysis and factors between calls, and must not
 * be used outside `work` or destroyed. ilium_mpi_factor and ilium_mpi_solve then need a new
 * ilium_mpi_analyze. */
typedef ilium_status (*ilium_mpi_work)(ilium_solver *solver, void *user);
ILIUM_API ilium_status ilium_mpi_lead(ilium_mpi_solver *solver, ilium_mpi_work work, void *user);

/* As their namesakes in ilium.h. All ranks give the same name, and set the same value. */
ILIUM_API ilium_status ilium_mpi_set(ilium_mpi_solver *solver, const char *name, const char *value);
ILIUM_API ilium_status ilium_mpi_get(ilium_mpi_solver *solver, const char *name, double *value);
ILIUM_API ilium_status ilium_mpi_get_text(ilium_mpi_solver *solver, const char *name,
                                          const char **value);

/* As ilium_set_progress, with a callback for each rank, or NULL. A cancel on any rank stops all of
 * them, and the call gives ILIUM_CANCELLED. */
ILIUM_API ilium_status ilium_mpi_set_progress(ilium_mpi_solver *solver, ilium_progress progress,
                                              void *user);

/* Why the latest call on the solver failed, or "" if it did not. Valid until the next call. */
ILIUM_API const char *ilium_mpi_message(const ilium_mpi_solver *solver);

#ifdef __cplusplus
}
#endif

#endif
