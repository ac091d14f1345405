/* Fails one of Ilium's allocations on request. Link the target failing_allocations. */
#ifndef ILIUM_TESTS_ALLOCATIONS_H
#define ILIUM_TESTS_ALLOCATIONS_H

#include <stdatomic.h>
#include <stdint.h>

/* Each allocation counts this down, and the one that finds 0 fails. */
extern _Atomic int64_t allocations_left;

/* Each allocation counts this up. */
extern _Atomic int64_t allocations;

#endif
