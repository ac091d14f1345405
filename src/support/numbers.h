/* Small arithmetic that every stage uses. The macros evaluate their arguments twice. */
#ifndef ILIUM_SUPPORT_NUMBERS_H
#define ILIUM_SUPPORT_NUMBERS_H

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define DIVIDE_UP(count, unit) (((count) + (unit)-1) / (unit))
#define ROUND_UP(count, unit) (DIVIDE_UP(count, unit) * (unit))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* For a function that the GPU's kernels call too. */
#if defined(__CUDACC__) || defined(__HIP__)
#define EVERYWHERE static __host__ __device__ __forceinline__
#else
#define EVERYWHERE static inline
#endif

#endif
