/* The orderings that other libraries compute. Both take a graph whose lists need not be sorted. */
#ifndef ILIUM_ORDER_LIBRARIES_H
#define ILIUM_ORDER_LIBRARIES_H

#include "matrix/matrix.h"

/* Whether a graph is small enough for the 32-bit offsets of AMD and METIS. */
bool libraries_can_order(const struct pattern *graph);

/* Approximate minimum degree, by Amestoy, Davis and Duff. */
ilium_status order_by_amd(struct context *context, const struct pattern *graph, int32_t *order);

/* Karypis and Kumar's serial nested dissection. `weights` may be NULL. */
ilium_status order_by_metis(struct context *context, const struct pattern *graph,
                            const int32_t *weights, int32_t *order);

#endif
