/* The first stage: the caller's view becomes a validated matrix by rows, with both triangles,
 * sorted columns and no duplicates. Values are kept apart, since they change and the rest stays. */
#ifndef ILIUM_MATRIX_MATRIX_H
#define ILIUM_MATRIX_MATRIX_H

#include "support/context.h"
#include "support/types.h"

/* The limits on a matrix: its order, and its stored entries. */
#define MAX_ORDER INT64_C(1000000000)
#define MAX_ENTRIES INT64_C(1000000000000)

/* n lists of indices. List i is indices[starts[i] .. starts[i + 1]). */
struct pattern {
  int32_t n;
  int64_t *starts;
  int32_t *indices;
};

struct matrix {
  struct pattern rows; /* an "entry" is a place in rows.indices */
  ilium_scalar scalar;
  ilium_symmetry symmetry; /* how the caller's triangle is mirrored */
  int64_t given_count;     /* values in the caller's array */

  /* Entry e is the sum of sources[source_starts[e] .. source_starts[e + 1]), in that order. A
   * source is twice a place in the caller's array, plus one if the value is mirrored.
   * source_starts is NULL when each entry has one source, and sources is NULL as well when the
   * caller's values are in entry order already. */
  int64_t *source_starts;
  int64_t *sources;

  /* A batch is block diagonal, and its system s has the rows and columns system_starts[s] ..
   * system_starts[s + 1]. Any other matrix has 0 and NULL here. */
  int32_t system_count;
  int32_t *system_starts;
};

/* What a set of values is like. An entry that is not stored counts as zero. */
struct value_facts {
  bool finite;
  bool symmetric;         /* A = Aᵀ */
  bool hermitian;         /* A = Aᴴ */
  bool positive_diagonal; /* real and above zero throughout */
  bool rounded_apart;     /* those hold only to rounding */
};

/* The epsilons by which an entry and its mirror image may differ in a scaled matrix. */
enum { ROUNDING_APART = 32 };

static inline bool method_admits(enum method method, struct value_facts facts) {
  return method == METHOD_LU ? true : method == METHOD_LDLT ? facts.symmetric : facts.hermitian;
}

/* Checks a view's fields and, for indices in host memory, gives the number of stored entries. */
ilium_status matrix_check_view(struct context *context, const ilium_matrix *view, int64_t *entries);

/* The view's indices are in host memory. Its values are not read. */
ilium_status matrix_import(struct context *context, const ilium_matrix *view,
                           struct matrix *matrix);

/* The same, where *columns is NULL or the view's own, in a block that the matrix may keep in place
 * of a copy. It then becomes NULL. */
ilium_status matrix_import_taking(struct context *context, const ilium_matrix *view, void **columns,
                                  struct matrix *matrix);

void matrix_free(struct matrix *matrix);

/* Sums and mirrors the caller's values into entry order. */
DECLARE_TYPED(void, matrix_gather, const struct context *context, const struct matrix *matrix,
              const void *given, void *values);

/* The facts that hold exactly. */
DECLARE_TYPED(struct value_facts, matrix_inspect, const struct context *context,
              const struct pattern *rows, const void *values);

/* Those that hold to rounding, for finite values with `scales` on both rows and columns. */
DECLARE_TYPED(struct value_facts, matrix_inspect_scaled, const struct context *context,
              const struct pattern *rows, const void *values, const double *scales);

/* The exact facts or, failing any symmetry, those to rounding, by each row's largest entry. */
DECLARE_TYPED(ilium_status, matrix_find_facts, struct context *context, const struct pattern *rows,
              const void *values, struct value_facts *facts);

/* ILIUM_INVALID, with the place, for a value that is not finite or a diagonal entry that the
 * declared symmetry forbids. */
DECLARE_TYPED(ilium_status, matrix_check_values, struct context *context,
              const struct matrix *matrix, const void *values);

/* The transposed pattern, sorted. Its entry e is entry (*origins)[e] of the original; `origins`
 * may be NULL. */
ilium_status pattern_transpose(struct context *context, const struct pattern *pattern,
                               struct pattern *transposed, int64_t **origins);

void pattern_free(struct pattern *pattern);

#endif
