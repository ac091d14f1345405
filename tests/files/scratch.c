#include "scratch.h"

#include "support/types.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_ORDER = 4, CHEAP_BYTES = 1 << 20 };

static char folder[] = "scratch-XXXXXX";

int enter_scratch(void **state __attribute__((unused))) {
  return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *facts __attribute__((unused)),
                        int kind __attribute__((unused)),
                        struct FTW *place __attribute__((unused))) {
  return remove(path);
}

int leave_scratch(void **state __attribute__((unused))) {
  return chdir("..") == 0 ? nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) : -1;
}

const char *file_with_bytes(const void *bytes, size_t size) {
  FILE *file = fopen("input", "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
  return "input";
}

const char *file_with(const char *text) { return file_with_bytes(text, strlen(text)); }

static void add_entry(const ilium_matrix *matrix, int64_t entry, double *dense) {
  const int parts = scalar_is_complex(matrix->scalar) ? 2 : 1;
  const int32_t row = ((const int32_t *)matrix->rows)[entry];
  const int32_t column = ((const int32_t *)matrix->columns)[entry];
  assert_true(matrix->symmetry == ILIUM_GENERAL || row >= column);
  for (int part = 0; part < parts; part++) {
    const double value = ((const double *)matrix->values)[entry * parts + part];
    const bool negated = matrix->symmetry == ILIUM_SKEW_SYMMETRIC ||
                         (matrix->symmetry == ILIUM_HERMITIAN && part == 1);
    dense[(row * matrix->n + column) * parts + part] += value;
    if (matrix->symmetry != ILIUM_GENERAL && row != column)
      dense[(column * matrix->n + row) * parts + part] += negated ? -value : value;
  }
}

void expect_matrix(const char *text, int n, ilium_scalar scalar, const double *expected) {
  struct context context = {.threads = 2};
  ilium_matrix matrix;
  if (read_matrix(&context, file_with(text), &matrix) != ILIUM_OK)
    fail_msg("%s\n%s", context.message, text);
  assert_int_equal(matrix.n, n);
  assert_int_equal(matrix.scalar, scalar);
  double dense[2 * LARGEST_ORDER * LARGEST_ORDER] = {0};
  for (int64_t entry = 0; entry < matrix.entries; entry++) add_entry(&matrix, entry, dense);
  for (int k = 0; k < n * n * (scalar_is_complex(scalar) ? 2 : 1); k++)
    if (dense[k] != expected[k])
      fail_msg("number %d is %g, not %g\n%s", k, dense[k], expected[k], text);
  owned_matrix_free(&matrix);
  assert_int_equal(context.bytes, 0);
}

void expect_mention(const char *message, const char *part) {
  if (!strstr(message, part)) fail_msg("\"%s\" is not in \"%s\"", part, message);
}

void expect_refusal(const char *text, int line, const char *cause) {
  struct context context = {.threads = 2};
  ilium_matrix matrix;
  if (read_matrix(&context, file_with(text), &matrix) != ILIUM_INVALID)
    fail_msg("not refused as invalid:\n%s", text);
  char place[32];
  (void)snprintf(place, sizeof place, "input: line %d: ", line);
  expect_mention(context.message, place);
  expect_mention(context.message, cause);
  assert_null(matrix.values);
  assert_int_equal(context.bytes, 0);
  assert_in_range(context.peak_bytes, 0, CHEAP_BYTES + 16 * strlen(text));
}
