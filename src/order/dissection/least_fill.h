/* A greedy order for a graph so small that each vertex's neighbours fit a short row of bits. */
#ifndef ILIUM_ORDER_DISSECTION_LEAST_FILL_H
#define ILIUM_ORDER_DISSECTION_LEAST_FILL_H

#include <stdint.h>

enum { WORD_BITS = 64, MOST_BIT_ROWS = 256, MOST_WORDS = 32 };

/* Row v has `words` words, with a bit for v itself and for each neighbour. Bits from n on are
 * vertices that are never eliminated. The rows are used up. */
void order_by_least_fill(int32_t n, int32_t words, uint64_t *rows, int32_t *order);

#endif
