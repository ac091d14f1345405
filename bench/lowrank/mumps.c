/* Runs MUMPS for mumps.py, exactly or in its block low-rank mode. Each factorization and solve
 * prints a line of JSON.
 *
 *     PROGRAM ENTRIES ORDER TOLERANCE COMPRESS_CONTRIBUTIONS REPEATS
 *
 * ENTRIES holds a triangle of a symmetric matrix, as rows, columns and values, and then b. It is
 * positive definite if real. The solution replaces the file's contents. */
#include <dmumps_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zmumps_c.h>

#ifdef COMPLEX_VALUES
#define BY_TYPE(for_real, for_complex) for_complex
#else
#define BY_TYPE(for_real, for_complex) for_real
#endif

/* MUMPS's manual counts from 1. */
#define AT(array, number) mumps.array[(number)-1]

enum { WHOLE_WORLD = -987654, METIS = 5, MOST_REFINEMENTS = 30 };

static BY_TYPE(DMUMPS_STRUC_C, ZMUMPS_STRUC_C) mumps;

static void require(int succeeded, const char *step) {
  if (succeeded) return;
  (void)fprintf(stderr, "failed: %s (%d)\n", step, AT(infog, 1));
  exit(1);
}

static double seconds_now(void) {
  struct timespec now;
  require(timespec_get(&now, TIME_UTC), "reading the clock");
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_job(int job) {
  const double start = seconds_now();
  mumps.job = job;
  BY_TYPE(dmumps_c, zmumps_c)(&mumps);
  require(AT(infog, 1) >= 0, "MUMPS");
  return seconds_now() - start;
}

static void *read_array(FILE *file, size_t count, size_t size) {
  void *array = calloc(count, size);
  require(array && fread(array, size, count, file) == count, "reading the matrix");
  return array;
}

static void read_problem(const char *path) {
  FILE *file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, "opening the matrix");
  const size_t size = sizeof *mumps.a;
  const size_t entries = ((size_t)ftell(file) - mumps.n * size) / (size + 2 * sizeof(int));
  require(fseek(file, 0, SEEK_SET) == 0, "reading the matrix");
  mumps.nnz = (MUMPS_INT8)entries;
  mumps.irn = read_array(file, entries, sizeof(int));
  mumps.jcn = read_array(file, entries, sizeof(int));
  mumps.a = read_array(file, entries, size);
  mumps.rhs = read_array(file, (size_t)mumps.n, size);
  (void)fclose(file);
}

static void factor_and_solve(double tolerance) {
  const double refactor = time_job(2), solve = time_job(3);
  const double entries = AT(infog, tolerance > 0 ? 35 : 29); /* in millions if negative */
  printf("\n{\"factor_bytes\": %g, \"peak_bytes\": %g, \"flops\": %g, "
         "\"refactor_s\": %g, \"solve_s\": %g, \"refinement_steps\": %d}\n",
         (entries < 0 ? -1e6 * entries : entries) * sizeof *mumps.a, 1e6 * AT(infog, 21),
         AT(rinfog, 3), refactor, solve, AT(infog, 15));
  (void)fflush(stdout);
}

int main(int count, char **arguments) {
  require(count == 6, "usage: PROGRAM ENTRIES ORDER TOLERANCE COMPRESS_CONTRIBUTIONS REPEATS");
  mumps.comm_fortran = WHOLE_WORLD;
  mumps.par = 1;
  mumps.sym = BY_TYPE(1, 2);
  time_job(-1);
  mumps.n = (int)strtol(arguments[2], NULL, 10);
  read_problem(arguments[1]);
  const double tolerance = AT(cntl, 7) = strtod(arguments[3], NULL);
  AT(icntl, 7) = METIS;
  AT(icntl, 48) = 1;                                   /* threads over subtrees */
  AT(icntl, 35) = tolerance > 0 ? 2 : 0;               /* keep the factors compressed */
  AT(icntl, 36) = 1;                                   /* compress before the triangular solves */
  AT(icntl, 37) = (int)strtol(arguments[4], NULL, 10); /* and the contributions too */
  AT(icntl, 10) = tolerance > 0 ? MOST_REFINEMENTS : 0;
  AT(cntl, 2) = 1e-14;
  time_job(1);
  const size_t bytes = sizeof *mumps.rhs * (size_t)mumps.n;
  void *b = malloc(bytes);
  require(b != NULL, "copying b");
  memcpy(b, mumps.rhs, bytes);
  for (long round = strtol(arguments[5], NULL, 10); round >= 0; --round) {
    memcpy(mumps.rhs, b, bytes);
    factor_and_solve(tolerance);
  }
  free(b);

  FILE *file = fopen(arguments[1], "wb");
  require(file && fwrite(mumps.rhs, sizeof *mumps.rhs, (size_t)mumps.n, file) == (size_t)mumps.n &&
              fclose(file) == 0,
          "writing the solution");
  return 0;
}
