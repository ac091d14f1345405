/* Puts a plan of the `blocks` layout on a device. From there on it is replayed as any other. */
#ifndef ILIUM_BACKEND_RESIDENT_BLOCKS_H
#define ILIUM_BACKEND_RESIDENT_BLOCKS_H

#include "backend/resident.h"
#include "layout/blocks/blocks.h"

/* As resident_plan_load. `copy` is a shallow one of the plan's blocks, which outlives the resident
 * plan. Its pointers become the device's. */
ilium_status resident_blocks_load(const struct device *device, ilium_scalar scalar,
                                  const struct sequence *sequence, const struct plan *plan,
                                  struct blocks *copy, struct resident_plan *resident);

#endif
