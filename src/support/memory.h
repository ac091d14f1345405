/* Host memory, counted in a context. All of Ilium's own allocations pass through here.
 * Everything but OUT_OF_MEMORY and RESERVE may be called from any thread. */
#ifndef ILIUM_SUPPORT_MEMORY_H
#define ILIUM_SUPPORT_MEMORY_H

#include "support/context.h"

/* Arrays aligned to a cache line. NULL means failure, never an empty array. */
#define NEW(context, type, count) ((type *)memory_allocate(context, count, sizeof(type)))
#define NEW_ZEROED(context, type, count) ((type *)memory_zeroed(context, count, sizeof(type)))

/* What a function returns after an allocation gave NULL. */
#define OUT_OF_MEMORY(context) (memory_explain_refusal(context), ILIUM_RESOURCES)

void *memory_allocate(struct context *context, int64_t count, size_t size);
void *memory_zeroed(struct context *context, int64_t count, size_t size);

/* A block of the new size that starts with the old contents. On failure the old block stays. */
void *memory_resize(struct context *context, void *block, int64_t count, size_t size);

/* Grows an array, by doubling its capacity, until it holds `count` elements. Gives a status. */
#define RESERVE(context, array, capacity, count)                                                   \
  ((count) <= (capacity) ? ILIUM_OK                                                                \
                         : memory_reserve(context, &(array), &(capacity), count, sizeof *(array)))
ilium_status memory_reserve(struct context *context, void *array_address, int64_t *capacity,
                            int64_t count, size_t size);

/* Accepts NULL. */
void memory_free(void *block);

void memory_explain_refusal(struct context *context);

/* The bytes that this process can still expect to get, under the system's and its own limits. */
int64_t memory_available(void);

/* The same for all processes of the machine together. */
int64_t memory_available_to_all(void);

#endif
