#include "device/gpu/moves.cuh"

namespace {

constexpr int MOVE_THREADS = 256;

template <class T>
DEVICE void make_move(const move own) {
  T *to = static_cast<T *>(own.to);
  const T *from = static_cast<const T *>(own.from);
  for (int k = thread_index(); k < own.count; k += MOVE_THREADS) {
    const T value = from ? from[own.from_places ? own.from_places[k] : k] : T{};
    if (own.to_places)
      to[own.to_places[k]] = to[own.to_places[k]] + value;
    else
      to[k] = value;
  }
}

// A thread block makes one move and those that follow it.
template <class T>
__global__ void make_moves(const move *moves, int count) {
  int k = static_cast<int>(blockIdx.x);
  if (k > 0 && moves[k].follows) return;
  do {
    make_move<T>(moves[k]);
    __syncthreads();
  } while (++k < count && moves[k].follows);
}

} // namespace

template <class T>
cudaError_t MoveLaunches<T>::run(const executor &gpu, const move *moves, int32_t count) {
  return launch<make_moves<T>>(count, MOVE_THREADS, 0, gpu.stream, moves, count);
}

template struct MoveLaunches<double>;
template struct MoveLaunches<float>;
template struct MoveLaunches<Complex<double>>;
template struct MoveLaunches<Complex<float>>;
