/* As `move` in struct backend. */
#ifndef ILIUM_BACKEND_CPU_MOVES_H
#define ILIUM_BACKEND_CPU_MOVES_H

#include "backend/backend.h"

DECLARE_TYPED(void, cpu_move, const struct context *context, const struct move *moves,
              int32_t count);

#endif
