// As `move` in struct backend.
#ifndef ILIUM_BACKEND_GPU_MOVES_CUH
#define ILIUM_BACKEND_GPU_MOVES_CUH

#include "backend/gpu/executor.cuh"

template <class T>
struct MoveLaunches {
  static cudaError_t run(const executor &gpu, const move *moves, int32_t count);
};

#endif
