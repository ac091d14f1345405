#include "api/sample.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local uint64_t state;

void seed_random(uint64_t seed) { state = seed * 0x9e3779b97f4a7c15u; }

/* Knuth's linear congruential generator, of which only the high bits are used. */
int random_below(int bound) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (int)((state >> 33) % (uint64_t)bound);
}

static double random_real(void) { return (2 * random_below(1024) - 1023) / 1024.0; }

double complex random_value(ilium_scalar scalar) {
  const double real = random_real();
  return scalar_is_complex(scalar) ? real + random_real() * I : real;
}

void *new_array(int64_t count, size_t size) {
  void *array = calloc((size_t)count + 1, size);
  if (!array) abort();
  return array;
}

void store(ilium_scalar scalar, void *array, int64_t place, double complex value) {
  if (scalar == ILIUM_DOUBLE) ((double *)array)[place] = creal(value);
  if (scalar == ILIUM_FLOAT) ((float *)array)[place] = (float)creal(value);
  if (scalar == ILIUM_COMPLEX_DOUBLE) ((double complex *)array)[place] = value;
  if (scalar == ILIUM_COMPLEX_FLOAT) ((float complex *)array)[place] = (float complex)value;
}

double complex load(ilium_scalar scalar, const void *array, int64_t place) {
  if (scalar == ILIUM_DOUBLE) return ((const double *)array)[place];
  if (scalar == ILIUM_FLOAT) return ((const float *)array)[place];
  if (scalar == ILIUM_COMPLEX_DOUBLE) return ((const double complex *)array)[place];
  return ((const float complex *)array)[place];
}

bool is_hermitian(const struct recipe *recipe) {
  return recipe->kind == SYMMETRIC ? !scalar_is_complex(recipe->scalar)
                                   : recipe->kind != UNSYMMETRIC && recipe->kind != SKEW;
}

struct sample blank_sample(struct recipe recipe) {
  return (struct sample){recipe, recipe.n, new_array(recipe.n * recipe.n, sizeof(double complex))};
}

double exact_rcond(const struct sample *sample) {
  const int n = sample->n;
  struct sample inverse = blank_sample(sample->recipe);
  lapack_int *swaps = new_array(n, sizeof *swaps);
  memcpy(inverse.a, sample->a, sizeof *inverse.a * n * n);
  double rcond = 0;
  if (LAPACKE_zgetrf(LAPACK_COL_MAJOR, n, n, inverse.a, n, swaps) == 0 &&
      LAPACKE_zgetri(LAPACK_COL_MAJOR, n, inverse.a, n, swaps) == 0)
    rcond = 1 / (LAPACKE_zlange(LAPACK_COL_MAJOR, 'I', n, n, sample->a, n) *
                 LAPACKE_zlange(LAPACK_COL_MAJOR, 'I', n, n, inverse.a, n));
  free(swaps);
  free(inverse.a);
  return rcond;
}

static int *random_permutation(int n) {
  int *order = new_array(n, sizeof *order);
  for (int k = 0; k < n; ++k) {
    const int other = random_below(k + 1);
    order[k] = order[other];
    order[other] = k;
  }
  return order;
}

/* Sets an entry of about this size, and its mirror image. */
static void put(struct sample *sample, int i, int j, double size) {
  const struct recipe *recipe = &sample->recipe;
  double complex value = random_value(recipe->scalar);
  value = size * (copysign(1, creal(value)) + (recipe->signs ? 0 : value)) / 2;
  if (i == j && is_hermitian(recipe)) value = creal(value);
  if (i == j && recipe->kind == SKEW) return;
  AT(sample, i, j) = value;
  if (recipe->kind != UNSYMMETRIC)
    AT(sample, j, i) = recipe->kind == SKEW ? -value : is_hermitian(recipe) ? conj(value) : value;
}

/* A hidden matching, of entries of size `strength`, keeps the matrix regular. The first third of
 * `order` are a saddle point's constraints, whose block is zero. */
static void draw(struct sample *sample, double strength) {
  const struct recipe *recipe = &sample->recipe;
  const int n = sample->n, constraints = recipe->kind == SADDLE ? n / 3 : 0;
  int *order = random_permutation(n);
  for (int k = 0; k < n * recipe->degree / 2; ++k) {
    const int i = order[random_below(n)];
    put(sample, i, order[constraints + random_below(n - constraints)], 1);
  }
  const int pairs = recipe->kind == SKEW ? n / 2 : n / 3;
  for (int k = 0; k < n; ++k)
    if (recipe->kind == UNSYMMETRIC)
      put(sample, k, order[k], strength);
    else if (recipe->kind != DEFINITE && (k < pairs || k >= 2 * pairs))
      put(sample, order[k], order[k < pairs ? k + pairs : k], strength);
  for (int j = 0; j < n && recipe->kind == DEFINITE; ++j) {
    double sum = 0;
    for (int i = 0; i < n; ++i) sum += cabs(AT(sample, i, j));
    AT(sample, j, j) = ceil(sum + 0.5);
  }
  free(order);
}

