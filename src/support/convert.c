#include "support/convert.h"
#include "support/scalar.h"

double complex TYPED(scalar_read)(const void *array, int64_t index) {
  return ((const scalar *)array)[index];
}

void TYPED(scalar_write)(void *array, int64_t index, double complex value) {
  ((scalar *)array)[index] = make_scalar((real)creal(value), (real)cimag(value));
}
