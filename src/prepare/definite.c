/* Conjugate gradients on the patch, scaled to a unit diagonal. They meet a direction of negative
 * curvature as soon as their Krylov space holds one. */
#include "prepare/definite.h"

#include "matrix/lists.h"
#include "support/memory.h"
#include "support/scalar.h"
#include "support/uniform.h"

/* This takes about 2 ms, and a matrix under SMALL_ENTRIES is planned again in as little. A patch of
 * a 7-point grid is then some 20 points across. */
enum { PATCH_ENTRIES = 50000, SMALL_ENTRIES = 8 * PATCH_ENTRIES, MOST_STEPS = 32 };

/* Of xᴴ x, for what rounding may take from xᴴ A x. */
static const double CLEARLY_NEGATIVE = 1e-4;

struct patch {
  int32_t n;
  int32_t *members, *places; /* the second by row of the matrix, counted from 1 */
  int32_t *starts, *columns;
  scalar *values, *vectors;
};

/* Breadth first, from a row that is as likely as any to lie inside the mesh. */
static void choose_members(const struct pattern *rows, struct patch *patch) {
  const int32_t seed = (int32_t)(scrambled(1) % (uint64_t)rows->n);
  int64_t entries = rows->starts[seed + 1] - rows->starts[seed];
  if (entries > PATCH_ENTRIES) return;
  patch->members[0] = seed;
  patch->places[seed] = patch->n = 1;
  for (int32_t k = 0; k < patch->n; k++)
    for (int64_t e = rows->starts[patch->members[k]]; e < rows->starts[patch->members[k] + 1];
         e++) {
      const int32_t j = rows->indices[e];
      const int64_t length = rows->starts[j + 1] - rows->starts[j];
      if (patch->places[j] || entries + length > PATCH_ENTRIES) continue;
      entries += length;
      patch->members[patch->n++] = j;
      patch->places[j] = patch->n;
    }
}

/* Leaves out the diagonal. False if that dominates, since the patch is then definite. */
static bool copy_entries(const struct pattern *rows, const scalar *values,
                         const struct patch *patch) {
  scalar *scales = patch->vectors;
  bool dominates = true;
  for (int32_t k = 0; k < patch->n; k++) {
    const int32_t i = patch->members[k];
    scales[k] = (real)(1 / sqrt(real_part(values[pattern_find(rows, i, i)])));
  }
  patch->starts[0] = 0;
  for (int32_t k = 0, count = 0; k < patch->n; patch->starts[++k] = count) {
    double excess = 0;
    for (int64_t e = rows->starts[patch->members[k]]; e < rows->starts[patch->members[k] + 1];
         e++) {
      const int32_t column = patch->places[rows->indices[e]] - 1;
      if (column >= 0)
        excess += column == k ? -modulus(values[e]) * (1 + CLEARLY_NEGATIVE) : modulus(values[e]);
      if (column < 0 || column == k) continue;
      patch->columns[count] = column;
      patch->values[count++] = values[e] * scales[k] * scales[column];
    }
    dominates &= excess <= 0;
  }
  return !dominates;
}

static double dot(int32_t n, const scalar *x, const scalar *y) {
  double sum = 0;
  for (int32_t k = 0; k < n; k++) sum += real_part(conjugate(x[k]) * y[k]);
  return sum;
}

static bool has_negative_curvature(const struct patch *patch) {
  const int32_t n = patch->n;
  scalar *residual = patch->vectors, *direction = residual + n, *product = direction + n;
  for (int32_t k = 0; k < n; k++) residual[k] = direction[k] = (real)uniform_at(0, k);
  double square = dot(n, residual, residual);
  for (int step = 0; step < MOST_STEPS && square > CLEARLY_NEGATIVE; step++) {
    for (int32_t k = 0; k < n; k++) {
      scalar sum = direction[k];
      for (int32_t e = patch->starts[k]; e < patch->starts[k + 1]; e++)
        sum += patch->values[e] * direction[patch->columns[e]];
      product[k] = sum;
    }
    const double curvature = dot(n, direction, product), earlier = square;
    if (curvature < -CLEARLY_NEGATIVE * dot(n, direction, direction)) return true;
    for (int32_t k = 0; k < n; k++) residual[k] -= (real)(square / curvature) * product[k];
    square = dot(n, residual, residual);
    for (int32_t k = 0; k < n; k++)
      direction[k] = residual[k] + (real)(square / earlier) * direction[k];
  }
  return false;
}

ilium_status TYPED(refute_definiteness)(struct context *context, const struct pattern *rows,
                                        const void *values, bool *definite) {
  if (rows->starts[rows->n] < SMALL_ENTRIES) return ILIUM_OK;
  struct patch patch = {.members = NEW(context, int32_t, PATCH_ENTRIES),
                        .places = NEW_ZEROED(context, int32_t, rows->n),
                        .starts = NEW(context, int32_t, PATCH_ENTRIES + 1),
                        .columns = NEW(context, int32_t, PATCH_ENTRIES),
                        .values = NEW(context, scalar, PATCH_ENTRIES),
                        .vectors = NEW(context, scalar, 3 * PATCH_ENTRIES)};
  const bool allocated = patch.members && patch.places && patch.starts && patch.columns &&
                         patch.values && patch.vectors;
  if (allocated) choose_members(rows, &patch);
  if (allocated && copy_entries(rows, values, &patch) && has_negative_curvature(&patch))
    *definite = false;
  void *arrays[] = {patch.members, patch.places, patch.starts,
                    patch.columns, patch.values, patch.vectors};
  for (int k = 0; k < COUNT_OF(arrays); k++) memory_free(arrays[k]);
  return allocated ? ILIUM_OK : OUT_OF_MEMORY(context);
}
