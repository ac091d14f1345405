/* The BLAS, which Ilium calls from its own threads and so wants single-threaded. */
#ifndef ILIUM_SUPPORT_BLAS_H
#define ILIUM_SUPPORT_BLAS_H

#include <cblas.h>

/* Bracket every stretch of BLAS calls, outside any parallel region. The caller's own thread
 * setting is back when the last stretch in the process ends. */
void blas_begin(void);
void blas_end(void);

#endif
