// A complex number is two reals here, so these kernels serve both kinds.
#include "backend/gpu/precision.cuh"

#include <algorithm>

namespace {

constexpr int THREADS = 256, LANES_PER_ROW = 8;

// Calls visit(k) for this thread's share of 0 .. count.
template <class Visit>
DEVICE void for_share(int64_t count, Visit visit) {
  const int64_t step = int64_t{gridDim.x} * THREADS;
  for (int64_t k = int64_t{blockIdx.x} * THREADS + threadIdx.x; k < count; k += step) visit(k);
}

// Calls visit(place, scale) for this thread's share of the reals of vector v.
template <class Visit>
DEVICE void for_reals(const crossing &vectors, int v, Visit visit) {
  const int64_t length = int64_t{vectors.n} * vectors.parts;
  for_share(length,
            [&](int64_t k) { visit(v * length + k, vectors.scales[k >> (vectors.parts - 1)]); });
}

__global__ void round_entries(const matrix_tables matrix, int parts, const double *row_scale,
                              const double *column_scale, float *singles) {
  const double *values = static_cast<const double *>(matrix.values);
  for_share(int64_t{matrix.n} * LANES_PER_ROW, [&](int64_t lane) {
    const int64_t row = lane / LANES_PER_ROW, end = matrix.starts[row + 1] * parts;
    for (int64_t k = matrix.starts[row] * parts + lane % LANES_PER_ROW; k < end; k += LANES_PER_ROW)
      singles[k] = static_cast<float>(values[k] * row_scale[row] *
                                      column_scale[matrix.columns[k >> (parts - 1)]]);
  });
}

__global__ void measure_reals(const crossing vectors, const double *from) {
  for (int v = 0; v < vectors.count; ++v) {
    double largest = 0;
    for_reals(vectors, v, [&](int64_t place, double scale) {
      largest = larger_size(largest, std::fabs(from[place] * scale));
    });
    raise_to(&vectors.sizes[v], largest);
  }
}

__global__ void round_reals(const crossing vectors, const double *from) {
  for (int v = 0; v < vectors.count; ++v) {
    const double divisor = vectors.sizes[v] == 0 ? 1 : vectors.sizes[v];
    for_reals(vectors, v, [&](int64_t place, double scale) {
      vectors.singles[place] = static_cast<float>(from[place] * scale / divisor);
    });
  }
}

__global__ void widen_reals(const crossing vectors, double *to) {
  for (int v = 0; v < vectors.count; ++v)
    for_reals(vectors, v, [&](int64_t place, double scale) {
      to[place] = vectors.singles[place] * vectors.sizes[v] * scale;
    });
}

template <class... Parameters, class... Arguments>
cudaError_t launch_over(const executor &gpu, int64_t work, void (*kernel)(Parameters...),
                        Arguments... arguments) {
  const int64_t blocks =
      std::clamp<int64_t>(DIVIDE_UP(work, THREADS), 1, int64_t{8} * gpu.multiprocessors);
  return launch(kernel, static_cast<int>(blocks), THREADS, 0, gpu.stream, arguments...);
}

} // namespace

cudaError_t launch_round_matrix(const executor &gpu, const matrix_tables &matrix,
                                const double *row_scale, const double *column_scale,
                                float *singles) {
  return launch_over(gpu, int64_t{matrix.n} * LANES_PER_ROW, round_entries, matrix,
                     scalar_is_complex(matrix.scalar) ? 2 : 1, row_scale, column_scale, singles);
}

cudaError_t launch_round_vectors(const executor &gpu, const crossing &crossing,
                                 const double *from) {
  CUDA_TRY(cudaMemsetAsync(crossing.sizes, 0, crossing.count * sizeof(double), gpu.stream));
  CUDA_TRY(launch_over(gpu, DIVIDE_UP(crossing.n, 8), measure_reals, crossing, from));
  return launch_over(gpu, crossing.n, round_reals, crossing, from);
}

cudaError_t launch_widen_vectors(const executor &gpu, const crossing &crossing, double *to) {
  return launch_over(gpu, crossing.n, widen_reals, crossing, to);
}
