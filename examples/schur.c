/* Condenses a chain of five masses onto its two ends, solves for those, and recovers the rest. */
#include <ilium.h>
#include <stdio.h>

int main(void) {
  const int rows[] = {0, 1, 1, 2, 2, 3, 3, 4, 4}, columns[] = {0, 0, 1, 1, 2, 2, 3, 3, 4};
  const double values[] = {2, -1, 2, -1, 2, -1, 2, -1, 2}, b[] = {0, 0, 0, 0, 6};
  const ilium_matrix a = {5, 9, rows, columns, values, ILIUM_TRIPLETS, .symmetry = ILIUM_SYMMETRIC};
  const int64_t ends[] = {0, 4};
  double s[2][2], g[2], x[5];

  ilium_solver *solver = NULL;
  ilium_status status = ilium_create(&solver);
  if (status == ILIUM_OK) status = ilium_analyze_schur(solver, &a, 2, ends);
  if (status == ILIUM_OK) status = ilium_factor(solver, values, ILIUM_HOST);
  if (status == ILIUM_OK) status = ilium_get_schur(solver, s, 2, ILIUM_HOST);
  if (status == ILIUM_OK) status = ilium_condense(solver, ILIUM_PLAIN, 1, b, 5, g, 2, ILIUM_HOST);
  if (status == ILIUM_OK) {
    const double determinant = s[0][0] * s[1][1] - s[0][1] * s[1][0];
    const double y[] = {(g[0] * s[1][1] - g[1] * s[1][0]) / determinant,
                        (g[1] * s[0][0] - g[0] * s[0][1]) / determinant};
    status = ilium_expand(solver, ILIUM_PLAIN, 1, b, 5, y, 2, x, 5, ILIUM_HOST);
  }
  if (status == ILIUM_OK)
    printf("x = %g %g %g %g %g\n", x[0], x[1], x[2], x[3], x[4]); /* x = 1 2 3 4 5 */
  else
    fprintf(stderr, "not solved: %s\n", ilium_message(solver));
  ilium_destroy(solver);
  return status;
}
