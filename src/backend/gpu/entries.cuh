// Kernels that pass once over the matrix's entries or over vectors.
#ifndef ILIUM_BACKEND_GPU_ENTRIES_CUH
#define ILIUM_BACKEND_GPU_ENTRIES_CUH

#include "backend/gpu/sweep/sweep.cuh"

constexpr int PASS_THREADS = 256;

// A few lanes share each row: more for longer rows. Grids are bounded, and stride over the rows, so
// that each warp reports its maxima once.
struct RowLanes {
  int lanes;
  int share; // the consecutive blocks that stride over one matrix, or 0 for the whole grid

  // Calls visit(row, first entry, end) on all lanes of the warp together, with an empty range past
  // n.
  template <class Visit>
  DEVICE void for_rows(const matrix_tables &matrix, Visit visit) const {
    const int threads = (share ? share : static_cast<int>(gridDim.x)) * PASS_THREADS;
    const int warp = shuffle(static_cast<int>(grid_thread() % threads) / WARP, 0);
    for (int64_t top = int64_t{warp} * (WARP / lanes); top < matrix.n; top += threads / lanes) {
      const int row = static_cast<int>(top) + lane_index() / lanes;
      const bool exists = row < matrix.n;
      visit(row, exists ? matrix.starts[row] + lane_index() % lanes : 0,
            exists ? matrix.starts[row + 1] : 0);
    }
  }

  template <class Visit>
  DEVICE void for_entries(const matrix_tables &matrix, Visit visit) const {
    for_rows(matrix, [&](int row, int64_t first, int64_t end) {
      for (int64_t e = first; e < end; e += lanes) visit(row, matrix.columns[e], e);
    });
  }
};

template <class Visit>
DEVICE void for_indices(int64_t count, Visit visit) {
  for (int64_t k = grid_thread(); k < count; k += int64_t{gridDim.x} * blockDim.x) visit(k);
}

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

enum Flaw { NOT_FINITE = 1, NOT_SYMMETRIC = 2, NOT_HERMITIAN = 4, NOT_POSITIVE = 8 };

template <class T>
DEVICE T value_at(const matrix_tables &matrix, int row, int column) {
  const int64_t first = matrix.starts[row];
  const int count = static_cast<int>(matrix.starts[row + 1] - first);
  const int found = count_below(matrix.columns + first, count, column);
  const bool stored = found < count && matrix.columns[first + found] == column;
  return stored ? static_cast<const T *>(matrix.values)[first + found] : T{};
}

template <class T>
__global__ void find_flaws(const matrix_tables matrix, const RowLanes rows, int *flaws) {
  int found = 0;
  rows.for_entries(matrix, [&](int row, int column, int64_t e) {
    const T value = static_cast<const T *>(matrix.values)[e],
            mirror = value_at<T>(matrix, column, row);
    found |= (is_finite(value) ? 0 : NOT_FINITE) | (value == mirror ? 0 : NOT_SYMMETRIC) |
             (value == conjugate_if(true, mirror) ? 0 : NOT_HERMITIAN);
  });
  for_indices(matrix.n, [&](int64_t row) {
    const T value = value_at<T>(matrix, static_cast<int>(row), static_cast<int>(row));
    if (!(real_part(value) > 0 && imaginary_part(value) == 0)) found |= NOT_POSITIVE;
  });
  for (int mask = 1; mask < WARP; mask *= 2) found |= shuffle_xor(found, mask);
  if (found && lane_index() == 0) atomicOr(flaws, found);
}

template <class T>
__global__ void locate_entries(const matrix_tables matrix, const RowLanes rows,
                               const plan_tables plan) {
  rows.for_entries(matrix, [&](int row, int column, int64_t e) {
    plan.destinations[e] = entry_destination(&plan, row, column);
  });
}

template <class T>
__global__ void scatter_entries(const matrix_tables matrix, const RowLanes rows,
                                const plan_tables plan) {
  double largest = 0;
  rows.for_entries(matrix, [&](int row, int column, int64_t e) {
    const int64_t place = plan.destinations[e], first = MAX(place, 0) - plan.factor_begin;
    // Another segment's. A compressed plan has none, and keeps some entries past its factors.
    if (!plan.lowrank.mosaics && (first < 0 || first >= plan.factor_size)) return;
    const Wide<T> given = convert<Wide<T>>(static_cast<const T *>(matrix.values)[e]);
    const T value = convert<T>(given * plan.row_scale[row] * plan.column_scale[column]);
    if (place >= 0) static_cast<T *>(plan.factors)[place] = value;
    largest = larger_size(largest, magnitude(value));
  });
  raise_to(&plan.report->largest_entry, largest);
}

template <class T>
struct ResidualVectors {
  const T *b, *x;
  T *r;
  double *weights;
  residual_norms *norms;
  bool conjugated;
};

template <class T>
__global__ void measure_solutions(int n, int count, const ResidualVectors<T> vectors) {
  for (int v = 0; v < count; ++v) {
    double largest = 0;
    for_indices(n, [&](int64_t i) {
      largest = larger_size(largest, modulus(vectors.x[i + int64_t{v} * n]));
    });
    raise_to(&vectors.norms[v].x, largest);
  }
}

template <class T, int Count>
struct RowSums {
  Wide<T> products[Count] = {};
  double absolutes[Count] = {};          // of |A||x|
  double entries = 0, largest_entry = 0; // of |A|

