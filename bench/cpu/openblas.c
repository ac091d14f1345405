/* The kernel of every peer that runs on OpenBLAS. */
#include "solver.h"

char *openblas_get_config(void);

const char *kernel_name(void) { return openblas_get_config(); }
