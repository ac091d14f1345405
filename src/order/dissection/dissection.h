/* George's nested dissection, on all threads and any other processes. */
#ifndef ILIUM_ORDER_DISSECTION_DISSECTION_H
#define ILIUM_ORDER_DISSECTION_DISSECTION_H

#include "order/dissection/crew.h"
#include "order/order.h"

struct dissection_request {
  const int32_t *weights; /* positive, or NULL for ones */
  enum bisection bisection;
  struct order_profile *profile; /* may be NULL */
  struct crew *crew;             /* likewise */
};

/* The graph's lists need not be sorted. */
ilium_status order_by_dissection(struct context *context, const struct pattern *graph,
                                 const struct dissection_request *request, int32_t *order,
                                 int32_t *heaviest_separator);

#endif