  DEVICE void combine(int lanes) {
    for (int mask = 1; mask < lanes; mask *= 2) {
#pragma unroll
      for (int v = 0; v < Count; ++v) {
        products[v] += shuffle_xor(products[v], mask);
        absolutes[v] += shuffle_xor(absolutes[v], mask);
      }
      entries += shuffle_xor(entries, mask);
      largest_entry = larger_size(largest_entry, shuffle_xor(largest_entry, mask));
    }
  }
};

DEVICE double ratio(double residual, double denominator) {
  return residual == 0 ? 0 : residual / denominator;
}

// Takes Count vectors from `first` on through one pass over the matrix, and then a lane of each row
// finishes each. Past the `last` vector, that one is repeated.
template <int Count, class T>
DEVICE void find_residual(const matrix_tables &matrix, const RowLanes &rows,
                          const ResidualVectors<T> &vectors, int first, int last, double epsilon) {
  const int lane = lane_index(), vector = min(first + lane % Count, last);
  const int64_t offset = int64_t{vector} * matrix.n;
  residual_norms *norms = &vectors.norms[vector], own = {};
  const double largest_x = norms->x;
  rows.for_rows(matrix, [&](int row, int64_t begin, int64_t end) {
    const bool finishes = row < matrix.n && lane % rows.lanes < Count;
    const Wide<T> b = finishes && vectors.b ? convert<Wide<T>>(vectors.b[offset + row]) : Wide<T>{};
    RowSums<T, Count> sums;
#pragma unroll 2
    for (int64_t e = begin; e < end; e += rows.lanes) {
      const T entry = static_cast<const T *>(matrix.values)[matrix.origins ? matrix.origins[e] : e];
      const Wide<T> wide = convert<Wide<T>>(conjugate_if(vectors.conjugated, entry));
      const double size = modulus(entry);
#pragma unroll
      for (int v = 0; v < Count; ++v) {
        const T x = vectors.x[int64_t{min(first + v, last)} * matrix.n + matrix.columns[e]];
        sums.products[v] = multiply_add(wide, convert<Wide<T>>(x), sums.products[v]);
        sums.absolutes[v] += size * modulus(x);
      }
      sums.entries += size;
      sums.largest_entry = MAX(sums.largest_entry, size);
    }
    sums.combine(rows.lanes);
    if (!finishes) return;
    Wide<T> product = sums.products[0];
    double absolute = sums.absolutes[0];
#pragma unroll
    for (int v = 1; v < Count;
         ++v) { // a test for equality would become an index, and leave registers
      product = lane % Count >= v ? sums.products[v] : product;
      absolute = lane % Count >= v ? sums.absolutes[v] : absolute;
    }
    const double residual = modulus(b - product), size = modulus(b),
                 reach = sums.largest_entry * largest_x;
    const bool regular = row_is_regular(absolute + size, reach, size, matrix.n, epsilon);
    const double strict = ratio(residual, absolute + size);
    vectors.r[offset + row] = convert<T>(b - product);
    if (vectors.weights && vector == 0) vectors.weights[row] = absolute + (regular ? size : reach);
    own.b = larger_size(own.b, size);
    own.residual = larger_size(own.residual, residual);
    own.matrix = larger_size(own.matrix, sums.entries);
    own.strict = larger_size(own.strict, strict);
    if (regular)
      own.regular = larger_size(own.regular, strict);
    else
      own.exceptional = larger_size(own.exceptional, ratio(residual, absolute + reach));
  });
  raise_to<Count>(&norms->b, own.b);
  raise_to<Count>(&norms->residual, own.residual);
  raise_to<Count>(&norms->matrix, own.matrix);
  raise_to<Count>(&norms->strict, own.strict);
  raise_to<Count>(&norms->regular, own.regular);
  raise_to<Count>(&norms->exceptional, own.exceptional);
}

// At least Count lanes share a row.
template <class T, int Count>
__global__ void __launch_bounds__(PASS_THREADS, Traits<T>::is_complex ? 2
                                                : Count == 1          ? 4
                                                                      : 3)
    find_residuals(const matrix_tables matrix, RowLanes rows, int count,
                   const ResidualVectors<T> vectors, double epsilon) {
  rows.lanes = max(rows.lanes, Count);
  for (int v = 0; v < count; v += Count)
    find_residual<Count>(matrix, rows, vectors, v, count - 1, epsilon);
}

// Each warp leaves its own sum, and the host adds those up in order.
template <class T>
__global__ void sum_products(int n, const T *x, const T *y, const double *weights,
                             Complex<double> *sums) {
  Wide<T> sum = {};
  for_indices(n, [&](int64_t i) {
    const double weight = weights ? weights[i] : 1;
    const auto weighted = [&](T value) {
      return make_scalar<Wide<T>>(real_part(value) / weight, imaginary_part(value) / weight);
    };
    if (weight > 0) sum = multiply_add(conjugate_if(true, weighted(x[i])), weighted(y[i]), sum);
  });
  sum = sum_over_lanes<WARP>(sum);
  if (lane_index() == 0) sums[grid_thread() / WARP] = convert<Complex<double>>(sum);
}

template <class T>
__global__ void combine_vectors(int n, Complex<double> alpha, const T *x, bool add, T *y) {
  for_indices(n, [&](int64_t i) {
    const Wide<T> old = add ? convert<Wide<T>>(y[i]) : Wide<T>{};
    y[i] = convert<T>(multiply_add(convert<Wide<T>>(alpha), convert<Wide<T>>(x[i]), old));
  });
}

#endif
