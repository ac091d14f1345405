/* `scalar` and `real` for numeric code, which the build compiles once for each of the four types.
 * Every conditional on the type lives here. */
#ifndef ILIUM_SUPPORT_SCALAR_H
#define ILIUM_SUPPORT_SCALAR_H

#include "support/types.h"

#include <complex.h>
#include <math.h>

#if defined(ILIUM_TYPE_d)
typedef double real;
typedef double scalar;
#define SCALAR_TYPE ILIUM_DOUBLE
#define TYPED(name) name##_d
#elif defined(ILIUM_TYPE_s)
typedef float real;
typedef float scalar;
#define SCALAR_TYPE ILIUM_FLOAT
#define TYPED(name) name##_s
#elif defined(ILIUM_TYPE_z)
typedef double real;
typedef double complex scalar;
#define SCALAR_TYPE ILIUM_COMPLEX_DOUBLE
#define TYPED(name) name##_z
#elif defined(ILIUM_TYPE_c)
typedef float real;
typedef float complex scalar;
#define SCALAR_TYPE ILIUM_COMPLEX_FLOAT
#define TYPED(name) name##_c
#else
#error "List this file under ilium_typed_sources"
#endif

#if defined(ILIUM_TYPE_z) || defined(ILIUM_TYPE_c)

enum { IS_COMPLEX = 1 };

static inline real real_part(scalar x) { return __real__ x; }
static inline real imaginary_part(scalar x) { return __imag__ x; }
static inline scalar make_scalar(real re, real im) {
  scalar x = re;
  __imag__ x = im;
  return x;
}
static inline double modulus(scalar x) { return cabs((double complex)x); }

#else

enum { IS_COMPLEX = 0 };

static inline real real_part(scalar x) { return x; }
static inline real imaginary_part(scalar x) { return (void)x, 0; }
static inline scalar make_scalar(real re, real im) { return (void)im, re; }
static inline double modulus(scalar x) { return fabs((double)x); }

#endif

static inline scalar conjugate(scalar x) { return make_scalar(real_part(x), -imaginary_part(x)); }

static inline scalar conjugate_if(bool wanted, scalar x) { return wanted ? conjugate(x) : x; }

/* |re| + |im|: within √2 of the modulus and much cheaper, for comparing pivots. */
static inline real magnitude(scalar x) {
  const real re = (real)fabs((double)real_part(x));
  return IS_COMPLEX ? re + (real)fabs((double)imaginary_part(x)) : re;
}

static inline bool is_finite(scalar x) {
  return isfinite(real_part(x)) && isfinite(imaginary_part(x));
}

/* x times a factor that may lie outside the range of `real`. */
static inline scalar scaled(scalar x, double factor) {
  return make_scalar((real)(real_part(x) * factor), (real)(imaginary_part(x) * factor));
}

/* The two scales may be far from 1 on the same side, so that their product is out of range. */
static inline scalar scaled_twice(scalar value, double first, double second) {
  const double both = first * second;
  if (both >= DBL_MIN && both <= DBL_MAX) return scaled(value, both);
  return make_scalar((real)(real_part(value) * first * second),
                     (real)(imaginary_part(value) * first * second));
}

/* Element k of an array of this type, or else of its counterpart in double precision. It is scaled
 * before it is rounded, so it need not lie in the range of `real`. */
static inline scalar scaled_element(ilium_scalar type, const void *array, int64_t k, double first,
                                    double second) {
  if (sizeof(real) == sizeof(double) || type == SCALAR_TYPE)
    return scaled_twice(((const scalar *)array)[k], first, second);
  const double *parts = (const double *)array + k * (1 + IS_COMPLEX);
  return make_scalar((real)(parts[0] * first * second), (real)(parts[IS_COMPLEX] * first * second));
}

#endif