struct sample random_sample(struct recipe recipe) {
  if (recipe.kind == SKEW) recipe.n += recipe.n % 2;
  for (int attempt = 0;; ++attempt) {
    struct sample sample = blank_sample(recipe);
    draw(&sample, recipe.signs ? 1 + attempt / 16 : 1 << attempt);
    if (exact_rcond(&sample) > (scalar_is_single(recipe.scalar) ? 1e-3 : 1e-7)) return sample;
    free(sample.a);
  }
}

struct form random_form(const struct recipe *recipe) {
  struct form form = {.format = (ilium_format)random_below(3)};
  form.index = (ilium_index)random_below(2);
  form.base = random_below(2);
  form.part = recipe->kind == UNSYMMETRIC ? WHOLE : (enum part)random_below(3);
  form.untidy = random_below(2);
  return form;
}

static int list_entries(const struct sample *sample, struct form form, struct stored_entry *list) {
  int count = 0;
  for (int line = 0; line < sample->n; ++line) {
    const int first = count;
    for (int other = 0; other < sample->n; ++other) {
      const int i = form.format == ILIUM_CSC ? other : line, j = line + other - i;
      if (form.part == LOWER_TRIANGLE ? i < j : form.part == UPPER_TRIANGLE && i > j) continue;
      if (AT(sample, i, j) == 0 && !(form.untidy && random_below(sample->n) == 0)) continue;
      const bool split = form.untidy && random_below(4) == 0;
      list[count++] = (struct stored_entry){i, j, split ? 2 : 1};
      if (split) list[count++] = (struct stored_entry){i, j, -1};
    }
    const int from = form.format == ILIUM_TRIPLETS ? 0 : first;
    for (int k = first; k < count && form.untidy; ++k) {
      const int other = from + random_below(k - from + 1);
      const struct stored_entry moved = list[k];
      list[k] = list[other];
      list[other] = moved;
    }
  }
  return count;
}

static void *index_array(const struct arrays *arrays, bool rows, bool starts) {
  const ilium_matrix *view = &arrays->view;
  const int64_t count = starts ? view->n + 1 : view->entries;
  int64_t *wide = new_array(count, sizeof *wide);
  for (int64_t k = 0; k < view->entries; ++k) {
    const int index = rows ? arrays->entries[k].row : arrays->entries[k].column;
    if (starts)
      ++wide[index + 1];
    else
      wide[k] = index;
  }
  for (int64_t k = 0; k < count; ++k) wide[k] += starts && k > 0 ? wide[k - 1] : view->base;
  if (view->index == ILIUM_INT64) return wide;
  int32_t *narrow = new_array(count, sizeof *narrow);
  for (int64_t k = 0; k < count; ++k) narrow[k] = (int32_t)wide[k];
  free(wide);
  return narrow;
}

struct arrays arrays_of(const struct sample *sample, struct form form) {
  const struct recipe *recipe = &sample->recipe;
  struct arrays arrays = {.entries = new_array(2 * sample->n * sample->n, sizeof *arrays.entries)};
  const bool hermitian = recipe->kind != SYMMETRIC && form.base == 1;
  arrays.view = (ilium_matrix){
      .n = sample->n,
      .entries = list_entries(sample, form, arrays.entries),
      .format = form.format,
      .scalar = recipe->scalar,
      .index = form.index,
      .base = form.base,
      .symmetry = form.part == WHOLE     ? ILIUM_GENERAL
                  : recipe->kind == SKEW ? ILIUM_SKEW_SYMMETRIC
                  : hermitian || (is_hermitian(recipe) && scalar_is_complex(recipe->scalar))
                      ? ILIUM_HERMITIAN
                      : ILIUM_SYMMETRIC};
  arrays.view.rows = arrays.rows = index_array(&arrays, true, form.format == ILIUM_CSR);
  arrays.view.columns = arrays.columns = index_array(&arrays, false, form.format == ILIUM_CSC);
  arrays.view.values = arrays.values = new_array(arrays.view.entries, scalar_size(recipe->scalar));
  refill(&arrays, sample);
  return arrays;
}

void refill(struct arrays *arrays, const struct sample *sample) {
  for (int64_t k = 0; k < arrays->view.entries; ++k) {
    const struct stored_entry *entry = &arrays->entries[k];
    store(arrays->view.scalar, arrays->values, k,
          entry->share * AT(sample, entry->row, entry->column));
  }
}

void arrays_free(struct arrays *arrays) {
  free(arrays->entries);
  free(arrays->rows);
  free(arrays->columns);
  free(arrays->values);
}
