/* The linker's --wrap sends every call of posix_memalign here. */
#include "allocations.h"

#include <errno.h>
#include <stddef.h>

_Atomic int64_t allocations_left = -1, allocations;

int __real_posix_memalign(void **block, size_t alignment, size_t size);

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  ++allocations;
  return allocations_left-- == 0 ? ENOMEM : __real_posix_memalign(block, alignment, size);
}
