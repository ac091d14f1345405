/* Solves a system whose solution is 1 2 3, on the device that the argument names. */
#include <ilium.h>
#include <stdio.h>

/* The library has a function of this name inside, which must stay there. */
int matrix_free(void) { return 0; }

int main(int argc, char **argv) {
  const int32_t starts[] = {0, 2, 5, 7}, columns[] = {0, 1, 0, 1, 2, 1, 2};
  const double values[] = {4, 1, 2, 5, 1, 3, 6}, b[] = {6, 15, 24};
  const ilium_matrix matrix = {.n = 3, .rows = starts, .columns = columns, .values = values};
  double x[3];
  ilium_solver *solver = NULL;
  ilium_status status = ilium_create(&solver);
  if (status == ILIUM_OK) status = ilium_set(solver, "device", argc > 1 ? argv[1] : "auto");
  if (status == ILIUM_OK) status = ilium_solve_system(solver, &matrix, b, x);
  if (status == ILIUM_OK)
    printf("%g %g %g\n", x[0], x[1], x[2]);
  else
    printf("%s\n", ilium_message(solver));
  ilium_destroy(solver);
  return (int)status;
}
