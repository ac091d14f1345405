/* The four scalar types and the three factorizations, as code that compiles once sees them. */
#ifndef ILIUM_SUPPORT_TYPES_H
#define ILIUM_SUPPORT_TYPES_H

#include "ilium.h"

#include <float.h>
#include <stdbool.h>
#include <stddef.h>

enum method {
  METHOD_LU,
  METHOD_CHOLESKY, /* L Lᴴ */
  METHOD_LDLT,     /* L D Lᵀ, for real or complex symmetric matrices */
  METHOD_LDLH      /* L D Lᴴ, for complex Hermitian matrices */
};

static inline bool scalar_is_complex(ilium_scalar type) {
  return type == ILIUM_COMPLEX_DOUBLE || type == ILIUM_COMPLEX_FLOAT;
}

static inline bool scalar_is_single(ilium_scalar type) {
  return type == ILIUM_FLOAT || type == ILIUM_COMPLEX_FLOAT;
}

static inline ilium_scalar scalar_in_single(ilium_scalar type) {
  return scalar_is_complex(type) ? ILIUM_COMPLEX_FLOAT : ILIUM_FLOAT;
}

static inline size_t scalar_size(ilium_scalar type) {
  return (scalar_is_single(type) ? sizeof(float) : sizeof(double)) *
         (scalar_is_complex(type) ? 2 : 1);
}

static inline double scalar_epsilon(ilium_scalar type) {
  return scalar_is_single(type) ? FLT_EPSILON : DBL_EPSILON;
}

/* A file that includes support/scalar.h is compiled once for each type, and defines TYPED(name).
 * Its header declares all four, and callers pick one with FOR_SCALAR(type, name)(arguments). */
#define DECLARE_TYPED(result, name, ...)                                                           \
  result name##_d(__VA_ARGS__);                                                                    \
  result name##_s(__VA_ARGS__);                                                                    \
  result name##_z(__VA_ARGS__);                                                                    \
  result name##_c(__VA_ARGS__)

#define FOR_SCALAR(type, name)                                                                     \
  ((type) == ILIUM_DOUBLE           ? name##_d                                                     \
   : (type) == ILIUM_FLOAT          ? name##_s                                                     \
   : (type) == ILIUM_COMPLEX_DOUBLE ? name##_z                                                     \
                                    : name##_c)

#endif
