/* A program that knows only SuperLU_DIST, for running with and without libilium_superlu.
 *
 * Its arguments are steps, taken in order, and runs.py writes their files:
 *
 *   rows=R        the grid's rows, before any other step
 *   tiny=1 matching=0 scaling=0 natural=1 statistics=1   SuperLU's options, changed as shown
 *   ilium=TEXT    sets ILIUM_SUPERLU
 *   matrix=FILE   analyzes, factors and solves
 *   values=FILE   factors and solves a matrix of the same pattern, with the same permutations
 *   keep=STEM     writes this rank's part of the solution and its blocks to STEM.RANK
 *
 * Each factorization prints a line of JSON. */
#include <complex.h>
#include <stdbool.h>

#ifdef COMPLEX_VALUES
#include <superlu_zdefs.h>
#define TYPED(name) z##name
#define BY_TYPE(real_one, complex_one) complex_one
#else
#include <superlu_ddefs.h>
#define TYPED(name) d##name
#define BY_TYPE(real_one, complex_one) real_one
#endif

typedef BY_TYPE(double, double complex) number;

static double modulus(double complex x) { return cabs(x); }

static gridinfo_t grid;
static superlu_dist_options_t options;
static TYPED(ScalePermstruct_t) permutations;
static TYPED(LUstruct_t) factors;
static TYPED(SOLVEstruct_t) solver;
static int order, own_rows;
static number *solution;

#define require(holds, what) ((holds) ? (void)0 : give_up(what))

static _Noreturn void give_up(const char *what) {
  (void)fprintf(stderr, "cannot %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

static void *read_array(FILE *file, int64_t count, size_t size) {
  void *array = calloc(count + 1, size);
  require(array && fread(array, size, count, file) == (size_t)count, "read the matrix");
  return array;
}

/* CSR, with a right-hand side. */
struct problem {
  int *starts, *columns;
  number *values, *b;
};

static struct problem read_problem(const char *path) {
  FILE *file = fopen(path, "rb");
  require(file && fread(&order, sizeof order, 1, file) == 1, "open the matrix");
  struct problem problem = {read_array(file, order + 1, sizeof(int)), NULL, NULL, NULL};
  problem.columns = read_array(file, problem.starts[order], sizeof(int));
  problem.values = read_array(file, problem.starts[order], sizeof(number));
  problem.b = read_array(file, order, sizeof(number));
  (void)fclose(file);
  return problem;
}

/* SuperLU scales and permutes its copy in place. */
static SuperMatrix own_share(const struct problem *problem, int first) {
  const int skipped = problem->starts[first], count = problem->starts[first + own_rows] - skipped;
  int_t *starts = intMalloc_dist(own_rows + 1), *columns = intMalloc_dist(count + 1);
  void *values = BY_TYPE(doubleMalloc_dist, doublecomplexMalloc_dist)(count + 1);
  for (int i = 0; i <= own_rows; ++i) starts[i] = problem->starts[first + i] - skipped;
  for (int e = 0; e < count; ++e) columns[e] = problem->columns[skipped + e];
  memcpy(values, problem->values + skipped, count * sizeof(number));
  SuperMatrix matrix;
  TYPED(Create_CompRowLoc_Matrix_dist)
  (&matrix, order, order, count, own_rows, first, values, columns, starts, SLU_NR_loc,
   BY_TYPE(SLU_D, SLU_Z), SLU_GE);
  return matrix;
}

/* ‖b − A x‖ / (‖A‖ ‖x‖ + ‖b‖), in the largest-entry norm. */
static double backward_error(const struct problem *problem, int first) {
  number *x = calloc(order, sizeof *x);
  require(x, "allocate");
  memcpy(x + first, solution, own_rows * sizeof *x);
  MPI_Allreduce(MPI_IN_PLACE, x, order * BY_TYPE(1, 2), MPI_DOUBLE, MPI_SUM, grid.comm);
  double residual = 0, norm = 0, largest_x = 0, largest_b = 0;
  for (int i = 0; i < order; ++i) {
    number r = problem->b[i];
    double sum = 0;
    for (int e = problem->starts[i]; e < problem->starts[i + 1]; ++e) {
      r -= problem->values[e] * x[problem->columns[e]];
      sum += modulus(problem->values[e]);
    }
    residual = isfinite(modulus(r)) ? fmax(residual, modulus(r)) : INFINITY;
    norm = fmax(norm, sum);
    largest_x = fmax(largest_x, modulus(x[i]));
    largest_b = fmax(largest_b, modulus(problem->b[i]));
  }
  free(x);
  return fmin(residual / (norm * largest_x + largest_b), 1);
}

static void end_matrix(void) {
  if (!solution) return;
  TYPED(Destroy_LU)(order, &grid, &factors);
  TYPED(LUstructFree)(&factors);
  TYPED(ScalePermstructFree)(&permutations);
  if (options.SolveInitialized == YES) TYPED(SolveFinalize)(&options, &solver);
  options.RefineInitialized = NO;
  free(solution);
  solution = NULL;
}

static void factor_and_solve(const char *path, bool is_new) {
  if (is_new) end_matrix();
  const struct problem problem = read_problem(path);
  const int64_t ranks = grid.nprow * grid.npcol;
  const int first = (int)(order / ranks * grid.iam);
  own_rows = grid.iam + 1 < ranks ? (int)(order / ranks) : order - first;
  if (is_new) {
    solution = calloc(own_rows + 1, sizeof *solution);
    TYPED(ScalePermstructInit)(order, order, &permutations);
    TYPED(LUstructInit)(order, &factors);
  } else {
    TYPED(ZeroLblocks)(grid.iam, order, &grid, &factors);
    TYPED(ZeroUblocks)(grid.iam, order, &grid, &factors);
  }
  require(solution, "refactor without a matrix");
  memcpy(solution, problem.b + first, own_rows * sizeof *solution);
  options.Fact = is_new ? DOFACT : SamePattern_SameRowPerm;
  SuperMatrix matrix = own_share(&problem, first);
  SuperLUStat_t statistics;
  double unused = 0;
  int info = 0;
  PStatInit(&statistics);
  BY_TYPE(pdgssvx, pzgssvx)
  (&options, &matrix, &permutations, (void *)solution, own_rows, 1, &grid, &factors, &solver,
   &unused, &statistics, &info);

  /* A rank that comes early counts its wait for the others, so the shortest time is the phase's. */
  const bool has_sum = options.PrintStat == YES && grid.iam > 0;
  double sums[] = {statistics.ops[FACT], has_sum ? 0 : statistics.TinyPivots};
  double seconds = statistics.utime[FACT];
  MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, grid.comm);
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MIN, grid.comm);
  const double error = backward_error(&problem, first);
  if (grid.iam == 0)
    printf("{\"info\": %d, \"seconds\": %g, \"operations\": %g, \"tiny\": %g, \"error\": %g}\n",
           info, seconds, sums[0], sums[1], error);
  (void)fflush(stdout);
  PStatFree(&statistics);
  Destroy_CompRowLoc_Matrix_dist(&matrix);
  free(problem.starts);
  free(problem.columns);
  free(problem.values);
  free(problem.b);
}

