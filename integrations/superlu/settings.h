/* SuperLU_DIST is tuned through the environment, and so is this: ILIUM_SUPERLU holds some of
 * Ilium's options, as NAME=VALUE with commas between. */
#ifndef ILIUM_SUPERLU_SETTINGS_H
#define ILIUM_SUPERLU_SETTINGS_H

#include "api/options.h"

/* `options` start zeroed. */
ilium_status read_settings(struct context *context, struct options *options);

bool same_settings(const struct options *a, const struct options *b);

#endif
