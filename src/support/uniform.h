/* Numbers that are uniform in (-1, 1), and the same on every run. */
#ifndef ILIUM_SUPPORT_UNIFORM_H
#define ILIUM_SUPPORT_UNIFORM_H

#include <stdint.h>

/* The top bits of a linear congruential generator, with Knuth's constants. */
static inline double next_uniform(uint64_t *state) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (double)(*state >> 11) * 0x1p-52 - 1;
}

#endif