static void keep(const char *stem) {
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s.%d", stem, grid.iam);
  FILE *file = fopen(path, "wb");
  require(file, "write the factors");
  const TYPED(LocalLU_t) *own = factors.Llu;
  const int_t *firsts = factors.Glu_persist->xsup;
  (void)fwrite(solution, sizeof *solution, own_rows, file);
  for (int_t k = 0; k <= factors.Glu_persist->supno[order - 1]; ++k) {
    const int_t i = k / grid.nprow, j = k / grid.npcol;
    if (k % grid.npcol == grid.iam % grid.npcol && own->Lrowind_bc_ptr[j])
      (void)fwrite(own->Lnzval_bc_ptr[j], sizeof(number) * own->Lrowind_bc_ptr[j][1],
                   firsts[k + 1] - firsts[k], file);
    if (k % grid.nprow == grid.iam / grid.npcol && own->Ufstnz_br_ptr[i])
      (void)fwrite(own->Unzval_br_ptr[i], sizeof(number), own->Ufstnz_br_ptr[i][1], file);
  }
  require(fclose(file) == 0, "write the factors");
}

static void take_step(const char *name, const char *value) {
  const bool is_on = strcmp(value, "1") == 0;
  if (strcmp(name, "tiny") == 0)
    options.ReplaceTinyPivot = is_on ? YES : NO;
  else if (strcmp(name, "matching") == 0)
    options.RowPerm = is_on ? LargeDiag_MC64 : NOROWPERM;
  else if (strcmp(name, "scaling") == 0)
    options.Equil = is_on ? YES : NO;
  else if (strcmp(name, "natural") == 0)
    options.ColPerm = is_on ? NATURAL : METIS_AT_PLUS_A;
  else if (strcmp(name, "statistics") == 0)
    options.PrintStat = is_on ? YES : NO;
  else if (strcmp(name, "ilium") == 0)
    require(setenv("ILIUM_SUPERLU", value, 1) == 0, "set the environment");
  else if (strcmp(name, "matrix") == 0 || strcmp(name, "values") == 0)
    factor_and_solve(value, strcmp(name, "matrix") == 0);
  else if (strcmp(name, "keep") == 0)
    keep(value);
  else
    require(strcmp(name, "rows") == 0, "understand a step");
}

int main(int argc, char **argv) {
  int level = 0, ranks = 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool has_rows = argc > 1 && strncmp(argv[1], "rows=", 5) == 0;
  const int rows = has_rows ? (int)strtol(argv[1] + 5, NULL, 10) : 1;
  require(rows > 0 && ranks % rows == 0, "make that grid");
  superlu_gridinit(MPI_COMM_WORLD, rows, ranks / rows, &grid);
  set_default_options_dist(&options);
  options.PrintStat = NO;
  for (int k = 1; k < argc; ++k) {
    char *value = strchr(argv[k], '=');
    require(value, "understand a step");
    *value = '\0';
    take_step(argv[k], value + 1);
  }
  end_matrix();
  superlu_gridexit(&grid);
  MPI_Finalize();
  return 0;
}
