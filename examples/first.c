#include <ilium.h>
#include <stdio.h>

int main(void) {
  const int starts[] = {0, 2, 5, 7}, columns[] = {0, 1, 0, 1, 2, 1, 2};
  const double values[] = {4, 1, 2, 5, 1, 3, 6}, b[] = {6, 15, 24};
  const ilium_matrix a = {.n = 3, .rows = starts, .columns = columns, .values = values}; /* CSR */
  double x[3];

  const ilium_status status = ilium_solve_system(NULL, &a, b, x);
  if (status == ILIUM_OK)
    printf("x = %g %g %g\n", x[0], x[1], x[2]); /* x = 1 2 3 */
  else
    fprintf(stderr, "not solved: %s\n", ilium_status_name(status));
  return status;
}
