/* SuperLU_DIST on a grid of one row of ranks, each with threads. Its driver analyzes within the
 * first factorization, and scales and permutes the matrix in place, so each factorization gets a
 * fresh copy. A rank solves for its own even share of the rows. */
#include "solver.h"

#ifdef COMPLEX_VALUES
#include <superlu_zdefs.h>
#define TYPED(name) z##name
#else
#include <superlu_ddefs.h>
#define TYPED(name) d##name
#endif

static gridinfo_t grid;
static superlu_dist_options_t options;
static SuperMatrix matrix;
static TYPED(ScalePermstruct_t) permutations;
static TYPED(LUstruct_t) factors;
static TYPED(SOLVEstruct_t) solver;
static int first_row, end_row, entries, *columns, solved_count;
static number *values;

/* MPI starts before the clock does. */
__attribute__((constructor)) static void start_mpi(void) {
  int level = 0, ranks = 1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  superlu_gridinit(MPI_COMM_WORLD, 1, ranks, &grid);
  require(atexit((void (*)(void))MPI_Finalize) == 0, "starting MPI");
}

static void run_driver(const struct problem *problem, int count, number *x) {
  SuperLUStat_t statistics;
  double errors[64];
  int failure = 0;
  PStatInit(&statistics);
  BY_TYPE(pdgssvx, pzgssvx)
  (&options, &matrix, &permutations, (void *)x, problem->n, count, &grid, &factors, &solver, errors,
   &statistics, &failure);
  PStatFree(&statistics);
  require(failure == 0, "SuperLU_DIST's driver");
}

void analyze(const struct problem *problem) {
  const int n = problem->n;
  set_default_options_dist(&options);
  options.ColPerm = problem->dissected ? METIS_AT_PLUS_A : MMD_AT_PLUS_A;
  options.IterRefine = NOREFINE;
  options.PrintStat = NO;
  options.DiagInv = YES;
  first_row = (int)((int64_t)n * grid.iam / grid.npcol);
  end_row = (int)((int64_t)n * (grid.iam + 1) / grid.npcol);
  int *starts = allocate((size_t)(end_row - first_row), sizeof *starts);
  for (int i = first_row; i <= end_row; ++i)
    entries = starts[i - first_row] = problem->starts[i] - problem->starts[first_row];
  columns = allocate((size_t)entries, sizeof *columns);
  values = allocate((size_t)entries, sizeof *values);
  TYPED(Create_CompRowLoc_Matrix_dist)
  (&matrix, n, n, entries, end_row - first_row, first_row, (void *)values, columns, starts,
   SLU_NR_loc, BY_TYPE(SLU_D, SLU_Z), SLU_GE);
  TYPED(ScalePermstructInit)(n, n, &permutations);
  TYPED(LUstructInit)(n, &factors);
}

void factor(const struct problem *problem, bool first) {
  memcpy(columns, problem->columns + problem->starts[first_row], sizeof *columns * (size_t)entries);
  memcpy(values, problem->values + problem->starts[first_row], sizeof *values * (size_t)entries);
  options.Fact = first ? DOFACT : SamePattern_SameRowPerm;
  if (!first) TYPED(ZeroLblocks)(grid.iam, problem->n, &grid, &factors);
  if (!first) TYPED(ZeroUblocks)(grid.iam, problem->n, &grid, &factors);
  run_driver(problem, 0, NULL);
  solved_count = 0;
}

double solve(const struct problem *problem, int count, number *b, number *x) {
  (void)b;
  if (count != solved_count) options.SolveInitialized = NO;
  solved_count = count;
  options.Fact = FACTORED;
  run_driver(problem, count, x + first_row);
  return 0;
}
