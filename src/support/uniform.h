/* Numbers that are uniform in (-1, 1), and the same on every run. */
#ifndef ILIUM_SUPPORT_UNIFORM_H
#define ILIUM_SUPPORT_UNIFORM_H

#include "support/numbers.h"

#include <stdint.h>

EVERYWHERE double uniform_of(uint64_t bits) { return (double)(bits >> 11) * 0x1p-52 - 1; }

/* The top bits of a linear congruential generator, with Knuth's constants. */
static inline double next_uniform(uint64_t *state) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return uniform_of(*state);
}

/* Each bit of the result depends on all of the number's: two rounds of shifting and multiplying by
 * 2⁶⁴ over the golden ratio. */
EVERYWHERE uint64_t scrambled(uint64_t number) {
  const uint64_t golden = UINT64_C(0x9E3779B97F4A7C15);
  for (int round = 0; round < 2; ++round) number = (number ^ number >> 32) * golden;
  return number ^ number >> 29;
}

/* Entry i of one of many vectors, for threads that each draw a part. */
EVERYWHERE double uniform_at(int32_t vector, int32_t i) {
  return uniform_of(scrambled(((uint64_t)vector + 1) << 40 | (uint64_t)i));
}

#endif
