// Kernels that pass once over the matrix's entries or over vectors.
#ifndef ILIUM_DEVICE_GPU_ENTRIES_CUH
#define ILIUM_DEVICE_GPU_ENTRIES_CUH

#include "device/gpu/passes.cuh"
#include "device/gpu/sweep/sweep.cuh"

template <class T>
__global__ void gather_values(const matrix_tables matrix, const T *given) {
  for_indices(matrix.entries, [&](int64_t e) {
    const int64_t end = matrix.source_starts ? matrix.source_starts[e + 1] : e + 1;
    T sum = {};
    for (int64_t k = matrix.source_starts ? matrix.source_starts[e] : e; k < end; ++k) {
      const bool mirrored = matrix.sources[k] % 2 != 0;
      const T value = conjugate_if(mirrored && matrix.symmetry == ILIUM_HERMITIAN,
                                   given[matrix.sources[k] / 2]);
      sum += mirrored && matrix.symmetry == ILIUM_SKEW_SYMMETRIC ? -value : value;
    }
    static_cast<T *>(matrix.values)[e] = sum;
  });
}

template <class T>
DEVICE T value_at(const matrix_tables &matrix, int row, int column) {
  const int64_t first = matrix.starts[row];
  const int count = static_cast<int>(matrix.starts[row + 1] - first);
  const int found = count_below(matrix.columns + first, count, column);
  const bool stored = found < count && matrix.columns[first + found] == column;
  return stored ? static_cast<const T *>(matrix.values)[first + found] : T{};
}

template <class T>
__global__ void find_flaws(const matrix_tables matrix, double rounding, int *flaws) {
  int found = 0;
  for_entries(matrix, [&](int row, int column, int64_t e) {
    const T value = static_cast<const T *>(matrix.values)[e],
            mirror = value_at<T>(matrix, column, row);
    const auto compare = [&](T other, int flaw) {
      if (value == other) return 0;
      const bool is_rounding =
          matrix.scales &&
          magnitude(value - other) * matrix.scales[row] * matrix.scales[column] <= rounding;
      return is_rounding ? flaw : flaw | flaw * FLAW_BEYOND_ROUNDING;
    };
    found |= (is_finite(value) ? 0 : FLAW_NOT_FINITE) | compare(mirror, FLAW_NOT_SYMMETRIC) |
             compare(conjugate_if(true, mirror), FLAW_NOT_HERMITIAN);
  });
  for_indices(matrix.n, [&](int64_t row) {
    const T value = value_at<T>(matrix, static_cast<int>(row), static_cast<int>(row));
    if (!(real_part(value) > 0 && imaginary_part(value) == 0)) found |= FLAW_NOT_POSITIVE;
  });
  for (int mask = 1; mask < WARP; mask *= 2) found |= shuffle_xor(found, mask);
  if (found && lane_index() == 0) atomicOr(flaws, found);
}

template <class T>
__global__ void locate_entries(const matrix_tables matrix, const plan_tables plan) {
  auto *ends = reinterpret_cast<SizeBits *>(plan.factors.lowrank.entry_starts);
  for_entries(matrix, [&](int row, int column, int64_t e) {
    struct spot spot = {};
    const int64_t block = locate_entry(&plan, row, column, e, &spot);
    if (block >= 0)
      place_entry(&plan, e, spot, static_cast<int64_t>(atomicAdd(ends + block, ~SizeBits{0})) - 1);
  });
}

// Element k of an array of T's kind, in single or in double precision.
template <class T>
DEVICE Wide<T> wide_element(bool is_single, const void *array, int64_t k) {
  using Single = std::conditional_t<Traits<T>::is_complex, Complex<float>, float>;
  return is_single ? convert<Wide<T>>(static_cast<const Single *>(array)[k])
                   : static_cast<const Wide<T> *>(array)[k];
}

template <class T>
__global__ void clear_for_replay(const plan_tables plan, int64_t scalars, int *counters) {
  if (grid_thread() == 0) *plan.report = {};
  for_indices(plan.job_count + 1, [&](int64_t job) { counters[job] = 0; });
  for_indices(plan.factors.n, [&](int64_t position) { plan.factors.failed[position] = 0; });
  if (plan.is_factored)
    for_indices(plan.factors.front_count, [&](int64_t f) { plan.is_factored[f] = 0; });
  for_indices(scalars, [&](int64_t k) { static_cast<T *>(plan.factors.panels)[k] = T{}; });
}

template <class T>
__global__ void scatter_entries(const matrix_tables matrix, const plan_tables plan) {
  const bool is_single = sizeof(Real<T>) == sizeof(float) && matrix.scalar == plan.factors.scalar;
  double largest = 0;
  for_entries(matrix, [&](int row, int column, int64_t e) {
    const int64_t place = plan.destinations[e], first = MAX(place, 0) - plan.segment_begin;
    // Another segment's. A compressed plan has none, and keeps some entries past its factors.
    if (!plan.factors.lowrank.clusterings && (first < 0 || first >= plan.factors.size)) return;
    const Wide<T> given = wide_element<T>(is_single, matrix.values, e);
    const T value =
        convert<T>(given * plan.factors.row_scale[row] * plan.factors.column_scale[column]);
    if (place >= 0) static_cast<T *>(plan.factors.panels)[place] = value;
    largest = larger_size(largest, magnitude(value));
  });
  raise_to(&plan.report->largest_entry, largest);
}

// Each warp leaves its own sum, and the host adds those up in order.
template <class T>
__global__ void sum_products(const inner_product product, WarpSum *sums) {
  Wide<T> sum = {};
  double largest = 0;
  for_indices(product.n, [&](int64_t i) {
    const double scale = product.scales ? product.scales[i] : 1;
    const double weight = product.weights ? product.weights[i] : 1;
    const auto weighted = [&](const void *vector) {
      const T value = static_cast<const T *>(vector)[i];
      return make_scalar<Wide<T>>(real_part(value) * scale / weight,
                                  imaginary_part(value) * scale / weight);
    };
    if (!(weight > 0)) return;
    sum = multiply_add(conjugate_if(true, weighted(product.x)), weighted(product.y), sum);
    largest = larger_size(largest, magnitude(weighted(product.x)));
  });
  sum = sum_over_lanes<WARP>(sum);
  for (int mask = 1; mask < WARP; mask *= 2)
    largest = larger_size(largest, shuffle_xor(largest, mask));
  if (lane_index() == 0) sums[grid_thread() / WARP] = {convert<Complex<double>>(sum), largest};
}

// The scales bring an x in double near its final size, so they come first. They bring one in single
// far from 1, so they come last.
template <class T>
__global__ void combine_vectors(const combination all, bool x_is_single) {
  const Wide<T> alpha = convert<Wide<T>>(Complex<double>{all.alpha[0], all.alpha[1]});
  T *y = static_cast<T *>(all.y);
  for_indices(all.n, [&](int64_t i) {
    const double scale = all.scales ? all.scales[i] : 1;
    const Wide<T> x = wide_element<T>(x_is_single, all.x, i);
    const Wide<T> term = x_is_single ? alpha * x * scale : alpha * (x * scale);
    y[i] = convert<T>(all.adds ? convert<Wide<T>>(y[i]) + term : term);
  });
}

template <class T>
__global__ void draw_entries(const random_vector vector) {
  for_indices(vector.n, [&](int64_t i) {
    static_cast<T *>(vector.y)[i] =
        make_scalar<T>(static_cast<Real<T>>(random_entry(&vector, static_cast<int32_t>(i))));
  });
}

#endif
